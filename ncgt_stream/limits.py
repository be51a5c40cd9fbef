"""Limits on the values in an event."""

MAX_ID_BYTES = 1024
"""The longest text id, in UTF-8."""

MIN_WEIGHT = 1e-100
MAX_WEIGHT = 1e100
"""Within these, the products in the modularity formula neither overflow nor vanish."""
