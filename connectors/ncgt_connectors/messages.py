"""Parses JSON messages one by one, so that a bad one costs only itself. All JSON formats share this."""

import codecs
import re
from typing import Final, TypeVar

import msgspec
import numpy as np

from ncgt_stream.limits import MAX_NESTING

T = TypeVar("T")

_STRINGS: Final = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_STEPS: Final = np.zeros(256, np.int8)
_STEPS[list(b"[{")] = 1
_STEPS[list(b"]}")] = -1
_FRAMED: Final = "it is not JSON, and looks like Avro or Protobuf, which need --schema-registry URL"
_FAILURES: Final = (ValueError, msgspec.DecodeError)


def parse(
    decoder: msgspec.json.Decoder[T], payloads: list[bytes | None]
) -> tuple[list[T | None], dict[int, str]]:
    """A value for each payload, and the cause for each bad one. Bad ones and tombstones give None."""
    try:
        # A tombstone raises TypeError. Nesting takes two bytes a level, so short messages are shallow.
        texts: list[bytes] = payloads  # type: ignore[assignment]
        if max(map(len, texts), default=0) <= 2 * MAX_NESTING or not any(map(_too_deep, texts)):
            return list(map(decoder.decode, texts)), {}
    except (TypeError, RecursionError, *_FAILURES):
        pass
    values: list[T | None] = [None] * len(payloads)
    rejected = {}
    for index, payload in enumerate(payloads):
        if payload is None:
            continue
        if len(payload) > 2 * MAX_NESTING and _too_deep(payload):
            rejected[index] = f"nested more than {MAX_NESTING} levels deep"
            continue
        try:
            values[index] = decoder.decode(payload.removeprefix(codecs.BOM_UTF8))
        except _FAILURES as error:
            rejected[index] = _FRAMED if is_framed(payload) else str(error)
    return values, rejected


def is_framed(payload: bytes) -> bool:
    """Whether it begins as messages with a schema in a registry do: a zero, and the schema's id."""
    return len(payload) >= 5 and payload[0] == 0


def _too_deep(payload: bytes) -> bool:
    if payload.count(b"{") + payload.count(b"[") <= MAX_NESTING:
        return False
    structure = np.frombuffer(_STRINGS.sub(b"", payload), np.uint8)
    return bool(_STEPS[structure].cumsum().max(initial=0) > MAX_NESTING)
