"""GML. NetworkX's reader takes igraph's `1e-05` for 1, and refuses repeated edges and text beyond ASCII."""

import html
import re
from typing import Any

from ncgt_connectors.files.formats.markup import MAX_DEPTH
from ncgt_connectors.files.formats.network import Network, choose, invalid
from ncgt_connectors.files.inputs.file import File
from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables.table import Table, quoted

_SPACE = r"(?:\s++|#[^\n]*+)*+"
_ENTRY = re.compile(rf'{_SPACE}(?:(\]|\Z)|([^\W\d][\w.]*+){_SPACE}(?:(\[)|"([^"]*+)"|([^\s\]\["]++))|(\S+))')
_ENTITY = re.compile(r"&#?\w+;")

Entries = list[tuple[str, Any, int]]
"""Keys with their lines. A value is text, or further entries."""


def _parse(text: str) -> Entries:
    lists: list[Entries] = [[]]
    line, counted = 1, 0
    for match in _ENTRY.finditer(text):
        closer, key, opener, string, bare, stray = match.groups()
        if bare is not None:
            lists[-1].append((key, bare, line))
        elif string is not None:
            string = " ".join(map(str.strip, string.split("\n"))) if "\n" in string else string
            lists[-1].append((key, _ENTITY.sub(lambda entity: html.unescape(entity[0]), string), line))
        elif closer and lists[1:]:
            lists.pop()
        else:
            line, counted = line + text.count("\n", counted, match.end()), match.end()
            if closer or stray:
                invalid(line, f"{quoted(closer or stray)} is where a key and its value should be")
            if not opener:
                break
            if len(lists) > MAX_DEPTH:
                invalid(line, f"nested more than {MAX_DEPTH} deep")
            inner: Entries = []
            lists[-1].append((key, inner, line))
            lists.append(inner)
    if lists[1:]:
        invalid(line, "it ends before every [ is closed")
    return lists[0]


def _values(entries: Entries) -> dict[str, str]:
    return {key: value for key, value, _ in entries if type(value) is str}


def gml_table(file: File, options: ReadOptions) -> Table:
    top = _parse(file.text(options.encoding))
    graphs = [value for key, value, _ in top if key == "graph" and isinstance(value, list)]
    if not graphs:
        invalid(1, "it has no graph [ ... ]")
    network = Network()
    titles = [values.get("label", values.get("name", "")) for values in map(_values, graphs)]
    graph = graphs[choose(file.name, titles, options.network, "network", network.notes)]
    names: dict[str, str | None] = {}
    for key, entries, line in graph:
        if key == "node" and isinstance(entries, list):
            values = _values(entries)
            if "id" not in values or values["id"] in names:
                invalid(line, "a node needs an id of its own")
            network.nodes[values["id"]], names[values["id"]] = values.get("label"), values.get("name")
    if not any(network.nodes.values()):
        network.nodes = names
    for key, entries, line in graph:
        if key == "edge" and isinstance(entries, list):
            values = _values(entries)
            source, target = values.pop("source", ""), values.pop("target", "")
            if source not in names or target not in names:
                invalid(
                    line, f"the edge from {quoted(source)} to {quoted(target)} has an end that is no node"
                )
            network.add(line, source, target, values)
    return network.table(file.name, "GML", labelled=True)
