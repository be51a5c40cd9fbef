"""State folders that earlier releases wrote, through a real restart of the service."""

import json
import signal
import zipfile

import pytest

from benchmarks.live import Process, membership_of, weights_of
from ncgt_stream import Engine
from tests.live.durability.make_fixtures import FIXTURES, OPTIONS

RELEASES = sorted(path.stem for path in FIXTURES.glob("*.zip"))


@pytest.mark.parametrize("format", OPTIONS)
@pytest.mark.parametrize("release", RELEASES)
def test_a_killed_service_goes_on_with_its_graph_and_its_published_ids(
    topics, name, tmp_path, release, format
):
    zipfile.ZipFile(FIXTURES / f"{release}.zip").extractall(tmp_path)
    facts, state = json.loads((tmp_path / format / "facts.json").read_text()), tmp_path / format / "state"
    assert membership_of(Engine.load(state)) == facts["at checkpoint"]
    for topic in ("membership", "events"):
        topics.create(
            f"{name}.{topic}", config={"cleanup.policy": "compact"} if topic == "membership" else {}
        )
        topics.write(
            f"{name}.{topic}", [(key.encode(), value and value.encode()) for key, value in facts[topic]]
        )
    (feed := tmp_path / "feed.jsonl").write_text("".join(facts["parts"][:2]))
    command = ["run", feed, "--format", format, *OPTIONS[format]]
    following = "--source-option", "follow=true"
    with Process(*command, *following, "--state", state, "--publish", topics.url(name)) as service:
        service.ready().until(lambda: service.get("readyz")[0] == 200, "the published ids")
        assert "of the journal" in service.log
        nodes = {node["id"]: node["community"] for node in json.loads(service.get("api/export")[1])["nodes"]}
        kept = nodes.items() & facts["at kill"].items()
        assert len(kept) == len(facts["at kill"]) > 5
        with feed.open("a") as file:
            file.write(facts["parts"][2])
        service.finish(signal.SIGTERM)
    Process(*command, "--state", state, "--publish", topics.url(name)).finish()
    Process(*command, "--state", tmp_path / "rebuilt").finish()

    engine = Engine.load(state)
    engine.verify()
    assert weights_of(engine) == weights_of(Engine.load(tmp_path / "rebuilt"))
    assert topics.membership(name) == membership_of(engine)
    numbers = [int(number) for number, _ in topics.read(f"{name}.events")]
    assert numbers == list(range(len(numbers)))
    published = {int(value) for _, value in facts["membership"] if value}
    ended = published - set(facts["at kill"].values())
    assert not ended & {int(v) for _, v in topics.read(f"{name}.membership")[len(facts["membership"]) :] if v}
    assert not (state / "dead-letters.jsonl").exists()
