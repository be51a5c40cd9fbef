"""The report as an analyst uses it, checked against the files beside it."""

import re
import struct
from datetime import UTC, datetime
from itertools import groupby
from xml.etree import ElementTree

import polars as pl
import pytest
from playwright.sync_api import expect

import ncgt_stream
from tests.web.helpers import PHONE, at_both_widths, clique, fits_the_screen

DAYS = 12


def groups_on(day):
    """Ann leads the a's and then Abe does; Eve goes from the a's to the b's; the c's last two days."""
    a, b, c = ([f"{letter}{n}" for n in range(size)] for letter, size in (("a", 10), ("b", 11), ("c", 8)))
    head, other = ("Ann", "Abe") if day < 6 else ("Abe", "Ann")
    pairs = [*clique([head, *a]), (head, other), (other, a[0]), (head, head), *clique(b)]
    pairs += [("Eve", node) for node in (a if day < 4 else b)[:4] if day != 8]
    return pairs + (clique(c) if day in (5, 6) else [])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    noon = datetime(2024, 6, 1, 19, tzinfo=UTC).timestamp()
    rows = [(*pair, noon + 86400 * day) for day in range(DAYS) for pair in groups_on(day)]
    log = pl.DataFrame(rows, ["source", "target", "time"], orient="row")
    out = tmp_path_factory.mktemp("story")
    ncgt_stream.replay(log, out=out, every="1d", window="20h", time_zone="America/Los_Angeles")
    return out


def community_of(folder, node, step):
    return dict(pl.read_csv(folder / f"steps/membership-{step:03}.csv").rows()).get(node)


def ids_in(locator):
    return [int(number) for text in locator.all_inner_texts() for number in re.findall(r"#(\d+)", text)]


@at_both_widths
def test_tracing_a_node_and_following_a_community(page, folder):
    page.goto((folder / "report.html").as_uri())
    expect(page.locator("#subtitle")).to_contain_text("from 2024-06-02 to 2024-06-12 12:00:00")
    expect(page.locator("#subtitle")).to_contain_text(re.compile(r"ends of steps.*UTC-07:00"))
    assert all(re.fullmatch(r"[\d: -]+", tick) for tick in page.locator(".xtick").all_text_contents())

    page.get_by_label("Find a node").fill("eVe ")
    page.keyboard.press("Enter")
    path = [community_of(folder, "Eve", step) for step in range(1, DAYS + 1)]
    expect(page.locator("#stays tbody tr")).to_have_count(4)
    assert ids_in(page.locator("#stays")) == [place for place, _ in groupby(path) if place is not None]
    marks = page.locator("#alluvial .scatterlayer .point").all()
    assert len(marks) == DAYS - 1
    drawn = page.evaluate("byId('alluvial').data.find(trace => trace.type === 'bar').customdata")
    bars = [bar.bounding_box() for bar in page.locator("#alluvial .barlayer .point path").all()]
    for mark, community in zip(marks, (place for place in path if place is not None), strict=True):
        box = mark.bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        under = [0 <= x - bar["x"] <= bar["width"] and 0 <= y - bar["y"] <= bar["height"] for bar in bars]
        assert drawn[under.index(True)] == community

    page.locator("#stays .chip").first.click()
    expect(page.locator("#story")).to_contain_text(
        "Led by Ann (2024-06-02 to 2024-06-07), then Abe (2024-06-08 to 2024-06-12 12:00:00)"
    )
    page.goto(f"{(folder / 'report.html').as_uri()}#community={community_of(folder, 'c0', 6)}")
    expect(page.get_by_label("First step")).to_have_value("2024-06-06")
    expect(page.get_by_label("Last step")).to_have_value("2024-06-09")
    expect(page.locator("#events tbody .kind")).to_have_text(["birth", "death"])
    expect(page.locator("#communities tbody tr")).to_have_count(1)


@at_both_widths
def test_everything_follows_the_range_and_the_filter_and_a_reload_keeps_them(page, folder):
    page.goto((folder / "report.html").as_uri())
    rows = page.locator("#communities tbody tr")
    expect(rows).to_have_count(3)
    page.get_by_label("Last step").select_option("2024-06-04")
    expect(rows).to_have_count(2)
    page.get_by_label("Filter the communities").fill("eve")
    expect(rows).to_have_count(1)
    page.reload()
    expect(page.get_by_label("Last step")).to_have_value("2024-06-04")
    expect(page.get_by_label("Filter the communities")).to_have_value("eve")
    expect(rows).to_contain_text("Ann, a0")
    expect(rows.locator("td.number")).to_have_text(["13", "13"])
    assert ids_in(page.locator("#events tbody")) == [community_of(folder, "Eve", 1)]

    assert fits_the_screen(page)
    assert page.locator("#alluvial .barlayer").bounding_box()["width"] > 0.7 * page.viewport_size["width"]
    if page.viewport_size["width"] == PHONE:
        before, box = page.url, page.locator("#nodes-chart").bounding_box()
        touch = page.context.new_cdp_session(page)
        for kind, x in (("Start", 300), ("Move", 250), ("Move", 100), ("End", None)):
            points = [{"x": x, "y": box["y"] + 30}] if x else []
            touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        page.wait_for_timeout(400)
        assert page.url == before


@at_both_widths
def test_figures_save_and_print_dark_on_white_from_a_dark_screen(page, folder):
    page.emulate_media(color_scheme="dark")
    page.goto((folder / "report.html").as_uri())
    saved = {}
    for kind in ("SVG", "PNG"):
        with page.expect_download() as download:
            page.get_by_label(f"Save Where the members went as {kind}").click()
        saved[kind] = download.value.path().read_bytes()
    assert struct.unpack(">4s12x2I", saved["PNG"][:24]) == (b"\x89PNG", 2400, 1400)
    texts = ElementTree.fromstring(saved["SVG"]).iter("{http://www.w3.org/2000/svg}text")
    assert "fill: rgb(27, 33, 48)" in next(text for text in texts if text.text == "Ann").get("style")

    page.emulate_media(media="print")
    expect(page.locator("#shown")).to_be_visible()
    expect(page.locator("#alluvial .annotation-text").first).to_have_css("fill", "rgb(27, 33, 48)")
    chart, card = (page.locator(name).first.bounding_box() for name in ("#alluvial svg", "#flow-card"))
    assert 900 < chart["width"] < card["width"]
