"""Keeps the communities of a live social graph current."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ncgt_stream.batch import EventBatch as EventBatch
    from ncgt_stream.engine import Engine as Engine
    from ncgt_stream.errors import BadEventError as BadEventError
    from ncgt_stream.errors import UserError as UserError
    from ncgt_stream.update import Update as Update

# Each name is imported on first use, so that `ncgt --help` does not wait for NumPy and Numba.
_MODULES = {
    "BadEventError": "errors",
    "Engine": "engine",
    "EventBatch": "batch",
    "Update": "update",
    "UserError": "errors",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
