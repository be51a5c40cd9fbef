"""Known communities, and how well a partition agrees with them."""

from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
import polars as pl

from ncgt_connectors.files.inputs.locate import locate
from ncgt_connectors.files.membership import read_labels
from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.timeline.ordering import in_order
from ncgt_stream.errors import UserError
from ncgt_stream.words import plural


@dataclass(frozen=True)
class Score:
    nmi: float | None
    """None if no node of the graph has a label."""
    nodes: int
    overlapping: int
    """Nodes of the graph that were left out for being in several known communities."""

    def __str__(self) -> str:
        left_out = f"; {self.overlapping:,} in several known communities left out" if self.overlapping else ""
        value = "unknown" if self.nmi is None else f"{self.nmi:.4f}"
        return f"NMI {value} over {plural(self.nodes, 'labelled node')}{left_out}"


class Truth:
    """One file of known communities for all steps, or a folder, glob or zip with one for each step."""

    def __init__(self, path: str, options: ReadOptions, steps: int, cleanup: ExitStack) -> None:
        located = locate(path, cleanup, edges=False)
        self.identities = located.identities
        self._options = ReadOptions(encoding=options.encoding)
        files = list(located.files.values())
        self._files = [files[index] for index, _ in in_order(list(located.files), options, path)]
        if len(files) not in (1, steps):
            raise UserError(f"--truth {path} has {len(files):,} files for {plural(steps, 'step')}")
        self._labels = read_labels(self._files[0], self._options)

    def score(self, membership: pl.DataFrame, step: int = 1) -> Score:
        own_file = step > 1 and len(self._files) > 1
        labels = read_labels(self._files[step - 1], self._options) if own_file else self._labels
        known = membership.cast({"node": pl.String}).join(labels, "node")
        single = known.filter(pl.col("node").is_unique())
        value = nmi(single["community"], single["label"]) if single.height else None
        return Score(value, single.height, known["node"].n_unique() - single.height)


def nmi(first: pl.Series, second: pl.Series) -> float:
    """Mutual information over the arithmetic mean of the two entropies; 1 if both are a single group."""

    def entropy(*columns: pl.Series) -> float:
        groups = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
        shares = np.sort(groups.group_by(pl.all()).len()["len"].to_numpy()) / len(first)
        return float(-(shares * np.log(shares)).sum())

    both = entropy(first) + entropy(second)
    return min(1.0, max(0.0, 2 * (both - entropy(first, second)) / both)) if both else 1.0
