"""Which graphs a suite runs on: the user's, or the public data sets and generated graphs."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from ncgt_connectors.files.history import open_history

from benchmarks import graphs
from benchmarks.graphs import Graph
from benchmarks.harness import Run
from ncgt_stream.batch import ADD

HEADLINE = ("com-dblp.ungraph.txt.gz", "facebook-links.txt.gz")
OTHERS = ("git_edges.csv", "web-NotreDame.txt.gz", "cnr-2000.txt.gz")


def headline(run: Run) -> Iterator[Graph]:
    """The graphs of the speed targets."""
    if run.graphs:
        yield from map(read, run.graphs)
    elif run.quick:
        yield graphs.lfr(10_000)
    else:
        yield from public(run, *HEADLINE)
        yield graphs.lfr(100_000)


def usual(run: Run) -> Iterator[Graph]:
    """The graphs of the quality targets."""
    yield from headline(run)
    if not run.graphs:
        yield from public(run, *OTHERS[: run.size(1, None)])
        yield graphs.planted(run.size(10_000, 100_000))


def public(run: Run, *names: str) -> Iterator[Graph]:
    return map(read, filter(None, map(run.find, names)))


@cache
def read(path: Path) -> Graph:
    """The distinct pairs of any file that `ncgt detect` reads. Weights and times are left out."""
    parts = []
    with open_history(path, whole=True) as history:
        for batch in history.batches():
            part = pl.DataFrame({"a": batch.sources, "b": batch.targets}).cast(pl.String)
            parts.append(part if batch.ops is None else part.filter(batch.ops == ADD))
    ends = pl.concat(parts).unpivot()["value"]
    names = ends.unique().sort()
    numbers = names.cast(pl.Int64, strict=False)
    if numbers.cast(pl.String).equals(names):
        ends, names = ends.cast(pl.Int64), numbers.sort()
    edges = names.search_sorted(ends).to_numpy().astype(np.int64).reshape(2, -1).T
    return Graph(path.name.split(".")[0], graphs.distinct(edges), names.to_numpy())
