"""One graph as a set of pairs, and the events that turn one such graph into the next."""

from dataclasses import dataclass, field

import polars as pl

from ncgt_connectors.files.tables.edges import concat
from ncgt_stream.batch import ADD, ADD_NODE, REMOVE, REMOVE_NODE
from ncgt_stream.errors import UserError
from ncgt_stream.limits import MAX_WEIGHT

_PAIR = ["source", "target"]


@dataclass(frozen=True)
class Snapshot:
    pairs: pl.DataFrame
    """Each pair once, in order of first appearance, with a `weight` if the rows had one."""
    lone_nodes: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.String))


def oriented(rows: pl.DataFrame) -> pl.DataFrame:
    """The smaller id first."""
    source, target = rows["source"], rows["target"]
    kept = source <= target
    return rows.with_columns(source=source.zip_with(kept, target), target=target.zip_with(kept, source))


def snapshot_of(rows: pl.DataFrame, lone_nodes: pl.Series | None, directed: bool) -> Snapshot:
    """Repeated rows of a pair add up if they have weights, and count once if they have none."""
    rows = rows if directed else oriented(rows)
    if "weight" in rows.columns:
        pairs = rows.group_by(_PAIR, maintain_order=True).agg(pl.col("weight").sum())
        for source, target, _ in pairs.filter(pl.col("weight") > MAX_WEIGHT).iter_rows():
            raise UserError(f"the weights of {source!r} and {target!r} add up to more than {MAX_WEIGHT}")
    else:
        pairs = rows.select(_PAIR).unique(keep="first", maintain_order=True)
    return Snapshot(pairs) if lone_nodes is None else Snapshot(pairs, lone_nodes.cast(pl.String))


def difference(old: Snapshot | None, new: Snapshot, directed: bool) -> pl.DataFrame:
    """The events from `old` to `new`. Adds come before removes, so a node that stays never leaves."""
    if old is None and new.lone_nodes.is_empty():
        return new.pairs
    old = old or Snapshot(new.pairs.clear())
    before, after = old.pairs, new.pairs
    if before["source"].dtype != after["source"].dtype:
        before, after = (pairs.cast(dict.fromkeys(_PAIR, pl.String)) for pairs in (before, after))
        if not directed:
            before, after = oriented(before), oriented(after)
    if before.columns != after.columns:
        before, after = (
            pairs if pairs.width == 3 else pairs.with_columns(weight=1.0) for pairs in (before, after)
        )

    def edges(pairs: pl.DataFrame, others: pl.DataFrame, keys: list[str], op: int) -> pl.DataFrame:
        missing = pairs.join(others, keys, how="anti", maintain_order="left")
        return missing.with_columns(op=pl.lit(op, pl.Int8))

    def nodes(ids: pl.Series, others: pl.Series, op: int) -> list[pl.DataFrame]:
        ids = ids.filter(~ids.is_in(others.implode()))
        frame = pl.DataFrame({"source": ids, "target": ids}).with_columns(weight=1.0)
        return [frame.select(*after.columns, op=pl.lit(op, pl.Int8))] if len(ids) else []

    return concat(
        [
            *nodes(old.lone_nodes, new.lone_nodes, REMOVE_NODE),
            *nodes(new.lone_nodes, old.lone_nodes, ADD_NODE),
            edges(after, before, after.columns, ADD),
            edges(before, after, _PAIR, REMOVE),
        ]
    )
