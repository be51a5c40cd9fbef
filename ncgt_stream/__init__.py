"""Keeps the communities of a live social graph current."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ncgt_stream.analysis import Step as Step
    from ncgt_stream.analysis import detect as detect
    from ncgt_stream.analysis import replay as replay
    from ncgt_stream.batch import EventBatch as EventBatch
    from ncgt_stream.engine import Engine as Engine
    from ncgt_stream.errors import BadEventError as BadEventError
    from ncgt_stream.errors import UserError as UserError
    from ncgt_stream.interop import edge_frame as edge_frame
    from ncgt_stream.interop import shares_frame as shares_frame
    from ncgt_stream.interop import to_frame as to_frame
    from ncgt_stream.interop import to_networkx as to_networkx
    from ncgt_stream.interop import to_pandas as to_pandas
    from ncgt_stream.interop import to_scipy as to_scipy
    from ncgt_stream.update import Update as Update

# Each name is imported on first use, so that `ncgt --help` does not wait for NumPy and Numba.
_MODULES = {
    "BadEventError": "errors",
    "Engine": "engine",
    "EventBatch": "batch",
    "Update": "update",
    "UserError": "errors",
    "Step": "analysis",
    "detect": "analysis",
    "replay": "analysis",
    "edge_frame": "interop",
    "shares_frame": "interop",
    "to_frame": "interop",
    "to_networkx": "interop",
    "to_pandas": "interop",
    "to_scipy": "interop",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
