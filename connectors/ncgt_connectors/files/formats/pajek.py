"""Pajek networks and projects. NetworkX's reader merges vertices of one label, and reads one section."""

import re
from typing import NamedTuple

from ncgt_connectors.files.formats.matrices import add_entries
from ncgt_connectors.files.formats.network import TIMESET, Network, check_declared, choose, invalid
from ncgt_connectors.files.formats.spells import ALWAYS, Spell, shared, timeset
from ncgt_connectors.files.inputs.file import File
from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables.table import Table, quoted

_TIES = ("edges", "arcs", "edgeslist", "arcslist", "matrix")
_OTHER_OBJECTS = ("partition", "vector", "permutation", "cluster", "hierarchy")
_VERTEX = re.compile(r'(\S+)\s*(?:"([^"]*)"|([^\s[]\S*))?(.*)')
_EDGE = re.compile(r"(?:\d+\s*:\s*)?(\S+)\s+(\S+)(?:\s+([-+.\d]\S*))?(.*)")
"""Perhaps the number of a relation, then the ends, perhaps a weight, and how the line is drawn."""
_TIMES = re.compile(r'\[([-\d*, ]+)\](?=[^"]*(?:"[^"]*"[^"]*)*$)')


class _Section(NamedTuple):
    keyword: str
    title: str
    line: int
    rows: list[tuple[int, str]]


def _networks(lines: list[tuple[int, str]], notes: list[str]) -> list[list[_Section]]:
    networks: list[list[_Section]] = []
    rows: list[tuple[int, str]] = []
    inside = True  # As opposed to in a partition or a vector, which have *Vertices too.
    for number, line in lines:
        if not (match := line[0] == "*" and re.match(r"\*(\w*)\s*(.*)", line)):
            if line[0] != "%":
                rows.append((number, line))
            continue
        keyword, rows = match[1].lower(), []
        if keyword in _OTHER_OBJECTS:
            inside = False
            notes.append(f"skipped a {keyword}")
        elif keyword == "network" or (inside and keyword in ("vertices", *_TIES)):
            again = keyword == "vertices" and networks and any(s.keyword == keyword for s in networks[-1])
            if keyword == "network" or again or not networks:
                networks.append([])
            networks[-1].append(_Section(keyword, match[2], number, rows))
            inside = True
        elif inside and keyword != "description":
            notes.append(f"skipped the section {quoted('*' + match[1])}")
    return networks


def _spells(text: str) -> list[Spell]:
    """Those of a temporal network, such as [1-3,7,9-*]."""
    if "[" not in text or not (match := _TIMES.search(text)):
        return ALWAYS
    parts = (part.replace(" ", "").replace("*", "").split("-") for part in match[1].split(","))
    return [(part[0], part[-1]) for part in parts]


def pajek_table(file: File, options: ReadOptions) -> Table:
    network = Network()
    networks = _networks(file.lines(options.encoding), network.notes) or [[]]
    titles = ["".join(s.title.strip('"') for s in each if s.keyword == "network") for each in networks]
    sections = networks[choose(file.name, titles, options.network, "network", network.notes)]
    vertices = next((s for s in sections if s.keyword == "vertices"), _Section("", "", 1, []))
    sizes = re.match(r"(\d{1,18})(?:\s+(\d{1,18}))?(?!\d)", vertices.title)
    if not sizes or int(sizes[2] or 0) > int(sizes[1]):
        invalid(vertices.line, "*Vertices must give their number, and for two modes that of the first mode")
    count, first_mode = int(sizes[1]), int(sizes[2] or 0)
    check_declared(count, file.name)
    lives = {}
    for match in filter(None, (_VERTEX.match(row) for _, row in vertices.rows)):
        node = match[1].lstrip("0") or "0"
        network.nodes[node], lives[node] = match[2] or match[3], _spells(match[4])
    network.numbered = count if len(network.nodes) < count else 0

    def vertex(line: int, cell: str) -> str:
        node = cell.lstrip("0") or "0"
        if node not in lives and not (node.isdecimal() and len(node) < 19 and 0 < int(node) <= count):
            invalid(line, f"{quoted(cell)} is not the number of one of the {count:,} vertices")
        return node

    def add(line: int, source: str, target: str, weight: str | None = None, rest: str = "") -> None:
        source, target = vertex(line, source), vertex(line, target)
        values = {"weight": weight} if weight else {}
        spells = shared(_spells(rest), lives.get(source, ALWAYS), lives.get(target, ALWAYS))
        network.add(line, source, target, values if spells is ALWAYS else values | {TIMESET: timeset(spells)})

    for section in sections:
        if section.keyword == "matrix":
            numbers = list(map(str, range(1, count + 1))) if section.rows else []
            sides = (numbers[:first_mode], numbers[first_mode:]) if first_mode else (numbers, numbers)
            add_entries(network, [(line, row.split()) for line, row in section.rows], *sides)
        elif section.keyword in ("edgeslist", "arcslist"):
            for line, row in section.rows:
                source, *targets = (cell.lstrip("-") for cell in row.split())
                for target in targets:
                    add(line, source, target)
        elif section.keyword in _TIES:
            for line, row in section.rows:
                edge = _EDGE.match(row) or invalid(line, f"the edge {quoted(row)} has one end")
                add(line, *edge.groups())
    if len({s.title for s in sections if s.title.startswith(":")}) > 1:
        network.notes.append("all its relations make one graph")
    return network.table(file.name, "Pajek", labelled=True)
