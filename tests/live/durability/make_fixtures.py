"""Writes the state folders that `test_upgrade.py` opens, with the `ncgt` of the release that they stand for.

    python -m tests.live.durability.make_fixtures PATH/TO/ncgt format-1

Each service was stopped once, started again and killed, so a journal leads on from its checkpoint. The
archive also holds the messages, the published topics, and the membership at the checkpoint and at the kill.
A released fixture is never made again.
"""

import json
import random
import signal
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from benchmarks import live
from tests.live.feeds.bluesky import life
from tests.live.feeds.test_debezium import history
from tools.broker import Broker

FIXTURES = Path(__file__).parent / "fixtures"
START = 1_700_000_000
OPTIONS = {
    "json": ["--directed", "--accumulate", "--window", "2500s", "--lateness", "100s"],
    "jetstream": ["--window", "500s"],
    "debezium": [],
}


def thirds(messages):
    """Before the checkpoint, in the journal, and still to come."""
    lines = [json.dumps(message) + "\n" for message in messages]
    first, second = len(lines) * 6 // 10, len(lines) * 8 // 10
    return ["".join(part) for part in (lines[:first], lines[first:second], lines[second:])]


def messages(format):
    if format == "jetstream":
        return [event.frame() for event in life(1000, 3)]
    if format == "debezium":
        return [message for message, _, _ in history(3, 440)]
    rng, events = random.Random(0), []
    for index in range(5000):
        a = rng.randrange(600)
        b = rng.randrange(600) if rng.random() < 0.05 else a - a % 30 + rng.randrange(30)
        event = {"source": a if a % 2 else f"u{a}", "target": b if b % 2 else f"u{b}"}
        if rng.random() < 0.15 and events:
            event = rng.choice(events) | {"op": "remove"}
        events.append(event | {"time": START + index})
    return events


def membership(service):
    """Once it has stopped changing."""
    batch, export = None, {"batch": -1}
    while batch != export["batch"]:
        time.sleep(2)
        batch, export = export["batch"], json.loads(service.get("api/export")[1])
    return {node["id"]: node["community"] for node in export["nodes"]}


def write(format, work, topics, archive):
    feed, state, parts = work / "feed.jsonl", work / format, thirds(messages(format))
    command = ["run", feed, "--format", format, *OPTIONS[format], "--source-option", "follow=true"]
    command += ["--state", state, "--publish", topics.url(format), "--checkpoint-every", "1h"]
    feed.write_text(parts[0])
    with live.Process(*command) as service:
        facts = {"at checkpoint": membership(service.ready())}
        service.finish(signal.SIGTERM)
    with live.Process(*command) as service:
        service.ready()
        time.sleep(1)
        with feed.open("a") as file:
            file.write(parts[1])
        facts["at kill"] = membership(service)
    for name in ("membership", "events"):
        facts[name] = [(key.decode(), v and v.decode()) for key, v in topics.read(f"{format}.{name}")]
    archive.writestr(f"{format}/facts.json", json.dumps(facts | {"parts": parts}))
    for path in (max(state.glob("checkpoint-*")), max(state.glob("journal-*"))):
        archive.write(path, f"{format}/state/{path.name}")


def main():
    live.NCGT, name = sys.argv[1:]
    with (
        tempfile.TemporaryDirectory() as work,
        Broker(Path(work, "broker")) as broker,
        zipfile.ZipFile(FIXTURES / f"{name}.zip", "w", zipfile.ZIP_LZMA) as archive,
    ):
        for format in OPTIONS:
            write(format, Path(work), live.Topics(broker.address), archive)


if __name__ == "__main__":
    main()
