"""JSON Lines, arrays of edges, and the node-link forms of NetworkX, D3, Sigma and Cytoscape."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import msgspec
import polars as pl

from ncgt_connectors.files.inputs.file import File
from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables.table import MAX_COLUMNS, NOT_PLAIN, PLACE, Table, numbered
from ncgt_stream.errors import UserError

MAX_NESTING = 100
_SAMPLE_LINES = 1000
_OPTIONAL_KEYS = ("source", "target", "op", "weight", "time", "node")
_decode_object = msgspec.json.Decoder(dict[str, Any]).decode
_DOCUMENT = r'\[\s*[\[\]{"]|\[\d+,|\{[ \t]*[\n}]|\{.*"(?:nodes|edges|links)"\s*:\s*\['
_LINES = r'(?:(?://|#|`).*+\s++)?\{\s*"'
BEGINS = f"{_DOCUMENT}|{_LINES}"


def json_table(file: File, options: ReadOptions) -> Table:
    start = (
        file.read(1 << 16).decode(options.encoding, "replace").replace("\r", "\n").lstrip("\ufeff").lstrip()
    )
    if re.match(r'\{.*\}\s*\n\s*\{"', start) or (re.match(_LINES, start) and not re.match(_DOCUMENT, start)):
        return _lines_table(lambda: file.pieces(options.encoding), file.name)
    return _document_table(file.text(options.encoding), file.name)


def _lines_table(read: Callable[[], Iterator[tuple[int, str]]], name: str) -> Table:
    """`read` yields the pieces of the text, anew at each call."""
    keys: dict[str, None] = {}
    for line, text in read():
        if line == 1:
            for number, content in enumerate(text.split("\n", _SAMPLE_LINES)[:-1], 1):
                keys.update(dict.fromkeys(_decode(content, name, number)))
        # A first removal or weight may come far down a log.
        for key in _OPTIONAL_KEYS:
            if key not in keys and pl.Series([text]).str.contains(rf'"{key}"\s*:').item():
                keys[key] = None
    if len(keys) > MAX_COLUMNS:
        raise UserError(f"{name} has {len(keys):,} different keys, and the limit is {MAX_COLUMNS:,}")
    chunks = (_parse(text, line, list(keys), name) for line, text in read())
    return Table(name, "JSON Lines", list(keys), next(chunks), chunks, unit="line", sparse=True)


def _document_table(text: str, name: str) -> Table:
    """An array of edges, alone or under `edges` or `links` beside the `nodes`."""
    try:
        document = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"{name} is not JSON: {error}") from None
    for wrapper in ("elements", "graph"):
        inner = document.get(wrapper) if isinstance(document, dict) else None
        if isinstance(inner, dict) and isinstance(inner.get("edges"), list):
            document = inner
    edges = document.get("edges", document.get("links")) if isinstance(document, dict) else document
    if not isinstance(edges, list):
        raise UserError(f"{name} has no array of edges, either at the top or under 'edges' or 'links'")
    if '"data"' in text or '"attributes"' in text:
        edges = list(map(_flat, edges))
    nodes = document.get("nodes") if isinstance(document, dict) else None
    notes: list[str] = []
    lone = _resolve(list(map(_flat, nodes)), edges, notes) if isinstance(nodes, list) else None
    lines = msgspec.json.Encoder().encode_lines(edges).decode() or "\n"
    table = _lines_table(lambda: iter([(1, lines)]), name)
    table.kind, table.unit, table.lone_nodes, table.notes = "JSON", "edge", lone, notes
    return table


def _flat(item: Any) -> Any:
    """Cytoscape keeps an element's fields under `data`, and Graphology some under `attributes`."""
    for key in ("data", "attributes") if isinstance(item, dict) else ():
        if isinstance(item.get(key), dict):
            item = item[key] | {name: value for name, value in item.items() if name != key}
    return item


def _resolve(nodes: list[Any], edges: list[Any], notes: list[str]) -> pl.Series | None:
    """The nodes without edges. Ends that are places in the list of nodes, as in D3, become their names."""
    if not all(isinstance(edge, dict) for edge in edges):
        return None
    keys = next(
        (pair for pair in (("source", "target"), ("from", "to")) if edges and pair[0] in edges[0]), ()
    )
    ends = [edge.get(key) for edge in edges for key in keys]
    tied = set(map(str, ends))
    names = {}
    for field in ("id", "key", "name", "label"):
        values = [node.get(field) if isinstance(node, dict) else node for node in nodes]
        if len({str(value) for value in values if type(value) in (int, str)}) == len(nodes):
            names[field] = list(map(str, values))
    are_places = all(type(end) is int and 0 <= end < len(nodes) for end in ends)
    fields = [
        field for field in names if tied <= set(names[field]) and (field in ("id", "key") or not are_places)
    ]
    if fields and (keys or not edges):
        listed = names[fields[0]]
    elif are_places and keys:
        listed = next(iter(names.values()), list(map(str, range(len(nodes)))))
        if not names:
            notes.append("nodes are named by number, because their names are missing or not unique")
        for edge in edges:
            edge.update({key: listed[edge[key]] for key in keys})
        tied = {listed[end] for end in ends}
    else:
        notes.append("skipped the list of nodes, which does not have all the ends of the edges")
        return None
    return pl.Series([node for node in listed if node not in tied], dtype=pl.String)


def _decode(content: str, name: str, line: int) -> dict[str, Any]:
    try:
        return _decode_object(content) if content.strip() else {}
    except (msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"{name}, line {line}: not a JSON object ({error})") from None


def _parse(text: str, line: int, keys: list[str], name: str) -> pl.DataFrame:
    lines = numbered(pl.Series([text]).str.split("\n").explode(empty_as_null=False).to_frame(), line)
    lines = lines.filter(pl.col("0").str.contains(r"\S"))
    if lines.is_empty():
        return numbered(pl.DataFrame(schema=dict.fromkeys(keys, pl.String)), line)
    for content, place in lines.filter(pl.col("0").str.len_bytes() > 2 * MAX_NESTING).iter_rows():
        if content.count("[") + content.count("{") > MAX_NESTING and _depth(content) > MAX_NESTING:
            raise UserError(f"{name}, line {place}: nested more than {MAX_NESTING} deep")
    try:
        frame = pl.read_ndjson(text.encode(), schema=dict.fromkeys(keys, pl.String))
    except pl.exceptions.PolarsError as error:
        _refuse(lines, name, str(error))
    if frame.height != lines.height or not lines["0"].str.contains(r"^\s*\{").all():
        _refuse(lines, name, "not one object a line")
    for column in frame:  # Polars gives such values as their JSON text, like the string "[deleted]".
        if (alike := column.str.contains(r"^(?:[\[{]|true$|false$)").fill_null(False)).any():
            bare = lines["0"].str.contains(rf'"{pl.escape_regex(column.name)}"\s*:\s*[\[{{tf]')
            frame = frame.with_columns(column.set(alike & bare, NOT_PLAIN))
    return numbered(frame, line).with_columns(lines[PLACE])


def _depth(content: str) -> int:
    depth = deepest = 0
    for bracket in re.findall(r'"(?:[^"\\]|\\.)*"?|([\[\]{}])', content):
        depth += (bracket in ("[", "{")) - (bracket in ("]", "}"))
        deepest = max(deepest, depth)
    return deepest


def _refuse(lines: pl.DataFrame, name: str, cause: str) -> NoReturn:
    for content, place in lines.iter_rows():
        _decode(content, name, place)
    raise UserError(f"{name}, from line {lines[PLACE][0]} on: {cause}")
