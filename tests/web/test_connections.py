"""Clients that go silent, against servers of the test's own on loopback."""

import resource
import socket
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from benchmarks.live import Process, until
from ncgt_stream.web import api, connections


def test_more_silent_connections_than_files_harm_neither_health_nor_checkpoints(tmp_path):
    (feed := tmp_path / "feed.jsonl").touch()
    options = "--source-option", "follow=true", "--state", tmp_path / "state", "--checkpoint-every", "100ms"
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as stack:
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, usual)
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, usual[1]))
        service = stack.enter_context(Process("run", feed, "--undirected", *options))
        resource.setrlimit(resource.RLIMIT_NOFILE, usual)
        address = urlsplit(service.ready().url)
        for _ in range(300):
            stack.enter_context(socket.create_connection((address.hostname, address.port)))
        feed.write_text('{"source": "a", "target": "b"}\n')
        service.until(lambda: len([*tmp_path.glob("state/checkpoint-*")]) == 2, "a checkpoint")
        assert service.get("healthz")[0] == 200
        assert (service.metric("ncgt_edges"), service.metric("ncgt_checkpoint_failures_total")) == (1, 0)
        assert len(service.log) < 2000


def test_a_client_that_stops_reading_an_export_or_never_asks_is_dropped(serve, monkeypatch):
    monkeypatch.setattr(connections, "PATIENCE_SECONDS", 1.0)
    service = serve()
    service.add([(f"{n:0900}", f"{n + 1:0900}") for n in range(0, 10_000, 2)])
    with ExitStack() as stack:
        address = "127.0.0.1", service.client.base_url.port
        silent, *readers = (
            stack.enter_context(socket.create_connection(address, 20)) for _ in range(1 + api.MAX_EXPORTS)
        )
        for reader in readers:
            reader.sendall(b"GET /api/export?edges=true HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert reader.recv(12) == b"HTTP/1.1 200"
        assert service.client.get("api/export").status_code == 429
        until(lambda: service.client.get("api/export").status_code == 200, "a free place", 20, pause=0.2)
        assert silent.recv(1) == b""


@pytest.mark.parametrize(
    "path", ["summary?at=5", "nodes/a?explain=1", "events?limit=1&comunity=2", "export?edge=1"]
)
def test_an_unknown_parameter_is_refused(service, path):
    answer = service.client.get(f"api/{path}")
    assert (answer.status_code, "no such parameter" in answer.json()["detail"]) == (422, True)
