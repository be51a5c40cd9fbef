import math
import subprocess
import threading
import time
from collections import Counter
from itertools import combinations

import pytest
from prometheus_client.parser import text_string_to_metric_families

from ncgt_stream import Engine, EventBatch, pipeline
from ncgt_stream.metrics import Metrics
from tests.ops.support import program


def scrape(metrics):
    families = text_string_to_metric_families(metrics.render().decode())
    return {" ".join([s.name, *s.labels.values()]): s.value for family in families for s in family.samples}


def cliques(*sizes):
    pairs = [
        (f"{n}-{a}", f"{n}-{b}") for n, size in enumerate(sizes) for a, b in combinations(range(size), 2)
    ]
    return EventBatch(*map(list, zip(*pairs, strict=True)))


def watched(*batches, **settings):
    engine, lock = Engine(**settings), threading.Lock()
    metrics = Metrics(engine, lock)
    applied = list(pipeline.flow(batches, engine, lock=lock, locked_sinks=[metrics]))
    return metrics, lock, [step.update for step in applied]


def test_the_figures_of_two_triangles():
    triangles = EventBatch(list("abcdefc"), list("bcaefdd"))
    visit = EventBatch(["a", "x"], ["g", "y"], [1, -1]), EventBatch(["g"], ["a"], [-1])
    metrics, _, updates = watched(triangles, *visit)
    values = scrape(metrics)
    assert values["ncgt_modularity"] == pytest.approx(5 / 14)
    assert [values[f"ncgt_{name}"] for name in ("nodes", "edges", "communities")] == [6, 7, 2]
    assert [values[f"ncgt_events_total {name}"] for name in ("added", "removed", "ignored")] == [8, 1, 1]
    assert values["ncgt_moves_total"] == 8
    assert values["ncgt_games_total"] == sum(update.games for update in updates) > 0
    assert values["ncgt_affected_nodes_sum"] == sum(update.redivided for update in updates)
    assert (values["ncgt_batch_events_sum"], values["ncgt_batch_duration_seconds_count"]) == (10, 3)
    assert values["ncgt_tree_depth"] in (2, 3)


def test_sizes_catch_up_after_the_last_batch_and_lifecycle_events_count_by_kind():
    metrics, _, updates = watched(cliques(30), *[cliques(30, 25, 4)] * 20)
    values = scrape(metrics)
    assert [values[f"ncgt_largest_community_nodes {rank}"] for rank in (1, 2, 3, 4)] == [30, 25, 4, 0]
    assert [values[f"ncgt_communities_by_size {size}"] for size in ("1", "2-9", "10-99")] == [0, 1, 2]
    kinds = Counter(event.kind for update in updates for event in update.events)
    assert values["ncgt_lifecycle_events_total birth"] == kinds["birth"] > 0
    assert values["ncgt_lifecycle_events_total merge"] == 0


def test_the_affected_region_counts_each_node_once():
    values = scrape(watched(cliques(*[6] * 50))[0])
    assert 0 < values["ncgt_affected_nodes_sum"] <= values["ncgt_nodes"]


def test_a_scrape_does_not_wait_for_a_batch():
    metrics, lock, _ = watched(cliques(3))
    with lock:
        assert scrape(metrics)["ncgt_edges"] == 3


def test_the_series_are_the_same_whatever_the_graph():
    assert scrape(watched()[0]).keys() == scrape(watched(cliques(*[3] * 500, 40))[0]).keys()


def test_time_and_checkpoints():
    assert math.isnan(scrape(watched()[0])["ncgt_event_time_lag_seconds"])
    now = time.time()
    first = EventBatch([1], [2], times=[now - 1500])
    metrics, _, _ = watched(first, EventBatch([3, 5], [4, 6], times=[now - 1000, now - 1001]), window=100)
    assert math.isnan(scrape(metrics)["ncgt_checkpoint_age_seconds"])
    metrics.checkpoint_written(0.5, 1234)
    metrics.checkpoint_failed()
    values = scrape(metrics)
    assert 1000 <= values["ncgt_event_time_lag_seconds"] <= time.time() - now + 1000.001
    assert 0 <= values["ncgt_checkpoint_age_seconds"] <= time.time() - now
    assert (values["ncgt_late_events_total"], values["ncgt_expired_events_total"]) == (1, 1)
    assert (values["ncgt_checkpoint_size_bytes"], values["ncgt_checkpoint_failures_total"]) == (1234, 1)


def test_names_follow_the_conventions():
    page = watched(cliques(3))[0].render()
    lint = subprocess.run([program("promtool"), "check", "metrics"], input=page, capture_output=True)
    assert lint.returncode == 0, lint.stderr
