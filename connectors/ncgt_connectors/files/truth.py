"""Known communities, and how well a partition agrees with them."""

import dataclasses
import re
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
import polars as pl

from ncgt_connectors.files.formats.dialect import split
from ncgt_connectors.files.inputs.locate import locate
from ncgt_connectors.files.inputs.origins import File
from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables.headers import plain
from ncgt_connectors.files.tables.table import PLACE, as_text
from ncgt_connectors.files.timeline.ordering import in_order
from ncgt_stream.errors import UserError
from ncgt_stream.words import plural

_NODE_NAMES = ("node", "nodeid", "id", "vertex", "name", "user", "userid")
_LABEL_NAMES = ("community", "communityid", "cluster", "class", "group", "truth", "department", "label")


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


def read_labels(file: File, options: ReadOptions) -> pl.DataFrame:
    """`node` and `label`, from a table of the two or from a list of one community a line."""
    labels = _community_lines(file, options)
    if labels is None:
        labels = _label_table(file, options)
    if labels.is_empty():
        raise UserError(f"{file.name} holds no known communities")
    return labels.unique()


def _community_lines(file: File, options: ReadOptions) -> pl.DataFrame | None:
    if file.read(4) == b"PAR1":
        return None
    lines = [line for _, text in file.pieces(options.encoding) for line in text.split("\n")]
    lines = [line for line in lines if line.strip() and not re.match(r"\s*[#%](?!\w)", line)]
    counts = {mark: sum(mark in line for line in lines[:100]) for mark in "\t;,"}
    separator = next((mark for mark, count in counts.items() if 2 * count > len(lines[:100])), " ")
    top = [split(line, separator) for line in lines[:1000]]
    if not re.search(r"(?i)\.(?:cmty|comm)\b", file.name):
        cells = [cell for row in top for cell in row if cell]
        widths = {len(row) for row in top[3:] or top}
        has_header = any(plain(cell) in _LABEL_NAMES for row in top[:5] for cell in row[1:])
        if has_header or widths <= {2} or (len(widths) == 1 and len(set(cells)) < len(cells)):
            return None
    rows = [(node, str(n)) for n, line in enumerate(lines) for node in split(line, separator) if node]
    return pl.DataFrame(rows, schema={"node": pl.String, "label": pl.String}, orient="row")


def _label_table(file: File, options: ReadOptions) -> pl.DataFrame:
    # A header is read as a row. It names no node of the graph, so it does no harm.
    table = file.table(dataclasses.replace(options, header=False, comments=False))
    rows = pl.concat([table.first, *table.rest]).drop(PLACE)
    if rows.width < 2:
        raise UserError(f"{file.name} needs two columns, a node and its label, or one community a line")
    names = [plain(str(name)) for name in table.header or next(rows.iter_rows(), ())]
    node = next((names.index(name) for name in _NODE_NAMES if name in names), 0)
    label = next((names.index(name) for name in _LABEL_NAMES if name in names), int(node == 0))
    labels = pl.DataFrame({"node": as_text(rows[:, node]), "label": as_text(rows[:, label])})
    unguarded = pl.col("node").str.replace(r"^'([=+\-@])", "$1")  # As our own CSV output spells such ids.
    return labels.filter(pl.col("label") != "").with_columns(unguarded)
