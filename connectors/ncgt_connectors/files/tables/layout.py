"""Which column plays which role: by `--columns`, by the header, or as the one plausible reading."""

import re
from functools import cached_property
from typing import NoReturn

import polars as pl

from ncgt_connectors.files.tables.headers import ENDED, are_placeholders, find_ends, find_role, plain
from ncgt_connectors.files.tables.table import NOT_PLAIN, PLACE, Table, as_text, quoted
from ncgt_connectors.files.tables.times import compact_pattern, unix_unit
from ncgt_connectors.files.tables.values import parse_numbers
from ncgt_connectors.ops import WORDS
from ncgt_connectors.times import pattern_of
from ncgt_stream.batch import ADD, REMOVE
from ncgt_stream.errors import UserError
from ncgt_stream.words import plural

ROLES = ("source", "target", "weight", "time", "op", "step")
SKIP = "_"
_SAMPLE_ROWS = 20_000
_UNSET = {"", "0", "f", "false", "False", "FALSE", "NA", "NULL", "null", "\\N", NOT_PLAIN}

Layout = list[str]
"""Each column's role. A date and a time of day are both `time`; a year and a month, both `step`."""


class _Column:
    """What a column's first values could be."""

    def __init__(self, table: Table, index: int) -> None:
        self.index = index
        self.text = as_text(table.first[str(index)].head(_SAMPLE_ROWS))
        self.is_empty = (self.text == "").all()

    @cached_property
    def numbers(self) -> pl.Series:
        """The values if nearly all are numbers, else none. A stray one is refused later, by its line."""
        numbers = parse_numbers(self.text, ".").fill_null(parse_numbers(self.text, ",")).drop_nulls()
        return numbers if len(numbers) > 0.6 * len(self.text) else numbers.clear()

    @cached_property
    def distinct(self) -> set[str]:
        return set(self.text.unique())

    @cached_property
    def is_date(self) -> bool:
        top = self.text.head(5)
        return not len(self.numbers) and 2 * sum(pattern_of(value) is not None for value in top) > len(top)

    @cached_property
    def is_clock(self) -> bool:
        return self.text.str.contains(r"^\d\d?:\d\d").all()

    @cached_property
    def unit(self) -> str | None:
        return unix_unit(self.numbers)

    @cached_property
    def is_time(self) -> bool:
        return self.is_date or self.unit is not None

    @cached_property
    def rises(self) -> bool:
        return len(self.numbers) > 1 and self.numbers.is_sorted() and self.numbers[0] < self.numbers[-1]

    @cached_property
    def op_words(self) -> set[str]:
        """The values, in lower case, if there are few enough to be operations."""
        return {value.lower() for value in self.distinct} - {""} if len(self.distinct) < 20 else set()

    @property
    def is_op(self) -> bool:
        """Whether all the values are operations, and not just ones that could also be signs or nodes."""
        words = self.op_words
        return words <= WORDS.keys() and bool(words - {"1", "-1", "1.0", "-1.0", "a", "d", "-"})

    @property
    def undoes_itself(self) -> bool:
        """Whether the values say that they add and remove, whatever the column is called."""
        words = {word for word in self.op_words if len(word) > 2}
        both = words <= WORDS.keys() and {WORDS[word] for word in words} == {ADD, REMOVE}
        undone = {"un" + word for word in words} & {
            "unfollow",
            "unfollowed",
            "unfriend",
            "unlike",
            "unsubscribe",
        }
        return (both and words == self.op_words) or bool(undone & words)

    def doubt_as_weight(self) -> str | None:
        numbers = self.numbers
        if not len(numbers):
            return "is not numeric"
        if (numbers <= 0).any():
            return "has zeros or negative numbers, which cannot be weights"
        if compact_pattern(self.text):
            return "looks like years or dates"
        if self.rises and len(numbers) >= 10:
            return "never falls, so it could be a time or a step as well as a weight"
        if (numbers >= 10_000).sum() > len(numbers) / 2:
            return "could hold times or ids as well as weights"
        return None

    def overlap(self, other: "_Column") -> float:
        return len(self.distinct & other.distinct) / max(1, len(self.distinct | other.distinct))


def find_layout(table: Table, columns: str | None) -> Layout:
    if columns is not None:
        return _stated(table, columns)
    if table.header is not None and not are_placeholders(table.header):
        return _from_header(table, table.header)
    if table.first.is_empty():
        return ["source", "target"]
    return _from_konect(table) if table.konect else _from_values(table)


