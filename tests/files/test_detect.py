import csv
import io
import os
import signal
import subprocess
import sys

import igraph
import networkx as nx
import openpyxl
import polars as pl
import pytest
from ncgt_connectors.outputs import tables

TRIANGLES = "a,b\nb,c\nc,a\nc,d\nd,e\ne,f\nf,d\n"
FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@SUM(A1)", '=HYPERLINK("x")']
HARMLESS = ["-5", "@alice", "007", str(2**63 - 1), "NA", "José", 'a,"b"', "<img src=x>&", "<r>x</r>", "a\nb"]
COMMAND = [sys.executable, "-m", "ncgt_stream"]


def groups(pairs):
    found = {}
    for node, community in pairs:
        found.setdefault(community, set()).add(node)
    return sorted(found.values(), key=min)


def rows(text):
    return list(csv.reader(io.StringIO(text)))[1:]


@pytest.fixture
def odd_ids(save):
    edges = pl.DataFrame({"source": "hub", "target": FORMULAS + HARMLESS})
    return save(edges.write_csv())


def test_result_and_summary_go_to_their_own_streams(ncgt, save):
    done = ncgt("detect", save(TRIANGLES))
    assert done.stdout.startswith("node,community\n")
    assert groups(rows(done.stdout)) == [set("abc"), set("def")]
    assert "columns source, target" in done.stderr
    assert "6 nodes, 7 edges, 2 communities, modularity 0.3571" in done.stderr


def test_csv_guards_formulas_alone_and_says_so(ncgt, odd_ids):
    done = ncgt("detect", odd_ids, "--quiet")
    assert {node for node, _ in rows(done.stdout)} == {"hub", *HARMLESS, *(f"'{node}" for node in FORMULAS)}
    assert "formula (5)" in done.stderr


def sheet_nodes(path):
    cells = [row[0] for sheet in openpyxl.load_workbook(path) for row in sheet.iter_rows(min_row=2)]
    assert {cell.data_type for cell in cells} == {"s"}
    return [cell.value for cell in cells]


@pytest.mark.parametrize(
    ("name", "nodes_of"),
    [
        ("m.parquet", lambda path: pl.read_parquet(path)["node"]),
        ("m.XLSX", sheet_nodes),
        ("m.graphml", nx.read_graphml),
        ("m.gexf", nx.read_gexf),
    ],
)
def test_other_formats_keep_every_id_exact(name, nodes_of, ncgt, odd_ids, monkeypatch):
    monkeypatch.setattr(tables, "SHEET_ROWS", 7)
    ncgt("detect", odd_ids, "--out", name)
    assert sorted(nodes_of(name)) == sorted(["hub", *FORMULAS, *HARMLESS])


@pytest.mark.parametrize(("name", "load"), [("m.graphml", nx.read_graphml), ("m.gexf", nx.read_gexf)])
def test_a_graph_for_gephi_has_the_modularity_that_was_printed(name, load, ncgt, tmp_path):
    nx.write_gml(original := nx.les_miserables_graph(), tmp_path / "in.gml")
    done = ncgt("detect", "in.gml", "--out", name)
    graph = load(name)
    assert all(graph[a][b]["weight"] == weight for a, b, weight in original.edges(data="weight"))
    assert (
        f"modularity {nx.community.modularity(graph, groups(graph.nodes(data='community'))):.4f}"
        in done.stderr
    )


def test_shares_of_a_node_between_two_equal_cliques(ncgt, save):
    ncgt("detect", save("".join(f"{a} {b}\n" for a, b in nx.barbell_graph(5, 1).edges)), "--shares", "s.csv")
    shares = pl.read_csv("s.csv")
    assert shares.filter(node=5)["share"].to_list() == pytest.approx([0.5, 0.5])
    assert shares.group_by("node").sum()["share"].to_list() == pytest.approx([1] * 11)


@pytest.mark.parametrize(
    "truth",
    [
        "a,x\nb,x\nc,y\nd,y\ne,y\nf,y\nstr;ang\ter,z\n",
        "Class;Age;Id\nx;1;a\nx;2;b\ny;3;c\ny;4;d\ny;5;e\ny;6;f\n",
        "# known\na b\nc d e f\n",
    ],
)
def test_nmi_matches_igraph(truth, ncgt, save):
    expected = igraph.compare_communities([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 1, 1], "nmi")
    done = ncgt("detect", save(TRIANGLES), "--truth", save(truth, "truth.txt"))
    assert f"NMI {expected:.4f} over 6 labelled nodes" in done.stderr


def test_nodes_in_several_known_communities_are_left_out(ncgt, save):
    done = ncgt("detect", save(TRIANGLES), "--truth", save("a b c d\nd e f\n", "known.cmty"))
    assert "NMI 1.0000 over 5 labelled nodes; 1 in several" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere.csv"], "nowhere.csv: No such file"),
        (["edges.csv", "--out", "edges.csv"], "is an input"),
        (["edges.csv", "--out", "link.csv"], "is an input"),
        (["edges.csv", "--truth", "old.csv", "--out", "old.csv"], "is an input"),
        (["edges.csv", "--out", "x.csv", "--shares", "x.csv"], "two outputs"),
        (["edges.csv", "--out", "x.pdf"], "cannot tell the format"),
        (["edges.csv", "--out", "old.csv/x.csv"], "Not a directory"),
        (["edges.csv", "--truth", "old.csv", "--out", "new/x.csv"], "gives no node"),
        (["edges.csv", "--resolution", "-1", "--out", "old.csv"], "resolution"),
        (["edges.csv", "--encoding", "klingon"], "--encoding"),
        (["edges.csv", "--columns", "source,target,weight", "--out", "old.csv"], "names 3 columns"),
    ],
)
def test_a_mistake_gives_a_message_and_changes_no_file(arguments, message, ncgt, save, tmp_path):
    (tmp_path / "link.csv").symlink_to(save(TRIANGLES))
    save("1,2\n", "old.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in ncgt("detect", *arguments, fails=True).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_standard_input_gives_one_result_under_any_hash_seed():
    edges = "".join(f"{a}\t{b}\n" for a, b in nx.les_miserables_graph().edges)
    first, second = (
        subprocess.run(
            [*COMMAND, "detect", "-"],
            input=edges,
            capture_output=True,
            text=True,
            check=True,
            env=os.environ | {"PYTHONHASHSEED": seed},
        ).stdout
        for seed in "12"
    )
    assert first == second
    assert len(rows(first)) == 77


def test_a_closed_pipe_ends_it_quietly(save):
    command = [*COMMAND, "detect", save(TRIANGLES)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode in (1, 128 + signal.SIGPIPE)


def test_help_loads_no_heavy_library():
    code = "import sys, ncgt_stream.cli as cli; cli.build_app(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "numba", "polars", "networkx", "fastapi", "rich", "kafka"} & set(loaded.split())


def test_shares_are_not_written_to_a_file_named_dash(ncgt, save, tmp_path):
    assert "name of a file" in ncgt("detect", save(TRIANGLES), "--shares", "-", fails=True).stderr
    assert not (tmp_path / "-").exists()
