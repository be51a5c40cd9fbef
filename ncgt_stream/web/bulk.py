"""Answers that go over the whole graph. They work on a copy, so the engine is held only while it is made."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import polars as pl
from numpy.typing import NDArray

if TYPE_CHECKING:
    from ncgt_stream.engine import Engine

_ROWS_AT_ONCE = 20_000
_DIRECTORY_LIFE = 60.0

Table = dict[str, Any]


def _text(ids: NDArray[Any] | pl.Series) -> pl.Series:
    if not isinstance(ids, pl.Series) and ids.dtype == object:
        return pl.Series(list(map(str, ids.tolist())), dtype=pl.String)
    return pl.Series(ids).cast(pl.String)


def copy_tables(engine: "Engine", *, edges: bool) -> tuple[int, dict[str, Table]]:
    tables = {"nodes": dict(zip(("id", "community"), engine.membership_columns(series=True), strict=True))}
    if edges:
        tables["edges"] = dict(zip(("source", "target", "weight"), engine.edges(), strict=True))
    return engine.batches, tables


def export(batch: int, tables: dict[str, Table]) -> Iterator[str]:
    """One JSON document, a piece at a time."""
    yield f'{{"batch":{batch}'
    for name, table in tables.items():
        yield f',"{name}":['
        for start in range(0, len(next(iter(table.values()))), _ROWS_AT_ONCE):
            columns = {key: column[start : start + _ROWS_AT_ONCE] for key, column in table.items()}
            frame = pl.DataFrame(
                {k: _text(c) if k in ("id", "source", "target") else c for k, c in columns.items()}
            )
            yield ("," if start else "") + frame.write_json()[1:-1]
        yield "]"
    yield "}\n"


class Directory:
    """The node ids as they were a short while ago, for searching by part of an id."""

    def __init__(self, ids: pl.Series, cost: float) -> None:
        """`cost` is how long the copy held the engine. A copy is kept for long enough to be worth that."""
        self._ids = pl.DataFrame({"id": _text(ids)}).with_columns(key=pl.col("id").str.to_lowercase())
        self.expires = time.monotonic() + min(200 * cost, _DIRECTORY_LIFE)

    def search(self, text: str, limit: int) -> list[str]:
        """Ids that hold `text` in any case: those that start with it first, then the shortest."""
        key, wanted = pl.col("key"), text.lower()
        order = [~key.str.starts_with(wanted), key.str.len_bytes(), key]
        found = self._ids.filter(key.str.contains(wanted, literal=True)).bottom_k(limit, by=order)
        return found.sort(order)["id"].to_list()
