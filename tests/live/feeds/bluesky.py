"""Invented Bluesky accounts, their events in both versions of Jetstream, and a server that sends them."""

import json
import random
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.ops.support import ties

FOLLOW, LIKE, POST = "app.bsky.graph.follow", "app.bsky.feed.like", "app.bsky.feed.post"
XRPC = "/xrpc/network.bsky.jetstream.subscribeEvents"
START = 1_750_000_000


def did(name):
    return f"did:plc:invented{name}"


@dataclass(frozen=True)
class Happening:
    time: float
    who: str
    operation: str
    """create, update, delete, sync, or an account's new status."""
    rkey: str = ""
    whom: str = ""
    collection: str = FOLLOW

    @property
    def time_us(self):
        return round((START + self.time) * 1e6)

    def frame(self, version=1, seq=0):
        digits = "234567abcdefghijklmnopqrstuvwxyz"
        rev = "".join(digits[self.time_us << 10 >> shift & 31] for shift in range(60, -1, -5))
        if self.operation == "sync":
            kind, body = "sync", {"did": did(self.who), "rev": rev}
        elif self.rkey:
            kind, body = (
                "commit",
                {"operation": self.operation, "collection": self.collection, "rkey": self.rkey},
            )
            body["rev"] = rev
            if self.whom:
                post = {"uri": f"at://{did(self.whom)}/{POST}/3k", "cid": "bafy"}
                body["record"] = {"subject": did(self.whom) if self.collection == FOLLOW else post}
        elif self.operation == "active":
            kind, body = "account", {"active": True, "did": did(self.who)}
        else:
            kind, body = "account", {"active": False, "did": did(self.who), "status": self.operation}
        if version == 1:
            return {"did": did(self.who), "time_us": self.time_us, "kind": kind, kind: body}
        moment = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=self.time_us)
        head = {"$type": f"{XRPC[6:]}#{kind}", "seq": seq, "did": did(self.who)}
        head["time"] = moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        return {"$type": "message", "payload": head | (body if self.rkey else {kind: body})}


def life(count, seed, accounts=40, statuses=()):
    """Follows, likes and their undoing; a few accounts are deleted, or get `statuses`. Times are a little
    out of order."""
    rng = random.Random(seed)
    people, records, latest, story = [str(n) for n in range(accounts)], [], {}, []
    for step in range(count):
        luck = rng.random()
        if luck < 0.01:
            who = people.pop(rng.randrange(accounts))
            people.append(f"n{step}")
            records = [record for record in records if record[0] != who]
            story.append(Happening(step + 0.75, who, "deleted"))
            continue
        if statuses and luck < 0.04:
            who = rng.choice(people)
            latest[who] = max(step, latest.get(who, 0) + 1 / 64)
            story.append(Happening(latest[who], who, rng.choice(statuses)))
            continue
        if luck < 0.4 and records:
            who, rkey, collection = records.pop(rng.randrange(len(records)))
            operation, whom = "delete", ""
        else:
            (who, whom), rkey = rng.sample(people, 2), f"r{step}"
            operation = "delete" if luck > 0.97 else "create"  # Some undo what came before the feed began.
            collection = rng.choice([FOLLOW, FOLLOW, LIKE, POST])
            records += [(who, rkey, collection)] * (operation == "create")
        latest[who] = max(step - rng.randrange(3), latest.get(who, 0) + 1 / 64)
        story.append(Happening(latest[who], who, operation, rkey, whom * (operation == "create"), collection))
    return story


def truth(story, collections=(FOLLOW,), window=None):
    """The graph after each happening has happened once."""
    live, hidden = {}, set()
    for event in story:
        key = event.who, event.collection, event.rkey
        if event.operation == "deleted":
            live = {key: record for key, record in live.items() if event.who not in (record.who, record.whom)}
        elif event.operation == "sync":
            live = {key: record for key, record in live.items() if record.who != event.who}
        elif not event.rkey:
            (hidden.discard if event.operation == "active" else hidden.add)(event.who)
        elif event.operation == "delete":
            live.pop(key, None)
        elif event.collection in collections:
            live[key] = event
    edge = -1 if window is None else max(event.time for event in story) - window
    shown = (
        record for record in live.values() if record.time > edge and not {record.who, record.whom} & hidden
    )
    return ties((did(record.who), did(record.whom)) for record in shown)


class Server:
    """Serves `story`, which may grow, from the cursor asked for. It holds nothing before `floor`.

    When `flaky`, it starts some way before the cursor, repeats events, and drops each connection soon.
    """

    def __init__(self, story, flaky=False):
        self.story, self.flaky, self.floor, self.refusals = story, flaky, 0, 0
        self.queries = []
        self._rng = random.Random(1)
        self._server = serve(self._stream, "127.0.0.1", 0, process_request=self._admit, close_timeout=0.1)
        self.address = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()

    def url(self, version):
        return self.address + ("/subscribe" if version == 1 else XRPC)

    def _admit(self, connection, request):
        url = urlsplit(request.path)
        self.queries.append(query := parse_qs(url.query))
        if url.path not in ("/subscribe", XRPC):
            return connection.respond(404, "no such path")
        if self.refusals:
            self.refusals -= 1
            return connection.respond(503, "busy")
        if url.path == XRPC and {"wantedCollections", "wantedDids"} & query.keys():
            return connection.respond(400, '{"error": "InvalidRequest"}')
        if url.path == XRPC and int(query.get("cursor", [self.floor + 1])[0]) <= self.floor:
            return connection.respond(400, '{"error": "CursorTooOld"}')
        return None

    def _stream(self, connection):
        url = urlsplit(connection.request.path)
        query, version = parse_qs(url.query), 2 if url.path == XRPC else 1
        wanted = query.get("collections") or query["wantedCollections"]
        cursor = int(query.get("cursor", [1])[0])
        later = (index for index, event in enumerate(self.story) if event.time_us >= cursor)
        index = cursor - 1 if cursor < 1e15 else next(later, len(self.story))
        if version == 2 and cursor >= 1e15 and index < self.floor:
            notice = {"$type": f"{XRPC[6:]}#info", "name": "OutdatedCursor"}
            connection.send(json.dumps({"$type": "message", "payload": notice}))
        index, dids = min(index, len(self.story)), query.get("dids") or query.get("wantedDids")
        index = max(self.floor, index - self.flaky * self._rng.randrange(30))
        last = index + self._rng.randrange(100, 300) if self.flaky else None
        with suppress(ConnectionClosed):
            while index != last:
                if index >= len(self.story):
                    with suppress(TimeoutError):
                        connection.recv(0.02)
                    continue
                event, index = self.story[index], index + 1
                if (not event.rkey or event.collection in wanted) and did(event.who) in (
                    dids or [did(event.who)]
                ):
                    for _ in range(1 + (self.flaky and self._rng.random() < 0.1)):
                        connection.send(json.dumps(event.frame(version, index)))
            if self._rng.random() < 0.5:
                connection.socket.shutdown(socket.SHUT_RDWR)
            elif version == 2:
                connection.send('{"$type": "error", "error": "ConsumerTooSlow"}')
