"""Messages written by Confluent's serializers, with a stand-in for the registry and with a real one."""

import json
import subprocess
import sys
import threading
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import SerializationContext
from google.protobuf import descriptor_pb2, message_factory

from ncgt_stream import UserError
from tests.live.feeds.support import dead_letters
from tests.live.support import edge
from tools import servers


class StandIn(BaseHTTPRequestHandler):
    """Each subject has one version."""

    def do_POST(self):
        schema = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.schemas.append({"subject": self.path.split("/")[2], "version": 1, **schema})
        self.answer(200, {"id": len(self.server.schemas)})

    def do_GET(self):
        words = self.path.partition("?")[0].split("/")
        numbered = [{"id": number, **schema} for number, schema in enumerate(self.server.schemas, 1)]
        if self.server.is_down:
            self.answer(503, {"error_code": 50301, "message": "down"})
        elif words == ["", "subjects"]:
            self.answer(200, [])
        elif found := [
            s for s in numbered if words[2:4] in (["ids", str(s["id"])], [s["subject"], "versions"])
        ]:
            self.answer(200, found[0])
        else:
            self.answer(404, {"error_code": 40403, "message": "Schema not found"})

    def answer(self, status, content):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())


@pytest.fixture(scope="module")
def stand_in():
    with HTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.schemas, server.is_down, server.url = [], False, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module", params=["stand-in", pytest.param("real", marks=pytest.mark.slow)])
def registry(request, stand_in, tmp_path_factory):
    if request.param == "stand-in":
        yield stand_in.url
    else:
        with servers.schema_registry(tmp_path_factory.mktemp("registry")) as url:
            yield url


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}


def avro(registry, subject, schema):
    serialize = AvroSerializer(
        SchemaRegistryClient({"url": registry}),
        json.dumps(schema),
        conf={"subject.name.strategy": lambda *_: subject},
    )
    return lambda value: serialize(value, SerializationContext(subject, "value"))


