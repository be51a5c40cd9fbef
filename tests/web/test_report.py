import math
import random
from collections import Counter
from dataclasses import replace
from itertools import combinations

import pytest
from playwright.sync_api import expect

from ncgt_stream import pipeline
from ncgt_stream.batch import ADD, REMOVE
from ncgt_stream.engine import Engine
from ncgt_stream.web import paths
from ncgt_stream.web import report as report_module
from ncgt_stream.web.flows import ABSENT, OTHERS
from ncgt_stream.web.report import Report
from tests.web.helpers import IMG, batch_of, clique, history


def replay(batches):
    engine = Engine()
    report = Report(engine)
    pipeline.run(batches, engine, locked_sinks=[report])
    return engine, report


def show(page, tmp_path, report, **options):
    path = tmp_path / "report.html"
    report.write(path, **options)
    page.context.set_offline(True)
    page.goto(path.as_uri())
    assert page.requests == [path.as_uri()]
    return path


def value_at(entries, step, otherwise=ABSENT):
    return next((entry[1] for entry in reversed(entries) if entry[0] <= step), otherwise)


def traced(data, step):
    paths = zip(data["paths"]["names"], data["paths"]["changes"], strict=True)
    found = {name: value_at(list(zip(flat[::2], flat[1::2], strict=True)), step) for name, flat in paths}
    return {name: community for name, community in found.items() if community != ABSENT}


@pytest.mark.parametrize("steps", [1, 2, 17, 23])
def test_flows_at_every_stride_equal_a_count_over_the_nodes(monkeypatch, steps):
    monkeypatch.setattr(report_module, "MAX_DRAWN", 4)
    draw, engine, pairs, memberships = random.Random(steps), Engine(), [], []
    report, nodes = Report(engine), [*range(-2, 40), *"abcdefghijklmnopqrstuvwxyz"]
    for step in range(steps):
        pairs += [draw.sample(nodes[: 40 + 2 * step], 2) for _ in range(12)]
        removed = batch_of(draw.sample(pairs[:-12], min(len(pairs) - 12, 25)), REMOVE)
        pipeline.run([removed, batch_of(pairs[-12:], ADD, f"{step}")], engine, locked_sinks=[report])
        memberships.append(engine.membership())
    data = report.data()

    def place(node, step):
        community = memberships[step].get(node, ABSENT)
        return community if community in {ABSENT, *dict(data["columns"][step])} else OTHERS

    lives, names = data["communities"]["lives"], data["communities"]["names"]
    for step, membership in enumerate(memberships):
        membership = {str(node): community for node, community in membership.items()}
        assert traced(data, step) == membership
        sizes = {life["id"]: size for life in lives if (size := value_at(life["sizes"], step, 0))}
        assert sizes == Counter(membership.values())
        for life in lives:
            assert life["id"] not in sizes or membership[names[value_at(life["leaders"], step)]] == life["id"]
    last = steps - 1
    spans = {(first, min(first + 2**k, last)) for k in range(6) for first in range(0, last, 2**k)}
    assert set(data["flows"]) == {f"{first}-{end}" for first, end in spans}
    for first, end in spans:
        counted = Counter((place(n, first), place(n, end)) for n in memberships[first] | memberships[end])
        assert {(a, b): members for a, b, members in data["flows"][f"{first}-{end}"]} == counted


@pytest.mark.parametrize("limit", ["MAX_NODES", "MAX_CHANGES"])
def test_past_its_limits_the_report_traces_some_nodes_in_full(monkeypatch, limit):
    monkeypatch.setattr(paths, limit, 300)
    engine, report = replay(history(6, groups=6))
    data = report.data()
    assert not data["paths"]["complete"] and 100 < len(data["paths"]["names"]) <= 300
    known = {node: engine.community_of(node) for node in data["paths"]["names"] if node in engine}
    assert traced(data, 5) == known


def test_the_largest_events_are_kept_and_all_are_counted(monkeypatch):
    everything = replay(history(9))[1].data()["events"]
    monkeypatch.setattr(report_module, "MAX_ROWS", 3)
    data = replay(history(9))[1].data()

    def sizes(events):
        return sorted(max(sum(e["before"].values()), sum(e["after"].values())) for e in events)

    assert sizes(data["events"]) == sizes(everything)[-3:]
    assert sum(sum(step["events"].values()) for step in data["steps"]) == len(everything) >= 8


