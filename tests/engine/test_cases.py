"""Small cases, each of a kind of fault that users of similar tools have met."""

import math
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from itertools import combinations

import networkx as nx
import numpy as np
import polars as pl
import pytest

from ncgt_stream import BadEventError, Engine
from tests.engine.oracle import check_against, edges_of

TRIANGLES = list("abcdefc"), list("bcaefdd")


def engine_of(edges, **settings):
    engine = Engine(**settings)
    engine.apply(*zip(*edges, strict=True))
    return engine


@pytest.fixture
def triangles():
    return engine_of(zip(*TRIANGLES, strict=True))


def test_two_triangles(triangles):
    assert {frozenset(triangles.members(c)) for c in triangles.membership().values()} == {
        frozenset("abc"),
        frozenset("def"),
    }
    assert triangles.modularity == pytest.approx(5 / 14)


def test_a_self_loop_counts_as_in_networkx(triangles):
    triangles.add_edge("a", "a")
    assert triangles.modularity == pytest.approx(0.3671875)


def test_a_new_node_is_the_only_move(triangles):
    before = triangles.membership()
    assert triangles.add_edge("g", "a").moves == [("g", None, before["a"])]
    assert triangles.membership() == before | {"g": before["a"]}


def test_a_change_inside_a_clique_costs_the_same_in_any_ring():
    work = []
    for cliques in 10, 10_000:
        engine = engine_of(nx.ring_of_cliques(cliques, 6).edges)
        updates = [engine.remove_edge(15, 16), engine.add_edge(15, 16)]
        assert not any(update.moves for update in updates)
        work.append(sum(update.games + update.redivided + update.level_changes for update in updates))
    assert max(work) <= 8


def test_text_ids_do_not_depend_on_the_hash_seed(tmp_path):
    program = (
        "import networkx as nx; from ncgt_stream import Engine; e = Engine()\n"
        "for a, b in nx.les_miserables_graph().edges: e.add_edge(a, b)\n"
        "print(e.membership())"
    )
    outputs = {
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    }
    assert len(outputs) == 1 and b"Valjean" in outputs.pop()


def test_losing_the_keystone_splits_a_community_and_the_larger_part_keeps_the_id():
    left, right = ["l1", "l2", "l3", "l4"], ["r1", "r2", "r3"]
    edges = [*combinations(left, 2), *combinations(right, 2), *(("key", node) for node in left + right)]
    engine = engine_of([*edges, *combinations(range(30), 2)])
    community = engine.community_of("key")
    assert len(engine.members(community)) == 8
    engine.remove_node("key")
    assert set(engine.members(community)) == set(left)
    assert set(engine.members(engine.community_of("r1"))) == set(right)


def test_equal_fractional_weights_on_a_cycle_end():
    engine, cycle = Engine(), nx.cycle_graph(60)
    nx.set_edge_attributes(cycle, 0.1, "weight")
    for a, b in cycle.edges:
        engine.add_edge(a, b, 0.1)
    check_against(engine, cycle)


def test_removing_the_last_edge_leaves_nothing():
    engine = engine_of([("a", "b")])
    assert engine.remove_edge("b", "a").removed == 1
    assert (engine.modularity, engine.membership(), engine.community_count) == (0, {}, 0)
    assert engine.remove_edge("b", "a").ignored == 1


@pytest.mark.parametrize(
    ("column", "bad"),
    [
        *(("weights", weight) for weight in (0, -1, math.nan, math.inf, 1e200, None, "heavy")),
        *(("ops", op) for op in (0, 3, 257, 0.5, "add")),
        *(("times", time) for time in (math.nan, None, "noon")),
        *(("sources", node) for node in (None, "", 1.5, True, 2**63, "x" * 1025, "a\0b", "\ud800", b"a")),
    ],
)
def test_a_bad_value_is_refused_by_row_and_changes_nothing(triangles, column, bad):
    batch = {"sources": [1, 2, 3], "targets": [4, 5, 6], "ops": [1] * 3, "weights": [1] * 3, "times": [0] * 3}
    batch[column][2] = bad
    before = edges_of(triangles), triangles.membership(), triangles.time, triangles.batches
    with pytest.raises(BadEventError, match=r"^row 2: "):
        triangles.apply(**batch)
    assert (edges_of(triangles), triangles.membership(), triangles.time, triangles.batches) == before
    triangles.verify()


