"""Bluesky's Jetstream, versions 1 and 2: follows, and on request likes and reposts."""

import math
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, Final

import msgspec

from ncgt_connectors.feeds.accounts import ACTIVE, DELETED, HIDDEN
from ncgt_connectors.feeds.feed import Envelope, Feed, Refused, account, check_options
from ncgt_connectors.feeds.record_store import Version
from ncgt_connectors.messages import parse
from ncgt_stream.errors import UserError
from ncgt_stream.live.protocols import FormatSettings

COLLECTIONS: Final = {
    "follows": "app.bsky.graph.follow",
    "likes": "app.bsky.feed.like",
    "reposts": "app.bsky.feed.repost",
}
_REVISION_DIGITS: Final = str.maketrans(
    "234567abcdefghijklmnopqrstuvwxyz", "0123456789abcdefghijklmnopqrstuv"
)

Count = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
Moment = Annotated[datetime, msgspec.Meta(tz=True)]


class Record(msgspec.Struct):
    subject: Any = None


class Commit(msgspec.Struct):
    operation: str = ""
    collection: str = ""
    rkey: str = ""
    rev: str = ""
    record: Record | None = None


class Account(msgspec.Struct):
    active: bool | None = None
    status: str | None = None
    seq: Count | None = None

    def state(self) -> int:
        """A status such as `throttled` may come with an account that is still active."""
        if self.active or (self.active is None and self.status in (None, "active")):
            return ACTIVE
        return DELETED if self.status == "deleted" else HIDDEN


class Stamp(msgspec.Struct, gc=False):
    """The part of a frame that tells its place in the stream, or that it is a notice."""

    time_us: Count | None = None
    time: Moment | None = None
    seq: Count | None = None
    payload: "Stamp | None" = None
    error: str | None = None
    name: str | None = None


class Frame(Commit):
    """Version 1 nests the commit. Version 2 has its fields at the top, all inside `payload`."""

    did: str | None = None
    time_us: Count | None = None
    time: Moment | None = None
    commit: Commit | None = None
    account: Account | None = None
    sync: Commit | None = None
    payload: "Frame | None" = None
    type: str = msgspec.field(default="", name="$type")


def collections(options: Mapping[str, str]) -> list[str]:
    """The collections that the format's options ask for."""
    check_options(options, ["ties"], "the format jetstream")
    names = [name.strip() for name in options.get("ties", "follows").split(",")]
    if unknown := [name for name in names if name not in COLLECTIONS]:
        raise UserError(f"ties={unknown[0]} is unknown; list some of {','.join(COLLECTIONS)}")
    return [COLLECTIONS[name] for name in dict.fromkeys(names)]


class Jetstream(Feed[Frame]):
    def __init__(self, settings: FormatSettings) -> None:
        super().__init__(settings, msgspec.json.Decoder(Frame))
        self._collections = collections(settings.options)
        self._stamps = msgspec.json.Decoder(Stamp)

    def own_times(self, payloads: list[bytes | None]) -> list[float]:
        stamps = parse(self._stamps, payloads)[0]
        return [(stamp and _seconds(stamp.payload or stamp)) or math.nan for stamp in stamps]

    def take(self, message: Frame | None, envelope: Envelope) -> None:
        if message is None:
            return
        frame = message.payload or message
        if frame.did is None:
            if frame.type == "error" or frame.type.endswith("#info"):
                return
            raise Refused("not a Jetstream event: it has no `did`")
        did, commit = account(frame.did, "`did`"), frame.commit or frame
        is_wanted = commit.collection in self._collections
        time = self.time_of(_seconds(frame), envelope, removes=not is_wanted or commit.operation == "delete")
        if is_wanted:
            self._take_commit(did, commit, time)
            return
        self.store.advance(time)
        if frame.account is not None:
            self.store.set_status(did, frame.account.state(), Version(time, frame.account.seq or 0))
        elif frame.sync is not None:  # The account's records as they now are will follow.
            self.store.delete_own_records(did, Version(time, _revision(frame.sync.rev)))

    def _take_commit(self, did: str, commit: Commit, time: float) -> None:
        if not commit.rkey:
            raise Refused("the commit has no `rkey`")
        key, version = f"{did}\0{commit.rkey}", Version(time, _revision(commit.rev))
        if commit.operation == "delete":
            self.store.advance(time)
            self.store.delete(commit.collection, key, version)
        elif commit.operation in ("create", "update"):
            target = _target(commit.record)
            self.store.advance(time)
            self.store.put(commit.collection, key, version, did, target)
        else:
            raise Refused(f"unknown operation {commit.operation!r:.60}")


def _seconds(frame: Frame | Stamp) -> float | None:
    if frame.time_us is not None:
        return frame.time_us / 1e6
    return None if frame.time is None else frame.time.timestamp()


def _target(record: Record | None) -> str:
    """The account that is followed, or the author of what is liked or reposted."""
    subject = None if record is None else record.subject
    if isinstance(subject, dict) and isinstance(uri := subject.get("uri"), str) and uri.startswith("at://"):
        subject = uri.split("/", 3)[2]
    if not (isinstance(subject, str) and subject.startswith("did:")):
        raise Refused(f"`record.subject` names no DID: {subject!r:.100}")
    return account(subject, "`record.subject`")


def _revision(rev: str) -> int:
    """An account's revisions count up in base 32. Without one, time alone orders its changes."""
    try:
        return int(rev.translate(_REVISION_DIGITS), 32) % 2**63 if len(rev) == 13 else 0
    except ValueError:
        return 0
