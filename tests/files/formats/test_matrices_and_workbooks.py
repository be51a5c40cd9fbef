from datetime import UTC, datetime

import networkx as nx
import openpyxl
import pandas as pd
import pytest
import scipy.sparse

from ncgt_stream import UserError

GRAPH = nx.les_miserables_graph()
WEIGHTS = {frozenset((a, b)): weight for a, b, weight in GRAPH.edges(data="weight")}
SMALL = {frozenset("ab"): 1, frozenset("ac"): 2.5}


@pytest.mark.parametrize(
    "content",
    [
        ",a,b,c\na,0,1,2.5\nb,1,0,0\nc,2.5,0,0\n",
        "name;a;b;c\na;-;1;2,5\nb;1;-;0\nc;2,5;0;-\n",
        "Ties in 2024\n\n\ta\tb\tc\na\t\t1\t2.5\nb\t\t\t\nc\t\t\t\n",
        ",c,a,b\na,2.5,0,1\nb,0,1,0\nc,0,2.5,0\n",
        '"a" "b" "c"\n"a" 0 1 2.5\n"b" 1 0 0\n"c" 2.5 0 0\n',
        "a,b,c\n0,1,2.5\n1,0,0\n2.5,0,0\n",
        "A,B,C,name\n0,1,2.5,a\n1,0,0,b\n2.5,0,0,c\n",
    ],
    ids=["symmetric", "dashes", "triangle", "other order", "from R", "no row labels", "labels last"],
)
def test_a_labelled_matrix_gives_each_edge_once(content, save, read):
    assert read(save(content)).weights == SMALL


def test_the_matrices_of_pandas(save, read):
    for graph in (GRAPH, nx.karate_club_graph()):
        matrix = nx.to_pandas_adjacency(graph)
        expected = {frozenset((str(a), str(b))): weight for a, b, weight in graph.edges(data="weight")}
        assert read(save(matrix.to_csv())).weights == read(matrix).weights == expected
    bare = save(matrix.to_csv(header=False, index=False))
    with pytest.raises(UserError, match="--input-format matrix"):
        read(bare)
    assert read(bare, input_format="matrix").distinct == (34, 78)


def test_the_matrices_of_r(save, read):
    assert read(save('"","V1","V2","V3"\n"1",0,1,1\n"2",1,0,0\n"3",1,0,0\n')).distinct == (3, 2)
    assert read(save('"chess" "art" "band"\n"101" 0 1 1\n"102" 1 0 0\n')).distinct == (5, 3)


def test_a_matrix_that_was_melted_into_rows_is_no_clique(save, read):
    rows = "".join(f"{a},{b},{int(b == a + 1)}\n" for a in range(5) for b in range(5))
    path = save("ego,alter,advice\n" + rows)
    with pytest.raises(UserError, match=r"(?s)lists every pair.*--columns weight=advice --drop-zeros"):
        read(path)
    assert read(path, columns="weight=advice", drop_zeros=True).distinct == (5, 4)


def test_a_two_mode_matrix_ties_its_rows_to_its_columns(save, read):
    graph = nx.davis_southern_women_graph()
    matrix = nx.to_pandas_adjacency(graph, dtype=int).loc[graph.graph["top"], graph.graph["bottom"]]
    for source in (matrix, save(matrix.to_csv()), save(matrix.to_csv(index_label="Woman"), "named.csv")):
        assert read(source).pairs == set(map(frozenset, graph.edges))
    numbered = save(",1,2,3,4\n1,1,0,0,1\n2,0,1,1,0\n")
    with pytest.raises(UserError, match="--bipartite"):
        read(numbered)
    assert read(numbered, bipartite=True).distinct == (6, 4)
    assert read(scipy.sparse.eye_array(2, 3), bipartite=True).distinct == (5, 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (",a,b,c\na,0,1,1\nb,1,0,?\nc,1,0,0\n", "line 3: the entry '\\?' is not a number"),
        (",a,b,c\na,0,1,1\nb,1,0,-2\nc,1,0,0\n", "line 3: the weight '-2.0' is not positive"),
        (",a,b,c\na,0,1,1\nb,1,0,0\nsea,1,0,0\n", "share some labels, but not 'sea'"),
        (",a,b,Total\na,0,1,1\nb,1,0,1\n", "totals is no node"),
        (",a,a,b\na,0,1,1\nb,1,0,1\n", "a label of its own"),
    ],
)
def test_a_bad_matrix(content, message, save, read):
    with pytest.raises(UserError, match=message):
        read(save(content), input_format="matrix")


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(path := tmp_path / "book.xlsx")
        return path

    return workbook


def test_a_sheet_keeps_its_values(workbook, read):
    moment = datetime(2024, 2, 1, 15, 30)
    rows = [
        ["Calls"],
        [],
        [None, "From", "To", "Weight", "Date"],
        [None, 123456789012345, "007", 1e-12, moment],
    ]
    expected = ("123456789012345", "007", 1, 1e-12, moment.replace(tzinfo=UTC).timestamp())
    assert read(workbook(calls=rows)).events == [expected]


def test_a_matrix_in_a_workbook(tmp_path, read):
    nx.to_pandas_adjacency(GRAPH).to_excel(path := tmp_path / "matrix.xlsx")
    assert read(path).weights == WEIGHTS
    pd.DataFrame(list(GRAPH.edges(data="weight"))).to_excel(path)
    assert read(path).weights == WEIGHTS


def test_the_sheet_with_edges_is_taken_and_else_asked_for(workbook, read):
    people, ties = [["id", "name"], [1, "Ann"]], [["source", "target"], [1, 2]]
    reading = read(workbook(people=people, knows=ties, blank=[]))
    assert reading.pairs == {frozenset("12")}
    assert "skipped the other sheets ('people')" in reading.notes
    path = workbook(old=ties, new=[["source", "target"], [3, 4]])
    with pytest.raises(UserError, match=r"holds 2 sheets: 1 'old', 2 'new'.*--sheet"):
        read(path)
    assert read(path, sheet="New").pairs == read(path, sheet=2).pairs == {frozenset("34")}


def test_a_bad_workbook(workbook, save, read):
    with pytest.raises(UserError, match="row 4: bad target"):
        read(workbook(ties=[[], ["source", "target"], [1, 2], [3, None]]))
    with pytest.raises(UserError, match=r"row 2: .* Export the ids as text"):
        read(workbook(ties=[["source", "target"], [1234567890123456789, 2]]))
    with pytest.raises(UserError, match="cannot be read as a workbook"):
        read(save("source,target\n1,2\n", "text.xlsx"))


def test_matrices_as_snapshots(save, read, tmp_path):
    save(",a,b,c\na,0,1,0\nb,1,0,0\nc,0,0,0\n", "wave1.csv")
    save(",a,b,c\na,0,0,2\nb,0,0,0\nc,2,0,0\n", "wave2.csv")
    edges = [event[:4] for event in read(tmp_path).events if abs(event[2]) == 1]
    assert edges == [("a", "b", 1, 1), ("a", "c", 1, 2), ("a", "b", -1, 1)]
