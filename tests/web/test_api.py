import itertools
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from urllib.parse import quote

import httpx
import networkx as nx
import pytest

from ncgt_stream import engine_lock
from ncgt_stream.batch import REMOVE
from ncgt_stream.engine import Engine
from ncgt_stream.errors import UserError
from ncgt_stream.web import api, recent
from ncgt_stream.web.server import Server
from tests.web.helpers import IMG, batch_of, clique, history


def test_summary(service):
    summary = service.get("summary")
    assert (summary["batch"], summary["nodes"], summary["edges"], summary["communities"]) == (1, 6, 7, 2)
    assert summary["modularity"] == pytest.approx(5 / 14)


def test_an_empty_graph_answers_everywhere(serve):
    service = serve()
    assert service.get("map") == {"batch": 0, "communities": [], "ties": []}
    assert service.get("communities")["total"] == 0
    assert service.get("search", q="a")["nodes"] == service.get("events")["events"] == []
    assert service.get("export", edges=True) == {"batch": 0, "nodes": [], "edges": []}


def test_a_node_between_two_equal_cliques_has_half_a_share_in_each(serve):
    service = serve()
    service.add([*clique("abcd"), *clique("efgh"), ("x", "a"), ("x", "e")])
    node, engine = service.get("nodes/x"), service.engine
    assert node["shares"] == pytest.approx({str(engine.community_of(n)): 0.5 for n in "ae"})
    assert node["community"] == engine.community_of("x")
    assert (node["level"], node["parent"]) == (engine.level_of("x"), engine.parent_of("x"))
    offer = 1 / 14 - 2 * 13 / (2 * 14**2)
    players = node["explanation"]["players"]
    assert [(p["offer"], p["shapley"]) for p in players] == [pytest.approx((offer, offer / 6))] * 2


def test_shares_are_those_of_the_engine(serve):
    service = serve()
    service.add([*nx.karate_club_graph().edges, (99, 99)])
    found = service.client.post("api/nodes", json={"ids": [*range(34), 99]}).json()["nodes"]
    assert len(found) == 35
    for node in found:
        shares = {
            str(community): share for community, share in service.engine.shares(node["id"]).items() if share
        }
        assert node["shares"] == pytest.approx(shares)


def test_any_id_works_in_a_url(serve):
    ids = [
        "a/b",
        "/a",
        "a/",
        "a//b",
        "a b",
        " a",
        "a",
        "a\n",
        "a\nb",
        "50%25",
        "a?b#c",
        "a+b",
        "José",
        "東京",
    ]
    ids += ["🦉", "007", "7", "-5", str(2**63 - 1), str(2**64), "null", "é" * 512, IMG]
    service = serve()
    service.add([(node, "hub") for node in [*ids, ".", ".."]])
    for node in ids:
        assert service.get(f"nodes/{quote(node, safe='')}")["id"] == node
    assert service.get("nodes/a/b")["id"] == "a/b"
    assert [node["id"] for node in service.get("nodes", id=[".", "..", *ids])["nodes"]] == [".", "..", *ids]


@pytest.mark.parametrize(
    "path",
    ["nodes/zed", "nodes/%00", "nodes/%ff", "nodes/" + "x" * 5000, "communities/999", f"communities/{2**70}"],
    ids=lambda path: path[:20],
)
def test_unknown_ids_give_404(service, path):
    answer = service.client.get(f"api/{path}")
    assert answer.status_code == 404 and "there is no" in answer.json()["detail"]


def test_many_nodes_at_once(service):
    answer = service.client.post("api/nodes", json={"ids": ["f", "zed", "a", "", 7], "explain": True}).json()
    assert [node["id"] for node in answer["nodes"]] == ["f", "a"]
    assert answer["unknown"] == ["zed", "", "7"] and "explanation" in answer["nodes"][0]


def test_bad_requests_name_the_cause(service):
    client, as_json = service.client, {"content-type": "application/json"}
    for answer, status, cause in [
        (client.get("api/communities?limit=1001"), 422, "query.limit"),
        (client.get("api/communities/0?offset=-1"), 422, "query.offset"),
        (client.get("api/events?kind=wedding"), 422, "'merge'"),
        (client.post("api/nodes", json={"ids": ["a"] * 1001}), 422, "at most 1000"),
        (client.post("api/nodes", data={"ids": "a"}), 422, "Content-Type: application/json"),
        (client.post("api/nodes", json={"ids": [1.5]}), 422, "body.ids.0"),
        (client.post("api/nodes", content=rb'{"ids": ["\ud800"]}', headers=as_json), 422, "body.ids.0"),
        (client.post("api/nodes", content=b"[" * 100_000, headers=as_json), 400, "parsing"),
        (client.post("api/nodes", content=b" " * (3 << 20)), 413, "Too Large"),
    ]:
        assert (answer.status_code, cause in answer.text) == (status, True), answer.text


