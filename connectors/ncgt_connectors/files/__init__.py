"""Graphs and histories in files. `history.open_history` reads any of them as batches of events.

The way of a file: `inputs` finds and opens it, `formats` makes rows of it, `tables` gives the columns their
roles and checks the values, and `timeline` puts the edges in order and cuts them into steps.
"""
