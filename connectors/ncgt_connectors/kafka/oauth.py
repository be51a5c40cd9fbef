"""Tokens for SASL/OAUTHBEARER: from a file, an OAuth server, or the user's own function."""

import base64
import json
import pkgutil
import threading
import time
import urllib.request
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Final
from urllib.parse import quote_plus, urlencode, urlsplit

from kafka.net.sasl.oauth import AbstractTokenProvider

from ncgt_stream.errors import UserError

PREFIX: Final = "sasl.oauthbearer."
WAYS: Final = ("token.file", "token.endpoint.url", "token.provider")
NAMES: Final = tuple(PREFIX + name for name in (*WAYS, "client.id", "scope", "config", "extensions"))
SECRET: Final = PREFIX + "client.secret"

_UNKNOWN_LIFE: Final = 60.0
_MILLISECONDS_FROM: Final = 1e11


class Tokens(AbstractTokenProvider):  # type: ignore[misc]
    """Keeps a token for half its life."""

    def __init__(self, properties: Mapping[str, str]) -> None:
        given = {name.removeprefix(PREFIX): value for name, value in properties.items()}
        if len(ways := [way for way in WAYS if way in given]) != 1:
            raise UserError(f"OAUTHBEARER needs one of {', '.join(PREFIX + way for way in WAYS)}")
        self._way, self._fetch = PREFIX + ways[0], _fetcher(given)
        pairs = [item.strip().partition("=") for item in given.get("extensions", "").split(",") if item]
        self._extensions = {name: value for name, _, value in pairs}
        self._lock = threading.Lock()
        self._token, self._expiry, self._renew_at = "", 0.0, 0.0

    def current(self) -> tuple[str, float]:
        """A token, and when it expires in Unix seconds."""
        with self._lock:
            if (now := time.time()) >= self._renew_at:
                try:
                    answer = self._fetch()
                    token, expiry = (answer, now + _UNKNOWN_LIFE) if isinstance(answer, str) else answer
                    self._expiry = expiry / 1000 if expiry > _MILLISECONDS_FROM else expiry
                except Exception as error:  # The user's function may raise anything.
                    raise UserError(f"no token came from {self._way}: {error}") from None
                self._token, self._renew_at = token.strip(), (now + self._expiry) / 2
            return self._token, self._expiry

    def token(self) -> str:
        return self.current()[0]

    def extensions(self) -> dict[str, str]:
        return self._extensions

    def for_librdkafka(self, _: object) -> tuple[str, float, str, dict[str, str]]:
        return *self.current(), "", self._extensions


def _fetcher(given: Mapping[str, str]) -> Callable[[], Any]:
    if "token.file" in given:
        return Path(given["token.file"]).read_text
    if "token.provider" in given:
        try:
            function = pkgutil.resolve_name(given["token.provider"])
        except (ImportError, AttributeError, ValueError) as error:
            raise UserError(f"{PREFIX}token.provider must name a function as MODULE:NAME: {error}") from None
        return partial(function, given["config"]) if "config" in given else partial(function)
    if urlsplit(given["token.endpoint.url"]).scheme not in ("http", "https"):
        raise UserError(f"{PREFIX}token.endpoint.url must begin with https:// or http://")
    if not {"client.id", "client.secret"} <= given.keys():
        raise UserError(f"{PREFIX}token.endpoint.url needs {PREFIX}client.id and {SECRET}")
    return partial(_client_credentials, given)


def _client_credentials(given: Mapping[str, str]) -> tuple[str, float]:
    """RFC 6749, section 4.4."""
    form = {"grant_type": "client_credentials"} | ({"scope": given["scope"]} if "scope" in given else {})
    client = f"{quote_plus(given['client.id'])}:{quote_plus(given['client.secret'])}"
    request = urllib.request.Request(given["token.endpoint.url"], urlencode(form).encode())
    request.add_unredirected_header("Authorization", f"Basic {base64.b64encode(client.encode()).decode()}")
    with urllib.request.urlopen(request, timeout=10) as response:
        answer = json.load(response)
    return answer["access_token"], time.time() + float(answer.get("expires_in", _UNKNOWN_LIFE))
