import itertools
import threading
from collections import Counter

import networkx as nx
import pytest

from ncgt_stream.batch import ADD
from ncgt_stream.engine import Engine
from ncgt_stream.errors import UserError
from ncgt_stream.synthetic import EvolvingNetwork, demo_batches, pieces

KINDS = ["merge", "split", "birth", "death", "growth", "shrinkage"]


def rows(batch):
    return list(zip(batch.sources, batch.targets, batch.ops.tolist(), strict=True))


def apply_strictly(graph, batch):
    for a, b, op in rows(batch):
        assert a != b and graph.has_edge(a, b) != (op == ADD)
        (graph.add_edge if op == ADD else graph.remove_edge)(a, b)
    graph.remove_nodes_from(list(nx.isolates(graph)))


def groups_of(truth):
    return {frozenset(group) for group in nx.utils.groups(truth).values()}


@pytest.mark.parametrize("gradual", [False, True])
def test_the_truth_changes_as_planted_and_is_what_louvain_finds(gradual):
    network, graph = EvolvingNetwork(3, groups=8), nx.Graph()
    apply_strictly(graph, network.start())
    for kind in KINDS:
        before = groups_of(network.truth())
        difference, (planted,) = network.step([kind], gradual=gradual)
        apply_strictly(graph, difference)
        after = groups_of(network.truth())
        assert (before - after, after - before) == (set(planted.before), set(planted.after))
        assert set(graph) == set(network.truth())
        found = nx.community.louvain_communities(graph, seed=0)
        assert len(found) == len(after)
        assert all(max(len(group & other) for other in found) > 0.9 * len(group) for group in after)


def test_the_seed_fixes_the_history():
    def story(seed):
        network = EvolvingNetwork(seed, groups=8)
        return rows(network.start()), rows(network.step(KINDS[:4])[0])

    assert story(1) == story(1) != story(2)


def test_pieces_hold_every_event_in_order():
    whole = EvolvingNetwork(groups=4).start()
    assert [row for piece in pieces(whole, 7) for row in rows(piece)] == rows(whole)


def test_too_many_changes_for_the_groups_are_refused():
    with pytest.raises(UserError, match="4 groups are too few"):
        EvolvingNetwork(groups=4).step(["merge", "merge"])


def test_the_demo_shows_merges_and_splits_within_its_first_minute():
    engine, kinds = Engine(), Counter()
    for batch in itertools.islice(demo_batches(speed=1e9), 5 * 60):
        update = engine.apply(batch.sources, batch.targets, batch.ops, times=batch.times)
        kinds.update(event.kind for event in update.events)
    assert kinds["merge"] >= 2 and kinds["split"] >= 2


def test_the_demo_ends_when_told():
    stop = threading.Event()
    batches = demo_batches(speed=1e-3, stop=stop)
    next(batches)
    stop.set()
    assert list(batches) == []
