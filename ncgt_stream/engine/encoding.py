"""Node ids on their way into and out of the core.

Integer columns go in as they are. Anything else goes as UTF-8 with a NUL after each id, which the core
parses and stores, so no Python object is kept for a node.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.batch import Ids
from ncgt_stream.core.workspace import Spelling
from ncgt_stream.errors import BadEventError
from ncgt_stream.ids import INTEGERS, id_fault

SPELLING = np.dtype(Spelling)
NO_INTEGERS = np.empty(0, np.int64)
NO_TEXT = np.empty(0, np.uint8)


def first_fault(*columns: Ids) -> BadEventError:
    for row, nodes in enumerate(zip(*columns, strict=True)):
        for cause in filter(None, map(id_fault, nodes)):
            return BadEventError(row, cause)
    raise AssertionError("no id is at fault")


def spell(node: Any) -> str:
    """One id as text. A bad one is empty, which the core refuses."""
    kind = type(node)
    if kind is str:
        return node  # type: ignore[no-any-return]
    return str(node) if (kind is int and node in INTEGERS) or not id_fault(node) else ""


def as_text(spelled: str) -> NDArray[np.uint8]:
    try:
        return np.frombuffer(spelled.encode(), np.uint8)
    except UnicodeEncodeError:
        return as_text("\0")


def join(nodes: Iterable[Any]) -> str:
    try:
        return "\0".join(nodes) + "\0"
    except TypeError:
        return "\0".join(map(spell, nodes)) + "\0"


def _column(ids: Ids) -> NDArray[np.int64] | str:
    """The column as integers, or else as joined text."""
    if type(ids).__module__.startswith("polars"):
        if str(ids.dtype) == "String" and not ids.has_nulls():
            return str(ids.str.join("\0").item()) + "\0"
        ids = ids.to_list() if ids.has_nulls() else ids.to_numpy()
    if hasattr(ids, "__array__") and not hasattr(ids, "filled"):  # a masked array goes id by id
        ids = np.asarray(ids)
        if ids.ndim == 1 and (ids.dtype.kind == "i" or (ids.dtype.kind == "u" and ids.max() < 2**63)):
            return np.ascontiguousarray(ids, np.int64)
        ids = ids.tolist()
    if type(next(iter(ids))) is int and set(map(type, ids)) == {int}:
        with suppress(OverflowError):
            return np.fromiter(ids, np.int64, len(ids))
    return join(ids)


def _joined(column: NDArray[np.int64] | str) -> str:
    return column if isinstance(column, str) else join(map(str, column.tolist()))


def encode(sources: Ids, targets: Ids) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.uint8]]:
    """Two integer columns and no text, or the reverse."""
    if not len(sources):
        return NO_INTEGERS, NO_INTEGERS, NO_TEXT
    first, second = _column(sources), _column(targets)
    if isinstance(first, str) or isinstance(second, str):
        return NO_INTEGERS, NO_INTEGERS, as_text(_joined(first) + _joined(second))
    return first, second, NO_TEXT


def decode(spelled: NDArray[Any], text: bytes) -> NDArray[Any]:
    """Ids as the core spells them: int64 if all are integers, or else objects."""
    if not text:
        return spelled["key"].copy()
    textual = spelled["textual"]
    nodes = np.empty(len(spelled), object)
    nodes[~textual] = spelled["key"][~textual]
    nodes[textual] = text.decode().split("\0")[:-1]
    return nodes


def decode_series(spelled: NDArray[Any], text: bytes) -> Any:
    """The same as a Polars series, Int64 or String, without a Python object for each id."""
    import polars as pl

    integers = pl.Series(spelled["key"].copy())
    if not text:
        return integers
    names = pl.Series([text[:-1].decode()]).str.split("\0").explode()
    if len(names) == len(spelled):
        return names
    return integers.cast(pl.String).scatter(np.flatnonzero(spelled["textual"]), names)
