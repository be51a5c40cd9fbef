"""Who may read what: the token, the Host header and cross-origin requests."""

import hmac
import ipaddress
import logging
import os
import re
import secrets
from pathlib import Path

from starlette.datastructures import Headers
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ncgt_stream.errors import UserError
from ncgt_stream.web.pages import explorer_page

log = logging.getLogger(__name__)

_SCRAPED = ("/metrics", "/healthz", "/readyz")
_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
]
NO_TOKEN_SET = (
    "the API and explorer are off, because the service listens beyond loopback and has no token: "
    "set NCGT_TOKEN or NCGT_TOKEN_FILE"
)


def find_token(file: str | Path | None) -> str | None:
    """The token in `file`, or else the one that the environment gives. A missing file gets a random one."""
    token, place = os.environ.get("NCGT_TOKEN"), "NCGT_TOKEN"
    if not file and not token:
        file = os.environ.get("NCGT_TOKEN_FILE")
    if file:
        path = Path(file)
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as created:
                print(secrets.token_urlsafe(24), file=created)
            log.info("Wrote a new token for the API and explorer to %s", path)
        token, place = path.read_text(encoding="utf-8-sig", errors="replace"), str(path)
    elif not token:
        return None
    if not re.fullmatch(r"[!-~]+", token := token.strip()):
        raise UserError(f"{place} must hold the token as one word of printable ASCII")
    return token


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """Refuses what may not be read, before any route sees it, and marks every answer as private."""

    def __init__(self, app: ASGIApp, *, loopback: bool, token: str | None) -> None:
        self._app = app
        self._loopback = loopback
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = b"no-cache" if scope["path"].startswith("/assets/") else b"no-store"
                message["headers"] = [*message["headers"], *_HEADERS, (b"cache-control", caching)]
            await send(message)

        refusal = self._refusal(scope["path"], Headers(scope=scope))
        await (refusal or self._app)(scope, receive, send_marked)

    def _refusal(self, path: str, headers: Headers) -> Response | None:
        host = re.sub(r":\d+$", "", headers.get("host", "")).strip("[]")
        if self._loopback and not is_loopback(host):
            return _error(403, "this service answers only to the host names localhost, 127.0.0.1 and [::1]")
        if path != "/" and _from_another_origin(headers):
            return _error(403, "pages of another origin may not read this service")
        if path in _SCRAPED:
            return None
        if self._token is None:
            return None if self._loopback else _error(403, NO_TOKEN_SET)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), self._token.encode()):
            return None
        if path.startswith("/assets/"):
            return None
        # A browser cannot send the header when it navigates. The page holds no data, and asks for the token.
        detail = "send the token as `Authorization: Bearer TOKEN`"
        refusal = HTMLResponse(explorer_page(), 401) if path == "/" else _error(401, detail)
        refusal.headers["www-authenticate"] = "Bearer"
        return refusal


def _from_another_origin(headers: Headers) -> bool:
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")


def _error(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status)