def _stated(table: Table, columns: str) -> Layout:
    parts = [part.strip() for part in columns.split(",")]
    roles = [part.partition("=")[0].strip().lower() or SKIP for part in parts]
    for role in roles:
        if role not in (*ROLES, SKIP):
            raise UserError(f"--columns: {quoted(role)} is none of {', '.join(ROLES)} and {SKIP}")
        if role != SKIP and roles.count(role) > (2 if role in ("time", "step") else 1):
            raise UserError(f"--columns names {role} more than once")
    if "source" not in roles or "target" not in roles:
        raise UserError("--columns must name a source and a target")
    if not any("=" in part for part in parts):
        if len(roles) > table.width and not table.first.is_empty():
            _ask(table, f"--columns names {len(roles)} columns, and the file has {table.width}")
        return roles + [SKIP] * (table.width - len(roles))
    layout = [SKIP] * table.width
    names = [name.casefold() for name in table.header or ()]
    for role, part in zip(roles, parts, strict=True):
        name = part.rpartition("=")[2].strip()
        if name.casefold() not in names:
            _ask(table, f"no column has the header {quoted(name)}")
        if layout[names.index(name.casefold())] != SKIP:
            raise UserError(f"--columns gives {quoted(name)} two roles")
        layout[names.index(name.casefold())] = role
    return layout


def _from_header(table: Table, header: list[str]) -> Layout:
    layout = [SKIP] * table.width
    ends = find_ends(header)
    if len(ends) > 1:
        _ask(table, "more than one pair of columns could be the ends of an edge")
    for pair in ends:
        layout[pair[0]], layout[pair[1]] = "source", "target"

    for index, name in enumerate(header):
        if ENDED.fullmatch(plain(name)) and _Column(table, index).distinct - _UNSET:
            _ask(
                table,
                f"{quoted(name)} marks ties that have ended, and they would stay. Give each removal a row of "
                "its own with an op column, or skip this column to keep them",
            )

    outright = {}
    for role in ("weight", "time", "op", "step"):
        free = [index for index, taken in enumerate(layout) if taken == SKIP]
        found, outright[role] = find_role(header, role, free)
        if not outright[role]:
            found = [index for index in found if _suits(_Column(table, index), role)]
        if role == "time" and len(found) == 2 and sum(_Column(table, i).is_clock for i in found) == 1:
            layout[found.pop()] = role
        if len(found) > 1 and (role != "step" or "time" not in layout):
            _ask(table, f"{' and '.join(quoted(header[index]) for index in found)} could each be the {role}")
        for index in found:
            layout[index] = role
    for index in [index for index, role in enumerate(layout) if role == SKIP and ends]:
        column = _Column(table, index)
        if "op" not in layout and column.undoes_itself:
            layout[index] = "op"
    if ends and not {"time", "step"} & set(layout):
        dates = [index for index, role in enumerate(layout) if role == SKIP and _Column(table, index).is_date]
        if len(dates) == 1:
            layout[dates[0]] = "time"
    if "time" in layout and "step" in layout:
        when = layout.index("time")
        if plain(header[when]) == "year" and layout.count("step") == 1 and not outright["step"]:
            layout[when] = "step"  # Such as a year and a month.
    if "time" in layout and "step" in layout:
        loser = "time" if outright["step"] else "step"
        layout = [SKIP if role == loser else role for role in layout]

    if not ends:
        free = [index for index, role in enumerate(layout) if role == SKIP and header[index]]
        names = {plain(header[index]) for index in free}
        if len(free) != 2 or names & {"label", "community", "weight"} or names == {"id", "name"}:
            _ask(table, "the header does not say which columns are the two ends of an edge")
        if any(_Column(table, index).is_date for index in free):
            _ask(table, "it has only one column of nodes")
        layout[free[0]], layout[free[1]] = "source", "target"
    return layout


def _suits(column: _Column, role: str) -> bool:
    """Whether the values bear out a name that only suggests the role."""
    if role == "op":
        words = column.op_words - {"-", "d", "-1", "-1.0"}
        return column.is_op or any(WORDS.get(word) == REMOVE for word in words)
    if role == "step":
        return not column.is_empty
    return bool(len(column.numbers)) or (role == "time" and column.is_date)


def _from_konect(table: Table) -> Layout:
    layout = ["source", "target", "weight", "time"][: table.width] + [SKIP] * (table.width - 4)
    if table.width > 2:
        third = _Column(table, 2)
        signs = third.numbers.abs().eq(1).all()
        if any(re.search("signed|weighted", word) for word in table.konect if "unw" not in word):
            if (third.numbers <= 0).any():
                _ask(table, f"column 3 {third.doubt_as_weight()}")
        elif signs and ({"unweighted", "dynamic"} & set(table.konect) or (third.numbers < 0).any()):
            layout[2] = "op"
    return layout


