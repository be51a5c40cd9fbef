"""The words for adding and removing, in files and in messages."""

import re
from typing import Final

from ncgt_stream.batch import ADD, ADD_NODE, REMOVE, REMOVE_NODE

OPS: Final = {"add": ADD, "remove": REMOVE, "add_node": ADD_NODE, "remove_node": REMOVE_NODE}
"""The operations by their own names."""

WORDS: Final = {
    **OPS,
    **dict.fromkeys(("+", "+1", "1", "1.0", "a", "added", "insert", "inserted"), ADD),
    **dict.fromkeys(("create", "created", "follow", "followed"), ADD),
    **dict.fromkeys(("-", "-1", "-1.0", "d", "del", "delete", "deleted", "removed"), REMOVE),
    **dict.fromkeys(("unfollow", "unfollowed"), REMOVE),
}
"""All that a file's column of operations may hold, in lower case."""

OP_NAMES: Final = ("op", "operation", "action", "event", "change", "type", "eventtype", "kind")
"""What a column or field of operations is called, in lower case and without punctuation."""

REMOVAL: Final = re.compile(r"remov|delet|unf(?:ollow|riend)|unlike|unsubscribe", re.IGNORECASE)
"""Finds a word that undoes a tie. An event that holds one must never pass for an add."""
