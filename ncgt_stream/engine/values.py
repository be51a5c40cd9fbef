"""Checks of the ops, weights and times of a batch. A bad value is refused by row."""

import math
from collections.abc import Callable
from datetime import UTC, date, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.batch import ADD, ADD_NODE, REMOVE, REMOVE_NODE
from ncgt_stream.errors import BadEventError, UserError
from ncgt_stream.limits import MAX_WEIGHT, MIN_WEIGHT

Time = float | date | np.datetime64
NO_OPS = np.empty(0, np.int8)
NO_FLOATS = np.empty(0, np.float64)
_EPOCH, _SECOND = np.datetime64(0, "s"), np.timedelta64(1, "s")
_OPS = (ADD, REMOVE, ADD_NODE, REMOVE_NODE)
_OP_BYTES = np.array(_OPS, np.int8).tobytes()


def _number(value: Any) -> float:
    try:
        return math.nan if isinstance(value, str | bytes) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def op_of(value: Any, row: int = 0) -> float:
    if _number(value) not in _OPS:
        raise BadEventError(row, f"an op must be 1 (add), -1 (remove), or 2 and -2 for a node, not {value!r}")
    return _number(value)


def weight_of(value: Any, row: int = 0) -> float:
    weight = value if type(value) is float else _number(value)
    if not MIN_WEIGHT <= weight <= MAX_WEIGHT:
        limits = f"from {MIN_WEIGHT} to {MAX_WEIGHT}" if 0 < weight < math.inf else "finite and positive"
        raise BadEventError(row, f"a weight must be {limits}, not {value!r}")
    return weight


def time_of(value: Any, row: int = 0) -> float:
    """Seconds since 1970. A datetime with no time zone is UTC."""
    if isinstance(value, np.datetime64):
        time = float((value - _EPOCH) / _SECOND)
    elif isinstance(value, datetime) and value == value:  # pandas' missing time is a datetime
        time = (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
    elif type(value) is date:
        time = time_of(np.datetime64(value))
    else:
        time = _number(value)
    if not math.isfinite(time):
        raise BadEventError(row, f"a time must be a finite number of seconds or a datetime, not {value!r}")
    return time


def _checked(
    name: str, values: Any, rows: int, valid: Callable[[NDArray[Any]], Any], one: Callable[[Any, int], float]
) -> NDArray[Any]:
    """The column, if it is numeric and `valid`; else its values one by one, which finds the bad row."""
    if not hasattr(values, "__len__") or len(values) != rows:
        raise UserError(f"{name} must have one value for each row, and so {rows:,} in all")
    column = np.asarray(values.tolist() if hasattr(values, "filled") else values)  # masked becomes None
    if name == "times" and column.dtype.kind == "M":
        column = (column - _EPOCH) / _SECOND
    if rows and column.ndim == 1 and column.dtype.kind in "iuf" and valid(column):
        return column
    return np.array([one(value, row) for row, value in enumerate(values)])


def _are_ops(ops: NDArray[Any]) -> Any:
    if ops.dtype == np.int8:
        return not ops.tobytes().translate(None, _OP_BYTES)
    return ops.dtype.kind == "i" and ops.min() >= REMOVE_NODE and ops.max() <= ADD_NODE and ops.all()


def _are_weights(weights: NDArray[Any]) -> Any:
    return float(weights.min()) >= MIN_WEIGHT and float(weights.max()) <= MAX_WEIGHT


def _are_times(times: NDArray[Any]) -> Any:
    return np.isfinite(times).all()


def check_ops(ops: Any, rows: int) -> NDArray[np.int8]:
    return (
        NO_OPS if ops is None else np.ascontiguousarray(_checked("ops", ops, rows, _are_ops, op_of), np.int8)
    )


def check_weights(weights: Any, rows: int) -> NDArray[np.float64]:
    if weights is None:
        return NO_FLOATS
    return np.ascontiguousarray(_checked("weights", weights, rows, _are_weights, weight_of), np.float64)


def check_times(times: Any, rows: int) -> NDArray[np.float64]:
    if times is None:
        return NO_FLOATS
    return np.ascontiguousarray(_checked("times", times, rows, _are_times, time_of), np.float64)