def test_search_puts_the_best_matches_first_and_drops_nodes_that_left(service):
    service.add([(node, "a") for node in ["Joanna", "Anna-Lena", "ann", "Anne", 1234]])
    assert [node["id"] for node in service.get("search", q="ANN")["nodes"]] == [
        "ann",
        "Anne",
        "Anna-Lena",
        "Joanna",
    ]
    service.add([("Anne", "a")], REMOVE)
    assert [node["id"] for node in service.get("search", q="ann", limit=2)["nodes"]] == ["ann", "Anna-Lena"]
    assert service.get("search", q="23")["nodes"] == [
        {"id": "1234", "community": service.engine.community_of(1234)}
    ]


def test_communities_and_the_map_agree_with_the_export(serve):
    service = serve()
    service.feed(history(3))
    export = service.get("export", edges=True)
    graph = nx.Graph((edge["source"], edge["target"]) for edge in export["edges"])
    groups = nx.utils.groups({node["id"]: node["community"] for node in export["nodes"]})
    assert nx.community.modularity(graph, groups.values()) == pytest.approx(service.engine.modularity)

    listed = [
        c
        for start in range(0, 25, 5)
        for c in service.get("communities", offset=start, limit=5)["communities"]
    ]
    assert {c["id"]: c["size"] for c in listed} == {id_: len(group) for id_, group in groups.items()}
    assert [c["size"] for c in listed] == sorted(map(len, groups.values()), reverse=True)

    id_ = listed[0]["id"]
    pages = [service.get(f"communities/{id_}", offset=start, limit=50) for start in range(0, 300, 50)]
    members, first = [node for page in pages for node in page["members"]], pages[0]
    assert sorted(members) == sorted(groups[id_])
    assert [graph.degree[node] for node in members] == sorted(
        (graph.degree[n] for n in members), reverse=True
    )
    assert first["leaders"] == members[:5] and listed[0]["leaders"] == members[:3]
    assert sum(block["size"] for block in first["blocks"]) == len(members)
    cuts = {other: nx.cut_size(graph, groups[id_], groups[other]) for other in groups if other != id_}
    assert {n["community"]: n["weight"] for n in first["neighbours"]} == {o: w for o, w in cuts.items() if w}

    drawn = service.get("map")
    assert drawn["communities"][0] == {"id": id_, "size": len(members), "label": members[0]}
    assert all(
        tie["weight"] == nx.cut_size(graph, groups[tie["a"]], groups[tie["b"]]) for tie in drawn["ties"]
    )
    assert max(tie["weight"] for tie in drawn["ties"] if id_ in (tie["a"], tie["b"])) == max(cuts.values())