@pytest.mark.parametrize("settings", [{"resolution": 0}, {"alpha": 2}, {"window": -1}, {"seed": 0.5}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValueError, match="must be"):
        Engine(**settings)


@pytest.mark.parametrize(("accumulate", "left"), [(False, 0), (True, 1)])
def test_add_twice_and_remove_once(accumulate, left):
    engine = Engine(accumulate=accumulate)
    engine.apply(["a"] * 3, ["b"] * 3, [1, 1, -1])
    assert engine.weight("a", "b") == left


def test_a_remove_cancels_the_oldest_add_which_then_does_not_expire_again():
    engine = Engine(accumulate=True, window=10)
    engine.apply(["a"] * 3, ["b"] * 3, [1, 1, -1], [5, 2, 1], [0, 4, 5])
    assert engine.weight("a", "b") == 6
    engine.advance(10)
    assert engine.weight("a", "b") == 2


def test_a_late_add_is_cancelled_by_the_remove_that_overtook_it():
    engine = Engine(accumulate=True, horizon=60)
    engine.remove_edge("a", "b", time=5)
    assert engine.add_edge("a", "b", time=3).superseded == 1
    engine.add_edge("a", "b", time=6)
    assert engine.weight("a", "b") == 1


def test_a_mutual_tie_outlives_one_direction():
    engine = Engine(directed=True)
    engine.apply(list("abaa"), list("babb"), [1, 1, -1, -1])
    assert engine.weight("a", "b") == 1


@pytest.mark.parametrize("window", [None, 10])
@pytest.mark.parametrize(("ops", "edges"), [([1, -1], 0), ([-1, 1], 1)])
def test_the_later_event_stands(window, ops, edges):
    engine = Engine(window=window)
    engine.apply(["a", "a"], ["b", "b"], ops, times=[1, 1])
    assert engine.edge_count == edges


def test_ids_come_back_exactly():
    nodes = [
        2**63 - 1,
        -(2**63),
        -5,
        0,
        "007",
        "-0",
        "+5",
        "NA",
        "null",
        "José",
        " 7",
        str(2**63),
        "9" * 19,
        "-",
    ]
    engine = engine_of((node, "hub") for node in nodes)
    assert set(engine.neighbours("hub")) == set(nodes)
    assert engine.add_edge("-5", "hub").moves == []
    assert engine.community_of(str(2**63 - 1)) == engine.community_of(2**63 - 1)


@pytest.mark.parametrize(
    "column",
    [
        np.array,
        pl.Series,
        lambda ids: np.array(ids, np.uint16),
        lambda ids: np.array(ids).astype(str),
        lambda ids: pl.Series(ids).cast(pl.String),
        lambda ids: pl.Series(ids).cast(pl.String).cast(pl.Categorical),
        lambda ids: [np.int32(node) for node in ids],
    ],
)
def test_every_kind_of_column_gives_the_same_result(column):
    sources, targets = map(list, zip(*nx.karate_club_graph().edges, strict=True))
    assert Engine().apply(column(sources), column(targets)).moves == Engine().apply(sources, targets).moves


def test_a_loaded_engine_goes_on_as_if_never_saved(tmp_path):
    edges = list(nx.les_miserables_graph().edges)
    engine = engine_of(edges[:150])
    engine.remove_node("Myriel")
    engine.save(tmp_path / "engine")
    loaded = Engine.load(tmp_path / "engine")
    assert [loaded.add_edge(*edge).moves for edge in edges] == [
        engine.add_edge(*edge).moves for edge in edges
    ]


def test_a_quiet_region_expires_and_its_community_dies():
    start = datetime(2026, 5, 1, tzinfo=UTC)
    engine = Engine(window=timedelta(days=1))
    engine.apply(*TRIANGLES, times=[start] * 7)
    doomed = engine.community_of("a")
    engine.apply(list("def"), list("efd"), times=np.array(["2026-05-01T12:00"] * 3, "datetime64[m]"))
    update = engine.advance(start + timedelta(days=1))
    assert set(engine.membership()) == set("def")
    assert [(event.kind, event.community) for event in update.events] == [("death", doomed)]


def test_a_window_requires_times():
    with pytest.raises(ValueError, match="needs the time"):
        Engine(window=10).add_edge("a", "b")


@pytest.mark.parametrize("accumulate", [False, True])
def test_memory_is_flat_under_an_endless_stream_of_new_ids(accumulate):
    engine, rng, sizes = Engine(window=2000, accumulate=accumulate), np.random.default_rng(0), []
    for start in range(0, 200_000, 250):
        times = np.arange(start, start + 250)
        ends = [[f"user{n}" for n in times // 4 + rng.integers(20, size=250)] for _ in range(2)]
        engine.apply(*ends, np.where(times % 5, 1, -1), times=times)
        if start in (40_000, 199_750):
            sizes.append(sum(array.nbytes for array in engine.state()[0].values()))
    assert sizes[1] < 1.3 * sizes[0]


def test_a_vast_weight_leaves_no_trace(triangles):
    triangles.add_edge("a", "f", 1e30)
    triangles.remove_edge("a", "f")
    triangles.verify()
    assert triangles.modularity == pytest.approx(5 / 14, abs=1e-12)


def test_a_hub_and_its_removal():
    leaves = np.arange(1, 200_001)
    engine = Engine()
    engine.apply(np.zeros_like(leaves), leaves)
    for _ in range(50):
        flap = engine.remove_edge(0, 7), engine.add_edge(0, 7)
        assert sum(update.games + update.redivided + update.level_changes for update in flap) < 10
    assert len(engine.remove_node(0).moves) == len(leaves) + 1
    engine.verify()


def test_a_flapping_cut_in_a_long_path_is_amortised_and_levels_stay_exact():
    nodes = np.arange(200_000)
    engine = Engine()
    engine.apply(nodes[:-1], nodes[1:])
    updates = [
        change(99_999, 100_000) for _ in range(100) for change in (engine.remove_edge, engine.add_edge)
    ]
    assert sum(update.level_changes for update in updates) < 2 * len(nodes)
    assert engine.level_of(199_999) - engine.level_of(100_000) in (99_999, -99_999)
    engine.verify()


def test_unknown_nodes_and_communities(triangles):
    for query in triangles.community_of, triangles.shares, triangles.level_of, triangles.remove_node:
        for node in "nobody", "", None, "a\0b":
            with pytest.raises(KeyError):
                query(node)
    with pytest.raises(KeyError):
        triangles.members(99)


@pytest.mark.parametrize(
    ("table", "field"),
    [
        ("graph.tree.branches", "level"),
        ("partition.tiers.0.places", "community"),
        ("partition.tiers.1.units", "volume"),
        ("partition.tiers.1.units", "size"),
        ("identity.lineages", "size"),
        ("graph.nodes", "loop"),
    ],
)
def test_verify_notices_damage(triangles, table, field):
    arrays, meta = triangles.state()
    arrays[f"image/{table}"][field][1:] += 1
    with pytest.raises(AssertionError, match="broken invariant"):
        Engine.from_state(arrays, meta).verify()


def test_a_remove_before_any_time_blocks_no_add():
    engine = Engine(window=10)
    engine.remove_edge("a", "b")
    assert engine.add_edge("a", "b", time=-5).added == 1


def test_one_heavy_edge_does_not_cause_a_challenge_each_time():
    engine = engine_of(nx.ring_of_cliques(1000, 6).edges)
    assert not any(engine.add_edge(1, 3000, weight).challenges for weight in [1, 50_000] * 10)


def test_late_adds_expire_at_their_own_times():
    engine, times = Engine(accumulate=True, window=100), np.random.default_rng(0).permutation(60)
    engine.apply([0] * 60, [1] * 60, times=times)
    for gone in range(1, 61):
        engine.advance(99 + gone)
        assert engine.weight(0, 1) == 60 - gone


@pytest.mark.filterwarnings("ignore:.*masked element")
def test_a_masked_value_is_missing():
    masked = np.ma.array([1, 2], mask=[False, True])
    for batch in (masked, [3, 4]), ([1, 2], [3, 4], None, masked):
        with pytest.raises(BadEventError, match=r"^row 1: "):
            Engine().apply(*batch)


def test_a_removed_node_is_remembered_for_the_horizon_and_no_longer():
    engine = Engine(window=100, horizon=10)
    engine.add_edge("a", "b", time=0)
    engine.remove_node("a", time=20)
    assert engine.add_edge("a", "b", time=15).superseded == 1
    engine.advance(50)
    assert engine.add_edge("a", "b", time=15).added == 1


def test_challengers_end_on_a_graph_whose_modularity_stays_at_zero():
    engine, challenged = Engine(window=2000), []
    for start in range(0, 60_000, 50):
        leaves = np.arange(start, start + 50)
        update = engine.apply(-1 - leaves % (2 if start < 2000 else 1), leaves, times=leaves)
        challenged.append(update.challenges)
    assert sum(challenged[40:600]) > 0 == sum(challenged[600:])
