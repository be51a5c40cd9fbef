"""Turns a feed's state of format 1, which held the store's slots as they lay, into today's."""

from hashlib import blake2b
from typing import Any

import numpy as np

from ncgt_stream.live.protocols import Arrays

_FREE, _DELETED = -2, 2


def upgrade(arrays: Arrays, meta: dict[str, Any]) -> tuple[Arrays, dict[str, Any]]:
    ties = arrays["ties"]
    sources, targets = np.where(ties >= 0, [ties >> 32, ties & 0xFFFFFFFF], -1)
    # The records of a deleted account stayed until a sweep, without its name. The last item is for -1.
    named = np.array([*map(bool, arrays["names"].tobytes().decode().split("\0")), True])
    kept = (ties != _FREE) & named[sources] & named[targets]
    columns = {name: arrays[name] for name in ("tables", "times", "positions", "deadlines")}
    columns |= {"keys": arrays["keys"].reshape(-1, 16), "sources": sources, "targets": targets}
    deleted = dict(meta["deleted_accounts"])
    digests = b"".join(blake2b(name.encode(), digest_size=16).digest() for name in deleted)
    accounts = {
        "names": arrays["names"],
        "status_accounts": np.frombuffer(digests, np.uint8).reshape(-1, 16),
        "status_state": np.full(len(deleted), _DELETED),
        "status_time": np.array(list(deleted.values()), float),
        "status_position": np.zeros(len(deleted), np.int64),
        "status_void_until": np.array(list(deleted.values()), float),
    }
    tables: dict[str, Any] = {
        "names": {},
        "topics": {},
        "unique_pairs": [],
        "snapshots": {},
        "last_deletes": {},
        "whole": {},
    }
    upgraded = {"clock": meta["clock"], "truncations": meta["truncations"], "tables": tables}
    return {name: column[kept] for name, column in columns.items()} | accounts, upgraded
