"""Graphs and histories in files. `history.open_history` reads any of them as batches of events."""
