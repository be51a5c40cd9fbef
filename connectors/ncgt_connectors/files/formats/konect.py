"""KONECT's edge lists, whose first line says what kind of network follows: `% sym unweighted`."""

import re

from ncgt_connectors.files.tables.table import SKIP, Table, as_text
from ncgt_connectors.files.tables.values import parse_numbers

FIRST_LINE = re.compile(r"\s*% *(sym|asym|bip)\b[ \t]*(\w*)")


def apply_konect(table: Table, structure: str, kind: str) -> None:
    """The columns are the two ends, a weight and a time. A network without weights has +1 and -1 there."""
    roles = ["source", "target", "weight", "time"][: table.width] + [SKIP] * (table.width - 4)
    if table.width > 2 and not re.search("signed|(?<!un)weighted", kind):
        third = parse_numbers(as_text(table.first["2"]), ".")
        if third.abs().eq(1).all() and (kind in ("unweighted", "dynamic") or (third < 0).any()):
            roles[2] = "op"
    table.roles = roles if table.width > 1 else None
    table.is_bipartite = structure == "bip"
    table.repeats_add_up = kind == "positive" or kind.startswith("multi")
