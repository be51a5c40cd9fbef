"""A layout is taken when it is the one plausible reading, and asked for when it is not."""

import random

import pytest
from ncgt_connectors.files.inputs import text

from ncgt_stream import UserError

T0 = 1_700_000_000
ACCOUNT = 1_234_567_890_123_456_000


def rows(form, count=40):
    """Edges among twelve nodes. `t` is a Unix time, `s` plain seconds and `U`, `V` 19-digit account ids."""
    rng = random.Random(1)
    lines = []
    for n in range(count):
        u, v = rng.sample(range(1, 13), 2)
        values = {
            "w": rng.randint(1, 3) + 0.5,
            "t": T0 + 60 * n,
            "s": 31220 + 20 * n,
            "y": rng.randint(1990, 2020),
        }
        lines.append(form.format(u=u, v=v, U=ACCOUNT + u, V=ACCOUNT + v, sign=rng.choice([1, -1]), **values))
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    ("form", "layout"),
    [
        ("{u} {v}", "source, target\n"),
        ("{u} {v} {w}", "source, target, weight\n"),
        ("{u} {v} 1", "source, target, weight\n"),
        ("{u} {v} {t}", "source, target, time (Unix seconds)"),
        ("{t} {u} {v}", "time (Unix seconds), source, target"),
        ("{t}000 n{u} n{v}", "time (Unix milliseconds), source, target"),
        ("{u} {v} {w} {t}", "source, target, weight, time"),
        ("{u} {v} {t}000000000", "source, target, time (Unix nanoseconds)"),
        ("{U} {V}", "source, target\n"),
        ("{U} {V} {w}", "source, target, weight\n"),
        ("{U} {V} {t}", "source, target, time (Unix seconds)"),
        ("{t} {U} {V}", "time (Unix seconds), source, target"),
        ("{U} {V} {t}000000000", "source, target, time (Unix nanoseconds)"),
        ("{y}-01-31,{u},{v}", "time (dates), source, target"),
        ("{u} {v} {y}-01-31 10:00:00", "source, target, time (dates), time"),
        ("{u},{v},{y}-01-31 10:00:00", "source, target, time (dates)\n"),
        ("{u} {v} friend", "source, target, _"),
        ("{u} pp {v}", "source, _, target"),
        ("{t} {u} {v} 3B 4A", "time (Unix seconds), source, target, _, _"),
        ("{u} {v} +1 {t}", "source, target, op, time"),
        ("{t} add {u} {v}", "time (Unix seconds), op, source, target"),
    ],
)
def test_the_one_plausible_reading_is_taken_and_told(form, layout, save, read):
    reading = read(save(rows(form)))
    assert f"with no header; columns {layout}" in reading.notes
    assert reading.distinct[0] == 12


@pytest.mark.parametrize(
    ("form", "columns"),
    [
        ("{s} {u} {v}", "time,source,target"),
        ("{s} {u} {v} 3B 4A", "time,source,target,_,_"),
        ("{u} {v} {s}", "source,target,time"),
        ("{u} {v} {y}", "source,target,time"),
        ("{u} {v} {y}0131", "source,target,time"),
        ("{u} {v} {sign} {t}", "source,target,_,time"),
        ("{u} {v} note{t}", "source,target,_"),
        ("{U} {V} {U}", "source,target,"),
    ],
)
def test_what_is_ambiguous_shows_its_rows_and_the_columns_to_try(form, columns, save, read):
    content = rows(form)
    with pytest.raises(UserError, match=f"--columns {columns}") as refusal:
        read(save(content))
    assert content.splitlines()[0].replace(" ", "  ") in str(refusal.value)
    assert read(save(content), columns=str(refusal.value).rpartition(" ")[2]).distinct[0] == 12


@pytest.mark.parametrize(
    "names",
    [
        "SOURCE,TARGET",
        "From,To",
        "sender,recipient",
        "node_a,node_b",
        "src,dst",
        "from_id,to_id",
        "Source Node,Target Node",
        "user1,user2",
        "follower_id,followee_id",
    ],
)
def test_usual_headers_are_found_among_other_columns(names, save, read):
    reading = read(save(f"id,{names},Type,Created At\n9,ann,bo,reply,2024-01-01\n8,cy,bo,like,2024-01-02\n"))
    assert [event[:2] for event in reading.events] == [("ann", "bo"), ("cy", "bo")]


@pytest.mark.parametrize(
    "content",
    [
        "actor,film,rating\nann,Up,3\n",
        "source,target,count,value\na,b,1,2\n",
        "from_id,to_id,from_name,to_name\n1,2,a,b\n",
        "node,community\n1,2\n2,2\n",
    ],
)
def test_a_header_that_does_not_settle_it_asks(content, save, read):
    with pytest.raises(UserError, match="cannot tell how to read"):
        read(save(content))


