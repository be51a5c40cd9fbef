"""Every event against the memberships at the ends of its span."""

import json
import random
from functools import cache
from pathlib import Path

import polars as pl
import pytest

import ncgt_stream
from ncgt_stream import Engine
from ncgt_stream.engine.events import KINDS
from ncgt_stream.synthetic import EvolvingNetwork, pieces
from tests.engine.event_oracle import check_ends, check_event

DATA = Path(__file__).parents[3] / "shared" / "data"


def follow(engine, batches):
    """Apply the batches, and check each event and each moved node's tenure. Returns the events."""
    memberships, events = {engine.batches: engine.membership()}, []
    for batch in batches:
        update = engine.apply(*batch)
        memberships[engine.batches] = engine.membership()
        for event in update.events:
            assert event.batch == engine.batches
            events.append(json.loads(json.dumps(event.as_json())))
            check_event(events[-1], memberships[event.since_batch], memberships[event.batch])
        for node, old, new in update.moves[:3]:
            if new is not None:
                tenure = engine.tenure(node)
                assert (tenure.community, tenure.previous, tenure.batch) == (new, old, engine.batches)
    engine.verify()
    assert [event["number"] for event in events] == list(
        range(engine.next_event - len(events), engine.next_event)
    )
    return events


@pytest.mark.parametrize(("size", "gradual"), [(10**6, False), (20, True), (20, False)])
def test_planted_histories(size, gradual):
    network = EvolvingNetwork(3, groups=8, size=48, ties=4, mixing=0.25, named=False)
    story = ["merge", "split", "birth", "growth", "death", "shrinkage"] * 3
    steps = [network.start(), *(network.step([kind], gradual=gradual)[0] for kind in story)]
    parts = [part for step in steps for part in pieces(step, max(len(step) // size, 1))]
    events = follow(Engine(), [(part.sources, part.targets, part.ops) for part in parts])
    assert {event["kind"] for event in events} >= set(story)


@pytest.mark.parametrize(("rows", "batches"), [(8, 1500), (150, 400)])
def test_a_structureless_window_whose_nodes_leave_and_return(rows, batches):
    """The longer one makes several times the moves that the log holds."""
    draw, engine = random.Random(rows), Engine(window=900)

    def batch(start):
        nodes = [[f"n{start // 60 + draw.randrange(500)}" for _ in range(rows)] for _ in range(2)]
        return *nodes, None, None, list(range(start, start + rows))

    events = follow(engine, map(batch, range(0, rows * batches, rows)))
    check_ends(events, set(engine.membership().values()), rows > 100)
    assert {event["kind"] for event in events} >= set(KINDS) - {"death", "birth"}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("snapshots/got-seasons", {}),
        ("snapshots/as-733", {}),
        ("snapshots/greene-merge_split", {}),
        ("temporal/CollegeMsg.txt.gz", {"window": "30d", "every": "12h"}),
        ("temporal/sx-mathoverflow.txt.gz", {"window": "180d", "every": "1mo"}),
    ],
)
def test_public_histories_against_their_files(name, options, tmp_path):
    if not (DATA / name).exists():
        pytest.skip("the public data sets are not beside the checkout")
    ncgt_stream.replay(DATA / name, out=tmp_path, **options)

    @cache
    def membership(step):
        return dict(pl.read_csv(tmp_path / f"steps/membership-{step:03}.csv").rows()) if step else {}

    events = list(map(json.loads, (tmp_path / "events.jsonl").read_text().splitlines()))
    assert len(events) > 30
    for event in events:
        check_event(event, membership(event["since_step"]), membership(event["step"]))
