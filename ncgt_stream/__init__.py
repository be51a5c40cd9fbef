"""Keeps the communities of a live social graph current."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ncgt_stream.analysis.detection import detect as detect
    from ncgt_stream.analysis.replaying import replay as replay
    from ncgt_stream.analysis.steps import Step as Step
    from ncgt_stream.batch import EventBatch as EventBatch
    from ncgt_stream.engine import Engine as Engine
    from ncgt_stream.engine.interop import edge_frame as edge_frame
    from ncgt_stream.engine.interop import shares_frame as shares_frame
    from ncgt_stream.engine.interop import to_frame as to_frame
    from ncgt_stream.engine.interop import to_networkx as to_networkx
    from ncgt_stream.engine.interop import to_pandas as to_pandas
    from ncgt_stream.engine.interop import to_scipy as to_scipy
    from ncgt_stream.engine.measures import bridge_frame as bridge_frame
    from ncgt_stream.engine.measures import community_frame as community_frame
    from ncgt_stream.engine.update import Update as Update
    from ncgt_stream.errors import BadEventError as BadEventError
    from ncgt_stream.errors import UserError as UserError

# Each name is imported on first use, so that `ncgt --help` does not wait for NumPy and Numba.
_MODULES = {
    "BadEventError": "errors",
    "Engine": "engine",
    "EventBatch": "batch",
    "Update": "engine.update",
    "UserError": "errors",
    "Step": "analysis.steps",
    "bridge_frame": "engine.measures",
    "community_frame": "engine.measures",
    "detect": "analysis.detection",
    "replay": "analysis.replaying",
    "edge_frame": "engine.interop",
    "shares_frame": "engine.interop",
    "to_frame": "engine.interop",
    "to_networkx": "engine.interop",
    "to_pandas": "engine.interop",
    "to_scipy": "engine.interop",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