def test_a_large_export_is_one_document_with_ids_as_text(serve):
    service = serve()
    service.add([(2**62 + node, node // 10) for node in range(45_000)])
    exported = {node["id"]: node["community"] for node in service.get("export")["nodes"]}
    assert exported == {str(node): community for node, community in service.engine.membership().items()}


def test_events_and_lineage_outlast_a_restart(serve):
    service = serve()
    events = service.feed(history(5))
    merge = next(event for event in events if event.kind == "merge")
    (absorbed,) = set(merge.before) - {merge.community}
    restarted = serve()
    restarted.server.attach(service.engine, json.loads(json.dumps(service.server.remember())))

    def numbers(**query):
        return [event["number"] for event in restarted.get("events", **query)["events"]]

    assert numbers() == [event.number for event in events]
    assert numbers(limit=2) == [event.number for event in events[-2:]]
    assert numbers(after=events[0].number, limit=2) == [event.number for event in events[1:3]]
    assert numbers(kind="merge") == numbers(community=absorbed)[-1:] == [merge.number]
    split = next(event for event in events if event.kind == "split")
    alive = next(id_ for id_ in split.after if id_ in service.engine.community_sizes()[0])
    assert split.number in [event["number"] for event in restarted.get(f"communities/{alive}")["lineage"]]
    gone = restarted.client.get(f"api/communities/{absorbed}")
    assert gone.status_code == 404 and f"merged into community {merge.community}" in gone.text


def next_message(lines):
    fields = itertools.takewhile(bool, itertools.dropwhile(lambda line: not line or line[0] == ":", lines))
    return dict(line.split(": ", 1) for line in fields)


@pytest.mark.parametrize("query", ["", "?after=9999"], ids=["from now", "from an earlier life"])
def test_the_stream_gives_events_as_they_happen_and_resumes(serve, monkeypatch, query):
    monkeypatch.setattr(recent, "MAX_EVENTS", 2)
    service, steps = serve(), history(5)
    service.feed([next(steps)])
    with service.client.stream("GET", f"api/events/stream{query}") as stream:
        (merge,) = service.feed([next(steps)])
        message = next_message(stream.iter_lines())
    assert message["id"] == str(merge.number) and json.loads(message["data"])["kind"] == "merge"

    later = service.feed(steps)
    with service.client.stream(
        "GET", "api/events/stream", headers={"last-event-id": message["id"]}
    ) as stream:
        lines = stream.iter_lines()
        gap, resumed = next_message(lines), next_message(lines)
    assert gap["event"] == "gap"
    assert json.loads(gap["data"]) == {"first": merge.number + 1, "last": later[-3].number}
    assert resumed["id"] == str(later[-2].number)


def test_streams_are_limited_and_a_closed_one_frees_its_place(serve, monkeypatch):
    monkeypatch.setattr(api, "MAX_STREAMS", 1)
    client = serve().client

    def status():
        with client.stream("GET", "api/events/stream") as stream:
            return stream.status_code

    with client.stream("GET", "api/events/stream"):
        assert status() == 429
    assert any(status() == 200 for _ in range(200))


def test_the_timeline_fills_quiet_seconds(serve, monkeypatch):
    clock = type("Clock", (), {"now": 100.0, "time": lambda self: self.now})()
    monkeypatch.setattr(recent, "time", clock)
    service = serve()
    for clock.now, pairs in [(101.2, ["ab"]), (101.9, ["bc", "cd"]), (104.0, ["de"])]:
        service.add(pairs)
    clock.now = 106.5
    seconds = [(s["second"], s["events"], s["edges"]) for s in service.get("timeline", seconds=5)["seconds"]]
    assert seconds == [(101, 3, 3), (102, 0, 3), (103, 0, 3), (104, 1, 4), (105, 0, 4)]


def test_each_answer_is_one_view_while_ingest_never_rests(serve):
    service, done = serve(), threading.Event()
    cliques = (batch_of(clique([f"{n}{k}" for k in "abcd"])) for n in itertools.count())
    with ThreadPoolExecutor() as pool:
        feeding = pool.submit(service.feed, itertools.takewhile(lambda _: not done.is_set(), cliques))
        try:
            answers = [(service.get("summary"), service.get("communities", limit=1)) for _ in range(40)]
        finally:
            done.set()
    feeding.result()
    assert len({summary["batch"] for summary, _ in answers}) > 1
    assert all((s["nodes"], s["edges"]) == (4 * s["batch"], 6 * s["batch"]) for s, _ in answers)
    assert all(page["total"] == page["batch"] for _, page in answers)


def test_a_long_batch_holds_up_queries_alone_and_too_many_are_refused(service, monkeypatch):
    monkeypatch.setattr(engine_lock, "MAX_WAITING", 2)
    with ThreadPoolExecutor(4) as pool:
        with service.server.lock:
            queries = [pool.submit(service.client.get, "api/summary") for _ in range(4)]
            assert next(as_completed(queries)).result().status_code == 503
            assert "ncgt_edges 7.0" in service.client.get("metrics").text
            assert [service.client.get(path).text for path in ("healthz", "readyz")] == ["ok\n", "ready\n"]
            assert not all(query.done() for query in queries)
        assert sum(query.result().status_code == 200 for query in queries) >= 2


def test_health_answers_before_the_engine_is_there():
    with Server("127.0.0.1:0") as server, httpx.Client(base_url=server.url, trust_env=False) as client:
        paths = ["healthz", "readyz", "metrics", "api/summary"]
        assert [client.get(path).status_code for path in paths] == [200, 503, 503, 503]
        server.attach(Engine())
        assert [client.get(path).status_code for path in paths] == [200] * 4
        server.not_ready = "the broker does not answer"
        assert (client.get("readyz").status_code, client.get("readyz").text) == (503, server.not_ready + "\n")


def test_a_bad_or_taken_address_is_a_clear_error():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UserError, match="already in use"):
        Server(f"127.0.0.1:{taken.getsockname()[1]}")
    for address in ["localhost", "127.0.0.1:70000", "http://localhost:9108"]:
        with pytest.raises(UserError, match="give HOST:PORT"):
            Server(address)


def test_openapi_describes_every_answer(service):
    described = service.get("openapi.json")
    assert {"/api/nodes/{id}", "/api/communities/{id}", "/api/events/stream", "/api/export"} <= set(
        described["paths"]
    )
    for path, route in described["paths"].items():
        if path != "/api/events/stream":
            schema = route["get"]["responses"]["200"]["content"]["application/json"]["schema"]
            fields = described["components"]["schemas"][schema["$ref"].rpartition("/")[2]]["required"]
            id_ = "a" if "nodes" in path else service.engine.community_of("a")
            query = {"/api/nodes": {"id": "a"}, "/api/search": {"q": "a"}}.get(path, {})
            answer = service.get(path.removeprefix("/api/").format(id=id_), **query)
            assert set(answer) - {"explanation"} == set(fields) and answer["batch"] == 1
