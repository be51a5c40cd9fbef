"""The tables of a history in order, from whatever the user gave: paths, objects, or several of either."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

from ncgt_connectors.files.formats.catalogue import FileOrigin
from ncgt_connectors.files.formats.objects import InMemory
from ncgt_connectors.files.inputs.locate import Located, locate, locate_all
from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables.table import Origin
from ncgt_connectors.files.timeline.ordering import dates_of, in_order
from ncgt_stream.errors import UserError


class Series(NamedTuple):
    name: str
    origins: list[tuple[str, float | None, Origin]]
    """Each with its label, and perhaps the time that the label tells."""
    identities: Sequence[os.stat_result] = ()
    notes: Sequence[str] = ()


def series_of(source: Any, options: ReadOptions, cleanup: ExitStack, *, dated: bool) -> Series:
    """Objects keep the order that they were given in. Their labels are read as dates only if `dated`."""
    paths = (str, os.PathLike)
    if isinstance(source, list | tuple) and source and all(isinstance(item, paths) for item in source):
        names = [os.fspath(item) for item in source]
        located = locate_all(f"{names[0]} ...", names) if names[1:] else locate(names[0], cleanup)
        return _of_files(located, options)
    if isinstance(source, paths):
        return _of_files(locate(source, cleanup), options)
    if type(source) is not dict and (hasattr(source, "tocoo") or not isinstance(source, Mapping | Sequence)):
        name = f"the {type(source).__name__}"
        return Series(name, [("1", None, InMemory(name, source))])
    items = list(source.items() if isinstance(source, Mapping) else enumerate(source, 1))
    if not items:
        raise UserError("there are no snapshots to read")
    labels = [str(label) for label, _ in items]
    dates = dates_of(labels, options) if dated and isinstance(source, Mapping) else [None] * len(labels)
    origins = [InMemory(f"snapshot {label}", item) for label, item in items]
    return Series("the snapshots", list(zip(labels, dates, origins, strict=True)))


def _of_files(located: Located, options: ReadOptions) -> Series:
    labels = list(located.files)
    order = in_order(labels, options, located.name) if located.is_collection else [(0, None)]
    origins: list[tuple[str, float | None, Origin]] = [
        (labels[index], time, FileOrigin(located.files[labels[index]])) for index, time in order
    ]
    return Series(located.name, origins, located.identities, located.notes)
