import json
import re
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from playwright.sync_api import expect

from ncgt_stream.batch import ADD, REMOVE, REMOVE_NODE, EventBatch
from ncgt_stream.synthetic import EvolvingNetwork
from tests.web.helpers import IMG, at_both_widths, clique, fits_the_screen, history


def search(page, text):
    page.get_by_label("Find a node").fill(text)
    page.keyboard.press("Enter")


def test_search_a_node_read_why_it_is_there_and_see_a_merge_arrive(serve, page):
    service, steps = serve(), history(2)
    service.feed([next(steps)])
    engine = service.engine
    node = next(node for node in engine.membership() if len(engine.shares(node)) > 1)
    page.goto(service.server.url)
    bubbles = page.locator("#map a")
    expect(bubbles).to_have_count(16)

    page.get_by_label("Find a node").fill(node.upper())
    page.locator("#matches").get_by_title(node, exact=True).click()
    details = page.locator("#details")
    expect(details.get_by_role("heading", name=node)).to_be_visible()
    expect(page.locator("#verdict")).to_contain_text(f"#{engine.community_of(node)}")
    players = sorted(engine.explain(node).players, key=lambda player: -player.offer)
    expect(details.locator("tbody tr")).to_have_count(len(players))
    expect(page.locator("#game div")).to_have_count(2 * len(engine.shares(node)))
    offer, shapley = map(float, details.locator("tbody td").all_inner_texts()[2:4])
    assert abs(offer / players[0].offer - 1) < 0.01 and abs(shapley / players[0].shapley - 1) < 0.01

    colours = "all => Object.fromEntries(all.map(a => [a.href.baseVal, a.children[1].getAttribute('fill')]))"
    before = bubbles.evaluate_all(colours)
    arrived = page.locator("#feed li[data-kind=merge]")
    expect(arrived).to_have_count(0)
    (merge,) = service.feed(steps)
    for community in merge.before:
        expect(arrived).to_contain_text(f"#{community}")
    expect(bubbles).to_have_count(15)
    assert bubbles.evaluate_all(colours).items() < before.items()
    expect(page.locator("#modularity")).to_have_text(f"{engine.modularity:.3f}")
    expect(page.locator("#rate-chart .js-line")).to_have_count(1)

    (absorbed,) = set(merge.before) - {merge.community}
    arrived.locator(f"a[href='#community={absorbed}']").click()
    expect(details).to_contain_text("This community has ended")
    details.locator(f"a[href='#community={merge.community}']").last.click()
    expect(details).to_contain_text(f"{merge.after[merge.community]} members")
    details.get_by_role("button", name="Next").click()
    expect(details.locator(".members a").first).to_have_text(engine.members(merge.community)[24])
    assert all(url.startswith(service.server.url) for url in page.requests)


def test_ids_stay_text(serve, page):
    service = serve(title=IMG)
    page.goto(service.server.url)
    expect(page.locator("#map-note")).to_contain_text("empty")
    service.add([*clique([IMG, "..", "a&b #c", *range(20)]), *clique("vwxyz"), (IMG, "v")])
    for node in ["..", "a&b #c", IMG]:
        search(page, node)
        expect(page.locator("#details h2")).to_have_text(node)
        expect(page.locator("#verdict")).to_be_visible()
    expect(page.locator("#map title").first).to_contain_text(f"led by {IMG}")
    page.get_by_role("link", name="List all").click()
    expect(page.locator("#details tbody")).to_contain_text(IMG)
    page.get_by_label("Find a node").fill("<img")
    expect(page.locator("#matches")).to_contain_text(IMG)
    search(page, "<b>nobody</b>")
    expect(page.locator("#details")).to_contain_text("There is no such node")
    expect(page.locator("#details h2")).to_have_text("<b>nobody</b>")
    assert page.locator("img, #details b").count() == 0


@at_both_widths
def test_the_explorer_asks_for_the_token(serve, page, monkeypatch):
    monkeypatch.setenv("NCGT_TOKEN", "a+b/c=")
    service = serve()
    service.add(["ab"])
    page.goto(service.server.url)
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.locator("#login")).to_contain_text("refused")
    expect(page.get_by_label("Token")).to_have_value("")
    page.get_by_label("Token").fill("a+b/c=")
    page.keyboard.press("Enter")
    expect(page.locator("#map a")).to_have_count(1)

    page.evaluate("sessionStorage.clear()")
    page.goto("about:blank")
    page.goto(f"{service.server.url}#token=a+b/c=")
    expect(page.locator("#nodes")).to_have_text("2")
    assert page.url == service.server.url
    page.goto(f"{service.server.url}#token=a+b/c=&node=b")
    expect(page.locator("#details h2")).to_have_text("b")
    assert page.url == f"{service.server.url}#node=b"


