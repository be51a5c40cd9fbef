import gzip
import random
import zipfile

import networkx as nx
import polars as pl
import pytest

import ncgt_stream
from ncgt_stream import UserError
from ncgt_stream.batch import ADD, ADD_NODE, REMOVE, REMOVE_NODE


@pytest.mark.parametrize(
    "labels",
    [
        ["1", "2", "10"],
        ["day2", "day10", "day100"],
        ["t0.5", "t1.0", "t10.0"],
        ["2023-12", "2024-2", "2024-10"],
        ["calls_31-12-2023", "calls_15-01-2024", "calls_01-02-2024"],
        ["12-31-2023", "01-15-2024", "02-01-2024"],
        ["31.12.2023", "01.02.2024", "02.02.2024"],
        ["Dec 2023", "Feb 2024", "Apr 2024"],
        ["12_2023", "01_2024", "02_2024"],
        ["january", "february", "april"],
        ["Q4-2023", "Q1-2024", "Q2-2024"],
        ["2023/12/edges", "2024/2/edges", "2024/10/edges"],
    ],
)
def test_steps_are_in_natural_order(labels, save, read, tmp_path):
    for number, label in enumerate(labels):
        save(f"0 {number + 1}\n", f"history/{label}.txt")
    reading = read(tmp_path / "history")
    assert reading.labels == labels
    assert [event[1] for event in reading.events if event[2] == ADD] == ["1", "2", "3"]
    column = "source,target,snapshot\n" + "".join(f"a,b,{label}\n" for label in reversed(labels))
    assert read(save(column)).labels == labels


def test_steps_of_words_and_of_two_columns(save, read):
    assert read(save("from,to,wave\na,b,before\na,c,after\n")).labels == ["before", "after"]
    assert read(save("from,to,year,month\na,b,2024,1\na,c,2023,12\n")).labels == ["2023-12", "2024-1"]


def test_dated_names_give_times_and_unclear_ones_ask(save, read, tmp_path):
    for name in ("01-02-2024.csv", "02-01-2024.csv"):
        save("1,2\n", name)
    with pytest.raises(UserError, match="day or the month first"):
        read(tmp_path)
    assert [batch.clock for batch in read(tmp_path, time_format="day-first").batches] == [
        1704153600,
        1706745600,
    ]


