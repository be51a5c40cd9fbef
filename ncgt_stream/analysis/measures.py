"""Tables of measures: of each community, and of the nodes that bridge communities."""

from typing import TYPE_CHECKING

import polars as pl

from ncgt_stream.engine.interop import edge_frame, to_frame

if TYPE_CHECKING:
    from ncgt_stream.engine import Engine


def _ends(engine: "Engine") -> pl.DataFrame:
    nodes, edges = to_frame(engine), edge_frame(engine)
    edges = edges.cast({"source": nodes["node"].dtype, "target": nodes["node"].dtype})
    both = pl.concat([edges, edges.select(source="target", target="source", weight="weight")])
    other = nodes.select(target="node", other="community")
    return nodes.join(both.join(other, "target"), left_on="node", right_on="source", how="left").sort(
        "node", "target"
    )


def community_frame(engine: "Engine") -> pl.DataFrame:
    """`community`, `size`, `internal_weight`, `density`, `conductance` and `leader`, largest first."""
    inside, size, volume = pl.col("other") == pl.col("community"), pl.col("size"), pl.col("volume")
    sums = (
        _ends(engine)
        .group_by("community")
        .agg(
            size=pl.col("node").n_unique().cast(pl.Int64),
            internal_weight=pl.col("weight").filter(inside).sum() / 2,
            pairs=(inside & (pl.col("node") != pl.col("target"))).sum(),
            volume=pl.sum("weight"),
        )
    )
    cut, leaders = volume - 2 * pl.col("internal_weight"), engine.leaders(1)
    sums = sums.sort(-size, "community")
    return sums.select(
        "community",
        "size",
        "internal_weight",
        density=(pl.col("pairs") / (size * (size - 1))).fill_nan(0),
        conductance=(cut / pl.min_horizontal(volume, volume.sum() - volume)).fill_nan(0),
        leader=pl.Series(
            [leaders[id][0] for id in sums["community"]], dtype=to_frame(engine)["node"].dtype, strict=False
        ),
    )


def bridge_frame(engine: "Engine") -> pl.DataFrame:
    """The nodes with edges into other communities, by `bridging`."""
    weight = pl.col("weight")
    ties = _ends(engine).filter(pl.col("node") != pl.col("target"))
    ties = (
        ties.sort("node", "target")
        .group_by("node", "community", "other", maintain_order=True)
        .agg(weight.sum(), degree=pl.len())
    )
    rows = ties.group_by("node", "community").agg(
        pl.sum("degree"),
        communities=pl.len(),
        outside_weight=weight.filter(pl.col("other") != pl.col("community")).sum(),
        participation=1 - (weight**2).sum() / weight.sum() ** 2,
        bridging=weight.sum() - (weight**2).sum() / weight.sum(),
    )
    return rows.filter(pl.col("communities") > 1).sort(-pl.col("bridging"), "node")
