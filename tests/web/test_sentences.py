"""The report's sentences, read back from the page, against `events.jsonl`."""

import json
import re
from collections import Counter
from pathlib import Path

import networkx as nx
import pytest

import ncgt_stream
from ncgt_stream.engine.events import KINDS

GOT = Path(__file__).parents[3] / "shared" / "data" / "snapshots" / "got-seasons"
READ_ALL = """() => {
    const rows = [];
    for (let next = true; next; next = document.querySelector("#events button:last-child:enabled")) {
        next.click?.();
        for (const row of document.querySelectorAll("#events tbody tr")) {
            const copy = row.cloneNode(true);
            for (const name of copy.querySelectorAll(".name")) name.remove();
            rows.push([...copy.cells].map((cell) => cell.textContent.replace(/\\s+/g, " ").trim()));
        }
    }
    return rows;
}"""


def generated():
    """Weak groups, among a population that slides."""
    graphs = [nx.planted_partition_graph(8, 15, 0.3, 0.02, seed=seed) for seed in range(10)]
    graphs = [nx.relabel_nodes(graph, lambda node, n=n: node + 7 * n) for n, graph in enumerate(graphs)]
    shuffled = nx.relabel_nodes(graphs[-1], lambda node: 63 + node * 37 % 120)
    return [*graphs, shuffled, nx.caveman_graph(3, 12), nx.complete_graph(24), nx.caveman_graph(2, 12)]


def sizes(text):
    return {id: int(size.replace(",", "")) for id, size in re.findall(r"#(\d+) \(([\d,]+)\)", text)}


def check_sentence(text, event, labels):
    kind, subject, before, after = (event[name] for name in ("kind", "community", "before", "after"))
    text, _, since = text.partition(" since ")
    spans = event["since_step"] < event["step"] - 1 or kind in ("growth", "shrinkage")
    assert since == (labels[event["since_step"]] if spans else "")
    went = Counter({to: nodes for origin, to, nodes in event["flows"] if origin == subject})
    came = Counter({origin: nodes for origin, to, nodes in event["flows"] if to == subject})
    old, new = before.get(str(subject)), after.get(str(subject))
    if kind in ("merge", "split"):
        told = text.split(" became " if kind == "merge" else " split into ")
        for side, part in zip((before, after), told, strict=True):
            more = re.search(r"(\d+) more", part)
            assert sizes(part).items() <= side.items() and len(sizes(part)) + int(
                more[1] if more else 0
            ) == len(side)
    elif kind in ("scatter", "regroup"):
        head, parts = text.split(" scattered: " if kind == "scatter" else " regrouped: ")
        flows, size = (went, old) if kind == "scatter" else (came, new)
        assert sizes(head) == {str(subject): size}
        assert sum(int(part.split()[0]) for part in parts.split(", ")) == size
        named = re.findall(r"(\d+) (?:to|from) #(\d+)", parts)
        assert named and all(flows[int(id)] == int(nodes) for nodes, id in named)
        assert flows[None] == sum(map(int, re.findall(r"(\d+) (?:out of|new to) the graph", parts)))
    else:
        assert (
            text
            == f"#{subject} "
            + {
                "birth": f"formed with {new} members, of whom {came[None]} entered the graph",
                "death": f"ended with {old} members, of whom {went[None]} left the graph",
                "growth": f"grew from {old} to {new}",
                "shrinkage": f"shrank from {old} to {new}",
            }[kind]
        )


@pytest.mark.parametrize("history", ["generated", "got-seasons"])
def test_every_sentence_says_what_its_event_does(history, page, tmp_path):
    if history != "generated" and not GOT.exists():
        pytest.skip("the public data sets are not beside the checkout")
    steps = ncgt_stream.replay(generated() if history == "generated" else GOT, out=tmp_path)
    labels = ["the start", *(step.label for step in steps)]
    events = list(map(json.loads, (tmp_path / "events.jsonl").read_text().splitlines()))
    page.goto(f"{(tmp_path / 'report.html').as_uri()}#order=time")
    for (step, kind, text), event in zip(page.evaluate(READ_ALL), events, strict=True):
        assert (step, kind) == (event["label"], event["kind"])
        check_sentence(text, event, labels)
    assert history != "generated" or {event["kind"] for event in events} == set(KINDS)