def test_phone_numbers_are_not_taken_for_times(save, read):
    with pytest.raises(UserError, match="--columns"):
        read(save("2125551234,7,2\n2125551235,8,1\n2125551230,7,1\n"))


def test_a_flag_is_no_end_of_an_interval(save, read):
    assert read(save("from,to,start_date,left\na,b,1970-01-02,1\nb,c,1970-01-03,0\n")).times == [
        86400,
        172800,
    ]


def test_a_year_is_a_time(save, read):
    reading = read(save("source,target,year\na,b,1999\nb,c,2001\n"))
    assert reading.labels == [f"{year}-01-01T00:00:00Z" for year in (1999, 2000, 2001)]
    assert set(reading.weights.values()) == {1}


def test_columns_by_position_and_by_name(save, read):
    path = save("Rating,Film,Actor,Note\n3,Up,ann,x\n")
    expected = [("ann", "Up", 1, 3, None)]
    assert read(path, columns="weight,target,source", directed=True).events == expected
    assert read(path, columns="source=actor,target=Film,weight=Rating", directed=True).events == expected


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("source,tagret", "'tagret' is none of"),
        ("source,weight", "a source and a target"),
        ("source,source,target", "more than once"),
        ("source,target,weight", "names 3 columns, and the file has 2"),
        ("source=x,target=b", "no column has the header 'x'"),
    ],
)
def test_bad_columns(columns, message, save, read):
    with pytest.raises(UserError, match=message):
        read(save("1,2\n"), columns=columns)


@pytest.mark.parametrize(
    "content",
    [
        "% sym unweighted\n1 2 +1 5\n2 3 +1 6\n1 2 -1 7\n",
        "% asym dynamic\n% 3 3 3\n1\t2 1\t5\n2\t3 1\t6\n1\t2 -1\t7\n",
        "source,target,action,time\n1,2,Follow,5\n2,3,follow,6\n1,2,unfollow,7\n",
        "op,source,target,weight,time\nadd,1,2,1,5\nadd,2,3,1,6\nremove,1,2,,7\n",
    ],
)
def test_adds_and_removes(content, save, read):
    assert read(save(content)).events == [("1", "2", 1, 1, 5), ("2", "3", 1, 1, 6), ("1", "2", -1, 1, 7)]


def test_signs_are_not_removals(save, read):
    with pytest.raises(UserError, match=r"line 3: .* not positive.*--columns source,target,_,time"):
        read(save(f"% asym signed\n1 2 1 {T0}\n1 2 -1 {T0}\n"))


def test_an_unknown_operation_is_not_an_add(save, read):
    with pytest.raises(UserError, match="line 4: the operation 'block'"):
        read(save("source,target,action\na,b,follow\na,b,unfollow\na,c,block\n"))


def test_the_sides_of_a_bipartite_graph_stay_apart(save, read):
    assert read(save("% bip unweighted\n1 1\n1 2\n")).distinct == (3, 2)


@pytest.mark.parametrize("header", ["author,paper", "uid,iid", "id,tag_id"])
@pytest.mark.parametrize("columns", [None, "source,target"])
def test_two_kinds_of_numbered_things_are_not_merged(header, columns, save, read):
    path = save(f"{header}\n1,1\n1,2\n")
    with pytest.raises(UserError, match=r"two kinds of thing.*--bipartite.*--no-bipartite"):
        read(path, columns=columns)
    assert read(path, bipartite=True).pairs == {frozenset(("L1", "R1")), frozenset(("L1", "R2"))}
    assert read(path, bipartite=False).distinct == (2, 2)
    assert read(save(f"{header}\n1,7\n2,7\n")).pairs == {frozenset("17"), frozenset("27")}
    assert read(save(f"{header}\nann,Up\nbo,Up\n"), header=True).distinct == (3, 2)


@pytest.mark.parametrize(
    "header",
    [
        "u,v",
        "user,friend",
        "from_page,to_page",
        "author,coauthor",
        "user_id,other_user_id",
        "left,right",
        "buyer,seller",
        "page_id,linked_page_id",
    ],
)
def test_ends_of_one_kind_share_their_numbers(header, save, read):
    assert read(save(f"{header}\n1,2\n2,3\n")).distinct == (3, 2)


@pytest.mark.parametrize(
    "header", ["column_0,column_1,column_2", "_c0,_c1,_c2", "V1,V2,V3", "Column1,Column2,Column3"]
)
def test_names_that_only_count_the_columns_say_nothing_of_their_roles(header, save, read):
    for form in ("{u},{v},{w}", "{t},{u},{v}"):
        assert read(save(f"{header}\n{rows(form)}")).events == read(save(rows(form))).events


