"""GDF and NetDraw's VNA: a table of nodes and a table of edges in one file, each under its own heading."""

import csv
import re

from ncgt_connectors.files.formats.dialect import split
from ncgt_connectors.files.formats.network import Network, invalid
from ncgt_connectors.files.inputs.file import File
from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables.table import Table, quoted


def _add(network: Network, line: int, names: list[str], cells: list[str]) -> None:
    if len(cells) < 2:
        invalid(line, f"the edge {quoted(cells[0])} has one end")
    values = {name: cell for name, cell in zip(names[2:], cells[2:], strict=False) if cell}
    network.add(line, cells[0], cells[1], values)


def gdf_table(file: File, options: ReadOptions) -> Table:
    """`nodedef>name VARCHAR,...` and `edgedef>node1 VARCHAR,node2 VARCHAR,...`, each above its rows."""
    network, section = Network(), ""
    names: list[str] = []
    for line, text in file.lines(options.encoding):
        if heading := re.match(r"(?i)(node|edge)def\s*>(.*)", text):
            section, names = heading[1].lower(), re.findall(r"(?:^|,)\s*([^\s,]+)", heading[2])
            continue
        quote = "'" if re.search(r"(?:^|,) *'", text) else '"'
        cells = [cell.strip() for cell in next(csv.reader([text], quotechar=quote, skipinitialspace=True))]
        if section == "edge":
            _add(network, line, names, cells)
        elif section:
            network.nodes[cells[0]] = dict(zip(names, cells, strict=False)).get("label")
        else:
            invalid(line, "it must begin with nodedef>")
    return network.table(file.name, "GDF")


def vna_table(file: File, options: ReadOptions) -> Table:
    """`*Node data` and `*Tie data`, each above a header and its rows. Other sections are for drawing."""
    network, section = Network(), ""
    names: list[str] = []
    for line, text in file.lines(options.encoding):
        if text[0] == "*":
            section, names = " ".join(text[1:].lower().split()), []
        elif not section:
            invalid(line, "it must begin with *Node data or *Tie data")
        elif not names:
            names = split(text, " ")
        elif section == "node data":
            network.nodes[split(text, " ")[0]] = None
        elif section == "tie data":
            _add(network, line, names, split(text, " "))
    return network.table(file.name, "VNA")
