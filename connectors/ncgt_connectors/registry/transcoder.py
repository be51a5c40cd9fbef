"""Fetches each schema once, and decodes by it."""

import io
import json
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Final

import fastavro
import msgspec
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.error import SchemaRegistryError

from ncgt_connectors.messages import is_framed
from ncgt_connectors.registry import RegistryUnavailableError, protobuf
from ncgt_stream.errors import UserError
from ncgt_stream.limits import MAX_MESSAGE_BYTES
from ncgt_stream.live.protocols import Records, SourceSettings

_HEAD: Final = 5
_MISSING_SECONDS: Final = 10.0
"""For how long the last id that the registry lacked is not asked for again."""

Decoder = Callable[[bytes], bytes]


class Transcoder:
    def __init__(self, url: str, options: Mapping[str, str], settings: SourceSettings) -> None:
        if "@" in url:
            raise UserError("give the registry's credentials as schema.registry.basic.auth.user.info")
        self._url = url
        self._time_field = settings.format_options.get("time", "time")
        self._reads_keys = settings.needs_tombstones
        """Other formats ignore keys, and an integer key looks like a schema's id."""
        self._decoders: dict[bytes, Decoder] = {}
        self._missing: dict[bytes, float] = {}
        self._encode = msgspec.json.Encoder().encode
        try:
            self._client = SchemaRegistryClient({"url": url, "timeout": 5, "max.retries": 0, **options})
        except (ValueError, OSError) as error:
            raise UserError(f"cannot use the schema registry {url}: {error}") from None
        self._ask(self._client.get_subjects)  # At a wrong path, every schema would seem to be missing.

    def __call__(self, records: Records) -> Records:
        keys, payloads, rejected = list(records.keys or ()), list(records.payloads), {}
        for index, (key, payload) in enumerate(zip(keys, payloads, strict=True)):
            try:
                keys[index], payloads[index] = (
                    self._json(key) if self._reads_keys else key,
                    self._json(payload),
                )
            except RegistryUnavailableError:
                raise
            except Exception as error:  # The decoders raise errors of many classes.
                rejected[index] = f"cannot decode it by its schema: {str(error) or type(error).__name__}"
        return replace(records, keys=keys, payloads=payloads, rejected=rejected)

    def _json(self, data: bytes | None) -> bytes | None:
        if data is None or not is_framed(data) or len(data) > MAX_MESSAGE_BYTES:
            return data
        decoder = self._decoders.get(data[:_HEAD]) or self._load(data[:_HEAD])
        return decoder(data[_HEAD:])

    def _load(self, head: bytes) -> Decoder:
        number = int.from_bytes(head)
        if time.monotonic() < self._missing.get(head, 0):
            raise LookupError(f"the registry has no schema {number}")
        try:
            schema = self._client.get_schema(number)
        except Exception as error:
            if isinstance(error, SchemaRegistryError) and error.http_status_code == 404:
                self._missing = {head: time.monotonic() + _MISSING_SECONDS}
                raise LookupError(f"the registry has no schema {number}") from None
            raise RegistryUnavailableError(f"the schema registry {self._url} answered: {error}") from None
        try:
            decoder = self._decoder(schema)
        except RegistryUnavailableError:
            raise
        except Exception as error:
            decoder = _refusing(f"schema {number} cannot be used: {error}")
        self._decoders[head] = decoder
        return decoder

    def _decoder(self, schema: Schema) -> Decoder:
        text, encode = schema.schema_str or "", self._encode
        if schema.schema_type == "JSON":
            return bytes
        references: dict[str, str] = {}
        self._gather(schema, references)
        if schema.schema_type == "PROTOBUF":
            read = protobuf.reader(text, references, self._time_field)
            return lambda body: encode(read(body))
        named: dict[str, Any] = {}
        for reference in references.values():
            fastavro.parse_schema(json.loads(reference), named)
        parsed = fastavro.parse_schema(json.loads(text), named)
        return lambda body: encode(fastavro.schemaless_reader(io.BytesIO(body), parsed))

    def _gather(self, schema: Schema, found: dict[str, str]) -> None:
        """The schemas that this one refers to, by name, each after those that it needs."""
        for reference in schema.references or ():
            if (name := str(reference.name)) not in found:
                other = self._ask(self._client.get_version, reference.subject, reference.version).schema
                self._gather(other, found)
                found[name] = other.schema_str

    def _ask(self, question: Callable[..., Any], *arguments: object) -> Any:
        try:
            return question(*arguments)
        except Exception as error:
            raise RegistryUnavailableError(f"the schema registry {self._url} answered: {error}") from None


def _refusing(cause: str) -> Decoder:
    def refuse(body: bytes) -> bytes:
        raise ValueError(cause)

    return refuse
