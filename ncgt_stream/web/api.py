"""The routes under /api."""

import asyncio
import queue
import time
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import msgspec
from fastapi import APIRouter, Depends, Header, HTTPException, Query, Request
from fastapi.responses import Response, StreamingResponse
from pydantic import BaseModel, ConfigDict, Field, StrictInt, StrictStr
from starlette.concurrency import iterate_in_threadpool
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.types import Receive, Scope, Send

from ncgt_stream.engine.events import Kind
from ncgt_stream.engine_lock import EngineLock
from ncgt_stream.limits import MAX_ID_BYTES
from ncgt_stream.web import bulk, schemas, views
from ncgt_stream.web.recent import MAX_SECONDS, Recent

if TYPE_CHECKING:
    from ncgt_stream.engine import Engine

T = TypeVar("T")

MAX_BODY_BYTES = 2 << 20
MAX_IDS = 1000
MAX_PAGE = 1000
MAX_MEMBERS = 10_000
MAX_STREAMS = 100
MAX_EXPORTS = 2

STARTING = "the engine is still starting"

_STREAM_POLL = 0.1
_STREAM_HEARTBEAT = 15.0
_INT64 = 2**63 - 1


class _AnyText(PathConvertor):
    regex = "(?s:.+)"


register_url_convertor("node", _AnyText())


class Graph:
    """The engine being served, and all that the routes keep about it."""

    def __init__(self, engine: "Engine", lock: EngineLock, recent: Recent, title: str) -> None:
        self.engine, self.recent, self.title = engine, recent, title
        self.mapper = views.Mapper(engine)
        self.streams = asyncio.Semaphore(MAX_STREAMS)
        self.exports = asyncio.Semaphore(MAX_EXPORTS)
        self.closing = False
        self._lock = lock
        self._directory: bulk.Directory | None = None
        self._directory_lock = asyncio.Lock()

    async def read(self, query: Callable[[], T]) -> T:
        """Run `query` between two batches."""
        try:
            return await asyncio.wrap_future(self._lock.submit(query))
        except queue.Full:
            raise HTTPException(503, "too many queries are waiting", {"retry-after": "1"}) from None

    async def directory(self) -> bulk.Directory:
        def copy() -> tuple[Any, float]:
            started = time.monotonic()
            return self.engine.membership_columns(series=True)[0], time.monotonic() - started

        async with self._directory_lock:
            if self._directory is None or self._directory.expires < time.monotonic():
                self._directory = await asyncio.to_thread(bulk.Directory, *await self.read(copy))
            return self._directory


async def _graph(request: Request) -> Graph:
    graph: Graph | None = request.app.state.graph
    if graph is None:
        raise HTTPException(503, STARTING, {"retry-after": "2"})
    return graph


Served = Annotated[Graph, Depends(_graph)]
Offset = Annotated[int, Query(ge=0, le=2**31 - 1)]
After = Annotated[int | None, Query(ge=-1, description="Only events with a higher number.")]
_NOT_FOUND: dict[int | str, dict[str, Any]] = {404: {"model": schemas.Problem}}


class NodesRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")
    ids: list[Annotated[StrictStr, Field(max_length=MAX_ID_BYTES)] | StrictInt] = Field(
        max_length=MAX_IDS, fail_fast=True
    )
    explain: bool = False


@dataclass
class _Slot:
    """A long answer that holds one of a few places until it ends or its reader leaves."""

    places: asyncio.Semaphore
    what: str

    async def __aenter__(self) -> None:
        if self.places.locked():
            raise HTTPException(429, f"too many {self.what} are open", {"retry-after": "5"})
        await self.places.acquire()

    async def __aexit__(self, *_: object) -> None:
        self.places.release()


class _LongResponse(StreamingResponse):
    def __init__(self, slot: _Slot, content: AsyncIterator[str], media_type: str) -> None:
        super().__init__(content, media_type=media_type)
        self._slot = slot

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._slot:
            await super().__call__(scope, receive, send)


async def _refuse_unknown_parameters(request: Request) -> None:
    """Else a filter that does not exist would seem to have been applied."""
    known = [parameter.alias for parameter in request.scope["route"].dependant.query_params]
    for name in request.query_params:
        if name not in known:
            takes = ", ".join(known) or "none"
            raise HTTPException(
                422, f"query.{name:.100}: there is no such parameter; this path takes {takes}"
            )


router = APIRouter(prefix="/api", dependencies=[Depends(_refuse_unknown_parameters)])


@router.get("/summary")
async def summary(graph: Served) -> schemas.Summary:
    """Counts, modularity and settings."""
    return await graph.read(lambda: views.summary(graph.engine, graph.title))


@router.get("/nodes/{id:node}", responses=_NOT_FOUND)
async def node(graph: Served, id: str) -> schemas.Node:
    """A node's community, shares, place in the tree and game. Percent-encode the id."""
    answer = await graph.read(lambda: views.nodes(graph.engine, [id], explain=True))
    if answer["unknown"]:
        raise HTTPException(404, f"there is no node {id[:MAX_ID_BYTES]!r} after batch {answer['batch']}")
    return {"batch": answer["batch"], **answer["nodes"][0]}


