"""Sends events to an outlet in the `json` format, keyed by pair so that each pair stays in order."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any, Final

import msgspec
import polars as pl

from ncgt_stream.batch import ADD, ADD_NODE, REMOVE, REMOVE_NODE, EventBatch
from ncgt_stream.live.protocols import Outlet

_CHUNK: Final = 20_000
_WORDS: Final = {ADD: "add", REMOVE: "remove", ADD_NODE: "add_node", REMOVE_NODE: "remove_node"}


class _Message(msgspec.Struct, omit_defaults=True, gc=False):
    op: str
    source: str | None = None
    target: str | None = None
    node: str | None = None
    weight: float | None = None
    time: float | None = None


def send(batches: Iterable[EventBatch], outlet: Outlet, *, paced: bool, directed: bool) -> Iterator[int]:
    """Yield the number of events in each piece sent. All have arrived once this ends without an error.

    An event's time goes in the message only. Kafka stamps the record with the present, or retention would
    delete an old history at once.
    """
    for batch in batches:
        for start in range(0, len(batch), _CHUNK):
            keys, values = _encode(batch, slice(start, start + _CHUNK), directed)
            outlet.send(keys, values, wait=paced)
            yield len(keys)
    outlet.send([], [])


def _encode(batch: EventBatch, rows: slice, directed: bool) -> tuple[list[bytes], list[bytes]]:
    sources, targets = _texts(batch.sources[rows]), _texts(batch.targets[rows])
    ops = repeat(ADD) if batch.ops is None else batch.ops[rows].tolist()
    weights, times = (
        repeat(None) if column is None else column[rows].tolist() for column in (batch.weights, batch.times)
    )
    messages = [
        _Message(_WORDS[op], source, target, None, weight, time)
        if op in (ADD, REMOVE)
        else _Message(_WORDS[op], node=source, time=time)
        for op, source, target, weight, time in zip(ops, sources, targets, weights, times, strict=False)
    ]
    return [_key(message, directed) for message in messages], list(map(msgspec.json.encode, messages))


def _key(message: _Message, directed: bool) -> bytes:
    """Compaction keeps the last message of each key, so two may share one only if the later settles all."""
    encode, a, b = msgspec.json.encode, message.source, message.target
    if a is None or b is None:
        return encode(message.node) + b">" + message.op.encode()
    return encode(a) + b">" + encode(b) if directed else encode((a, b) if a <= b else (b, a))


def _texts(ids: Any) -> list[str]:
    return list(map(str, ids)) if isinstance(ids, list) else pl.Series(ids).cast(pl.String).to_list()
