"""One owner, and ids and event numbers that keep their meaning whatever becomes of the state."""

import json
import shutil

import pytest

from benchmarks.live import membership_of
from ncgt_stream import Engine, UserError
from tests.live.publishing.support import Promises, leave
from tests.live.support import cliques

SIZE = 12


def grow(topics, name, serve, groups, messages=(), **options):
    """One run for each of these cliques. Gives the membership."""
    for group in groups:
        topics.write(name, [*cliques(1, SIZE, group), *messages])
        service = serve(topics.url(name), publish=topics.url(name), drain=True, **options).finish()
    return membership_of(service.engine)


@pytest.mark.parametrize("is_busy", [False, True])
def test_a_second_service_displaces_the_first_which_then_stays_away(
    topics, name, client, serve, tmp_path, is_busy
):
    url, promises = topics.url(topics.create(name)), Promises(topics, name)
    first = serve(url, client=client, publish=url)
    topics.write(name, cliques(2, SIZE))
    first.until(lambda: len(topics.membership(name)) == 2 * SIZE)
    promises.remember()
    second = serve(url, client=client, publish=url, state=tmp_path / "second", seed=1)
    second.until(lambda: second.get("readyz")[0] == 200)
    topics.write(name, cliques(3 * is_busy, SIZE, start=2))
    with pytest.raises(UserError, match="another service has taken over"):
        first.finish()
    with pytest.raises(UserError, match=r"Delete .*displaced to take them back"):
        serve(url, publish=url)
    second.until(lambda: len(topics.membership(name)) == (2 + 3 * is_busy) * SIZE)
    promises.check(membership_of(second.stop().engine))


@pytest.mark.parametrize("accident", ["lost", "older", "another core", "journal gone"])
def test_the_service_goes_on_from_what_it_published(
    topics, name, serve, tmp_path, monkeypatch, caplog, accident
):
    state, promises = tmp_path / "state", Promises(topics, topics.create(name))
    grow(topics, name, serve, [1])
    old = shutil.copy(max(state.glob("checkpoint-*")), tmp_path)
    grow(topics, name, serve, [0], cliques(1, SIZE, 9))
    grow(topics, name, serve, [2], leave(9, SIZE))
    promises.remember()
    if (
        accident == "another core"
    ):  # It crashed before its last checkpoint, and the new core numbers otherwise.
        max(state.glob("checkpoint-*")).unlink()
        monkeypatch.setattr(Engine, "core", "another")
        load = Engine.from_state
        monkeypatch.setattr(Engine, "from_state", lambda *saved: renumbered(load(*saved)))
    elif accident == "journal gone":
        max(state.glob("checkpoint-*")).unlink()
        max(state.glob("journal-*")).write_bytes(b"damaged" * 9)
    else:
        shutil.rmtree(state)
        if accident == "older":
            state.mkdir()
            shutil.copy(old, state)
    serve(topics.url(name), publish=topics.url(name), drain=True).finish()
    monkeypatch.undo()
    assert "It will adopt them" in caplog.text
    caplog.clear()
    promises.check(grow(topics, name, serve, [3]))
    assert "adopt" not in caplog.text


def renumbered(engine):
    engine.adopt(engine.membership(), next_id=max(engine.membership().values()) + 50)
    return engine


def test_what_a_crash_left_uncommitted_counts_as_published(topics, name, serve, tmp_path):
    promises = Promises(topics, topics.create(name))
    grow(topics, name, serve, [0])
    topics.write(name, cliques(1, SIZE, 1))
    producer = topics.producer(transactional_id=f"ncgt-stream.{name}")
    producer.init_transactions(30)
    producer.begin_transaction()
    for number in range(SIZE):
        producer.produce(f"{name}.membership", b"40", f"n1-{number}")
    birth = {"number": 1, "kind": "birth", "time": None, "community": 40, "before": {}, "after": {"40": SIZE}}
    producer.produce(f"{name}.events", json.dumps(birth), "1")
    producer.flush()
    promises.remember()
    serve(topics.url(name), publish=topics.url(name), drain=True).finish()
    membership = grow(topics, name, serve, [2])
    assert (membership["n1-0"], membership["n2-0"] > 40) == (40, True)
    promises.check(membership)


def test_another_resolution_keeps_the_state_and_the_ids(topics, name, serve, tmp_path, caplog):
    promises = Promises(topics, topics.create(name))
    grow(topics, name, serve, [1, 0])
    promises.remember()
    promises.check(grow(topics, name, serve, [2], resolution=0.8, stability=2))
    settings = Engine.load(tmp_path / "state").settings
    assert (settings.resolution, settings.stability, "adopt" in caplog.text) == (0.8, 2, False)


def test_an_initial_partition_is_adopted_once_before_anything_is_published(topics, name, serve):
    topics.write(topics.create(name), cliques(1, SIZE, 1))
    initial = {f"n{group}-{n}": 70 + group for group in (0, 1) for n in range(SIZE)}
    assert grow(topics, name, serve, [0], initial=initial) == initial
    assert {value for _, value in topics.read(f"{name}.membership")} == {b"70", b"71"}
    later = grow(topics, name, serve, [2], initial=dict.fromkeys(initial, 5))
    assert (initial.items() < later.items(), later["n2-0"] > 71) == (True, True)
