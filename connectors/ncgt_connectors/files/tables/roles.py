"""The roles of the columns beside the ends, by their names or by their values."""

from collections.abc import Iterator
from typing import NoReturn

from ncgt_connectors.files.tables.columns import Column
from ncgt_connectors.files.tables.headers import ENDED, OUTRIGHT, plain, says
from ncgt_connectors.files.tables.table import NOT_PLAIN, PLACE, SKIP, Table, as_text, quoted
from ncgt_connectors.ops import WORDS
from ncgt_stream.batch import ADD, REMOVE
from ncgt_stream.errors import UserError

ROLES = ("source", "target", "weight", "time", "op", "step", "start", "end", "timeset")
"""A date and a time of day are both `time`; a year and a month, both `step`."""
UNSET = {"", "0", "f", "false", "False", "FALSE", "NA", "NULL", "null", "\\N", NOT_PLAIN}
FEW = 20
"""A column with fewer different values than this could hold operations."""
_INTERVALS = ("start", "end", "timeset")

Roles = dict[Column, str]


def roles_by_name(columns: list[Column], timed: bool) -> tuple[Roles, str | None]:
    """The roles that the header gives, and any doubt."""
    ended = [column for column in columns if ENDED.fullmatch(plain(column.name))]
    ops = _named(columns, "op") or [c for c in columns if holds_ops(c.name, c.distinct)][:1]
    timing = next(filter(None, _timings(columns, ended, has_ops=bool(ops))), {})
    roles = {**dict.fromkeys(_named(columns, "weight"), "weight"), **timing, **dict.fromkeys(ops, "op")}
    doubts = []
    for role in ("weight", "op", "time", "step"):
        rivals = [column for column in roles if roles[column] == role]
        if rivals[1:] and not _are_parts(*rivals):
            first, *rest = rivals
            matters = timed or role in ("weight", "op") or ops
            if matters and not all(column.text.equals(first.text) for column in rest):
                doubts.append(f"{' and '.join(quoted(c.name) for c in rivals)} could each be the {role}")
            roles = {column: roles[column] for column in roles if column not in rest}
    for column in ended:
        if column not in roles and column.distinct - UNSET:
            if (
                timed
                and not ops
                and list(timing.values()) == ["time"]
                and (column.is_time or column.is_years)
            ):
                roles |= dict.fromkeys(timing, "start") | {column: "end"}
            else:
                doubts.append(ended_doubt(column.name))
    return roles, next(iter(doubts), None)


def _named(columns: list[Column], role: str) -> list[Column]:
    """The columns with the best names for the role. Values must bear out a name that only suggests it."""
    best = max((says(column.name, role) for column in columns), default=0)
    named = [column for column in columns if best and says(column.name, role) == best]
    return [column for column in named if best == OUTRIGHT or _suits(column, role)]


def _timings(columns: list[Column], ended: list[Column], *, has_ops: bool) -> Iterator[Roles]:
    """The ways in which the columns could tell when, best first."""
    starts, ends, timesets = ([c for c in _named(columns, role) if _suits(c, role)] for role in _INTERVALS)
    pairs = [(a, b) for a in starts for b in ends if b.filled.is_empty() or _alike(a, b)]
    interval = dict(zip(pairs[0], _INTERVALS, strict=False)) if len(pairs) == 1 else {}
    rest = [column for column in columns if column not in [*interval, *ended]]
    times, steps = _named(rest, "time"), _named(rest, "step")
    yield {column: "step" for column in steps if says(column.name, "step") == OUTRIGHT}
    if len(steps) == 1 and [plain(column.name) for column in times] == ["year"]:
        yield dict.fromkeys(times + steps, "step")
    yield {column: "time" for column in times if says(column.name, "time") == OUTRIGHT}
    if not steps and not has_ops:
        yield interval or dict.fromkeys(timesets[:1], "timeset")
    yield dict.fromkeys(times, "time") or dict.fromkeys(steps, "step")
    dates = [column for column in rest if column.is_date]
    yield dict.fromkeys(dates, "time") if len(dates) == 1 else {}


def _alike(start: Column, end: Column) -> bool:
    """Whether both are dates, or numbers on one clock."""
    return (start.is_date, start.unit) == (end.is_date, end.unit) and end.distinct - {"0", "1"} != set()


def _are_parts(first: Column, second: Column, *more: Column) -> bool:
    """Whether they are a date and a time of day, or a year and a part of it."""
    year = plain(first.name) == "year" and says(second.name, "step")
    return not more and bool(year or first.is_clock != second.is_clock)


def ended_doubt(name: str) -> str:
    return (
        f"{quoted(name)} marks ties that have ended, and they would stay. To see them go, replay it with "
        "that column as their end; to keep them, skip it"
    )


