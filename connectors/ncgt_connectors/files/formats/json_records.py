"""JSON Lines, and JSON arrays of objects, as a table."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import msgspec
import polars as pl

from ncgt_connectors.files.formats.dialect import MAX_COLUMNS
from ncgt_connectors.files.tables.table import NOT_PLAIN, PLACE, Table, numbered
from ncgt_stream.errors import UserError

MAX_NESTING = 100
_SAMPLE_LINES = 1000
_OPTIONAL_KEYS = ("source", "target", "op", "weight", "time", "node")
_decode_object = msgspec.json.Decoder(dict[str, Any]).decode


def lines_table(read: Callable[[], Iterator[tuple[int, str]]], name: str) -> Table:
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


def document_table(data: bytes, name: str) -> Table:
    """An array of edges, alone or under `edges` or `links` as in the node-link form."""
    try:
        document = msgspec.json.decode(data.removeprefix(b"\xef\xbb\xbf"))
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise UserError(f"{name} is not JSON: {error}") from None
    edges = document.get("edges", document.get("links")) if isinstance(document, dict) else document
    if not isinstance(edges, list):
        raise UserError(f"{name} has no array of edges, either at the top or under 'edges' or 'links'")
    text = msgspec.json.Encoder().encode_lines(edges).decode() or "\n"
    table = lines_table(lambda: iter([(1, text)]), name)
    table.kind, table.unit = "JSON", "edge"
    if isinstance(document, dict) and isinstance(nodes := document.get("nodes"), list):
        ids = [node.get("id") for node in nodes if isinstance(node, dict)]
        listed = dict.fromkeys(str(node) for node in ids if type(node) in (int, str))
        tied = {
            str(edge.get(end)) for edge in edges if isinstance(edge, dict) for end in ("source", "target")
        }
        if tied <= listed.keys():  # Else the edges give positions in the list, as older D3 files do.
            table.lone_nodes = pl.Series([node for node in listed if node not in tied], dtype=pl.String)
    return table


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
