"""Limits on the values in an event."""

MAX_ID_BYTES = 1024
"""The longest text id, in UTF-8."""

MIN_WEIGHT = 1e-100
MAX_WEIGHT = 1e100
"""Within these, the products in the modularity formula neither overflow nor vanish."""

MAX_MESSAGE_BYTES = 8 * 2**20
"""The largest message of a live source. Kafka's own default limit is 1 MiB."""

MAX_NESTING = 128
"""The most levels of objects and arrays in a JSON message."""
