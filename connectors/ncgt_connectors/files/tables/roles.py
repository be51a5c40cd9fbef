"""The roles of the columns beside the ends, by their names or by their values."""

from typing import NoReturn

from ncgt_connectors.files.tables.columns import Column
from ncgt_connectors.files.tables.headers import ENDED, NAMES, plain, says
from ncgt_connectors.files.tables.table import NOT_PLAIN, PLACE, SKIP, Table, as_text, quoted
from ncgt_connectors.ops import WORDS
from ncgt_stream.batch import ADD, REMOVE
from ncgt_stream.errors import UserError

ROLES = ("source", "target", "weight", "time", "op", "step", "start", "end", "timeset")
"""A date and a time of day are both `time`; a year and a month, both `step`."""
UNSET = {"", "0", "f", "false", "False", "FALSE", "NA", "NULL", "null", "\\N", NOT_PLAIN}
FEW = 20
"""A column with fewer different values than this could hold operations."""

Roles = dict[Column, str]


def roles_by_name(columns: list[Column], timed: bool) -> tuple[Roles, str | None]:
    """The roles that the header gives, and any doubt. Values must bear out a name that only suggests one."""
    found: dict[str, list[Column]] = {}
    outright: dict[str, bool] = {}
    for role in NAMES:
        free = [column for column in columns if not any(column in taken for taken in found.values())]
        free = [column for column in free if role == "end" or not ENDED.fullmatch(plain(column.name))]
        named = [(says(column.name, role), column) for column in free]
        outright[role] = any(strength == 2 for strength, _ in named)
        sure = outright[role] and role in ("weight", "time", "op", "step")
        found[role] = [c for strength, c in named if strength > outright[role] and (sure or _suits(c, role))]
        if role == "end" and not len(found["start"]) == len(found["end"]) == 1:
            found["start"] = found["end"] = []
    free = [column for column in columns if not any(column in taken for taken in found.values())]
    found["op"] = found["op"] or [column for column in free if holds_ops(column.name, column.distinct)][:1]
    time, step, spans = found["time"], found["step"], found["start"] + found["timeset"]
    if spans and not (step or outright["time"] or found["op"]):
        found["time"] = []
    elif spans:
        found["start"] = found["end"] = found["timeset"] = []
    elif not time and not step:
        dates = [column for column in free if column.is_date and not ENDED.fullmatch(plain(column.name))]
        found["time"] = dates if len(dates) == 1 else []

    doubts = []
    for role, rivals in found.items():
        parts = role == "time" and len(rivals) == 2 and sum(column.is_clock for column in rivals) == 1
        matters = role in ("weight", "op") or (role == "time" and bool(found["op"])) or timed
        if rivals[1:] and not parts and not (role == "step" and time):
            if matters and not all(column.text.equals(rivals[0].text) for column in rivals):
                doubts.append(f"{' and '.join(quoted(c.name) for c in rivals)} could each be the {role}")
            del rivals[1:]
    if found["time"] and step:
        if plain(time[0].name) == "year" and len(step) == 1 and not outright["step"]:
            step.append(time.pop())  # Such as a year and a month.
        found["time" if outright["step"] or not time else "step"] = []
    for column in columns:
        if ENDED.fullmatch(plain(column.name)) and column not in found["end"] and column.distinct - UNSET:
            if timed and len(found["time"]) == 1 and not found["op"] and (column.is_time or column.is_years):
                found["start"], found["end"], found["time"] = found["time"], [column], []
            else:
                doubts.append(ended_doubt(column.name))
    return {column: role for role, taken in found.items() for column in taken}, next(iter(doubts), None)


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
    roles: Roles = {}
    doubts: list[str] = []
    times = [c for c in others if c.is_time] or [c for c in others if c.is_years or _never_falls(c)]
    for column in others:
        doubt = None
        if column.is_clock and any(c.is_date and c.index == column.index - 1 for c in times):
            roles[column] = "time"
        elif "op" not in roles.values() and (
            holds_ops(None, column.distinct) or _undoes(source, target, column)
        ):
            roles[column] = "op"
        elif column.counts_rows and column.index < source.index:
            doubt = "could be row numbers or nodes" if source.is_number else None
        elif column in times[:1]:
            roles[column], doubt = "time", _doubt_as_time(source, target, column)
        elif column.is_time:
            roles |= {times[0]: "start", column: "end"} if column is times[1] else {}
            doubt = (
                "could be the time too, or the end of an interval" if timed or not column.is_date else None
            )
        elif column.is_number:
            doubt = _doubt_as_weight(column) or (
                "could be a weight too" if "weight" in roles.values() else None
            )
            roles |= {} if doubt else {column: "weight"}
            doubt = doubt or ("could be a weight or a node" if column.index < target.index else None)
        elif (
            column.overlap(source) or column.overlap(target) or column.text.str.contains(r"^[-\d.,]+$").any()
        ):
            doubt = "could hold nodes or weights"
        elif column.index < source.index or len(column.distinct) > min(
            len(source.distinct), len(target.distinct)
        ):
            doubt = "could hold nodes too"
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
