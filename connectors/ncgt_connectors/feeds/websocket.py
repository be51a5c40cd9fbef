"""A Jetstream server as a source. It reconnects by itself, and resumes from its cursor."""

import logging
import time
from typing import Any, Final
from urllib.parse import parse_qsl, urlencode, urlsplit

import msgspec
from websockets.exceptions import ConnectionClosed, InvalidStatus, InvalidURI, WebSocketException
from websockets.sync.client import ClientConnection, connect

from ncgt_connectors.feeds.feed import check_options
from ncgt_connectors.feeds.jetstream import Stamp, collections
from ncgt_connectors.messages import parse
from ncgt_stream.errors import UserError
from ncgt_stream.limits import MAX_MESSAGE_BYTES
from ncgt_stream.live.protocols import Records, Source, SourceSettings
from ncgt_stream.words import plural

log = logging.getLogger("ncgt_stream")

REWIND: Final = 10 * 10**6
"""Microseconds by which a time cursor is set back, as times are not quite in order."""
GAP: Final = 60 * 10**6
"""A resumed stream that starts this long after the last message may have lost what lay between."""
FIRST_PAUSE: Final = 0.05
LONGEST_PAUSE: Final = 30.0
POLL_BYTES: Final = 32 * 2**20
LOOKBACK: Final = 36 * 3600 * 10**6
"""What a server holds by default."""
_HEARD_STEP: Final = 600 * 10**6
_VERSION_2_NAMES: Final = {"wantedDids": "dids", "wantedCollections": "collections"}


