"""Delimited text as people save it gives the clean file's edges, or a message that names the cause."""

import bz2
import csv
import gzip
import io
import lzma

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ncgt_connectors.files.inputs import text

from ncgt_stream import UserError

CLEAN = "source,target,weight\nann,bo,1.5\nbo,cy,2\ncy,ann,1200\n"
WEIGHTS = {frozenset(("ann", "bo")): 1.5, frozenset(("bo", "cy")): 2, frozenset(("cy", "ann")): 1200}
BODY = CLEAN.partition("\n")[2]

SAME = {
    "clean": CLEAN,
    "no header": BODY,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", "|"),
    "runs of spaces": "".join(f"  {line.replace(',', '   ')} \n" for line in CLEAN.splitlines()),
    "spaces and tabs": "ann\tbo 1.5\nbo cy\t\t2\ncy  ann 1200 # heavy\n",
    "a very long run of spaces": "ann bo" + " " * 900_000 + "1.5\nbo cy 2\ncy ann 1200\n",
    "space after comma": CLEAN.replace(",", ", "),
    "space before quote": 'source, target, weight\n"ann" , "bo", 1.5\n"bo", "cy", 2\n"cy", "ann", 1200\n',
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "bare cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n  \n,,\n"),
    "comments": "# made, by hand\n% today\n" + CLEAN.replace("cy,ann", "# it's \"heavy\n#\ncy,ann"),
    "header in a comment": "# a graph\n#weight,source,target\n1.5,ann,bo\n2,bo,cy\n1200,cy,ann\n",
    "title": "Who knows whom, 2024\n\n" + CLEAN,
    "padded title": "Report,,\nExported,2024-01-01,\n,,\n" + CLEAN,
    "title above unknown names": "Who knows whom\nwho,whom,count\n" + BODY,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "fence": "```csv\n" + CLEAN + "```\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in the body": "source,target,weight\n" + BODY.replace("\n", ",\n"),
    "header again": CLEAN.replace("bo,cy", "source,target,weight\nbo,cy"),
    "pandas index": ",source,target,weight\n0,ann,bo,1.5\n1,bo,cy,2\n2,cy,ann,1200\n",
    "r row names": '"from" "to" "weight"\n"1" "ann" "bo" 1.5\n"2" "bo" "cy" 2\n"3" "cy" "ann" 1200\n',
    "reversed": "Weight,Target,Source\n1.5,bo,ann\n2,cy,bo\n1200,ann,cy\n",
    "note of two lines": 'source,target,weight,note\nann,bo,1.5,"a\n# b"\nbo,cy,2,5" disk\ncy,ann,1200,\n',
    "decimal comma": "source;target;weight\nann;bo;1,5\nbo;cy;2\ncy;ann;1.200\n",
    "decimal comma, no header": "ann;bo;1,5\nbo;cy;2,0\ncy;ann;1200,0\n",
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "gzip": gzip.compress(CLEAN.encode()),
    "two gzip members": gzip.compress(CLEAN[:30].encode()) + gzip.compress(CLEAN[30:].encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("name", SAME)
def test_saved_another_way(name, save, read):
    assert read(save(SAME[name])).weights == WEIGHTS


REFUSED = [
    (CLEAN + "dee,eve\n", "line 5: the weight '' is not a number"),
    (CLEAN + "dee,eve,1,2\n", "line 5: 4 columns where the others have 3"),
    (CLEAN + "Total,,1203.5\n", "line 5: bad target: an id must not be empty"),
    (CLEAN + '"dee,eve,1\nbo,cy,1\n', "line 5: a quote is open"),
    (CLEAN + "#N/A,eve,1\n", "line 5: the source '#N/A' is a spreadsheet's error"),
    (CLEAN + "x" * 1025 + ",eve,1\n", "line 5: bad source: .* the limit is 1,024"),
    (CLEAN + "#dee,eve,1\n", "line 5: .* could be a comment"),
    *(
        (f"# top\n\n{CLEAN}dee,eve,{bad}\n", "line 7: the weight")
        for bad in ("0", "-1", "NaN", "inf", "1e200")
    ),
    ("1 2\n2 3\n3\n4 5\n", "line 3: 1 column where"),
    (",2\n2,3\n3,4\n", "line 1: bad source: an id must not be empty"),
    ("1,2\n2,3\n3,4\n4,5\n5,6\nTotal,20\n", "line 6: 'Total' looks like a header or a total"),
    ("1,2\n2,3\nsource,target\n3,4\n", "line 3: this looks like the header"),
    ("1;2\n2;3\n1.000;3\n", "line 3: .* formatted for display"),
    ("source,target\n1.23457E+18,1.23458E+18\n", "line 2: .* a spreadsheet has rounded"),
    ('source,target,weight\na,b,"1,200"\n', "line 2: .* decimals or thousands"),
    ("source;target;weight\na;b;1.200\n", "line 2: .* decimals or thousands"),
    ("who,whom\nann,bo\nbo,cy\ncy,ann\n", "line 1: cannot tell whether 'who, whom' is a header"),
    (CLEAN.replace("ann", "José").encode("cp1252"), "not utf-8 text.*--encoding"),
    (CLEAN.encode("utf-16"), "not utf-8 text.*--encoding"),
    (gzip.compress(CLEAN.encode())[:-9], "damaged or cut short"),
    ("", "has no edges"),
    ("from,to\n-,-\n" + "1,2\n" * 9, "line 2: '-' looks like a header"),
    ("source,target\n", "has no edges below the header"),
    ("a,b\n" + "c" * (1 << 20) + ",d\n", "line 2: longer than"),
    ("1," * 20_000 + "\n", "20,001 columns"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_refused_by_place_and_cause(content, message, save, read):
    with pytest.raises(UserError, match=message):
        read(save(content))


def test_options_settle_what_is_unclear(save, read):
    assert len(read(save("who,whom\nann,bo\nbo,cy\ncy,ann\n"), header=True).pairs) == 3
    assert len(read(save("who,whom\nann,bo\nbo,cy\ncy,ann\n"), header=False).pairs) == 4
    assert len(read(save(CLEAN + "#dee,eve,1\n"), comments=True).pairs) == 3
    assert len(read(save(CLEAN + "#dee,eve,1\n"), comments=False).pairs) == 4
    assert read(save("source;target;weight\na;b;1.200\n"), decimal=",").events[0][3] == 1200
    assert read(save("source;target;weight\na;b;1.200\n"), decimal=".").events[0][3] == 1.2
    assert read(save(CLEAN.encode("utf-16")), encoding="utf-16").weights == WEIGHTS
    assert read(save(CLEAN.replace(",", ":")), separator=":").weights == WEIGHTS


def test_ids_come_back_exactly(save, read):
    ids = [
        str(2**63 - 1),
        str(2**63),
        "-5",
        "007",
        "7",
        "+7",
        "-0",
        "NA",
        "null",
        "José",
        "1e5",
        "1.0",
        "=1+1",
    ]
    path = save("source,target\n" + "".join(f"hub,{node}\n" for node in ids))
    assert read(path).pairs == {frozenset(("hub", node)) for node in ids}
    assert read(save("007,7\n7,8\n8,08\n")).distinct == (4, 3)


def test_whole_numbers_written_as_floats_are_those_nodes(save, read):
    assert read(save("1.0,2\n2.000000000e+00,1e+05\n100000,1\n")).distinct == (3, 3)


@pytest.mark.parametrize("header", ["", "source,target\n"])
def test_hashtags_are_nodes_and_not_comments(header, save, read):
    assert len(read(save(f"# tags\n{header}#art,#music\n#music,#film\nzines,#art\n")).pairs) == 3


@pytest.mark.parametrize(
    "content",
    [
        "a,b\nb,c\nc,a\n",
        "user1,user2\nuser2,user3\nuser3,user1\n",
        "ann,bo\ncy,dee\neve,fay\n",
        "u1,u2\nu3,u4\nu3,u5\n",
        "Ann Lee,Bo Ray\nBo Ray,Cy Young\nCy Young,Ann Lee\n",
        '"Lee, Ann" "Ray,  Bo"\n"Ray,  Bo" cy\ncy "Lee, Ann"\n',
        "ann,bo,1\nbo,cy,2\nbo,dee,3\n",
        "hub,1\nhub,2\nhub,3\n",
        "a,b\n1,2\n2,3\n3,1\n",
        "node_a,node_b\nann,bo\nbo,cy\ncy,ann\n",
    ],
)
def test_a_first_row_is_a_header_only_if_it_is_one(content, save, read):
    assert len(read(save(content)).pairs) == 3


def test_look_alike_ids_are_pointed_out(save, read):
    for twin in ("Jose\u0301 A", "JOS\u00c9 A", "Jos\u00e9\u00a0A", "Jos\u00e9 A.", "Jos\u00e9 \uff21"):
        reading = read(save(f"source,target\nJos\u00e9 A,bo\n{twin},bo\n"))
        assert "look alike" in reading.notes
        assert reading.distinct == (3, 2)
    assert "look alike" not in read(save("source,target\nann,bo\nbo,ann\n")).notes
    assert "'NaN' is text among" in read(save("1,2\n2,3\n3,4\n4,5\n5,6\n6,NaN\n")).notes


def test_repeats_and_self_loops_are_counted(save, read):
    path = save("source,target,weight\na,b,7\nb,a,2\na,a,1\n")
    assert read(path).weights == {frozenset("ab"): 9, frozenset("a"): 1}
    assert "3 rows, 1 repeat of a pair, 1 self-loop" in read(path).notes
    assert read(path, drop_self_loops=True).weights == {frozenset("ab"): 9}
    assert read(path, directed=True).events[:2] == [("a", "b", 1, 7, None), ("b", "a", 1, 2, None)]
    assert read(save("a,b\nb,a\na,b\n")).events == [("a", "b", 1, 1, None)]


names = st.text('ab,;" \t\n#é', max_size=5).map(lambda middle: f"x{middle}y")


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(names, names), min_size=1, max_size=12),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_the_csv_module_writes_is_read_back_across_pieces(rows, separator, quoting):
    from ncgt_connectors.files.formats.catalogue import FileOrigin
    from ncgt_connectors.files.inputs.file import File
    from ncgt_connectors.files.options import ReadOptions
    from ncgt_connectors.files.tables.edges import EdgeReader, concat

    csv.writer(written := io.StringIO(), delimiter=separator, quoting=quoting).writerows(
        [("from", "to"), *rows]
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "PIECE_CHARACTERS", 20)
        reader = EdgeReader(
            FileOrigin(File("x", lambda: io.BytesIO(written.getvalue().encode()))), ReadOptions()
        )
        assert concat(list(reader.chunks())).rows() == rows


def test_a_line_far_down_is_named_rightly(save, read, monkeypatch):
    monkeypatch.setattr(text, "PIECE_CHARACTERS", 100)
    with pytest.raises(UserError, match="line 152: the weight 'x'"):
        read(save("source,target,weight\n" + "1,2,3\n\n# note\n" * 50 + "1,2,x\n"))


@pytest.mark.parametrize(
    "content",
    [
        "| source | target |\n|:--|--:|\n| ann | bo |\n| bo | cy |\n",
        " source | target\n--------+--------\n ann | bo\n bo | cy\n",
        "source,target\n------,------\nann,bo\nbo,cy\n",
        "0,1\nann,bo\nbo,cy\n",
        ",0,1\n0,ann,bo\n1,bo,cy\n",
    ],
)
def test_rulers_and_the_column_numbers_of_pandas_are_no_edges(content, save, read):
    assert read(save(content)).pairs == {frozenset(("ann", "bo")), frozenset(("bo", "cy"))}


def test_the_column_numbers_of_pandas_above_numbered_nodes(save, read):
    ring = [(node, 10 + (node + 1) % 6) for node in range(10, 16)]
    rows = "".join(f"{a},{b}\n" for a, b in ring)
    indexed = "".join(f"{index},{a},{b}\n" for index, (a, b) in enumerate(ring))
    assert read(save(",0,1\n" + indexed)).pairs == read(save(rows)).pairs
    for content in ("0,1\n" + rows, "0,1,2\n" + rows.replace("\n", ",3\n")):
        with pytest.raises(UserError, match=r"line 1: .* the header that pandas writes"):
            read(save(content))
        assert read(save(content), header=True).distinct == (6, 6)
        assert read(save(content), header=False).distinct == (8, 7)
    assert "if pandas wrote it" in read(save(f"0,1\n{rows}1,10\n")).notes
    assert "pandas" not in read(save(f"0,1\n{rows}0,10\n")).notes


def test_a_line_of_sizes_is_no_edge(save, read):
    edges = "1 2\n2 3\n3 1\n4 5\n5 6\n6 4\n3 4\n"
    path = save("6 7\n" + edges)
    with pytest.raises(UserError, match=r"line 1: .* a line of sizes"):
        read(path)
    assert read(path, header=True).distinct == (6, 7)
    assert read(path, header=False).distinct == (7, 8)
    assert read(save("2 7\n" + edges)).distinct == (7, 8)


def test_several_recipients_in_a_cell_are_no_node(save, read):
    with pytest.raises(UserError, match=r"line 3: the target .* is a list of addresses"):
        read(save('from,to\na@x.org,"Bo, B <b@x.org>"\na@x.org,b@x.org; c@x.org\n'))


def test_a_git_lfs_pointer_is_no_graph(save, read):
    with pytest.raises(UserError, match="Git LFS pointer"):
        read(save("version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"))


@pytest.mark.parametrize("node", ["%C3%89ire", "%", "%-off", "#1"])
@pytest.mark.parametrize("content", ["ann\tbo\n{}\tbo\nbo\tcy\n", "# Links\n{}\tbo\nann\tbo\nbo\tcy\n"])
def test_a_row_that_begins_like_a_comment_is_asked_about(node, content, save, read):
    with pytest.raises(UserError, match=r"line 2: .* could be a comment"):
        read(save(content.format(node)))


def test_an_edge_that_is_commented_out_among_numbers_is_told(save, read):
    reading = read(save("1,2\n%5,2\n2,3\n"))
    assert len(reading.pairs) == 2
    assert "skipped line 2, '%5,2'" in reading.notes
