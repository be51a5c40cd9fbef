import gzip
import json
import random
import shutil
import time
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from ncgt_stream import UserError
from ncgt_stream.cli import build_app
from ncgt_stream.live.ingest import dead_letters
from tests.live.support import edge

AVRO = b"\0\0\0\0\x01\x06ann\x04bo"


def resend(*arguments):
    return CliRunner().invoke(build_app(), ["resend", *map(str, arguments)], catch_exceptions=False).stdout


def test_a_stream_in_another_format_is_not_ready_and_fails_a_drain(topics, name, serve, caplog):
    topics.write(topics.create(name), [(None, AVRO)] * 300)
    for _ in range(2):
        with pytest.raises(UserError, match=r"300 bad messages and no event.*--schema-registry"):
            serve(topics.url(name), drain=True).finish()
    service = serve(topics.url(name), format_options={"source": "from"})
    service.until(
        lambda: service.get("readyz") == (503, "the messages cannot be read; the log has the cause\n")
    )
    assert 'ncgt_problem{kind="messages"} 1' in service.get("metrics")[1]
    assert "Is this the right --format?" in caplog.text
    topics.write(name, [(None, b'{"from": 1, "target": 2}')])
    service.until(lambda: service.get("readyz")[0] == 200)


def test_letters_are_packed_and_then_pause_the_reading_and_none_is_lost(
    topics, name, serve, tmp_path, monkeypatch
):
    def write(count):
        topics.write(name, [(None, rng.randbytes(100)) for _ in range(count)])

    monkeypatch.setattr(dead_letters, "PACK_ABOVE", 10_000)
    monkeypatch.setattr(dead_letters, "MAX_BYTES", 30_000)
    rng, state, moved, total = random.Random(0), tmp_path / "state", tmp_path / "moved", 0
    service = serve(topics.url(topics.create(name)))
    while "cannot keep dead letters" not in service.get("readyz")[1]:
        write(50)
        total += 50
        service.until(
            lambda total=total: (
                service.metric("ncgt_bad_messages_total") == total or "keep" in service.get("readyz")[1]
            )
        )
    assert 100 < total < 500
    moved.mkdir()
    for path in state.glob("dead-letters-*"):
        path.rename(moved / path.name)
    service.until(lambda: service.metric("ncgt_bad_messages_total") == total)
    files = sorted([*moved.iterdir(), *state.glob("dead-letters*")], key=lambda path: path.name)
    lines = b"".join((gzip.decompress if p.suffix == ".gz" else bytes)(p.read_bytes()) for p in files)
    assert [json.loads(line)["offset"] for line in lines.splitlines()] == list(range(total))


def test_letters_leave_room_for_checkpoints(topics, name, serve, tmp_path, monkeypatch):
    topics.write(topics.create(name), [*[(None, AVRO)] * 100, edge("a", "b")])
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=20_000))
    with pytest.raises(OSError, match="no more room"):
        serve(topics.url(name), drain=True).finish()
    monkeypatch.undo()
    assert serve(topics.url(name), drain=True).finish().edges() == {("a", "b"): 1}
    assert len((tmp_path / "state" / "dead-letters.jsonl").read_text().splitlines()) == 100


def test_corrected_letters_are_sent_again_once_and_as_of_their_own_time(topics, name, serve, tmp_path):
    producer, letters = topics.producer(), tmp_path / "state" / "dead-letters.jsonl"
    topics.create(name)
    for a, b in ("ab", "cd"):
        key, value = edge(a, b)
        producer.produce(
            name, value.replace(b"target", b"to"), key, timestamp=int(1000 * (time.time() - 3600))
        )
    topics.write(name, [(b"\xff", AVRO), edge("a", "b", op="remove")], producer)
    serve(topics.url(name), drain=True).finish()
    letters.write_text(2 * letters.read_text().replace('\\"to\\"', '\\"target\\"'))
    assert resend(letters.parent, topics.url(name)) == f"Sent 3 messages to {name}.\n"
    assert topics.read(name)[-1] == (b"\xff", AVRO)
    assert serve(topics.url(name), drain=True).finish().edges() == {("c", "d"): 1}
