"""What a node id is: the one rule that the engine, the service and the file readers apply.

An id is a 64-bit integer or text, and text that spells an integer in the one plain way is that integer.
"""

from numbers import Integral

from ncgt_stream.limits import MAX_ID_BYTES

INTEGERS = range(-(2**63), 2**63)


def id_fault(node: object) -> str | None:
    """Why `node` is no id, if it is not."""
    if isinstance(node, Integral) and not isinstance(node, bool):
        return (
            None if int(node) in INTEGERS else "an integer id must fit in 64 bits; give a larger one as text"
        )
    if not isinstance(node, str):
        return f"an id must be an integer or text, not {node!r:.40}"
    try:
        length = len(node.encode())
    except UnicodeEncodeError:
        return f"the id {node!r:.40} is not valid Unicode"
    if "\0" in node:
        return f"the id {node!r:.40} holds a NUL character"
    if length > MAX_ID_BYTES:
        return f"the id {node!r:.40} has {length:,} bytes, and the limit is {MAX_ID_BYTES:,}"
    return None if length else "an id must not be empty"
