import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect

from tests.web.helpers import IMG, clique, history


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
    expect(page.locator("#game .point")).to_have_count(2 * len(engine.shares(node)))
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
    expect(details).to_contain_text("This community is no more")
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


def test_the_explorer_asks_for_the_token(serve, page, monkeypatch):
    monkeypatch.setenv("NCGT_TOKEN", "a+b/c=")
    service = serve()
    service.add(["ab"])
    page.goto(service.server.url)
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.locator("#login")).to_contain_text("refused")
    page.get_by_label("Token").fill("a+b/c=")
    page.keyboard.press("Enter")
    expect(page.locator("#map a")).to_have_count(1)

    page.evaluate("sessionStorage.clear()")
    page.goto("about:blank")
    page.goto(f"{service.server.url}#token=a+b/c=")
    expect(page.locator("#nodes")).to_have_text("2")
    assert page.url == service.server.url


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
