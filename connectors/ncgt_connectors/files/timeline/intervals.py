"""Edges that each last for an interval, as a log of adds and removes."""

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
    weighted = "weight" in rows.columns
    rows = rows.filter(pl.col("start").ne_missing(pl.col("end")))
    rows = rows if weighted else rows.with_columns(weight=1.0)
    starts = rows.select(*_PAIR, "weight", time="start", count=1)
    ends = rows.drop_nulls("end").select(*_PAIR, -pl.col("weight"), time="end", count=-1)
    changes = (
        pl.concat([starts, ends])
        .group_by(*_PAIR, "time", maintain_order=True)
        .agg(pl.col("weight", "count").sum(), begins=pl.col("count").max() > 0)
        .sort("time", maintain_order=True)
        .with_columns(open=pl.col("count").cum_sum().over(_PAIR))
        .with_columns(opens=pl.col("open") == pl.col("count"))
        .with_columns(run=pl.col("opens").cum_sum().over(_PAIR))
    )
    # Each unbroken run of a tie sums its own weights, so that rounding leaves nothing over for the next.
    total = (
        pl.col("weight").cum_sum().over(*_PAIR, "run").clip(pl.lit(rows["weight"].min()))
        if weighted
        else pl.lit(1.0)
    )
    changes = changes.with_columns(total=total).with_columns(before=pl.col("total").shift().over(_PAIR))
    lasts, fresh = pl.col("open") > 0, pl.col("opens")
    changed = fresh | (pl.col("total") != pl.col("before")) | (pl.col("begins") & renew)
    removes = changes.filter(~lasts | (changed & ~fresh & renew))
    adds = changes.filter(lasts & changed)
    parts = [
        (removes.filter(lasts), "before", REMOVE),
        (adds, "total", ADD),
        (removes.filter(~lasts), "before", REMOVE),
    ]
    events = [
        part.select(*_PAIR, "time", weight=weight, op=pl.lit(op, pl.Int8)) for part, weight, op in parts
    ]
    return pl.concat(events).sort("time", maintain_order=True).filter(pl.col("time") <= times[-1])


def _half_open(rows: pl.DataFrame, times: pl.Series) -> pl.DataFrame:
    """An end that counts lasts an instant longer, unless the pair's next interval begins at it.

    A single moment lasts until the next time in the file, as a snapshot would.
    """
    end, is_moment = rows["end"], rows["end"] == rows["start"]
    following = times.extend_constant(None, 1)[times.search_sorted(end, "right")]
    begun = pl.struct(*_PAIR, at="end").is_in(pl.struct(*_PAIR, at="start").implode())
    later = pl.max_horizontal(end + _INSTANT, end + end.abs() * 2**-52)
    return rows.with_columns(end=pl.when(is_moment).then(following).when(begun).then(end).otherwise(later))
