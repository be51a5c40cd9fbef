"""`detect` and `replay` for Python, which wire a file reader to an engine."""
