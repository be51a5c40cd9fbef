"""What the graph formats share: listed nodes with labels, edges with attributes, and several to a file."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NoReturn

import polars as pl

from ncgt_connectors.files.tables.headers import OUTRIGHT, says
from ncgt_connectors.files.tables.table import MAX_COLUMNS, PLACE, SKIP, Table, frame_table, quoted
from ncgt_stream.errors import UserError
from ncgt_stream.words import plural

MAX_DECLARED_NODES = 100_000_000
"""A file may declare nodes that it never lists, so its length does not bound their number."""


class InvalidError(Exception):
    """The content breaks its format's specification. Whoever knows the file makes it a `UserError`."""


def invalid(line: int, cause: str) -> NoReturn:
    raise InvalidError(f"line {line}: {cause}")


class Network:
    """Gathers one graph, with ids and values as text."""

    def __init__(self) -> None:
        self.nodes: dict[str, str | None] = {}
        """The label of each listed node."""
        self.numbered = 0
        """The nodes 1 to this are there too, listed or not."""
        self.defaults: dict[str, str] = {}
        """The value of an attribute on the edges that do not give it."""
        self.notes: list[str] = []
        self._ends: tuple[list[str], list[str]] = [], []
        self._lines: list[int] = []
        self._attributes: dict[str, dict[int, str]] = defaultdict(dict)

    def add(self, line: int, source: str, target: str, attributes: Mapping[str, str] | None = None) -> None:
        for name, value in (attributes or {}).items():
            self._attributes[name][len(self._lines)] = value
        self._ends[0].append(source)
        self._ends[1].append(target)
        self._lines.append(line)

    def table(self, name: str, kind: str, *, labelled: bool = False, value_weighs: bool = True) -> Table:
        """If `labelled`, the labels replace the ids, provided that every node has a different one.

        The weight is the attribute of that name; failing that, if `value_weighs`, one such as `value`.
        """
        ends = [pl.Series(end, dtype=pl.String) for end in self._ends]
        numbers = pl.int_range(1, self.numbered + 1, eager=True).cast(pl.String)
        nodes = pl.concat([pl.Series(list(self.nodes), dtype=pl.String), numbers]).unique(maintain_order=True)
        lone = nodes.filter(~nodes.is_in(pl.concat(ends).implode()))
        labels = set(filter(None, self.nodes.values()))
        if labelled and labels:
            if len(labels) == pl.concat([nodes, *ends]).n_unique():
                *ends, lone = (ids.replace(self.nodes) for ids in (*ends, lone))
            else:
                self.notes.append("nodes are named by number, because their labels are missing or not unique")
        elif labels - self.nodes.keys():
            self.notes.append("nodes are named by their ids, not by their labels")

        names = list(dict.fromkeys([*self._attributes, *self.defaults]))
        if len(names) > MAX_COLUMNS:
            raise UserError(f"{name} has {len(names):,} edge attributes, and the limit is {MAX_COLUMNS:,}")
        values = {key: self._column(key) for key in names}
        weight = _weight_among(values, value_weighs)
        roles = ["weight" if key == weight else "timeset" if key == TIMESET else SKIP for key in names]
        columns = [*ends, *(values[key].fill_null("1") if key == weight else values[key] for key in names)]
        frame = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
        table = frame_table(name, kind, frame, pl.Series(PLACE, self._lines, pl.Int64))
        table.header, table.roles = ["source", "target", *map(str.strip, names)], ["source", "target", *roles]
        table.unit, table.lone_nodes, table.notes = "line", lone, self.notes
        return table

    def _column(self, name: str) -> pl.Series:
        given = self._attributes[name]
        column = pl.repeat(self.defaults.get(name), len(self._lines), dtype=pl.String, eager=True)
        return column.scatter(list(given), pl.Series(list(given.values()))) if given else column


TIMESET = " timeset"
"""The attribute in which a reader gives the times of an edge. The space keeps it apart from a file's own."""


def _weight_among(attributes: dict[str, pl.Series], value_weighs: bool) -> str | None:
    named = [name for name in attributes if says(name, "weight") == OUTRIGHT]
    if named or not value_weighs:
        return min(named, key=lambda name: name != "weight", default=None)
    likely = [
        name
        for name, values in attributes.items()
        if says(name, "weight")
        and (name == "value" or not values.has_nulls())
        and (values.drop_nulls().str.strip_chars().cast(pl.Float64, strict=False) > 0).all(ignore_nulls=False)
    ]
    return "value" if "value" in likely else likely[0] if len(likely) == 1 else None


def check_declared(count: int, name: str) -> None:
    if count > MAX_DECLARED_NODES:
        raise UserError(f"{name} declares {count:,} nodes, and the limit is {MAX_DECLARED_NODES:,}")


def choose(
    name: str, titles: Sequence[str], wanted: str | int | None, noun: str, notes: list[str], more: str = ""
) -> int:
    """Which of a file's networks or sheets is meant. The option named `noun` gives a title or a number."""
    if wanted is None and len(titles) == 1:
        return 0
    numbers = [str(number) for number in range(1, len(titles) + 1)]
    for keys in ([title.casefold() for title in titles], numbers):
        if wanted is not None and keys.count(str(wanted).casefold()) == 1:
            index = keys.index(str(wanted).casefold())
            notes.append(f"read {noun} {index + 1} of {len(titles)}, {quoted(titles[index])}")
            return index
    listed = ", ".join(f"{n} {quoted(title)}" for n, title in zip(numbers[:12], titles, strict=False))
    raise UserError(
        f"{name} holds {plural(len(titles), noun)}: {listed}{', ...' if titles[12:] else ''}. "
        f"Choose one by its name or number, as in --{noun} 1{more}"
    )