def test_the_report_tells_the_story_offline(page, tmp_path):
    engine, report = replay(history(60, groups=8))
    show(page, tmp_path, report, title="Sixty days")
    expect(page.locator("h1")).to_have_text("Sixty days")
    expect(page.locator("#modularity-figure")).to_have_text(f"{engine.modularity:.3f}")
    expect(page.locator("#series .js-line")).to_have_count(4)
    expect(page.locator("#flow-note")).to_contain_text("One step in 2")
    largest = engine.community_sizes()[0][0]
    expect(page.locator("#communities tr", has_text=f"#{largest}").first).to_contain_text(
        ", ".join(engine.members(largest, limit=5))
    )

    page.get_by_label("Last step").select_option("day 2")
    data = report.data()
    bars = page.locator("#alluvial .point")
    expect(bars).to_have_count(sum(step["communities"] for step in data["steps"][:3]))
    page.get_by_label("Kind of event").select_option("merge")
    expect(page.locator("#events tbody tr")).to_have_count(1)
    expect(page.locator("#events tbody")).to_contain_text("day 1")
    bars.first.click(force=True)
    expect(page.locator("#story")).to_contain_text("at its peak. Led by")

    page.get_by_role("button", name="All steps").click()
    box = page.locator("#nodes-chart .nsewdrag").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.5, box["y"] + 30)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.75, box["y"] + 32, steps=4)
    page.mouse.up()
    expect(page.locator("#flow-note")).not_to_contain_text("One step in")
    assert page.get_by_label("First step").input_value() in ("day 29", "day 30")


def test_users_text_stays_text(page, tmp_path):
    link, closing = "<a href='/x'>y</a>", "</script><!--$title"
    groups = [[name, *range(100 * k, 100 * k + 20)] for k, name in enumerate([IMG, link, closing])]
    pairs = [pair for group in groups for pair in clique(group)] + clique([IMG, link, closing])
    _, report = replay([batch_of(pairs, step=link), batch_of(clique(groups[0]), REMOVE, step=IMG)])
    show(page, tmp_path, report, title=closing + IMG)
    expect(page.locator("h1")).to_have_text(closing + IMG)
    for name in (IMG, link, closing):
        expect(page.locator("#communities")).to_contain_text(name)
    expect(page.locator("#alluvial .annotation").filter(has_text=link).first).to_be_visible()
    page.locator("#alluvial .point").first.hover(force=True)
    expect(page.locator("#alluvial .hovertext")).to_contain_text(f"at {link}")
    assert page.locator("img, svg a").count() == 0


def test_thousands_of_communities_and_700_steps_stay_readable(page, tmp_path):
    def rings(first, count):
        return [(100 * c + k, 100 * c) for c in range(first, first + count) for k in range(1, 3 + c % 37)]

    steps = (batch_of(rings(2000 + step, 1), step=f"{step}") for step in range(1, 700))
    engine, report = replay([batch_of(rings(0, 2000), step="0"), *steps])
    path = show(page, tmp_path, report)
    assert engine.community_count == 2699 and path.stat().st_size < 8e6
    assert 300 < page.locator("#alluvial .point").count() <= 34 * 31
    expect(page.locator("#communities")).to_contain_text("1 to 15 of 2,699")
    page.get_by_label("Filter the communities").fill("269800")
    expect(page.locator("#communities tbody tr")).to_have_count(1)
    page.goto(f"{path.as_uri()}#node=1")  # Its community is never among those drawn.
    expect(page.locator("#alluvial .scatterlayer .point")).to_have_count(23)


@pytest.mark.parametrize("batches", [[], [replace(batch_of(["ab"]), step=None)]], ids=["empty", "no steps"])
def test_the_shortest_histories(page, tmp_path, batches):
    show(page, tmp_path, replay(batches)[1])
    expect(page.locator("#subtitle")).to_contain_text(f"One step. It ends with {2 * len(batches)} nodes")


def test_the_window_and_a_life_of_one_step_read_as_people_say_them(page, tmp_path):
    engine = Engine(window="30d")
    report = Report(engine)
    for day, names in ((0, "abcd"), (40, "wxyz")):
        batch = batch_of(list(combinations(names, 2)), ADD, f"day {day}")
        pipeline.run([replace(batch, times=[day * 86400.0] * 6)], engine, locked_sinks=[report])
    show(page, tmp_path, report)
    expect(page.locator("#settings")).to_contain_text("window 30d")
    expect(page.locator("#communities tr", has_text="gone")).to_contain_text("day 0")


def test_communities_with_nearby_ids_differ_in_colour(page, tmp_path):
    show(page, tmp_path, replay(history(1))[1])
    in_oklab = """id => {
        document.body.style.color = `oklab(from ${colour(id)} l a b)`;
        return getComputedStyle(document.body).color.match(/[-\\d.e]+/g).map(Number);
    }"""
    colours = page.evaluate(f"[...Array(300).keys()].map({in_oklab})")
    # The least difference that an eye can tell is about 0.02.
    for apart in range(1, 60):
        assert min(map(math.dist, colours, colours[apart:])) > 0.02, apart
