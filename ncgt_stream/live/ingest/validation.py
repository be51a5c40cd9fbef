"""Checks on decoded events. The engine refuses a whole batch for one bad value, so none may reach it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ncgt_stream.batch import ADD, ADD_NODE, REMOVE, REMOVE_NODE, EventBatch
from ncgt_stream.ids import id_fault
from ncgt_stream.limits import MAX_ID_BYTES, MAX_WEIGHT, MIN_WEIGHT


def tabulate(events: EventBatch, times: NDArray[np.float64]) -> tuple[pl.DataFrame, dict[int, str]]:
    """The events as a table, and the cause for each bad row. `times` stand in where an event has none."""
    faults: dict[int, str] = {}
    ops = np.full(len(events), ADD, np.int8) if events.ops is None else events.ops
    weights = np.ones(len(events)) if events.weights is None else events.weights
    if events.times is not None:
        times = np.where(np.isnan(events.times), times, events.times)
    faults.update(_value_faults(ops, weights, times))
    columns = {"source": _ids(events.sources, faults), "target": _ids(events.targets, faults)}
    return pl.DataFrame({**columns, "op": ops, "weight": weights, "time": times}), faults


def _value_faults(
    ops: NDArray[np.int8], weights: NDArray[np.float64], times: NDArray[np.float64]
) -> Iterator[tuple[int, str]]:
    for row in np.flatnonzero(~np.isin(ops, (ADD, REMOVE, ADD_NODE, REMOVE_NODE))).tolist():
        yield row, f"unknown operation {ops[row]}"
    for row in np.flatnonzero(~((weights >= MIN_WEIGHT) & (weights <= MAX_WEIGHT))).tolist():
        yield row, f"the weight {weights[row]:g} is not between {MIN_WEIGHT:g} and {MAX_WEIGHT:g}"
    for row in np.flatnonzero(np.isinf(times)).tolist():
        yield row, "the time is infinite"


def _ids(nodes: list[Any], faults: dict[int, str]) -> pl.Series:
    """Integers if all are, else text: to the engine, 7 and "7" are one node."""
    if _are_text_ids(nodes):
        return pl.Series(nodes, dtype=pl.String)
    kinds = set(map(type, nodes))
    with suppress(OverflowError, ValueError):
        if kinds <= {int}:
            return pl.Series(np.fromiter(nodes, np.int64, len(nodes)))
        if kinds == {int, str} and _are_text_ids(spelled := list(map(str, nodes))):
            return pl.Series(spelled, dtype=pl.String)
    texts = []
    for row, node in enumerate(nodes):
        if fault := id_fault(str(node) if type(node) is int else node):  # JSON has integers of any size.
            faults[row] = fault
        texts.append(None if fault else str(node))
    return pl.Series(texts, dtype=pl.String)


def _are_text_ids(nodes: list[Any]) -> bool:
    """Whether all are text and valid, in one pass over the objects."""
    try:
        text = np.frombuffer("\0".join(["", *nodes, ""]).encode(), np.uint8)
    except (TypeError, ValueError):
        return False
    lengths = np.diff(np.flatnonzero(text == 0)) - 1
    return len(lengths) == len(nodes) > 0 and lengths.min() > 0 and lengths.max() <= MAX_ID_BYTES
