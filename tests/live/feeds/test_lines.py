import gzip
import json
from contextlib import closing

import pytest
from ncgt_connectors.feeds.lines import Lines

from ncgt_stream import UserError
from ncgt_stream.limits import MAX_MESSAGE_BYTES
from ncgt_stream.live.protocols import SourceSettings
from tests.live.feeds.bluesky import life, truth
from tests.live.feeds.support import dead_letters, drain, saved_graph


def lines(path, position=None, **options):
    return closing(Lines(SourceSettings(str(path), options, position, format="text")))


def numbered(source, limit=100):
    return [pair for part in source.poll(0, limit) for pair in zip(part.offsets, part.payloads, strict=True)]


@pytest.mark.parametrize(("name", "pack"), [("feed.jsonl", bytes), ("feed.jsonl.gz", gzip.compress)])
def test_it_resumes_where_it_stopped_and_numbers_lines_as_an_editor_does(tmp_path, name, pack):
    (path := tmp_path / name).write_bytes(pack(b"a\r\n\r\nb\nc"))
    with lines(path) as source:
        assert numbered(source, 2) == [(1, b"a"), (3, b"b")]
    with lines(path.as_uri(), source.position()) as source:
        assert numbered(source) == [(4, b"c")]
        assert source.poll(0, 1) is None


def test_a_followed_file_waits_for_the_end_of_a_line_and_notices_a_cut(tmp_path):
    (path := tmp_path / "feed").write_bytes(b"a\nha")
    with lines(path, follow="true") as source:
        assert numbered(source) == [(1, b"a")]
        assert source.poll(0, 9) == []
        with path.open("ab") as file:
            file.write(b"lf\n")
        assert numbered(source) == [(2, b"half")]
        path.write_bytes(b"")
        with pytest.raises(UserError, match="cut or replaced"):
            source.poll(0, 9)


@pytest.mark.parametrize("content", [b"a\n", b"a\nx\nc\n"])
def test_another_file_under_the_same_name_is_refused(tmp_path, content):
    (path := tmp_path / "feed").write_bytes(b"a\nb\n")
    with lines(path) as source:
        numbered(source)
    path.write_bytes(content)
    with pytest.raises(UserError, match="does not begin with the 2 lines"):
        lines(path, source.position())


def test_an_endless_line_costs_bounded_memory_and_only_itself(tmp_path):
    (path := tmp_path / "feed").write_bytes(b"x" * (3 * MAX_MESSAGE_BYTES) + b"\nb\n")
    with lines(path) as source:
        (_, long), short = numbered(source)
    assert MAX_MESSAGE_BYTES < len(long) < MAX_MESSAGE_BYTES + 10
    assert short == (2, b"b")


def test_a_damaged_archive_is_named(tmp_path):
    (path := tmp_path / "feed.gz").write_bytes(gzip.compress(b"a\n" * 1000)[:-12])
    with lines(path) as source, pytest.raises(UserError, match="damaged"):
        source.poll(0, 5000)


def test_a_recorded_jetstream_as_windows_saves_it(tmp_path):
    story = life(500, 0)
    text = [json.dumps(event.frame()) for event in story]
    text.insert(7, "half a mess")
    (path := tmp_path / "feed.jsonl").write_text("\r\n".join(text), encoding="utf-8-sig")
    drain(tmp_path, str(path), "jetstream")
    assert saved_graph(tmp_path) == truth(story)
    assert [letter["offset"] for letter in dead_letters(tmp_path)] == [8]


def test_one_edge_is_logged_in_the_singular(tmp_path, caplog):
    (path := tmp_path / "feed.jsonl").write_text('{"source": "ann", "target": "ann"}\n')
    with caplog.at_level("INFO"):
        drain(tmp_path, str(path), "json", directed=False)
    assert "Stopped with 1 node, 1 edge, 1 community," in caplog.text


@pytest.mark.parametrize(
    "content", ["1 2\n2 3\n", "source,target\na,b\n", "a b {'weight': 2}\n", '[\n{\n"a": 1\n}\n]']
)
def test_an_edge_list_is_sent_to_replay_and_not_to_the_dead_letters(tmp_path, content):
    (path := tmp_path / "edges.txt").write_text(content)
    with pytest.raises(UserError, match=r"is not JSON Lines.*ncgt replay"):
        drain(tmp_path, str(path), "json", directed=False)
    assert not dead_letters(tmp_path)


def test_a_recording_that_begins_within_a_message_is_read(tmp_path):
    (path := tmp_path / "feed.jsonl").write_text('get": "x"}\n{"source": "a", "target": "b"}\n')
    drain(tmp_path, str(path), "json", directed=False)
    assert saved_graph(tmp_path) == {frozenset("ab"): 1}
    assert [letter["offset"] for letter in dead_letters(tmp_path)] == [1]
