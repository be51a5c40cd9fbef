"""Engines saved by earlier cores open whole. format-1.zip was made with release 0.1.0."""

import json
import random
import shutil

import pytest

from ncgt_stream import Engine, UserError, checkpoint
from tests.engine.oracle import Oracle, check_against, edges_of
from tests.engine.stored.make_fixtures import FIXTURES, SAVED_AFTER, SETTINGS, events, feed
from tests.engine.test_random_streams import apply, random_events

EVENTS = list(events())


def by_another_core(engine):
    arrays, meta = engine.state()
    return {name: array for name, array in arrays.items() if not name.startswith("image/")}, meta | {
        "core": "other"
    }


def graph_after(rows, settings):
    oracle = Oracle(**{name: settings[name] for name in ("directed", "accumulate") if name in settings})
    for event in rows:
        oracle.window = (
            settings.get("window") if event[0] == -1 else None
        )  # It is slow, and only removes need it.
        oracle.apply(*event)
    oracle.window = settings.get("window")
    oracle.advance(rows[-1][-1])
    return oracle.graph()


@pytest.mark.parametrize("case", SETTINGS)
@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_a_saved_engine_opens_whole_and_goes_on(tmp_path, name, case):
    shutil.unpack_archive(FIXTURES / f"{name}.zip", tmp_path)
    seen, settings = json.loads((tmp_path / f"{case}.json").read_text()), SETTINGS[case]
    engine = Engine.load(tmp_path / f"{case}.ncgt")
    assert engine.settings == Engine(**settings).settings
    assert engine.membership() == dict(seen["membership"])
    assert engine.modularity == pytest.approx(seen["modularity"], abs=1e-12)
    assert (engine.time, engine.batches, engine.next_event) == (SAVED_AFTER - 1, 40, seen["next_event"])
    assert engine.next_id > max(engine.membership().values())
    assert engine._partition.height > 3
    check_against(engine, graph_after(EVENTS[:SAVED_AFTER], settings))

    if case != "plain":  # What was removed is remembered, so a late add does not bring it back.
        _, a, _, _, time = next(event for event in reversed(EVENTS[:SAVED_AFTER]) if event[0] == -2)
        assert engine.add_edge(a, "late", time=time - 1).superseded == 1
    told = feed(engine, EVENTS[SAVED_AFTER:])
    assert [event.number - seen["next_event"] for event in told] == list(range(len(told)))
    check_against(engine, graph_after(EVENTS, settings))


@pytest.mark.parametrize("seed", range(16))
def test_another_core_has_the_same_graph_and_ids_whatever_comes_late(seed):
    rng = random.Random(seed)
    timing = [{}, {"window": 80}, {"half_life": 6}, {"horizon": 50}][seed >> 2]
    settings = {"directed": bool(seed & 1), "accumulate": bool(seed & 2), **timing}
    engine, oracle, clock = Engine(**settings), Oracle(), 0
    twin = Engine.from_state(*by_another_core(engine))
    for _ in range(25):
        batch = list(random_events(rng, [*range(15), *"abcdefgh"], [1, 2, 0.5], oracle, 30, clock))
        clock = batch[-1][-1]
        for event in batch:
            oracle.apply(*event)
        batch = [(*event[:4], event[4] - rng.choice([0, 0, 20])) for event in batch]
        first, second = apply(engine, batch), apply(twin, batch)
        assert (first.added, first.removed, first.superseded) == (
            second.added,
            second.removed,
            second.superseded,
        )
        assert edges_of(twin) == pytest.approx(edges_of(engine))
        before = twin.membership(), twin.next_id, twin.next_event, twin.batches, twin.time
        twin = Engine.from_state(*by_another_core(twin))
        twin.verify()
        assert (twin.membership(), twin.next_id, twin.next_event, twin.batches, twin.time) == before


@pytest.mark.parametrize("case", SETTINGS)
def test_nothing_that_is_missing_loads_as_zero(case):
    engine = Engine(**SETTINGS[case])
    feed(engine, EVENTS[:300])
    arrays, meta = by_another_core(engine)
    for name in arrays:
        with pytest.raises(UserError, match=f"lacks the column {name}"):
            Engine.from_state({key: array for key, array in arrays.items() if key != name}, meta)
    for name in meta.keys() - {"image"}:
        with pytest.raises(UserError, match="lacks"):
            Engine.from_state(arrays, {key: value for key, value in meta.items() if key != name})
    arrays, meta = engine.state()
    del meta["image"]["partition.inside"]
    with pytest.raises(UserError, match=r"lacks partition\.inside"):
        Engine.from_state(arrays, meta)


def test_tables_that_disagree_are_refused():
    engine = Engine()
    engine.apply(list("abcdefc"), list("bcaefdd"))
    for name, value in ("edges/target", 99), ("edges/target", 5), ("nodes/community", -1), ("nodes/text", 0):
        arrays, meta = by_another_core(engine)
        arrays[name][:] = value
        with pytest.raises(UserError, match=r"names a row|does not agree"):
            Engine.from_state(arrays, meta)


def test_a_state_folder_opens_at_its_newest_whole_checkpoint_and_is_left_alone(tmp_path):
    with pytest.raises(UserError, match="holds no checkpoint"):
        Engine.load(tmp_path)
    engine = Engine()
    for step in 1, 2, 3:
        engine.add_edge(0, step)
        arrays, meta = engine.state()
        path = tmp_path / f"checkpoint-{step:08d}-step-{step}.ncgt"
        checkpoint.write(path, {f"engine/{name}": array for name, array in arrays.items()}, {"engine": meta})
    assert Engine.load(path).edge_count == Engine.load(tmp_path).edge_count == 3
    path.write_bytes(path.read_bytes()[:-1])
    before = sorted(tmp_path.iterdir())
    assert Engine.load(tmp_path).edge_count == 2
    assert sorted(tmp_path.iterdir()) == before
