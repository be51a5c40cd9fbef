"""Edges that each last for an interval, as a log of adds and removes."""

import numpy as np
import polars as pl

from ncgt_connectors.files.timeline.snapshots import oriented
from ncgt_stream.batch import ADD, REMOVE

_PAIR = ["source", "target"]
_INSTANT = 1e-6


def interval_events(rows: pl.DataFrame, *, closed: bool, directed: bool, renew: bool) -> pl.DataFrame:
    """The events, in order, of `rows` with a `start` and an `end` that are null where they are open.

    A pair is tied while any of its intervals lasts, and weighs what those weigh together. With `renew`, each
    start is an add, and replaces the last by first removing it, so an engine that accumulates agrees.
    """
    rows = rows if directed else oriented(rows)
    times = pl.concat([rows["start"], rows["end"]]).drop_nulls().unique().sort()
    rows = rows.with_columns(pl.col("start").fill_null(times[0]))
    if closed:
        rows = _half_open(rows, times)
    rows = rows.filter(pl.col("start").ne_missing(pl.col("end")))
    if rows.is_empty():
        return rows
    changes = _changes(rows)
    lasts = pl.col("lasts")
    changed = pl.col("opens") | (pl.col("weight") != pl.col("before")) | (pl.col("begins") & renew)
    parts = [
        (lasts & changed & ~pl.col("opens") & renew, "before", REMOVE),
        (lasts & changed, "weight", ADD),
        (
            ~lasts,
            "before",
            REMOVE,
        ),  # After the adds of the same time, so that a node that stays never leaves.
    ]
    events = pl.concat(
        changes.filter(which & (pl.col("time") <= times[-1])).select(
            "row", "time", weight=weight, op=pl.lit(op, pl.Int8)
        )
        for which, weight, op in parts
    ).sort("time", maintain_order=True)
    return rows.select(_PAIR)[events["row"]].hstack(events.drop("row"))


def _changes(rows: pl.DataFrame) -> pl.DataFrame:
    """For each pair, each time at which an interval begins or ends, and its weight before and after that."""
    source, target = (rows[end].rank("dense").to_numpy().astype(np.int64) for end in _PAIR)
    row = np.tile(np.arange(rows.height), 2)
    pair = (source << 32 | target)[row]
    time = pl.concat([rows["start"], rows["end"].fill_null(np.inf)]).to_numpy()
    order = np.lexsort((time, pair))
    row, pair, time, sign = row[order], pair[order], time[order], np.where(order < rows.height, 1, -1)
    firsts = np.flatnonzero(np.r_[True, (pair[1:] != pair[:-1]) | (time[1:] != time[:-1])])
    lasts = np.add.reduceat(sign, firsts).cumsum() > 0  # Each pair's count comes back to 0 before the next.
    opens = np.r_[True, ~lasts[:-1]]
    weight = np.ones(len(firsts))
    if "weight" in rows.columns:
        weights = rows["weight"].to_numpy()
        weight = np.add.reduceat(weights[row] * sign, firsts)
        # Each unbroken run of a tie sums its own weights, so that rounding leaves nothing over for the next.
        run = opens.cumsum()
        overlaps = np.bincount(run)[run] > 2
        runs = pl.DataFrame({"run": run[overlaps], "change": weight[overlaps]})
        weight[overlaps] = runs.select(pl.col("change").cum_sum().over("run")).to_series().clip(weights.min())
    begins = np.maximum.reduceat(sign, firsts) > 0
    columns = {"row": row[firsts], "time": time[firsts], "weight": weight, "before": np.roll(weight, 1)}
    return pl.DataFrame(columns | {"lasts": lasts, "opens": opens, "begins": begins})


def _half_open(rows: pl.DataFrame, times: pl.Series) -> pl.DataFrame:
    """An end that counts lasts an instant longer, unless the pair's next interval begins at it.

    A single moment lasts until the next time in the file, as a snapshot would.
    """
    end, is_moment = rows["end"], rows["end"] == rows["start"]
    following = times.extend_constant(None, 1)[times.search_sorted(end, "right")]
    begun = pl.struct(*_PAIR, at="end").is_in(pl.struct(*_PAIR, at="start").implode())
    later = pl.max_horizontal(end + _INSTANT, end + end.abs() * 2**-52)
    return rows.with_columns(end=pl.when(is_moment).then(following).when(begun).then(end).otherwise(later))
