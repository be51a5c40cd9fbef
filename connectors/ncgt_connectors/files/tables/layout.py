"""Which column plays which role, if neither the user nor the format says.

Each pair of columns that could be the ends of an edge is a reading, and the other columns get their roles
around it. Readings are ranked by their names, and those that are implausible as a graph are dropped. Of the
best that are left, one without a doubt is taken. Otherwise the user is asked, and advised the likeliest.
"""

import re
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from ncgt_connectors.files.tables.columns import Column
from ncgt_connectors.files.tables.headers import (
    are_placeholders,
    has_role,
    lists_nodes,
    named_ends,
    plain,
    says,
)
from ncgt_connectors.files.tables.matrix import matrix_likeness
from ncgt_connectors.files.tables.roles import Roles, ask, roles_by_name, roles_by_value
from ncgt_connectors.files.tables.table import SKIP, Table
from ncgt_connectors.files.tables.times import are_years
from ncgt_connectors.files.tables.values import parse_numbers

_MAX_NAMED = 1000
_MAX_UNNAMED = 12
"""Roles are sought among this many columns; and the ends among this many, if their names do not tell."""


class _Reading(NamedTuple):
    source: Column
    target: Column
    roles: Roles
    doubt: str | None
    named: bool = False

    def layout(self, width: int) -> list[str]:
        roles = self.roles | {self.source: "source", self.target: "target"}
        by_index = {column.index: role for column, role in roles.items()}
        return [by_index.get(index, SKIP) for index in range(width)]

    def likelihood(self) -> float:
        """The ends share their values, and tend to come early."""
        return self.source.overlap(self.target) * 0.8 ** (self.source.index + self.target.index)

    def is_advisable(self, first: Column) -> bool:
        """Ends share many values, or are two kinds of name. After a key, the columns describe one thing."""
        source, target = self.source, self.target
        if self.named or (first.name and first.is_key):
            return self.named
        alike = source.overlap(target) > (0.5 if source.name else 0.25) and target.could_be_nodes
        if source.name and (source.is_number or target.is_number):
            return alike and len(source.distinct | target.distinct) > 7
        return alike or not source.is_key


def find_layout(table: Table, timed: bool) -> list[str]:
    """Each column's role. Unless the result is to be `timed`, no doubt about a time is worth a question."""
    if table.first.is_empty():
        return ["source", "target"]
    readings = next(filter(None, _ranked(table, timed)), [])
    sure = [reading for reading in readings if not reading.doubt]
    if len(sure) == 1:
        return sure[0].layout(table.width)
    if matrix_likeness(table):
        ask(table, "it has a number for each row and column, as a matrix has", "--input-format matrix")
    if not readings:
        hint = ". If it has more, name the --separator" if table.width == 1 else ""
        ask(table, f"it has no two columns of nodes{hint}")
    best = max(sure or readings, key=_Reading.likelihood)
    advice = (
        f"--columns {','.join(best.layout(table.width))}" if best.is_advisable(Column(table, 0)) else None
    )
    advice = advice and re.sub(r"(,_){8,}$", "", advice)
    ask(table, best.doubt or "more than one pair of columns could be the ends of an edge", advice)


def _ranked(table: Table, timed: bool) -> Iterator[list[_Reading]]:
    columns = [Column(table, index) for index in range(min(table.width, _MAX_NAMED))]
    header = None if are_placeholders(table.header or []) else (table.header or [])[:_MAX_NAMED]
    for pairs, weak in named_ends(header or []):
        readings = []
        for source, target in ((columns[a], columns[b]) for a, b in pairs):
            others = [column for column in columns if column not in (source, target)]
            if _names_hold(source, target, others, weak):
                readings.append(_Reading(source, target, *roles_by_name(others, timed), named=True))
        yield readings

    if lists_nodes(header or []):
        ask(table, "it seems to list nodes, and does not say which columns are the two ends of an edge")
    # A column without a name, beside others that have one, is a data frame's index or a row's overflow.
    columns = [
        c for c in columns[: 3 * _MAX_UNNAMED] if c.name or not table.header or (not header and c.index)
    ]
    roles, doubt = roles_by_name(columns, timed) if header else ({}, None)
    free = [column for column in columns if column not in roles and (header or column.distinct)]
    readings = []
    for source, target in combinations(free[:_MAX_UNNAMED], 2):
        others = [column for column in free if column not in (source, target)]
        if not (_is_plausible(source, target, others) and _is_plausible(target, source, others)):
            continue
        if header:
            labels = {plain(source.name), plain(target.name)} & {"label", "community"}
            rivals = others[2:] or any(other.could_be_nodes for other in others)
            unclear = labels or rivals or (others and not source.overlap(target))
            unsaid = "the header does not say which columns are the two ends of an edge" if unclear else None
            rest = [column for column in columns if column not in (source, target)]
            readings.append(_Reading(source, target, roles_by_name(rest, timed)[0], unsaid or doubt))
        else:
            roles, doubt = roles_by_value(source, target, others, timed)
            doubt = _doubt_of_ends(source, target, others, roles) or doubt
            doubt = doubt or ("it has many columns" if table.width > 3 * _MAX_UNNAMED else None)
            readings.append(_Reading(source, target, roles, doubt and f"it has no header, and {doubt}"))
    yield readings


def _names_hold(source: Column, target: Column, others: list[Column], weak: bool) -> bool:
    """Whether columns that are named like the ends are no interval, nor details of two ends before them."""
    if source.is_date or target.is_date or (weak and says(source.name, "time")):
        return False
    if not weak and plain(source.name) != "from":
        return True
    rivals = [c for c in others[:_MAX_UNNAMED] if c.could_be_nodes and not has_role(c.name)]
    before = [rival for rival in rivals if rival.index < source.index]
    if len(rivals) < 2 or (weak and before[1:]):
        return not before[1:]
    recur = source.overlap(target) > 0.1 or len(source.distinct) < len(source.text)  # Unlike Unix times.
    times = all(end.is_years or (end.is_time and not recur) for end in (source, target))
    outdone = (weak or before[1:]) and rivals[0].overlap(rivals[1]) > 0.25
    spans = source.is_number and (times or outdone or (before[1:] and are_years(source.numbers)))
    return not spans or (parse_numbers(source.text, ".") > parse_numbers(target.text, ".")).any()


def _is_plausible(end: Column, partner: Column, others: list[Column]) -> bool:
    """Whether a column could be an end: no dates, flags, gaps, measures, row numbers or constant."""
    flags = end.distinct <= {"0", "1"} and (end.name or others[2:])
    if end.is_date or (others and (flags or 10 * (end.text == "").sum() > len(end.text) + 10)):
        return False
    if not others or end.overlap(partner):
        return True
    idle = end.counts_rows or len(end.distinct) == 1 or plain(end.name) == "id"
    outdone = any(partner.overlap(rival) for rival in others[:_MAX_UNNAMED] if rival.could_be_nodes)
    stands_apart = end.name or end.is_number != partner.is_number
    return (end.counts_rows or end.could_be_nodes) and not (idle and stands_apart and outdone)


def _doubt_of_ends(source: Column, target: Column, others: list[Column], roles: Roles) -> str | None:
    """What speaks against the ends of a file without a header."""
    shared = source.overlap(target)
    if others and not shared and (source.unit != target.unit or len(roles) < len(others)):
        return "its columns can be read in more than one way"
    for other in others if "time" not in roles.values() and len(source.text) >= 5 else ():
        if target.overlap(other) > max(0.2, shared if source.counts_rows else 2 * shared):
            return f"column {source.index + 1} could be a time or a row number, with the nodes after it"
    return None