@pytest.mark.parametrize(
    ("name", "words"), [("status", "follow unfollow"), ("action", "followed unfollowed")]
)
def test_a_column_that_adds_and_removes_is_not_skipped(name, words, save, read):
    content = f"source,target,{name}\n" + "".join(f"a,b,{word}\n" for word in words.split())
    assert [event[2] for event in read(save(content)).events] == [1, -1]


def test_removals_that_cannot_be_read_are_not_taken_for_adds(save, read):
    with pytest.raises(UserError, match="line 2: the operation 'friend'"):
        read(save("source,target,event\na,b,friend\na,b,unfriend\n"))
    content = "source,target,created_at,deleted_at\na,b,2024-01-01,{}\nb,c,2024-01-03,\n"
    ended = save(content.format("2024-01-02"))
    with pytest.raises(UserError, match=r"(?s)'deleted_at' marks ties that have ended.*source,target,time,_"):
        read(ended, whole=True)
    assert [event[:3] for event in read(ended).events] == [("a", "b", 1), ("a", "b", -1), ("b", "c", 1)]
    assert len(read(ended, columns="source,target,time,_").events) == 2
    assert len(read(save(content.format(""))).events) == 2


def test_columns_as_a_list_get_a_message(save, read):
    with pytest.raises(UserError, match="columns takes text"):
        read(save("1,2\n"), columns=["source", "target"])


def test_a_list_of_nodes_is_no_graph(save, read):
    with pytest.raises(UserError, match="does not say which columns"):
        read(save("id,name\n1,ann\n2,bo\n"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("from,to,time (days)\na,b,1\nb,c,20\n", "the header says days"),
        (f"from,to,time\na,b,{T0}\nb,c,0\nc,d,{T0}\n", "line 3: the time '0' looks like a missing one"),
    ],
)
def test_numbers_that_are_hardly_seconds_must_be_named_so(content, cause, save, read):
    with pytest.raises(UserError, match=cause):
        read(save(content))
    assert len(read(save(content), time_format="s").events) == content.count("\n") - 1


def names(reading):
    return sorted(" ".join(sorted(pair)) for pair in reading.pairs)


@pytest.mark.parametrize(
    ("content", "edges"),
    [
        ("worker,boss,from,to\nann,bo,2020-01-01,2020-02-01\nbo,cy,2020-01-15,\n", ["ann bo", "bo cy"]),
        ("member,club,from,to\nann,chess,1990,1995\nbo,chess,1991,1999\n", ["ann chess", "bo chess"]),
        ("start_time,end_time,send_col,receive_col\n0.1,0.5,1,2\n0.2,0.9,2,3\n", ["1 2", "2 3"]),
        ("0704.0001 0704.0002 3\n0704.0003 0704.0004 1\n", ["0704.0001 0704.0002", "0704.0003 0704.0004"]),
        ("start,end,weight\n1,2,3\n2,3,1\n", ["1 2", "2 3"]),
        ('"V1" "V2"\n"1" 10 20\n"2" 20 30\n"3" 30 10\n', ["10 20", "10 30", "20 30"]),
        ('"from" "to"\n"4" "a" "b"\n"9" "b" "c"\n', ["a b", "b c"]),
        (",u,i,ts,label,idx\n0,2,3,1600000000.0,1.0,1\n1,4,5,1600000100.0,1.0,2\n", ["2 3", "4 5"]),
        ("row,who,whom\n1,ann,bo\n2,bo,cy\n3,cy,ann\n", ["ann bo", "ann cy", "bo cy"]),
        ("1,ann,bo\n2,bo,cy\n3,cy,ann\n", ["ann bo", "ann cy", "bo cy"]),
        ("101 pp 22\n22 pp 33\n33 pp 101\n", ["101 22", "101 33", "22 33"]),
        (
            "1600000000\t11\t12\tRED\tBLU\n1600000020\t11\t13\tRED\tRED\n1600000040\t12\t13\tBLU\tRED\n",
            ["11 12", "11 13", "12 13"],
        ),
        (
            "SOURCE_FORUM\tTARGET_FORUM\tPOST_ID\nwool\tyarn\tp1\nyarn\tsheep\tp2\n",
            ["sheep yarn", "wool yarn"],
        ),
        ("Category,(from),(to)\nx,ann,bo\ny,bo,cy\n", ["ann bo", "bo cy"]),
        (
            "user_id,item_id,timestamp,features\n0,0,0.0,-0.1,0.2\n1,1,36.0,0.1,0.2\n1,0,77.0,0.1,0.5\n",
            ["L0 R0", "L1 R0", "L1 R1"],
        ),
        ("userId,movieId\n1,1\n1,2\n", ["L1 R1", "L1 R2"]),
    ],
)
def test_nodes_are_not_dates_row_numbers_or_a_constant(content, edges, save, read):
    assert names(read(save(content), whole=True)) == edges