def _from_values(table: Table) -> Layout:
    layout = [SKIP] * table.width
    columns = [column for index in range(table.width) if not (column := _Column(table, index)).is_empty]
    if table.header is not None and table.header[0] == "":  # A data frame's index.
        columns = [column for column in columns if column.index]
    if len(columns) < 2:
        _ask(table, "it has only one column. If it has more, name the --separator", suggest=False)
    for column, previous in zip(columns[1:], columns[:-1], strict=True):
        if column.is_clock and previous.is_date:
            layout[column.index] = "time"
            columns.remove(column)
    for column in columns:
        if len(columns) > 2 and (column.is_op or _undoes_adds(column, columns)):
            layout[column.index] = "op"
            columns.remove(column)
            break

    readings = {
        2: ["source target"],
        3: ["source target weight", "source target time", "time source target"],
        4: ["source target weight time", "source target time weight", "time source target weight"],
    }.get(len(columns), [])
    doubts = {reading: _doubt(dict(zip(reading.split(), columns, strict=True))) for reading in readings}
    plausible = [reading for reading, doubt in doubts.items() if doubt is None]
    if len(plausible) != 1:
        doubt = None if plausible else next(iter(doubts.values()), None)
        _ask(table, f"it has no header, and {doubt or 'its columns can be read in more than one way'}")
    for role, column in zip(plausible[0].split(), columns, strict=True):
        layout[column.index] = role
    return layout


def _undoes_adds(column: _Column, columns: list[_Column]) -> bool:
    """Whether a column of 1 and -1 is operations rather than signs: each -1 meets a pair with a 1."""
    if columns.index(column) < 2 or column.op_words != {"1", "-1"}:
        return False
    rows = list(zip(columns[0].text, columns[1].text, column.text, strict=True))
    added = {(source, target) for source, target, op in rows if op == "1"}
    return all((source, target) in added for source, target, op in rows if op == "-1")


def _doubt(roles: dict[str, _Column]) -> str | None:
    """What speaks against a reading of a file without a header."""
    source, target = roles["source"], roles["target"]
    weight, time = roles.get("weight"), roles.get("time")
    if source.is_date or target.is_date:
        return "a column of nodes would hold dates"
    if len(roles) == 2:
        return None
    if source.unit != target.unit and not source.overlap(target):
        return "its large numbers could be times or node ids"
    if weight is not None:
        # Beside a time, a rising column is no second time.
        doubt = weight.doubt_as_weight()
        if doubt and not (time is not None and doubt.startswith("never")):
            return f"column {weight.index + 1} {doubt}"
        shifted = target.overlap(weight)
        if time is None and len(source.numbers) >= 5 and shifted > max(0.2, 2 * source.overlap(target)):
            return f"column {source.index + 1} could be a time, with the nodes after it"
    if time is not None:
        if not time.is_time:
            return f"column {time.index + 1} is not clearly a time"
        if time.overlap(source) or time.overlap(target):
            return f"column {time.index + 1} could be a time or a node"
        if time.index < source.index and time.unit is not None and len(time.numbers) > 1:
            # Phone numbers look like seconds, and 19-digit account ids like nanoseconds.
            evidence = time.rises + (source.overlap(target) > 0.2) + (not len(target.numbers))
            if evidence < (2 if time.unit == "ns" else 1):
                return f"column {time.index + 1} could hold times or node ids"
    return None


def _suggest(table: Table) -> Layout:
    """The likeliest layout: the neighbouring columns that share most values are the ends."""
    columns = [_Column(table, index) for index in range(min(table.width, 30))]
    layout = [SKIP] * len(columns)
    shared = [len(a.distinct & b.distinct) for a, b in zip(columns, columns[1:], strict=False)]  # noqa: RUF007
    first = shared.index(max(shared))
    source, target = next(iter(find_ends(table.header or [])), (first, first + 1))
    if max(source, target) >= len(columns):
        source, target = first, first + 1
    layout[source], layout[target] = "source", "target"
    free = [column for column in columns if layout[column.index] == SKIP]
    times = [c for c in free if c.is_time or compact_pattern(c.text)] or [c for c in free if c.rises]
    for column in times[:1]:
        layout[column.index] = "time"
    for column in free:
        if layout[column.index] == SKIP and "weight" not in layout and not column.doubt_as_weight():
            layout[column.index] = "weight"
    return layout


def _ask(table: Table, reason: str, *, suggest: bool = True) -> NoReturn:
    top = table.first.head(3).drop(PLACE)
    rows = [*filter(None, [table.header]), *zip(*map(as_text, top), strict=True)]
    shown = "".join("\n    " + "  ".join(quoted(cell)[1:-1] for cell in row[:12]) for row in rows)
    advice = ""
    if suggest and table.width > 1:
        advice = (
            f"\nName its {plural(table.width, 'column')} in order with {', '.join(ROLES)} or {SKIP} to skip "
            f"one. Try:\n    --columns {','.join(_suggest(table))}"
        )
    raise UserError(f"cannot tell how to read {table.name}: {reason}. It begins:{shown}{advice}")
