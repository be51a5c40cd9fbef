"""Reads Protobuf messages by a schema that is known only at run time."""

import base64
import binascii
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, Final

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.descriptor import FieldDescriptor

_MAIN: Final = "ncgt-message.proto"
_BUILT_IN: Final = "confluent_kafka.schema_registry.protobuf"
"""Importing this puts the files that a registry takes as given into the default pool."""


def reader(schema: str, references: Mapping[str, str], time_field: str) -> Callable[[bytes], Any]:
    """A registry gives a schema as the text of a .proto file, or as its descriptor in base64."""
    import_module(_BUILT_IN)
    files: dict[str, Any] = {}
    for name, text in {**references, _MAIN: schema}.items():
        files[name] = _descriptor(name, text, files)
    pool = descriptor_pool.DescriptorPool()
    for file in _with_imports([files[_MAIN]], files).values():
        pool.Add(file)
    classes: dict[tuple[int, ...], Any] = {}

    def read(body: bytes) -> Any:
        path, start = _message_path(body)
        if path not in classes:
            found, names = files[_MAIN].message_type, [files[_MAIN].package]
            for index in path:
                names.append(found[index].name)
                found = found[index].nested_type
            descriptor = pool.FindMessageTypeByName(".".join(filter(None, names)))
            classes[path] = message_factory.GetMessageClass(descriptor)
        return _plain(classes[path].FromString(body[start:]), time_field)

    return read


def _descriptor(name: str, text: str, known: Mapping[str, Any]) -> Any:
    try:
        file = descriptor_pb2.FileDescriptorProto.FromString(base64.b64decode(text, validate=True))
    except binascii.Error:
        file = _compiled(text, known)
    file.name = name
    return file


def _compiled(text: str, known: Mapping[str, Any]) -> Any:
    quoted = {word for quote in "\"'" for word in text.split(quote) if word.endswith(".proto")}
    imports = [file for name in quoted if (file := _find(name, known))]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, _MAIN).write_text(text, encoding="utf-8")
        given = descriptor_pb2.FileDescriptorSet(file=_with_imports(imports, known).values())
        Path(folder, "in").write_bytes(given.SerializeToString())
        command = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--descriptor_set_in=in", "-oout", _MAIN]
        if (protoc := subprocess.run(command, cwd=folder, capture_output=True, text=True)).returncode:
            raise ValueError(protoc.stderr.strip()[:300])
        return descriptor_pb2.FileDescriptorSet.FromString(Path(folder, "out").read_bytes()).file[0]


def _find(name: str, known: Mapping[str, Any]) -> Any:
    if name in known:
        return known[name]
    try:
        found = descriptor_pool.Default().FindFileByName(name)
    except KeyError:
        return None
    return descriptor_pb2.FileDescriptorProto.FromString(found.serialized_pb)


def _with_imports(files: list[Any], known: Mapping[str, Any]) -> dict[str, Any]:
    """Each after those that it imports."""
    ordered: dict[str, Any] = {}
    for file in files:
        ordered |= _with_imports([f for name in file.dependency if (f := _find(name, known))], known)
        ordered[file.name] = file
    return ordered


def _message_path(body: bytes) -> tuple[tuple[int, ...], int]:
    """Which of the file's messages this is, and where it starts: a count, then indices, as zigzag varints."""
    numbers: list[int] = []
    at = value = shift = 0
    while not numbers or len(numbers) <= numbers[0]:
        value, shift, at = value | (body[at] & 0x7F) << shift, shift + 7, at + 1
        if body[at - 1] < 0x80:
            numbers.append(value >> 1)
            value = shift = 0
        if at > 100:
            raise ValueError("it names no message of its schema")
    return tuple(numbers[1:]) or (0,), at


def _plain(message: Any, time_field: str) -> Any:
    """Protobuf's own JSON spells 64-bit integers as text, and treats an id 0 like a weight left out."""
    kind = message.DESCRIPTOR
    if kind.full_name == "google.protobuf.Timestamp":
        return message.seconds + message.nanos / 1e9
    if kind.file.name == "google/protobuf/wrappers.proto":
        return message.value
    if kind.full_name == "confluent.type.Decimal":
        return {"scale": message.scale, "value": message.value}
    plain: dict[str, Any] = {}
    for field in kind.fields:
        value = getattr(message, field.name)
        if field.is_repeated:
            continue
        if field.has_presence and not message.HasField(field.name):
            value = None
        elif field.message_type is not None:
            value = _plain(value, time_field)
        elif field.enum_type is not None:
            known = field.enum_type.values_by_number.get(value)
            value = known.name if known else str(value)
        elif not (value or field.has_presence):
            is_number = isinstance(value, int) and field.type != FieldDescriptor.TYPE_BOOL
            value = value if is_number and field.name not in (time_field, "weight") else None
        plain[field.name] = value
    return plain