def test_folder_glob_and_zip_agree_and_strays_do_no_harm(save, read, tmp_path):
    files = {"w2.csv": "from,to\na,b\n", "w10.csv.gz": gzip.compress(b"a,b\nb,c\n"), "w11.csv": "from,to\n"}
    strays = {
        "README.txt": "3 weeks",
        ".DS_Store": b"\0\1",
        "__MACOSX/._w2.csv": b"\0",
        "w2-nodes.csv": "id,label\na,Ann\n",
        "plot1.png": b"\x89PNG",
        "about.txt": "from a survey",
        "out/steps/membership-001.csv": "node,community\n",
    }
    with zipfile.ZipFile(tmp_path / "all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (files | strays).items():
            archive.write(save(content, f"weeks [1]/{name}"), f"weeks/{name}")
    folder = tmp_path / "weeks [1]"
    for source in (
        folder,
        tmp_path / "weeks*" / "w*",
        tmp_path / "all.zip",
        [folder / name for name in files],
    ):
        reading = read(source)
        assert reading.labels == ["w2", "w10", "w11"]
        assert [len(batch) for batch in reading.batches] == [1, 1, 2]
    assert "skipped 5 stray files" in read(folder).notes


def test_mistakes_in_naming_a_history(save, read, tmp_path):
    with pytest.raises(UserError, match="no files of data"):
        read(tmp_path)
    with pytest.raises(UserError, match="no file matches"):
        read(tmp_path / "*.csv")
    save("1,2\n", "1.csv")
    save("1,2\n2,\n", "2.csv")
    with pytest.raises(UserError, match=r"2\.csv, line 2"):
        read(tmp_path)
    with pytest.raises(UserError, match="needs a log with a time column"):
        read(tmp_path, every="1d")
    with pytest.raises(UserError, match="holds 2 graphs"):
        read(tmp_path, whole=True)
    save("1,2\n", "2.tsv")
    with pytest.raises(UserError, match="would be the same step"):
        read(tmp_path)


@pytest.mark.parametrize("directed", [False, True])
def test_only_the_difference_is_applied_and_it_leads_to_each_snapshot(directed, read):
    rng = random.Random(3)
    key = tuple if directed else frozenset
    frames, wanted = [], []
    for step in range(25):
        nodes = ["2", "10", "9", "100", "-1"] + ["x"] * (step % 3 == 0)
        rows = [(rng.choice(nodes), rng.choice(nodes), rng.randint(1, 2)) for _ in range(rng.randint(1, 20))]
        weighted, graph = step % 4 > 0, {}
        for a, b, weight in rows:
            graph[key((a, b))] = graph.get(key((a, b)), 0) + weight if weighted else 1
        frames.append(pl.DataFrame(rows, ["source", "target", "weight"], orient="row")[:, : 2 + weighted])
        wanted.append(graph)
    reading, graph = read(frames, directed=directed), {}
    for batch, expected in zip(reading.batches, wanted, strict=True):
        changed = {pair for pair in graph | expected if graph.get(pair) != expected.get(pair)}
        assert len(batch) == len(changed)
        for a, b, op, weight, _ in reading.events_of(batch):
            if op == REMOVE:
                del graph[key((a, b))]
            else:
                graph[key((a, b))] = weight
        assert graph == expected
    assert reading.distinct == (6, len({frozenset(pair) for graph in wanted for pair in graph}))


def test_nodes_without_edges_come_and_go(read):
    lonely = nx.Graph([(1, 2)])
    lonely.add_node(3)
    events = read({"a": lonely, "b": nx.Graph([(1, 2)])}).events
    assert [event[:3] for event in events] == [("3", "3", ADD_NODE), ("1", "2", ADD), ("3", "3", REMOVE_NODE)]


@pytest.mark.parametrize(
    "labels",
    [
        ["follows_1", "follows_2", "likes_1", "likes_2"],
        ["2024-01", "2024-02", "2024-02 (1)"],
        ["2024-01", "2024-02", "2024-02 - Copy"],
        ["spring_2024", "autumn_2024", "spring_2025"],
    ],
)
def test_two_series_or_a_copy_are_not_played_as_one_history(labels, save, read, tmp_path):
    for label in labels:
        save("1,2\n", f"{label}.csv")
    with pytest.raises(UserError, match="do not tell which step comes first"):
        read(tmp_path)


@pytest.mark.parametrize("labels", [["1a", "1b", "2a"], ["day1_am", "day1_pm", "day2_am"], ["-1", "0", "1"]])
def test_steps_that_share_a_number_but_have_an_order(labels, save, read, tmp_path):
    for label in labels:
        save("1,2\n", f"{label}.csv")
    assert read(tmp_path).labels == labels


def test_terms_in_a_step_column_keep_the_files_order(save, read):
    content = "from,to,period\na,b,spring 2024\na,c,autumn 2024\n"
    assert read(save(content)).labels == ["spring 2024", "autumn 2024"]


def test_lists_of_communities_are_no_steps(save, read, tmp_path):
    for number in (1, 2):
        save("a,b\nb,c\n", f"graph_{number}.csv")
        save("node,group\na,1\nb,1\n", f"communities_{number}.csv")
    assert read(tmp_path).labels == ["graph_1", "graph_2"]


def test_the_parts_of_a_table_are_one_log(save, read, tmp_path):
    save("source,target,time\na,b,2024-01-02\n", "part-00000-x.csv")
    save("source,target,time\nb,c,2024-01-01\n", "part-00001-x.csv")
    assert [event[:3] for event in read(tmp_path).events] == [("b", "c", ADD), ("a", "b", ADD)]


def test_a_type_that_is_always_follow_does_not_turn_snapshots_into_a_log(save, read, tmp_path):
    save("source,target,type\na,b,follow\n", "1.csv")
    save("source,target,type\nb,c,follow\n", "2.csv")
    with pytest.raises(UserError, match="could be snapshots or one log"):
        read(tmp_path)
    assert read(tmp_path, columns="source,target").kind == "snapshots"
    assert read(tmp_path, every="1").kind == "log"
    save("source,target,type\na,b,unfollow\n", "3.csv")
    assert read(tmp_path).kind == "log"


MONTHS = {
    "2024-01": nx.Graph(["ab"]),
    "2024-02": nx.Graph(["ab", "bc"]),
    "2024-03": nx.Graph(["cd"]),
    "2024-04": nx.Graph(["de"]),
}


def test_a_window_smooths_snapshots():
    def totals(snapshots, **options):
        return [step.engine.total_weight for step in ncgt_stream.replay(snapshots, **options)]

    assert totals(MONTHS) == [1, 2, 1, 1]
    assert totals(MONTHS, window="45d") == totals(list(MONTHS.values()), window=2) == [1, 2, 3, 2]
    assert totals(MONTHS, window="45d", accumulate=True) == [1, 3, 3, 2]
    assert totals(list(MONTHS.values()), half_life=1, accumulate=True) == pytest.approx([1, 2.5, 2.25, 2.125])


def test_days_mean_nothing_to_snapshots_without_dates():
    with pytest.raises(UserError, match=r"have no dates.*as in window=3"):
        list(ncgt_stream.replay(list(MONTHS.values()), window="30d"))
