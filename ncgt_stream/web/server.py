"""The service's one HTTP server: metrics, health, the API and the explorer."""

import logging
import re
import socket
import sys
import threading
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from fastapi.staticfiles import StaticFiles

from ncgt_stream.batch import EventBatch
from ncgt_stream.engine.update import Update
from ncgt_stream.engine_lock import EngineLock
from ncgt_stream.errors import UserError
from ncgt_stream.metrics import CONTENT_TYPE, Metrics
from ncgt_stream.web import access, api, pages, schemas
from ncgt_stream.web.connections import BoundedProtocol, BoundedServer
from ncgt_stream.web.recent import Recent

if TYPE_CHECKING:
    from ncgt_stream.engine import Engine

log = logging.getLogger(__name__)

# A request gives up the interpreter about a dozen times, and each time waits this long for a busy decoder.
_SWITCH_INTERVAL = 0.0005


class Server:
    """Serves from a thread of its own while the `with` block runs.

    >>> with Server("127.0.0.1:9108") as server:  # doctest: +SKIP
    ...     server.attach(engine)
    ...     pipeline.run(batches, engine, lock=server.lock, locked_sinks=[server.sink])

    Health answers at once, and the metrics and API after `attach`. Hold `lock` for every call of the engine.
    Setting `not_ready` to a reason makes /readyz fail with it.
    """

    def __init__(
        self,
        listen: str = "127.0.0.1:9108",
        *,
        token_file: str | Path | None = None,
        title: str = "",
    ) -> None:
        self.lock = EngineLock()
        self.not_ready: str | None = api.STARTING
        self._title = title
        self._token = access.find_token(token_file)
        self._socket = _bind(listen)
        host, self.port = self._socket.getsockname()[:2]
        self._loopback = access.is_loopback(host)
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = f"http://[{host}]:{self.port}/" if ":" in host else f"http://{host}:{self.port}/"
        self._app = _application(self)
        config = uvicorn.Config(
            access.Guard(self._app, loopback=self._loopback, token=self._token),
            lifespan="off",
            http=BoundedProtocol,  # It is built on h11, which limits the size of a request's head.
            ws="none",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        self._uvicorn = BoundedServer(config)
        self._thread = threading.Thread(
            target=self._uvicorn.run, args=([self._socket],), name="ncgt-http", daemon=True
        )

    def __enter__(self) -> Self:
        if not self._loopback and self._token is None:
            log.warning("Serving metrics and health only; %s", access.NO_TOKEN_SET)
        self._switch_interval = sys.getswitchinterval()
        sys.setswitchinterval(min(self._switch_interval, _SWITCH_INTERVAL))
        self.lock.start()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        if graph := self._app.state.graph:
            graph.closing = True
        self._uvicorn.should_exit = True
        self._thread.join(5)
        self.lock.stop()
        self._socket.close()
        sys.setswitchinterval(self._switch_interval)

    def attach(self, engine: "Engine", remembered: dict[str, Any] | None = None) -> None:
        """Start answering for `engine`. `remembered` is what `remember` gave when the engine was saved."""
        self.metrics = Metrics(engine, self.lock)
        self._recent = Recent(engine, remembered["events"] if remembered else [])
        self._app.state.graph = api.Graph(engine, self.lock, self._recent, self._title)
        self.not_ready = None

    def forget_events(self) -> None:
        """The engine has adopted other ids, so the events up to here are about none of its communities."""
        graph = self._app.state.graph
        graph.recent = self._recent = Recent(graph.engine, [])
        self.metrics.read_engine()

    def sink(self, batch: EventBatch, update: Update, seconds: float) -> None:
        """Note a batch for the metrics, event feed and timeline. Call it before letting go of `lock`."""
        self.metrics(batch, update, seconds)
        self._recent(batch, update, seconds)

    def remember(self) -> dict[str, Any]:
        """The recent lifecycle events as JSON values, so that lineages outlast a restart."""
        return self._recent.remember()


def _bind(listen: str) -> socket.socket:
    match = re.fullmatch(r"(?:\[(.+)\]:|([^:/]*):)?([0-9]{1,5})", listen)
    if not match or int(match[3]) > 65535:
        raise UserError(f"cannot listen on {listen!r}: give HOST:PORT, such as 127.0.0.1:9108")
    host = match[1] or match[2] or "127.0.0.1"
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, int(match[3])), family=family)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise UserError(f"cannot listen on {listen}: {cause}; choose another address with --listen") from None
    # Connections inherit this. Without it an answer's body waits 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _application(server: Server) -> FastAPI:
    app = FastAPI(
        title="ncgt-stream",
        version=version("ncgt-stream"),
        summary="The communities of a live graph. Each answer is one view between batches, and says which.",
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        max_body_size=api.MAX_BODY_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # Paths hold node ids.
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.graph = None
    app.include_router(
        api.router, responses={"4XX": {"model": schemas.Problem}, 503: {"model": schemas.Problem}}
    )
    description = app.openapi

    def described_with_token() -> dict[str, Any]:
        schema = description()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return {**schema, "security": [{"token": []}, {}]}

    app.openapi = described_with_token  # type: ignore[method-assign]

    @app.exception_handler(RequestValidationError)
    async def bad_request(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        cause = first["msg"]
        if first["loc"] == ("body",):
            cause = 'send an object such as {"ids": ["a"]}, with Content-Type: application/json'
        return JSONResponse({"detail": f"{'.'.join(map(str, first['loc']))}: {cause}"}, 422)

    @app.get("/metrics", include_in_schema=False)
    def metrics() -> Response:
        if app.state.graph is None:
            return PlainTextResponse(f"{api.STARTING}\n", 503)
        return Response(server.metrics.render(), headers={"content-type": CONTENT_TYPE})

    @app.api_route("/healthz", methods=["GET", "HEAD"], include_in_schema=False)
    async def healthz() -> Response:
        return PlainTextResponse("ok\n")

    @app.api_route("/readyz", methods=["GET", "HEAD"], include_in_schema=False)
    async def readyz() -> Response:
        reason = server.not_ready
        return PlainTextResponse(f"{reason or 'ready'}\n", 503 if reason else 200)

    @app.get("/", include_in_schema=False)
    async def explorer() -> Response:
        return HTMLResponse(pages.explorer_page())

    app.mount("/assets", StaticFiles(directory=pages.ASSETS, packages=[pages.PLOTLY_FOLDER]))
    return app
