"""Turns a service's checkpoint of format 1 into format 2. The engine and the formats read their own parts."""

import secrets

import numpy as np
import polars as pl

from ncgt_stream.live.durability.contents import Checkpoint, read_table, write_table


def upgrade(saved: Checkpoint) -> None:
    arrays, order = saved.part("order")
    events = pl.DataFrame()
    if order["ready"] or order["spans"]:
        events = read_table(arrays["events"])
    ready, waiting = events.slice(0, order["ready"]), events.slice(order["ready"])
    if order["spans"] and not (saved.meta["settings"]["window"] or saved.meta["settings"]["horizon"]):
        waiting = waiting.with_columns(time=arrays["keys"])  # These hold the order, which is all that counts.
    tables = {"ready": ready, "waiting": waiting, "recent": pl.DataFrame()}
    ingest = {
        "events": 1,  # Format 1 kept no count, and only 0 has a meaning.
        "bad_streak": 0,
        "bad_cause": "",
        "last_cut": "-inf",
        "tips": {},
        "sampled": [],
        "spans": {
            "ready": [("", ready.height)] * bool(ready.height),
            "waiting": order["spans"],
            "recent": [],
        },
    }
    stored = {name: write_table(table) for name, table in tables.items()}
    saved.add("ingest", (stored | {"samples": np.empty(0)}, ingest))
    saved.is_upgraded = True
    saved.meta["id"] = secrets.token_hex(8)
    saved.meta["initial_pending"] = False
    saved.meta["settings"] |= {"half_life": None}
    saved.meta["trail"] = {
        "marks": [saved.meta["id"]],
        "next_id": 0,
        "next_event": 0,
        "unsent": saved.meta["unsent"],
    }
