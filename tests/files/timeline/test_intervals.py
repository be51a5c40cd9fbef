"""At each step, the graph holds the edges whose intervals hold that time."""

import random
from collections import Counter

import polars as pl
import pytest

import ncgt_stream
from ncgt_stream import UserError


def graphs(source, **options):
    """Each step's edges by its label, as {"a b": weight}."""
    found = {}
    for step in ncgt_stream.replay(source, **options):
        rows = ncgt_stream.edge_frame(step.engine).rows()
        found[step.label.removesuffix("T00:00:00Z")] = {
            " ".join(sorted((str(a), str(b)))): w for a, b, w in rows
        }
    return found


@pytest.mark.parametrize("options", [{}, {"accumulate": True}, {"directed": True}], ids=str)
@pytest.mark.parametrize("weighted", [False, True])
def test_overlapping_intervals_match_a_plain_count(weighted, options):
    rng = random.Random(4)
    rows = []
    for _ in range(80):
        start = rng.choice([None, *range(30)])
        end = rng.choice([None, *((start or 0) + length for length in [0, 1, 2, 3] * 5)])
        rows.append((*rng.sample("abcde", 2), start, end, rng.choice([0.1, 0.2, 7])))
    frame = pl.DataFrame(rows, ["source", "target", "start", "end", "weight"], orient="row")
    steps = graphs(frame[:, : 4 + weighted], every=1, **options)
    assert len(steps) > 25
    for label, graph in steps.items():
        ties, expected = Counter(), Counter()
        for a, b, start, end, weight in rows:
            if (start is None or start <= int(label)) and (end is None or int(label) < end):
                ties[(a, b) if options.get("directed") else tuple(sorted((a, b)))] += weight
        for pair, weight in ties.items():
            expected[" ".join(sorted(pair))] += weight if weighted else 1
        assert graph == pytest.approx(dict(expected))


@pytest.mark.parametrize("names", ["start,end", "From,To", "start_date,end_date", "valid_from,valid_to"])
@pytest.mark.parametrize("unended", ["", "NA", "present", "9999-12-31"])
def test_a_table_of_employments(names, unended, save):
    path = save(f"worker,firm,{names}\nann,acme,2020-01-01,2020-02-01\nbo,acme,2020-02-15,{unended}\n")
    assert graphs(path, every="1mo") == {
        "2020-01-01": {"acme ann": 1},
        "2020-02-01": {},
        "2020-02-15": {"acme bo": 1},
    }


def test_years_as_pandas_writes_them(save):
    steps = graphs(save("source,target,start,end\na,b,1850,1852.0\nb,c,1851,\nc,d,1851,1851.0\n"))
    assert steps == {"1850-01-01": {"a b": 1}, "1851-01-01": {"a b": 1, "b c": 1}, "1852-01-01": {"b c": 1}}


def test_the_years_of_a_historian(save):
    steps = graphs(save("monk,abbey,from,to\nodo,cluny,1350,1352\nhugh,cluny,1351,\n"), every="1y")
    assert [len(graph) for graph in steps.values()] == [1, 2, 1]
    assert steps["1352-01-01"] == {"cluny hugh": 1}


def test_an_end_beside_a_time_is_pointed_out(save, read):
    path = save("source,target,date,end_date\na,b,2020-01-01,2020-01-03\n")
    assert "could end the ties: --columns source,target,time,end" in read(path).notes
    assert [event[2] for event in read(path, columns="source,target,time,end").events] == [1, -1]


def test_bad_intervals_are_refused_by_line(save, read):
    top = "source,target,start,end\na,b,2020-01-01,\n"
    with pytest.raises(UserError, match="line 3: the end '2019-01-01' lies before the start"):
        read(save(top + "b,c,2020-01-01,2019-01-01\n"))
    with pytest.raises(UserError, match="line 3: 'soon' is not a time"):
        read(save(top + "b,c,2020-01-01,soon\n"), columns="source,target,start,end")


def gexf(edges, nodes="", graph=""):
    return f"<gexf><graph {graph}><nodes>{nodes}</nodes><edges>{edges}</edges></graph></gexf>"


CLOSED = {
    "spells": gexf(
        '<edge source="a" target="b"><spells><spell start="1" end="2"/><spell start="5"/></spells></edge>'
        '<edge source="c" target="d" start="2" end="3"/>'
    ),
    "nodes that come and go": gexf(
        '<edge source="a" target="b"/><edge source="c" target="d" end="3"/>',
        '<node id="a" intervals="&lt;[1, 2]; [5, Infinity]&gt;"/><node id="c" start="2" end="4"/>',
    ),
    "timestamps": gexf(
        '<edge source="a" target="b" timestamps="&lt;[1, 2, 5]&gt;"/><edge source="c" target="d"><spells>'
        '<spell timestamp="2.0"/><spell timestamp="3.0"/></spells></edge>'
        '<edge source="c" target="c" timestamp="4"/>'
    ),
    "timeset": 'Source,Target,timeset\na,b,"<[1.0, 2.0]; [5.0, Infinity]>"\nc,d,"<[2.0, 3.0]>"\n',
    "pajek": "*Vertices 4\n1 a\n2 b\n3 c [2-3]\n4 d\n*Edges\n1 2 1 [1-2,5-*]\n3 4 1\n",
}


@pytest.mark.parametrize("name", CLOSED)
def test_in_gephis_and_pajeks_files_both_ends_count(name, save):
    steps = graphs(save(CLOSED[name]), every=1)
    pairs = [sorted(graph.keys() - {"c c"}) for graph in steps.values()]
    assert pairs == [["a b"], ["a b", "c d"], ["c d"], [], ["a b"]]
    assert ncgt_stream.detect(save(CLOSED[name])).weight("a", "b") == 1


def test_a_weight_that_changes(save):
    values = '<attvalue for="weight" value="3" start="1" end="2"/>'
    values += '<attvalue for="weight" value="5" start="2" end="3"/>'
    path = save(gexf(f'<edge source="a" target="b"><attvalues>{values}</attvalues></edge>'))
    assert graphs(path, every=1) == {"1": {"a b": 3}, "2": {"a b": 5}, "3": {"a b": 5}}


def test_the_zone_of_a_gexf_file(save, read):
    content = gexf('<edge source="a" target="b" start="1970-01-02T09:00:00"/>', graph='timezone="Asia/Tokyo"')
    assert read(save(content)).times == [86400]
