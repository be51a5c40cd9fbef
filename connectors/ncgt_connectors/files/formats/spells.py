"""The times at which the nodes and edges of a dynamic graph file are there. Both ends count."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

Spell = tuple[str, str]
"""A start and an end as the file spells them, each empty if open. A timestamp is both."""
ALWAYS: list[Spell] = [("", "")]


@lru_cache(1 << 16)
def _rank(time: str, unbounded: float) -> float:
    """Something to compare by. A time that cannot be read is refused later, if it is needed."""
    with suppress(ValueError):
        return float(time)
    with suppress(ValueError):
        moment = datetime.fromisoformat(time)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return unbounded


def shared(first: list[Spell], *others: list[Spell]) -> list[Spell]:
    """The times that all have in common: an edge is there only while both of its nodes are."""
    for other in filter(lambda other: other is not ALWAYS, others):
        pairs = (
            (
                max(a or c, c or a, key=lambda time: _rank(time, -math.inf)),
                min(b or d, d or b, key=lambda time: _rank(time, math.inf)),
            )
            for a, b in first
            for c, d in other
        )
        first = [(start, end) for start, end in pairs if _rank(start, -math.inf) <= _rank(end, math.inf)]
    return first


def timeset(spells: list[Spell]) -> str:
    """As Gephi writes it in a table."""
    return "<" + "; ".join(f"[{start or '-Infinity'}, {end or 'Infinity'}]" for start, end in spells) + ">"


def bracketed(text: str) -> list[list[str]]:
    """The values in each bracket of Gephi's `<[1, 2]; [4, 5]>`."""
    groups = re.findall(r"[\[(]([^][()]*)", text)
    return [[value.strip(" \"'") for value in group.split(",")] for group in groups]
