"""Benchmarks of the engine beside its peers. Run `python -m benchmarks --help`."""
