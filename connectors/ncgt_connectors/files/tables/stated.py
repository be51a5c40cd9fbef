"""The layout that `--columns` states: roles in order, or by the columns' headers."""

import dataclasses

from ncgt_connectors.files.tables.layout import find_layout
from ncgt_connectors.files.tables.roles import ROLES, ask
from ncgt_connectors.files.tables.table import SKIP, Table, quoted
from ncgt_stream.errors import UserError


def stated_layout(table: Table, columns: str) -> list[str]:
    parts = [part.strip() for part in columns.split(",")]
    roles = [part.partition("=")[0].strip().lower() or SKIP for part in parts]
    for role in roles:
        if role not in (*ROLES, SKIP):
            raise UserError(f"--columns: {quoted(role)} is none of {', '.join(ROLES)} and {SKIP}")
        if role != SKIP and roles.count(role) > (2 if role in ("time", "step") else 1):
            raise UserError(f"--columns names {role} more than once")
    by_name, ends = any("=" in part for part in parts), len({"source", "target"} & set(roles))
    if ends == 1 or not (ends or by_name):
        raise UserError("--columns must name a source and a target")
    if not by_name:
        if len(roles) > table.width and not table.first.is_empty():
            ask(table, f"--columns names {len(roles)} columns, and the file has {table.width}")
        return _checked(roles + [SKIP] * (table.width - len(roles)))
    layout = [SKIP] * table.width
    names = [name.casefold() for name in table.header or ()]
    for role, part in zip(roles, parts, strict=True):
        name = part.rpartition("=")[2].strip()
        if name.casefold() not in names:
            ask(table, f"no column has the header {quoted(name)}")
        if layout[names.index(name.casefold())] != SKIP:
            raise UserError(f"--columns gives {quoted(name)} two roles")
        layout[names.index(name.casefold())] = role
    if not ends:  # Such as weight=cost, which leaves the ends to be found.
        rest = [name if role == SKIP else "" for name, role in zip(table.header or (), layout, strict=True)]
        found = table.roles or find_layout(dataclasses.replace(table, header=rest), timed=False)
        for index, role in enumerate(found):
            if role not in roles and not (role in _TIMING and _TIMING & set(roles)) and layout[index] == SKIP:
                layout[index] = role
    return _checked(layout)


_TIMING = {"time", "step", "start", "end", "timeset"}


def _checked(layout: list[str]) -> list[str]:
    """A start without an end is a time, and a time with an end is a start."""
    if not {"source", "target"} <= set(layout):
        raise UserError("--columns must name a source and a target")
    old, new = ("time", "start") if "end" in layout else ("start", "time")
    layout = [new if role == old else role for role in layout]
    timing = [role for role in layout if role in _TIMING or role == "op"]
    if {"end", "timeset"} & set(timing) and sorted(timing) not in (["end", "start"], ["timeset"]):
        raise UserError("--columns: intervals take one start and one end, or a timeset, and no op or step")
    return layout
