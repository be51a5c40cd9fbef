import json
import signal
import time
from contextlib import closing

import pytest
from ncgt_connectors.feeds.websocket import JetstreamSocket

from benchmarks.live import Process, until
from ncgt_stream import UserError
from ncgt_stream.live.protocols import SourceSettings
from tests.live.feeds.bluesky import FOLLOW, LIKE, START, Happening, Server, did, life, truth
from tests.live.feeds.support import dead_letters, saved_graph


def source(url, **settings):
    return closing(JetstreamSocket(SourceSettings(url, format="jetstream", **settings)))


def read(socket, count):
    payloads = []

    def more():
        for records in socket.poll(0.05, count - len(payloads)):
            payloads.extend(json.loads(payload) for payload in records.payloads if b"#info" not in payload)
        return len(payloads) == count

    until(more, "messages", seconds=20)
    return [frame.get("payload", frame)["did"] for frame in payloads]


def follows(count, seconds_apart):
    return [Happening(n * seconds_apart, str(n), "create", "1", "bo") for n in range(count)]


@pytest.mark.parametrize("version", [1, 2])
def test_the_graph_is_exact_despite_drops_redeliveries_and_restarts(tmp_path, version):
    story = life(2400, seed=version)
    story.insert(10, Happening(10, "ann", "create", "kept-in-the-checkpoint", "bo"))
    story.insert(2000, Happening(2000, "ann", "delete", "kept-in-the-checkpoint"))
    with Server([], flaky=True) as server:
        arguments = server.url(version), "--format", "jetstream", "--format-option", "ties=follows,likes"
        for start, end in ((0, 800), (800, 1600), (1600, 2402)):
            mark = Happening(end - 2, f"mark{end}", "create", "1", "bo")
            server.story += [*story[start:end], mark]
            with Process("run", *arguments, "--state", tmp_path / "state") as process:
                path = f"api/nodes/{did(mark.who)}"
                process.ready().until(lambda path=path: process.get(path)[0] == 200, "the last follow")
                if end == 1600:
                    continue  # Killed, with nothing saved since it started.
                process.finish(signal.SIGTERM)
            graph = saved_graph(tmp_path)
            assert graph == truth(server.story, (FOLLOW, LIKE))
            assert (frozenset((did("ann"), did("bo"))) in graph) == (end == 800)
    assert len(server.queries) > 12
    assert all("cursor" in query for query in server.queries[1:])
    assert dead_letters(tmp_path) == []


def test_it_asks_only_for_what_the_format_uses_and_keeps_the_users_query():
    story = follows(5, 1)
    with Server(story) as server, source(f"{server.address}?cursor={story[3].time_us}") as socket:
        assert read(socket, 2) == [did(3), did(4)]
    assert server.queries == [{"cursor": [str(story[3].time_us)], "wantedCollections": [FOLLOW]}]


def test_a_time_cursor_is_set_back_for_events_that_come_out_of_order():
    story = [Happening(time, str(time), "create", "1", "bo") for time in (100, 98, 101)]
    with Server(story[:1]) as server, source(server.url(1)) as socket:
        read(socket, 1)
    with Server(story[1:]) as server, source(server.url(1), position=socket.position()) as socket:
        assert read(socket, 2) == [did(98), did(101)]


def test_another_server_is_asked_by_time_and_not_by_the_first_ones_numbers():
    story = follows(10, 30)
    with Server(story) as first, Server(story[3:]) as second:
        with source(first.url(2)) as socket:
            read(socket, 5)
        with source(second.url(2), position=socket.position()) as socket:
            assert read(socket, 2) == [did(4), did(5)]


@pytest.mark.parametrize("version", [1, 2])
def test_a_cursor_that_the_server_no_longer_holds_stops_it_unless_the_user_agrees(version):
    with Server(follows(10, 3600)) as server:
        with source(server.url(version)) as socket:
            read(socket, 2)
        server.floor, position = 7, socket.position()
        with source(server.url(version), position=position) as socket, pytest.raises(UserError) as error:
            read(socket, 1)
        assert "360 minutes" in str(error.value)
        assert "--accept-lost-messages" in str(error.value)
        for agreement in ({"accept_lost_messages": True}, {"window": 60}):
            with source(server.url(version), position=position, **agreement) as socket:
                assert read(socket, 1) == [did(7)]


def test_a_restart_waits_for_a_server_that_is_busy():
    with Server(follows(3, 30)) as server:
        with source(server.url(2)) as socket:
            read(socket, 2)
        server.refusals = 3
        with source(server.url(2), position=socket.position()) as socket:
            assert socket.poll(0, 1) == []
            assert not socket.connected()
            assert read(socket, 2) == [did(1), did(2)]


def test_a_first_start_at_a_wrong_address_says_so_without_its_secrets():
    with Server([]) as server:
        url = f"{server.address}/wrong?key=secret".replace("//", "//me:secret@")
        with source(url) as socket, pytest.raises(UserError, match="404") as error:
            socket.poll(0, 1)
    assert "secret" not in str(error.value)


def test_other_formats_are_refused():
    with Server([]) as server, pytest.raises(UserError, match="--format jetstream"):
        JetstreamSocket(SourceSettings(server.address))


def test_a_server_that_numbers_anew_is_asked_by_time_and_stops_it_if_that_leaves_a_gap():
    story = follows(12, 1)
    with Server(story[:8]) as server:
        with source(server.url(2)) as socket:
            read(socket, 8)
        for kept, outcome in (6, [did(6), did(7), did(8)]), (9, None):
            server.story = story[kept:10]
            with source(server.url(2), position=socket.position()) as resumed:
                assert resumed.poll(0.2, 1) == []
                server.story.append(story[10])
                if outcome:
                    assert read(resumed, 3) == outcome
                    continue
                with pytest.raises(UserError, match="--accept-lost-messages"):
                    read(resumed, 1)


def test_a_notice_of_an_outdated_cursor_stops_it_however_short_the_gap():
    with Server(follows(10, 1)) as server:
        with source(server.url(2)) as socket:
            read(socket, 2)
        server.floor = 4
        with source(server.url(2), position=socket.position()) as socket, pytest.raises(UserError):
            read(socket, 1)


@pytest.mark.parametrize("version", [1, 2])
def test_a_filter_by_account_works_and_its_silence_is_no_gap(version):
    now = time.time() - START
    story = [
        Happening(now - days * 86400, who, "create", str(days), "bo") for days, who in ((3, "ann"), (2, "cy"))
    ]
    with Server(story) as server:
        url = f"{server.url(version)}?wantedDids={did('ann')}"
        with source(url) as socket:
            assert read(socket, 1) == [did("ann")]
            assert socket.poll(0.1, 1) == []
        story += [
            Happening(now - 86400, "cy", "create", "1", "bo"),
            Happening(now + 600, "ann", "delete", "3"),
        ]
        server.floor = 2
        with source(url, position=socket.position()) as socket:
            assert read(socket, 1) == [did("ann")]