@pytest.mark.parametrize(
    "header",
    [
        ":START_ID,:END_ID,:TYPE,weight:float",
        ":START_ID(P),:END_ID(P),:TYPE,weight:int",
        "~from,~to,~label,weight:double",
    ],
)
def test_the_typed_headers_of_graph_databases(header, save, read):
    reading = read(save(f"{header}\nann,bo,KNOWS,5\nbo,cy,KNOWS,2\ncy,ann,KNOWS,0.5\n"))
    assert sum(reading.weights.values()) == 7.5


def test_a_header_that_is_too_short_loses_no_row_and_hides_no_decimal_comma(save, read):
    short = save("actor,film,scores\nann,Up,1,2\nbo,Up,3,4\ncy,It,5,6\n")
    assert len(read(short, header=True, columns="source,target").pairs) == 3
    with pytest.raises(UserError, match="line 2: 4 columns where the others have 3"):
        read(save("source,target,weight\nann,bo,1,5\nbo,cy,2,5\n"))


@pytest.mark.parametrize(
    "content",
    [
        "Id,Label,X,Y\n1,,0,0\n2,,0,1\n",
        "ids,sex,grade,rank\n1,1,3,2\n2,2,2,3\n3,1,1,1\n",
        "id,name,city\n1,ann,Rome\n2,bo,Oslo\n",
        "name,age,town\nann,31,Rome\nbo,47,Oslo\ncy,52,Rome\n",
        "1,ann,RED\n2,bo,RED\n3,cy,RED\n",
        "name,E1,E2,E3,note\nann,1,0,1,x\nbo,0,1,1,y\ncy,1,0,0,z\n",
        "2020-01-01,ann\n2020-01-02,bo\n",
    ],
)
def test_a_table_that_is_no_graph_gets_no_advice_that_would_make_one(content, save, read):
    with pytest.raises(UserError, match="cannot tell how to read") as refusal:
        read(save(content))
    assert "Try" not in str(refusal.value)


def test_a_question_is_asked_only_if_its_answer_can_matter(save, read):
    two_times = save(
        "time,node_a,node_b,datetime\n100,a,b,2020-01-01 00:01:40\n120,b,c,2020-01-01 00:02:00\n"
    )
    assert names(read(two_times, whole=True)) == ["a b", "b c"]
    with pytest.raises(UserError, match="'time' and 'datetime' could each be the time"):
        read(two_times)
    assert read(save("source,target,count,value\na,b,2,2\nb,c,3,3\n")).weights[frozenset("bc")] == 3


def test_a_column_that_could_be_a_weight_is_pointed_out_with_the_way_to_use_it(save, read):
    path = save("source,target,rating\na,b,2\nb,c,5\n")
    assert "skipped 'rating', which could be a weight: --columns weight=rating" in read(path).notes
    assert read(path, columns="weight=rating").weights == {frozenset("ab"): 2, frozenset("bc"): 5}


@pytest.mark.parametrize(
    ("header", "usual", "late", "message"),
    [
        ("date", "01/01/2024", "02/01/2024", "line 62: .* the day or the month first"),
        ("weight", "7", '"1,200"', "line 62: .* decimals or thousands"),
        ("status", "follow", "unfollow", "(?s)column 3 removes ties.*source,target,op"),
        ("deleted_at", "", "2024-01-01", "marks ties that have ended"),
    ],
)
def test_what_the_first_rows_decided_is_checked_against_all(
    header, usual, late, message, save, read, monkeypatch
):
    monkeypatch.setattr(text, "PIECE_CHARACTERS", 200)
    with pytest.raises(UserError, match=message):
        read(save(f"source,target,{header}\n" + f"a,b,{usual}\n" * 60 + f"a,b,{late}\n"))


def test_rows_far_down_settle_what_the_first_leave_open(save, read, monkeypatch):
    monkeypatch.setattr(text, "PIECE_CHARACTERS", 200)
    dated = read(save("source,target,date\n" + "a,b,02/01/2024\n" * 60 + "a,b,13/01/2024\n"))
    assert dated.times[-1] - dated.times[0] == 11 * 86400
    with pytest.raises(UserError, match="two kinds of thing"):
        read(save("user,item\n" + "1,7\n" * 100 + "7,8\n"))


def test_repeats_add_up_where_konect_says_so(save, read):
    rows = "% 3 2 2\n1 2\n1 2\n2 3\n"
    assert read(save("% asym positive\n" + rows)).weights == {frozenset("12"): 2, frozenset("23"): 1}
    assert set(read(save("% asym unweighted\n" + rows)).weights.values()) == {1}
