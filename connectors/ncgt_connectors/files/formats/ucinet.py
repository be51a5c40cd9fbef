"""UCINET's DL: full matrices, edge lists and node lists, of one mode or two."""

import re
from itertools import accumulate

from ncgt_connectors.files.formats.matrices import add_entries
from ncgt_connectors.files.formats.network import InvalidError, Network, check_declared, choose, invalid
from ncgt_connectors.files.inputs.file import File
from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables.table import Table, quoted

_LAYOUTS = {
    "fm": "fullmatrix",
    "el1": "edgelist1",
    "el2": "edgelist2",
    "nl1": "nodelist1",
    "nl2": "nodelist2",
}
_LABELS = r"(?i)\b(?:(row|col)\w*\s+|(matrix|level)\s+)?labels?\s*(embedded\s*:?|:)"
_SIDES = ("row", "col")

Rows = list[tuple[int, list[str]]]


def _cells(text: str) -> list[str]:
    return [cell.strip('"') for cell in re.findall(r'"[^"]*"|[^\s,]+', text)]


class _Head:
    """What stands before `data:`."""

    def __init__(self, text: str) -> None:
        self.labels: dict[str, list[str]] = {}
        self.titles: list[str] = []
        self.embedded: set[str] = set()
        """The sides whose labels stand in the data, in place of numbers."""
        settings, *parts = re.split(_LABELS, text)
        for side, other, mark, rest in zip(*[iter(parts)] * 4, strict=True):
            listed, *more = re.split(r"(?i)(?=\b(?:format|diagonal)\s*=)", rest, maxsplit=1)
            settings += " " + "".join(more if mark == ":" else rest)
            sides = () if other else (side.lower(),) if side else _SIDES
            self.titles += _cells(listed) if other else []
            if mark == ":":
                self.labels |= dict.fromkeys(sides, _cells(listed))
            else:
                self.embedded.update(sides)
        stated = dict(re.findall(r"\b(n[rcm]?|format|diagonal)\b[\s=,]*(\w{1,18})", settings.lower()))
        self.layout = _LAYOUTS.get(stated.get("format", "fm"), stated.get("format", ""))
        if self.layout not in _LAYOUTS.values() or stated.get("diagonal") == "absent":
            raise InvalidError(
                f"only these forms are read, with the diagonal: {', '.join(_LAYOUTS.values())}"
            )
        count = stated.get("nm", "1")
        self.count = int(count) if count.isdecimal() and 0 < int(count) < 10_000 else invalid(1, "bad nm=")
        sizes = {side: stated.get("n" + side[0], stated.get("n", "")) for side in _SIDES}
        if not all(size.isdecimal() for size in sizes.values()):
            invalid(1, "it needs n=, or nr= and nc=")
        self.sizes = {side: int(size) for side, size in sizes.items()}
        self.two_mode = "n" not in stated

    def matrix(self, rows: Rows, index: int) -> Rows:
        """One of several. Full ones are of equal size, and a line with ! parts the others."""
        if self.layout != "fullmatrix":
            parts = accumulate(cells == ["!"] for _, cells in rows)
            return [row for row, part in zip(rows, parts, strict=True) if part == index and row[1] != ["!"]]
        cells = [(line, [cell]) for line, row in rows for cell in row]
        return cells[len(cells) * index // self.count : len(cells) * (index + 1) // self.count]

    def take_labels(self, rows: Rows) -> Rows:
        """Gather the embedded labels. Those of a matrix are then no longer in its rows."""
        if self.layout != "fullmatrix":
            for side, part in (("row", slice(1)), ("col", slice(1, 2 if "edge" in self.layout else None))):
                if side in self.embedded:
                    self.labels[side] = self.labels.get(side, []) + [
                        cell for _, row in rows for cell in row[part]
                    ]
            return rows
        cells, width = rows, self.sizes["col"]
        if "col" in self.embedded:
            self.labels["col"], cells = [cell for _, (cell,) in cells[:width]], cells[width:]
        if "row" in self.embedded:
            self.labels["row"] = [cell for _, (cell,) in cells[:: width + 1]]
            del cells[:: width + 1]
        if self.labels and not self.two_mode:
            self.labels = dict.fromkeys(_SIDES, self.labels.get("row") or self.labels["col"])
        self.embedded = set()
        return cells


def dl_table(file: File, options: ReadOptions) -> Table:
    top, *data = re.split(r"(?i)\bdata\s*:", file.text(options.encoding), maxsplit=1)
    head = _Head(top)
    check_declared(max(head.sizes.values()), file.name)
    lines = enumerate((data or invalid(1, "it has no data:"))[0].split("\n"), top.count("\n") + 1)
    rows = [(line, cells) for line, text in lines if (cells := _cells(text))]
    network = Network()
    titles = (head.titles + [""] * head.count)[: head.count]
    rows = head.take_labels(
        head.matrix(rows, choose(file.name, titles, options.network, "network", network.notes))
    )
    nodes = {side: head.labels.get(side) or list(map(str, range(1, n + 1))) for side, n in head.sizes.items()}
    for side in nodes.keys() - head.embedded:
        if len(set(nodes[side])) != head.sizes[side]:
            invalid(1, f"it needs {head.sizes[side]:,} different labels, and has {len(set(nodes[side])):,}")
    meet = head.two_mode and not set(nodes["row"]).isdisjoint(nodes["col"])
    prefixes = {"row": "L" * meet, "col": "R" * meet}
    nodes = {side: [prefixes[side] + node for node in nodes[side]] for side in _SIDES}
    network.nodes = dict.fromkeys(nodes["row"] + nodes["col"])

    def node(line: int, side: str, cell: str) -> str:
        if side in head.embedded:
            return prefixes[side] + cell
        if not (cell.isdecimal() and len(cell) < 19 and 0 < int(cell) <= len(nodes[side])):
            invalid(line, f"{quoted(cell)} is not the number of a node")
        return nodes[side][int(cell) - 1]

    if head.layout == "fullmatrix":
        add_entries(network, rows, nodes["row"], nodes["col"])
    else:
        for line, (source, *rest) in rows:
            targets, weight = (rest[:1], "".join(rest[1:2])) if "edge" in head.layout else (rest, "")
            for target in targets if weight != "0" else ():
                ends = node(line, "row", source), node(line, "col", target)
                network.add(line, *ends, {"weight": weight} if weight else None)
    return network.table(file.name, "UCINET DL")
