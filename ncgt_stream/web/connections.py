"""Bounds what HTTP clients can hold: how many sockets, and for how long without a sign of life."""

import asyncio
import socket
import sys
import time
from typing import Any, Final

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

MAX_CONNECTIONS: Final = 1000
PATIENCE_SECONDS: Final = 10.0
"""For a request to arrive in full, and for a client to take more of an answer."""


def connection_limit() -> int:
    """A quarter of the files that the process may open. The rest are for the source and the state."""
    if sys.platform == "win32":
        return 128
    import resource

    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return MAX_CONNECTIONS if files == resource.RLIM_INFINITY else min(MAX_CONNECTIONS, files // 4)


class BoundedServer(uvicorn.Server):
    """asyncio accepts as many connections at once as its backlog, before any can be closed, and gives the
    system's queue the same length. The first must be small, and the second large."""

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        queue, self.config.backlog = self.config.backlog, max(8, connection_limit() // 4)
        await super().startup(sockets)
        for listener in sockets or ():
            listener.listen(queue)


class BoundedProtocol(H11Protocol):
    """At the limit, the connection that has kept us waiting longest makes way, so health still answers."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._waiting_since, self._unsent = time.monotonic(), 0
        self._timer = self.loop.call_later(PATIENCE_SECONDS / 10, self._look)
        if len(self.connections) > connection_limit():
            others: Any = self.connections
            victim = min(filter(BoundedProtocol._awaits_request, others), key=lambda c: c._waiting_since)
            self.connections.discard(victim)
            victim.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def on_response_complete(self) -> None:
        self._waiting_since = time.monotonic()
        super().on_response_complete()

    def _awaits_request(self) -> bool:
        return self.cycle is None or self.cycle.response_complete or self.cycle.more_body

    def _look(self) -> None:
        now, unsent = time.monotonic(), self.transport.get_write_buffer_size()
        if unsent != self._unsent or not (unsent or self._awaits_request()):
            self._waiting_since, self._unsent = now, unsent
        if now > self._waiting_since + PATIENCE_SECONDS:
            self.transport.abort()
        else:
            self._timer = self.loop.call_later(PATIENCE_SECONDS / 10, self._look)