def _suits(column: Column, role: str) -> bool:
    if role == "op":
        return holds_ops(column.name, column.distinct)
    if role == "timeset":
        return column.filled.str.contains(r"^<?[\[(]").any()
    if role == "step":
        return bool(column.distinct)
    if role == "weight":
        return len(column.numbers) > 0.6 * len(column.text)
    return column.is_number or column.is_date or (role == "end" and column.filled.is_empty())


def holds_ops(name: str | None, values: set[str]) -> bool:
    """Whether the values add and remove. Unless the `name` suggests it, they must plainly do both."""
    words = {value.lower() for value in values} - {""} if len(values) < FEW else set()
    undone = {
        "un" + word for word in words if word.removesuffix("ed") in ("follow", "friend", "like", "subscribe")
    }
    clear = {WORDS.get(word) if len(word) > 2 else None for word in words - {"-1.0", "1.0"}}
    if name is None or says(name, "op"):
        signs = {"1", "-1", "1.0", "-1.0", "a", "d", "-"}
        return bool(undone & words or REMOVE in clear or (words <= WORDS.keys() and words - signs))
    return bool(undone & words) or clear == {ADD, REMOVE}


def roles_by_value(
    source: Column, target: Column, others: list[Column], timed: bool
) -> tuple[Roles, str | None]:
    """The roles of columns without names, and any doubt. Only row numbers and categories may be skipped."""
    times = [c for c in others if c.is_time] or [c for c in others if c.is_years or _never_falls(c)]

    def judge(column: Column) -> tuple[str | None, str | None]:
        leads = column.index < source.index
        if column.is_clock and any(time.is_date and time.index == column.index - 1 for time in times):
            return "time", None
        if "op" not in roles.values() and (
            holds_ops(None, column.distinct) or _undoes(source, target, column)
        ):
            return "op", None
        if column.counts_rows and leads:
            return None, "could be row numbers or nodes" if source.is_number else None
        if column in times[:1]:
            return "time", _doubt_as_time(source, target, column)
        if column.is_time:
            ends = "end" if timed and column is times[1] and "op" not in roles.values() else None
            return ends, "could be the time too, or an end" if timed or not column.is_date else None
        if column.is_number:
            if doubt := "could be a weight too" if "weight" in roles.values() else _doubt_as_weight(column):
                return None, doubt
            return "weight", "could be a weight or a node" if column.index < target.index else None
        varied = len(column.distinct) > min(len(source.distinct), len(target.distinct))
        mixed = (
            column.overlap(source) or column.overlap(target) or column.text.str.contains(r"^[-\d.,]+$").any()
        )
        return None, "could hold nodes or weights" if leads or varied or mixed else None

    roles: Roles = {}
    doubts = []
    for column in others:
        role, doubt = judge(column)
        roles |= {column: role} if role else {}
        doubts += [f"column {column.index + 1} {doubt}"] if doubt else []
    return roles, next(iter(doubts), None)


def _never_falls(column: Column) -> bool:
    return column.rises and len(column.numbers) >= 10


def _undoes(source: Column, target: Column, column: Column) -> bool:
    """Whether a column of 1 and -1 is operations rather than signs: each -1 meets a pair with a 1."""
    if column.index < target.index or column.distinct != {"1", "-1"}:
        return False
    rows = set(zip(source.text, target.text, column.text, strict=True))
    return all((a, b, "1") in rows for a, b, _ in rows)


def _doubt_as_weight(column: Column) -> str | None:
    if (column.numbers <= 0).any():
        return "has zeros or negative numbers, which cannot be weights"
    if column.is_years or 2 * (column.numbers >= 10_000).sum() > len(column.numbers):
        return "could hold times or ids as well as weights"
    return None


def _doubt_as_time(source: Column, target: Column, time: Column) -> str | None:
    if not time.is_time:
        return "looks like years or never falls, so it could be a time or a step as well as a weight"
    # Phone numbers look like seconds, and 19-digit account ids like nanoseconds.
    evidence = time.rises + (source.overlap(target) > 0.2) + (not target.is_number)
    leads = time.index < target.index and time.unit is not None and len(time.numbers) > 1
    between = source.index < time.index < target.index
    if between or time.overlap(source) or time.overlap(target) or (leads and evidence <= (time.unit == "ns")):
        return "could hold times or node ids"
    return None


def ask(table: Table, reason: str, advice: str | None = None) -> NoReturn:
    top = table.first.head(3).drop(PLACE)[:, :12]
    rows = [*filter(None, [table.header]), *zip(*map(as_text, top), strict=True)]
    shown = "".join("\n    " + "  ".join(quoted(cell)[1:-1] for cell in row[:12]) for row in rows)
    how = f"\nThe roles that --columns can give are {', '.join(ROLES)}, and {SKIP} to skip a column."
    how += f" Try:\n    {advice}" if advice else ""
    raise UserError(f"cannot tell how to read {table.name}: {reason}. It begins:{shown}{how}")