class JetstreamSocket(Source):
    def __init__(self, settings: SourceSettings) -> None:
        if settings.format != "jetstream":
            raise UserError("a WebSocket source needs --format jetstream: only that can resume without loss")
        check_options(settings.options, [], "a WebSocket source")
        try:
            url = urlsplit(settings.url)
        except ValueError as error:
            raise UserError(f"the WebSocket URL is malformed: {error}") from None
        self._url = url._replace(path=url.path.rstrip("/") or "/subscribe")
        self._name = url.netloc.rpartition("@")[2] + self._url.path
        self._is_xrpc = "/xrpc/" in url.path
        self._settings = settings
        self._collections = collections(settings.format_options)
        self._decoder = msgspec.json.Decoder(Stamp)
        position = settings.position or {}
        self._time_us: int | None = position.get("time_us")
        # Each server numbers events in its own way, so on another one only the time is of use.
        self._seq: int | None = position.get("seq") if position.get("server") == self._name else None
        self._socket: ClientConnection | None = None
        self._has_connected = self._is_resuming = False
        self._is_clamped = False
        """The server has shown that it may start later than it is asked to."""
        self._is_filtered = any(name in ("wantedDids", "dids") for name, _ in parse_qsl(url.query))
        self._heard_us: int | None = position.get("heard_us")
        """With a filter: until when a connection had given all there was, by this machine's clock."""
        self._pause, self._retry_at = FIRST_PAUSE, 0.0

    def poll(self, timeout: float, limit: int) -> list[Records]:
        if self._socket is None:
            time.sleep(min(timeout, max(0.0, self._retry_at - time.monotonic())))
            if time.monotonic() >= self._retry_at:
                self._connect()
        if self._socket is None:
            return []
        payloads: list[bytes | None] = []
        size = 0
        try:
            while len(payloads) < limit and size < POLL_BYTES:
                payloads.append(frame := self._socket.recv(0 if payloads else timeout, decode=False))
                size += len(frame)
        except TimeoutError:
            if self._is_filtered and not payloads:
                self._note_quiet()
        except ConnectionClosed as error:
            self._lose(error)
        return self._records(payloads) if payloads else []

    def position(self) -> dict[str, Any]:
        return {"server": self._name, "time_us": self._time_us, "seq": self._seq, "heard_us": self._heard_us}

    def connected(self) -> bool:
        return self._socket is not None

    def close(self) -> None:
        if self._socket is not None:
            self._socket.close()
            self._socket = None

    def _records(self, payloads: list[bytes | None]) -> list[Records]:
        """Move the cursor over the payloads. One that cannot be read is the format's to refuse."""
        offsets = []
        believable = (time.time() + 3600) * 1e6
        for frame in parse(self._decoder, payloads)[0]:
            stamp = Stamp() if frame is None else frame.payload or frame
            if stamp.error is not None:
                log.warning("%s reports %.200r", self._name, stamp.error)
            if stamp.name == "OutdatedCursor":
                self._is_clamped = True
            time_us = stamp.time_us if stamp.time is None else round(stamp.time.timestamp() * 1e6)
            if time_us is not None and 1e15 <= time_us <= believable:
                if self._is_resuming and not self._takes_up(stamp.seq, time_us):
                    return []
                if self._time_us is None or time_us > self._time_us:
                    self._pause = FIRST_PAUSE
                self._time_us = time_us
            if stamp.seq is not None:
                self._seq = stamp.seq
            offsets.append(self._seq or self._time_us or 0)
        return [Records(self._name, payloads, offsets)]

    def _takes_up(self, seq: int | None, time_us: int) -> bool:
        """Check the first event of a connection. False if the connection has been dropped for another."""
        self._is_resuming = False
        if self._time_us is None:
            return True
        if self._seq is None or seq is None:
            self._check_gap(time_us)
            return True
        # Asked for a number that it has not reached, a server starts at the present and does not say so.
        self._is_clamped = seq <= self._seq and time_us > self._time_us
        if self._is_clamped or (time_us > self._time_us + GAP and not self._is_filtered):
            log.info("%s does not go on from number %d, so it is asked by time", self._name, self._seq)
            self._seq = None
            self.close()
        return self._socket is not None

    def _check_gap(self, first: int) -> None:
        """Given a time that it no longer holds, a server starts later, and version 1 does not say so."""
        known = max(self._time_us or 0, self._heard_us or 0)
        is_clamped, self._is_clamped = self._is_clamped, False
        if is_clamped:
            is_lost = first > known
        elif self._is_filtered:  # Silence is then no sign.
            is_lost = not self._is_xrpc and first > known + GAP and time.time() * 1e6 > known + LOOKBACK
        else:
            is_lost = first > known + GAP
        window = self._settings.window
        if not is_lost or (window is not None and first / 1e6 <= time.time() - window):
            return
        minutes = plural(max(1, round((first - known) / 6e7)), "minute")
        loss = f"{self._name} no longer holds the {minutes} after the cursor"
        if not self._settings.accept_lost_messages:
            raise UserError(f"{loss}. Start with a new --state, or go on with --accept-lost-messages")
        log.warning("%s; going on without them", loss)

    def _note_quiet(self) -> None:
        """In steps, as each change of the position costs a checkpoint."""
        now = round(time.time() * 1e6)
        if now > (self._heard_us or 0) + _HEARD_STEP and not self._is_clamped and self._is_held(now):
            self._heard_us = now

    def _is_held(self, now: int) -> bool:
        """Whether the server can be taken to have gone on from the cursor."""
        return not self._is_resuming or now < max(self._time_us or now, self._heard_us or 0) + LOOKBACK

    def _connect(self) -> None:
        try:
            # The limit leaves room for the service to set an oversized message aside and go on.
            self._socket = connect(
                self._address(),
                open_timeout=5,
                close_timeout=1,
                max_size=4 * MAX_MESSAGE_BYTES,
                max_queue=256,
            ).__enter__()
        except (InvalidURI, ValueError):
            raise UserError(f"{self._name} is not a valid WebSocket address") from None
        except InvalidStatus as error:
            body = bytes(error.response.body or b"")[:200].decode(errors="replace").strip()
            if "CursorTooOld" in body and self._seq is not None and self._time_us is not None:
                self._seq = None  # By time the server starts where it can, and the gap is then checked.
            else:
                self._lose(f"HTTP {error.response.status_code} {body!r}")
        except (OSError, WebSocketException) as error:
            self._lose(error)
        else:
            self._has_connected, self._is_resuming = True, True
            log.info("connected to %s", self._name)

    def _lose(self, cause: object) -> None:
        self.close()
        if not self._has_connected and self._time_us is None:
            raise UserError(f"cannot connect to {self._name}: {cause}")
        log.warning("no connection to %s (%s); trying again in %.2g s", self._name, cause, self._pause)
        self._retry_at = time.monotonic() + self._pause
        self._pause = min(2 * self._pause, LONGEST_PAUSE)

    def _address(self) -> str:
        query = parse_qsl(self._url.query)
        wanted = "collections" if self._is_xrpc else "wantedCollections"
        if self._is_xrpc:
            query = [(_VERSION_2_NAMES.get(name, name), value) for name, value in query]
        if wanted not in dict(query):
            query += [(wanted, collection) for collection in self._collections]
        cursor = self._seq
        if cursor is None and self._time_us is not None:
            cursor = max(self._time_us - REWIND, (self._heard_us or 0) - LOOKBACK // 2)
        if cursor is not None:
            query = [(name, value) for name, value in query if name != "cursor"] + [("cursor", str(cursor))]
        return self._url._replace(query=urlencode(query)).geturl()
