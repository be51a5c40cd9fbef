"""Servers that listen on every address are reached through loopback here, and hold no real data."""

import pytest

from ncgt_stream.errors import UserError
from ncgt_stream.web.access import find_token

PRIVATE = ["", "api/summary", "api/nodes/a", "api/export", "api/events", "api/map", "api/openapi.json"]
SCRAPED = ["metrics", "healthz", "readyz"]


def statuses(service, paths, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return {service.client.get(path, headers=headers).status_code for path in paths}


def test_off_loopback_without_a_token_only_metrics_and_health_answer(serve, caplog):
    service = serve("0.0.0.0:0")
    assert statuses(service, [*PRIVATE, "api/events/stream", "assets/common.js"]) == {403}
    assert statuses(service, PRIVATE, authorization="Bearer None") == {403}
    assert statuses(service, SCRAPED, host="engine:9108") == {200}
    assert "NCGT_TOKEN" in service.client.get("").text and "NCGT_TOKEN" in caplog.text


@pytest.mark.parametrize("listen", ["0.0.0.0:0", "127.0.0.1:0"])
def test_a_token_guards_the_api_and_explorer(serve, monkeypatch, listen):
    monkeypatch.setenv("NCGT_TOKEN", "open-sesame")
    service = serve(listen)
    service.add(["ab"])
    assert statuses(service, [*PRIVATE, "api/events/stream", "api/summary?token=open-sesame"]) == {401}
    for wrong in ["Bearer open", "Bearer", "Basic open-sesame", "Bearer é".encode()]:
        assert statuses(service, PRIVATE, authorization=wrong) == {401}
    assert statuses(service, PRIVATE, authorization="Bearer open-sesame") == {200}
    assert statuses(service, SCRAPED) == {200}


def test_a_missing_token_file_is_made_once_and_kept_private(tmp_path, monkeypatch, caplog):
    path = tmp_path / "state" / "token"
    monkeypatch.setenv("NCGT_TOKEN_FILE", str(path))
    caplog.set_level("INFO", "ncgt_stream")
    token = find_token(None)
    assert len(token) >= 32 and find_token(None) == token == path.read_text().strip()
    assert path.stat().st_mode & 0o077 == 0
    assert str(path) in caplog.text and token not in caplog.text


def test_an_empty_token_file_is_refused(tmp_path):
    (tmp_path / "token").write_text("\n")
    with pytest.raises(UserError, match="token must hold the token"):
        find_token(tmp_path / "token")


def test_on_loopback_only_loopback_names_are_answered(service):
    for host in ["localhost", "LOCALHOST:9108", "127.0.0.1:80", "[::1]:9108"]:
        assert statuses(service, PRIVATE + SCRAPED, host=host) == {200}
    for host in ["rebound.example", "localhost.example:9108", "127.0.0.1.example"]:
        assert statuses(service, PRIVATE + SCRAPED, host=host) == {403}


def test_other_origins_are_refused(service):
    paths = PRIVATE[1:] + SCRAPED
    for origin in ["http://other.example", "http://127.0.0.1:1", "null"]:
        assert statuses(service, paths, origin=origin) == {403}
    assert statuses(service, paths, sec_fetch_site="same-site") == {403}
    assert statuses(service, paths, origin=service.server.url.rstrip("/")) == {200}
    assert statuses(service, [""], sec_fetch_site="cross-site") == {200}, "a link to the explorer must work"
    headers = service.client.get("api/summary").headers
    assert "access-control-allow-origin" not in headers and headers["cache-control"] == "no-store"
