"""Finds sources, formats and outlets through entry points, the project's own like anybody else's."""

from importlib.metadata import entry_points
from typing import Any

from ncgt_stream.errors import UserError
from ncgt_stream.live.protocols import (
    Format,
    FormatSettings,
    Outlet,
    OutletSettings,
    Publication,
    Source,
    SourceSettings,
)


def scheme_of(url: str) -> str:
    scheme, separator, _ = url.partition("://")
    return scheme.lower() if separator else "file"


def open_source(settings: SourceSettings) -> Source:
    source: Source = load("ncgt_stream.connectors", scheme_of(settings.url), "URL scheme")(settings)
    return source


def open_format(name: str, settings: FormatSettings) -> Format:
    found: Format = load("ncgt_stream.formats", name, "format")(settings)
    return found


def open_outlet(settings: OutletSettings) -> Outlet:
    outlet: Outlet = _open_to_write("ncgt_stream.outlets", settings)
    return outlet


def open_publication(settings: OutletSettings) -> Publication:
    publication: Publication = _open_to_write("ncgt_stream.publications", settings)
    return publication


def _open_to_write(group: str, settings: OutletSettings) -> Any:
    if "://" not in settings.url:
        raise UserError("name the topic to write to by a URL, such as kafka://HOST:PORT/TOPIC")
    return load(group, scheme_of(settings.url), "URL scheme to write to")(settings)


def load(group: str, name: str, what: str) -> Any:
    entries = entry_points(group=group)
    if name not in entries.names:
        raise UserError(f"unknown {what} {name!r}; installed: {', '.join(sorted(entries.names))}")
    return entries[name].load()