@at_both_widths
def test_focus_a_click_and_a_selection_outlast_a_refresh(serve, page):
    service = serve()
    service.add([*clique(range(30)), *clique("vwxyz")])
    community = service.engine.community_of(0)
    page.goto(f"{service.server.url}#community={community}")
    details, member = page.locator("#details"), page.locator("#details a[href='#node=3']").first
    expect(details).to_be_focused()
    expect(details).to_be_in_viewport()
    assert fits_the_screen(page)
    for _ in range(6):
        page.keyboard.press("Tab")
    expect(member).to_be_focused()
    service.add([(3, 30), (3, 31)])  # It now comes first.
    expect(details).to_contain_text("32 members")
    expect(details.locator(".members a").first).to_have_text("3")
    expect(member).to_be_focused()

    details.locator("a[href='#node=7']").first.select_text()
    service.add([(7, 32), (7, 33), (7, 34)])
    expect(details).to_contain_text("35 members")
    assert page.evaluate("getSelection().toString()") == "7"

    details.get_by_role("button", name="Next").hover()
    page.mouse.down()
    service.add([(7, 35)])
    expect(details).to_contain_text("36 members")
    page.mouse.up()
    expect(details).to_contain_text("25 to 36 of 36")
    details.press("Escape")
    expect(details).to_be_hidden()


@at_both_widths
def test_what_it_says_is_true(serve, page):
    service = serve()
    service.add([*clique(range(30)), *clique("vwxyz"), ("v", "leaf")])
    engine, url = service.engine, service.server.url
    community, details = engine.community_of(0), page.locator("#details")
    service.add([(node, node) for node in range(20, 30)], REMOVE_NODE)
    page.goto(f"{url}#community={community}&offset=24")
    expect(details.locator(".members a")).to_have_count(20)
    expect(details.locator(".pager")).to_have_count(0)
    expect(details.locator("li[data-kind=birth] .chip")).to_have_text(f"#{community}")
    expect(page.locator(f"#map a[href='#community={community}'] text")).to_have_text(
        [re.compile(r"^node \d+$"), "20 members"]
    )
    page.goto(f"{url}#community=999")
    expect(details).to_contain_text("No community has this id now")
    page.get_by_label("Find a node").fill("lea ")
    page.locator("#matches").get_by_title("leaf").click()
    expect(details).to_contain_text("below v, its only neighbour.")
    expect(page.locator("#tenure")).to_have_text("There since batch 1, when it entered the graph.")
    search(page, "w ")
    expect(details).to_contain_text("below v, who is tied to 3 of its 3 other neighbours.")
    left = engine.community_of("leaf")
    service.feed([EventBatch(["leaf", "leaf"], [0, "v"], np.array([ADD, REMOVE], np.int8))])
    search(page, "leaf")
    expect(page.locator("#tenure")).to_have_text(f"There since batch 3. Before that it was in #{left}.")


def test_it_gives_the_price_that_keeps_a_node_in_place(serve, page):
    service = serve()
    engine, network = service.engine, EvolvingNetwork(groups=8, size=16, ties=2, mixing=0.4)
    engine.configure(stability=5)
    service.feed([network.start(), *(network.step()[0] for _ in range(20))])
    game = next(
        game
        for game in map(engine.explain, engine.membership())
        if game.price and game.winner != game.community
    )
    price = service.get(f"nodes/{game.node}")["explanation"]["price"]
    assert price == game.price
    page.goto(f"{service.server.url}#node={game.node}")
    expect(page.locator("#verdict")).to_contain_text(f"#{game.winner} would be")
    shown = re.search(r"must gain over (\S+):", page.locator("#verdict").inner_text())[1]
    assert abs(float(shown) / price - 1) < 0.01


@at_both_widths
def test_it_is_plain_about_a_service_that_stops_and_starts_again(page, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    @contextmanager
    def running(names):
        log = tmp_path / f"{names[0]}.jsonl"
        log.write_text("".join(json.dumps({"source": a, "target": b}) + "\n" for a, b in clique(names)))
        command = [
            sys.executable,
            "-m",
            "ncgt_stream",
            "run",
            log,
            "--undirected",
            "--source-option",
            "follow=true",
            "--listen",
            address,
        ]
        with subprocess.Popen([*command, "--state", tmp_path / names[0]], stderr=subprocess.PIPE) as process:
            try:
                assert any(address.encode() in line for line in process.stderr)
                yield process
            finally:
                process.kill()

    notice = page.get_by_role("alert")
    with running([f"old{n}" for n in range(6)]) as process:
        page.goto(f"http://{address}/#community=0")
        expect(page.locator("#details h2")).to_contain_text("old", timeout=60_000)
        expect(notice).to_be_hidden()
        process.send_signal(signal.SIGSTOP)
        expect(notice).to_contain_text("does not answer. What is shown is from", timeout=8000)
        expect(notice).to_be_in_viewport()
    with running([f"new{n}" for n in range(6)]):
        expect(notice).to_contain_text("The service restarted")
        expect(page.locator("#details h2")).to_contain_text("new")
        expect(page.locator("main")).not_to_contain_text(re.compile(r"old\d"))


def test_a_page_of_another_origin_cannot_read_the_api(service, browser):
    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Blank) as other, browser.new_page() as page:
        threading.Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
        read = "url => fetch(url).then(answer => answer.status, () => 'blocked')"
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        assert page.evaluate(read, "/") == 404
        assert page.evaluate(read, f"{service.server.url}api/nodes/a") == "blocked"
        other.shutdown()
