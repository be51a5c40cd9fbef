"""Which format a file has: as the user says, by how it begins, or by its suffix. Only the rest are tables.

A file of a known format is read by that format's specification or refused by its name, and never guessed at.
"""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ncgt_connectors.files.formats import (
    gexf,
    gml,
    graphml,
    json_records,
    lists,
    matrices,
    pajek,
    sectioned,
    ucinet,
)
from ncgt_connectors.files.formats.delimited import delimited_table
from ncgt_connectors.files.formats.network import InvalidError
from ncgt_connectors.files.formats.parquet import parquet_table
from ncgt_connectors.files.formats.workbook import workbook_table
from ncgt_connectors.files.inputs.file import File
from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables.table import Table
from ncgt_stream.errors import UserError

_START_BYTES = 1 << 16


class Format(NamedTuple):
    title: str
    suffixes: str
    begins: str | Callable[[str], bool] | None
    """Tells it by its first lines."""
    read: Callable[[File, ReadOptions], Table] | None = None


_COMMENTS = r"(?:(?:#|%|//).*+\s++)*+"
FORMATS = {
    "parquet": Format("Parquet", "parquet", None, parquet_table),
    "workbook": Format("a workbook", "xlsx xlsm xlsb xls ods", None, workbook_table),
    "mtx": Format("Matrix Market", "mtx", r"(?i)%%?MatrixMarket", matrices.matrix_market_table),
    "graphml": Format("GraphML", "graphml", r"(?s)(?=<).*?<(?:\w+:)?graphml\b", graphml.graphml_table),
    "gexf": Format("GEXF", "gexf", r"(?s)(?=<).*?<(?:\w+:)?gexf\b", gexf.gexf_table),
    "gml": Format("GML", "gml", r"(?:(?:#|Creator|Version).*+\s++)*+graph\s*\[", gml.gml_table),
    "pajek": Format(
        "Pajek", "paj", r"(?is)(?:.*?\n)??[ \t]*\*(?:vertices\s+\d|network\s)", pajek.pajek_table
    ),
    "dl": Format("UCINET DL", "dl", r"(?i)dl[\s,]+(?:n[rcm]?[\s=,]+\d|format\b)", ucinet.dl_table),
    "networkx": Format(
        "a NetworkX edge list",
        "",
        _COMMENTS + r"[^\s{,]+[ \t]+[^\s{]+[ \t]+\{(?:\}|')",
        lists.networkx_edge_list_table,
    ),
    "dot": Format(
        "Graphviz DOT",
        "dot gv",
        r'(?is)(?:(?:#|//)[^\n]*+\s++|/\*.*?\*/\s*+)*+(?:strict\s+)?(?:di)?graph\b\s*(?:"[^"]*"|\w+)?\s*\{',
    ),
    "json": Format("JSON", "json jsonl ndjson cyjs", json_records.BEGINS, json_records.json_table),
    "sif": Format("SIF", "sif", None, lists.sif_table),
    "adjacency": Format("an adjacency list", "adjlist", None, lists.adjacency_table),
    "tgf": Format("TGF", "tgf", lists.is_tgf, lists.tgf_table),
    "lgl": Format("LGL", "lgl", lists.is_lgl, lists.lgl_table),
    "metis": Format("METIS", "metis", lists.is_metis, lists.metis_table),
    "xgmml": Format("XGMML", "xgmml", r"(?is)(?=<).*?<graph\b[^>]*xgmml"),
    "gdf": Format("GDF", "gdf", r"(?i)nodedef\s*>", sectioned.gdf_table),
    "vna": Format("NetDraw VNA", "vna", r"(?i)\*(?:node|tie) +(?:data|properties)", sectioned.vna_table),
    "dimacs": Format("DIMACS", "dimacs", r"(?:c\b.*+\s++)*+p +[a-z]+ +\d+ +\d+"),
    "tulip": Format("Tulip TLP", "tlp", r"\(tlp\b"),
    "leda": Format("LEDA", "gw lgr leda", _COMMENTS + r"LEDA\.GRAPH"),
    "graph6": Format("graph6", "g6 s6 d6", r">>(?:graph|sparse|digraph)6<<"),
    "rdf": Format("RDF", "ttl rdf owl", _COMMENTS + r"@(?:prefix|base) "),
    "gephi": Format("a Gephi project", "gephi", None),
    "objects": Format("saved Python or R objects", "pkl pickle gpickle npy npz rds rda rdata", None),
    "arrow": Format("Arrow IPC", "arrow feather", "ARROW1"),
    "sqlite": Format("an SQLite database", "sqlite", "SQLite format 3"),
    "pdf": Format("a PDF document", "pdf", "%PDF-"),
    "markup": Format("XML or HTML of no graph format", "xml html htm", r"(?i)<(?:\?xml|!doctype|html\b)"),
}


def _start(data: bytes, encoding: str) -> str:
    """The first bytes as text. Its last line is whole if it ends with a newline."""
    text = data.decode(encoding, "replace").replace("\r\n", "\n").replace("\r", "\n")
    return text.lstrip("\ufeff").lstrip() + "\n" * (len(data) < _START_BYTES)


def _format_of(file: File, encoding: str) -> Format | None:
    data = file.read(_START_BYTES)
    if data.startswith(b"PAR1\x15"):
        return FORMATS["parquet"]
    if data.startswith(b"version https://git-lfs"):
        raise UserError(f"{file.name} is a Git LFS pointer, not the data. Fetch that with git lfs pull")
    by_suffix = next((each for each in FORMATS.values() if file.suffix in each.suffixes.split()), None)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return by_suffix if by_suffix and not by_suffix.read else FORMATS["workbook"]
    start = _start(data, encoding)
    for each in FORMATS.values():
        if isinstance(each.begins, str) and re.match(each.begins, start):
            return each
    if by_suffix or file.suffix in ("csv", "tsv") or not start.strip():
        return by_suffix if start.strip() else None
    return next((each for each in FORMATS.values() if callable(each.begins) and each.begins(start)), None)


@dataclass(frozen=True)
class FileOrigin:
    file: File

    @property
    def name(self) -> str:
        return self.file.name

    def table(self, options: ReadOptions, like: Table | None = None) -> Table:
        found = FORMATS.get(options.input_format or "") or _format_of(self.file, options.encoding)
        is_sheet = found is FORMATS["workbook"]
        holds_table = (
            is_sheet or found is FORMATS["parquet"] or self.file.suffix.startswith(("json", "ndjson"))
        )
        if found is None or (options.input_format in ("table", "matrix") and not holds_table):
            return delimited_table(self.file.pieces(options.encoding), self.name, options, like)
        if found.read is None:
            raise UserError(
                f"{self.name} is {found.title}, which is not read. Export the graph as GraphML or as a table "
                "of edges"
            )
        try:
            return workbook_table(self.file, options, like) if is_sheet else found.read(self.file, options)
        except (InvalidError, csv.Error) as error:
            start = _start(self.file.read(_START_BYTES), options.encoding)
            named = (
                not options.input_format
                and isinstance(found.begins, str)
                and not re.match(found.begins, start)
            )
            hint = ". If it is a table of edges with that suffix, pass --input-format table" * named
            raise UserError(f"{self.name} cannot be read as {found.title}: {error}{hint}") from None