@router.get("/nodes")
async def nodes(
    graph: Served, id: Annotated[list[str], Query(max_length=MAX_IDS)], explain: bool = False
) -> schemas.Nodes:
    """Several nodes in one view: repeat `id`."""
    return await graph.read(lambda: views.nodes(graph.engine, id, explain=explain))


@router.post("/nodes")
async def many_nodes(graph: Served, body: NodesRequest) -> schemas.Nodes:
    """Many nodes in one view."""
    return await nodes(graph, list(map(str, body.ids)), body.explain)


@router.get("/search")
async def search(
    graph: Served,
    q: Annotated[str, Query(min_length=1, max_length=MAX_ID_BYTES)],
    limit: Annotated[int, Query(ge=1, le=views.MAX_LISTED)] = 10,
) -> schemas.Matches:
    """Nodes whose id holds `q` in any case. A node that has only just arrived may need its exact id."""
    candidates = await asyncio.to_thread((await graph.directory()).search, q, 2 * limit)
    answer = await graph.read(lambda: views.matches(graph.engine, [q, *candidates]))
    del answer["nodes"][limit:]
    return answer


@router.get("/communities")
async def communities(
    graph: Served,
    offset: Offset = 0,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 50,
    leaders: Annotated[int, Query(ge=0, le=20, description="Leading members of each.")] = 3,
) -> schemas.Communities:
    """Communities by size, a page at a time."""
    return await graph.read(lambda: views.communities(graph.engine, offset, limit, leaders))


@router.get("/communities/{id}", responses=_NOT_FOUND)
async def community(
    graph: Served, id: int, offset: Offset = 0, limit: Annotated[int, Query(ge=0, le=MAX_MEMBERS)] = 100
) -> schemas.Community:
    """A page of a community's members, with its leaders, blocks, neighbours and lineage."""

    def query() -> schemas.Community:
        past = graph.recent.events(views.MAX_LISTED, community=id)["events"]
        if 0 <= id <= _INT64 and (found := views.community(graph.engine, id, offset, limit, past)):
            return found
        merged = past and past[-1]["kind"] == "merge" and past[-1]["community"] != id
        fate = f": it merged into community {past[-1]['community']}" if merged else ""
        raise HTTPException(404, f"there is no community {id} after batch {graph.engine.batches}{fate}")

    return await graph.read(query)


@router.get("/map")
async def community_map(graph: Served, limit: Annotated[int, Query(ge=1, le=300)] = 60) -> schemas.Map:
    """The largest communities and the strongest ties between them."""
    return await graph.read(lambda: graph.mapper(limit))


@router.get("/timeline")
async def timeline(
    graph: Served, seconds: Annotated[int, Query(ge=1, le=MAX_SECONDS)] = 300
) -> schemas.Timeline:
    """Modularity, counts and throughput for each of the last seconds."""
    return graph.recent.timeline(seconds)


@router.get("/events")
async def events(
    graph: Served,
    after: After = None,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100,
    kind: Kind | None = None,
    community: int | None = None,
) -> schemas.Events:
    """The latest lifecycle events, or the next ones after a number. Oldest first."""
    return graph.recent.events(limit, after=after, kind=kind, community=community)


@router.get(
    "/events/stream", response_class=Response, responses={200: {"content": {"text/event-stream": {}}}}
)
async def event_stream(
    graph: Served, after: After = None, last_event_id: Annotated[int | None, Header(ge=-1)] = None
) -> Response:
    """Lifecycle events as they happen, as server-sent events. A `gap` event names those no longer held."""
    latest = graph.recent.events(1)["latest"]
    now = -1 if latest is None else latest
    # A reader is ahead of the service if that has started afresh. It would hear nothing for a long time.
    start = min(next(number for number in (last_event_id, after, now) if number is not None), now)
    return _LongResponse(_Slot(graph.streams, "streams"), _follow(graph, start), "text/event-stream")


async def _follow(graph: Graph, after: int) -> AsyncIterator[str]:
    spoke = -_STREAM_HEARTBEAT
    while not graph.closing:
        if found := graph.recent.events(MAX_PAGE, after=after)["events"]:
            yield "".join(_messages(found, after))
            after, spoke = found[-1]["number"], time.monotonic()
        elif time.monotonic() - spoke >= _STREAM_HEARTBEAT:
            yield ": alive\n\n"
            spoke = time.monotonic()
        await asyncio.sleep(0 if len(found) == MAX_PAGE else _STREAM_POLL)


def _messages(events: list[schemas.Event], after: int) -> Iterator[str]:
    if events[0]["number"] > after + 1:
        yield f'event: gap\ndata: {{"first":{after + 1},"last":{events[0]["number"] - 1}}}\n\n'
    for event in events:
        yield f"id: {event['number']}\ndata: {msgspec.json.encode(event).decode()}\n\n"


@router.get("/export", response_model=schemas.Export)
async def export(graph: Served, edges: bool = False) -> Response:
    """Every node's community, and with `edges` every edge, from one view."""

    async def content() -> AsyncIterator[str]:
        copy = await graph.read(lambda: bulk.copy_tables(graph.engine, edges=edges))
        async for piece in iterate_in_threadpool(bulk.export(*copy)):
            yield piece

    return _LongResponse(_Slot(graph.exports, "exports"), content(), "application/json")
