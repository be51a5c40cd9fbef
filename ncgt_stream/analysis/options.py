"""The keywords that `detect` and `replay` share."""

import dataclasses
import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from ncgt_connectors.files.formats.objects import is_graph
from ncgt_connectors.files.history import GraphInput, History
from ncgt_connectors.files.options import ReadOptions

from ncgt_stream.errors import UserError

if TYPE_CHECKING:
    from ncgt_stream.engine import Engine

log = logging.getLogger(__name__)

_READING = {field.name for field in dataclasses.fields(ReadOptions)}
_SWITCHES = ("header", "comments", "bipartite", "drop_zeros", "accumulate", "directed")
_OPTION = re.compile(
    r"(?<![\w'-])--(no-)?([a-z][a-z-]*)"
    r"(?: (\w*[,=]\S*\w|\d+\b|[.,](?!\S)|(?:day-first|month-first|excel|s|cp1252|"
    r"table|matrix|adjacency|all)\b))?"
)


def prepare(options: dict[str, Any], source: GraphInput = None) -> tuple[ReadOptions, "Engine"]:
    """How to read, and an engine. If `source` is a graph or several, the engine speaks of their own nodes."""
    from ncgt_stream.analysis import own_nodes
    from ncgt_stream.engine import Engine, interop

    reading = ReadOptions(**{name: value for name, value in options.items() if name in _READING})
    settings = {name: value for name, value in options.items() if name not in _READING}
    if reading.bipartite:
        return reading, own_nodes.TwoModeEngine(**settings)
    if is_graph(source):
        graphs = [source]
    else:
        several = source.values() if isinstance(source, Mapping) else source
        graphs = list(filter(is_graph, several)) if isinstance(source, Mapping | list | tuple) else []
    ids = own_nodes.stand_ins(graphs)
    engine = own_nodes.OwnNodesEngine(ids, **settings) if ids else Engine(**settings)
    if is_graph(source):
        interop.ATTRIBUTES[engine] = partial(own_nodes.copy_attributes, source)
    return reading, engine


def log_notes(history: History) -> None:
    for note in history.notes():
        log.info("%s", _in_keywords(note))


@contextmanager
def python_terms() -> Iterator[None]:
    """The readers give their advice as options of the command line. Within this, they give keywords."""
    try:
        yield
    except UserError as error:
        if type(error) is UserError:
            error.args = (_in_keywords(str(error)),)
        raise


def _in_keywords(message: str) -> str:
    """The message with `header=False` for --no-header, and so on."""

    def keyword(match: re.Match[str]) -> str:
        negated, name, value = match[1], match[2].replace("-", "_"), match[3]
        if name in _SWITCHES:
            return f"{name}={not negated}" + (f" {value}" if value else "")
        if name not in {*_READING, "window", "half_life", "every"}:
            return match[0]
        return f"{name}=" + ("" if value is None else value if value.isdigit() else f'"{value}"')

    return _OPTION.sub(keyword, message)