def protobuf(registry, subject, folder, files):
    """Registers the files as text, each importing those before it. Gives a writer of the last message."""
    client, references = SchemaRegistryClient({"url": registry}), []
    for name, text in files.items():
        (folder / name).write_text(
            text := f'syntax = "proto3";\npackage p{subject.replace("-", "")};\n{text}'
        )
        number = client.register_schema(f"{subject}-{name}", Schema(text, "PROTOBUF", list(references)))
        references.append(SchemaReference(name, f"{subject}-{name}", 1))
    subprocess.run(
        [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--include_imports", "-oset", name],
        cwd=folder,
        check=True,
    )
    compiled = descriptor_pb2.FileDescriptorSet.FromString((folder / "set").read_bytes()).file
    index = len(compiled[-1].message_type) - 1
    kind = message_factory.GetMessages(compiled)[
        f"{compiled[-1].package}.{compiled[-1].message_type[-1].name}"
    ]
    head = b"\0" + number.to_bytes(4) + (bytes([2, 2 * index]) if index else b"\0")
    return lambda value: head + kind(**value).SerializeToString()


EDGE = record(
    "Edge",
    op=["null", {"type": "enum", "name": "Op", "symbols": ["ADD", "REMOVE"]}],
    source="long",
    target="string",
    time=["null", {"type": "long", "logicalType": "timestamp-millis"}],
)


def test_avro_edges_beside_json_and_bad_ones(registry, topics, name, serve, tmp_path):
    write = avro(registry, name, EDGE)
    events = [(None, 0, "a", 1_750_000_000_000), ("ADD", 1, "a", None), ("REMOVE", 1, "a", None)]
    values = [write(dict(zip(("op", "source", "target", "time"), event, strict=True))) for event in events]
    bad = [values[0][:7], b"\0\0\0\xff\xffabc"]
    topics.write(
        topics.create(name), [*((b"\0\0\0\0\0\0\0\1", value) for value in values + bad), edge("x", "y")]
    )
    service = serve(topics.url(f"{name}?registry={registry}"), drain=True).finish()
    assert service.edges() == {("0", "a"): 1, ("x", "y"): 1}
    cut, unknown = dead_letters(tmp_path)
    assert "cannot decode" in cut["cause"]
    assert "no schema 65535" in unknown["cause"]


def test_protobuf_edges(registry, topics, name, serve, tmp_path):
    main = """import "op.proto"; import "google/protobuf/timestamp.proto";
        message Other { string note = 1; }
        message Edge { Op op = 1; int64 source = 2; string target = 3; double weight = 4;
                       google.protobuf.Timestamp time = 5; }"""
    write = protobuf(
        registry, name, tmp_path, {"op.proto": "enum Op { ADD = 0; REMOVE = 1; }", "edge.proto": main}
    )
    events = [
        {"target": "a", "time": {"seconds": 1_750_000_000}},
        {"source": 2**62, "target": "a", "weight": 3},
    ]
    events += [{"source": 1, "target": "a"}, {"source": 1, "target": "a", "op": "REMOVE"}]
    topics.write(topics.create(name), [(None, write(event)) for event in events])
    service = serve(topics.url(f"{name}?registry={registry}"), drain=True).finish()
    assert (service.edges(), dead_letters(tmp_path)) == ({("0", "a"): 1, (str(2**62), "a"): 3}, [])


@pytest.mark.parametrize("kind", ["avro", "protobuf"])
def test_debezium(registry, topics, name, serve, tmp_path, kind):
    if kind == "avro":
        decimal, number = {"type": "bytes", "logicalType": "decimal", "precision": 20, "scale": 0}, Decimal
        row = record("Value", id="long", follower_id=decimal, followee_id="long")
        origin = record("Source", table="string", ts_ms="long", lsn=["null", "long"])
        envelope = record(
            "Envelope", before=["null", row], after=["null", "Value"], source=origin, op="string"
        )
        key, value = avro(registry, f"{name}-key", record("Key", id="long")), avro(registry, name, envelope)
    else:
        number = int
        envelope = """message Envelope { Value before = 1; Value after = 2; Source source = 3; string op = 4;
            message Value { int64 id = 1; int64 follower_id = 2; int64 followee_id = 3; }
            message Source { string table = 1; int64 ts_ms = 2; int64 lsn = 3; } }"""
        key = protobuf(registry, f"{name}-key", tmp_path, {"key.proto": "message Key { int64 id = 1; }"})
        value = protobuf(registry, name, tmp_path, {"envelope.proto": envelope})

    def change(lsn, op, id_, a, b):
        row = {"id": id_, "follower_id": number(a), "followee_id": b}
        source = {"table": "follows", "ts_ms": 1_750_000_000_000 + lsn, "lsn": lsn}
        return key({"id": id_}), value({"op": op, "source": source, "before" if op == "d" else "after": row})

    changes = [change(id_, "c", id_, 1000 + id_, 7) for id_ in (1, 2, 3)] + [change(4, "d", 1, 0, 0)]
    topics.write(topics.create(name), [*changes, (key({"id": 1}), None), (key({"id": 2}), None)])
    service = serve(topics.url(f"{name}?registry={registry}"), format="debezium", directed=True, drain=True)
    assert (service.finish().edges(), dead_letters(tmp_path)) == ({("1003", "7"): 1}, [])


def test_an_outage_of_the_registry_is_waited_out_and_a_wrong_path_refused(
    stand_in, topics, name, serve, tmp_path
):
    with pytest.raises(UserError, match="the schema registry"):
        serve(topics.url(f"{topics.create(name)}?registry={stand_in.url}/wrong"))
    service = serve(topics.url(f"{name}?registry={stand_in.url}"))
    value = avro(stand_in.url, name, EDGE)({"source": 1, "target": "a"})
    stand_in.is_down = True
    topics.write(name, [(None, value)])
    service.until(lambda: service.get("readyz")[0] == 503)
    stand_in.is_down = False
    service.until(lambda: service.engine.edge_count == 1)
    assert dead_letters(tmp_path) == []
