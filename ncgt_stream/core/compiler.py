"""The `kernel` and `entry` decorators, and the cache of compiled code.

A kernel is compiled once, for the types in its annotations, without Numba's reference counting. An
entry is a kernel that Python calls. Numba would judge an entry's cache by the entry's own file and miss
a change to a callee, so ours is named after the contents of the whole package, and lies in the user's
cache folder (or NUMBA_CACHE_DIR), which works for a read-only install.
"""

import hashlib
import logging
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar, cast, get_origin

import numba
import numpy as np
from numba import types
from numba.core import caching
from numba.core.registry import CPUDispatcher
from numpy.typing import NDArray
from platformdirs import user_cache_path

from ncgt_stream.core.lowering import value_type
from ncgt_stream.limits import MAX_ID_BYTES

F = TypeVar("F", bound=Callable[..., Any])
R = TypeVar("R")


def _column(item: Any) -> Any:
    return types.Array(item, 1, "C", readonly=True)


Ints = Annotated[NDArray[np.int64], _column(types.int64)]
Floats = Annotated[NDArray[np.float64], _column(types.float64)]
Codes = Annotated[NDArray[np.int8], _column(types.int8)]
Bytes = Annotated[NDArray[np.uint8], _column(types.uint8)]

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
_OPTIONS = {"nopython": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_log = logging.getLogger("ncgt_stream")


def _argument_type(annotation: Any) -> Any:
    if get_origin(annotation) is Annotated:
        return annotation.__metadata__[0]
    return _SCALARS.get(annotation) or value_type(annotation)


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    def build(self) -> Any:
        annotations = self.py_func.__annotations__
        compiled = self.compile(tuple(_argument_type(a) for n, a in annotations.items() if n != "return"))
        self.disable_compile()
        return compiled

    def get_call_template(self, args: Any, keywords: Any) -> Any:
        if not self.overloads:
            self.build()
        return super().get_call_template(args, keywords)


def kernel(function: F) -> F:
    """Compile a function that only other kernels call."""
    return cast(F, _Kernel(function, targetoptions={**_OPTIONS, "no_cpython_wrapper": True}))


def inline(function: F) -> F:
    """A kernel that is always inlined, for the innermost loops."""
    options = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": True}
    return cast(F, _Kernel(function, targetoptions=options))


@cache
def cache_folder() -> Path:
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    digest = hashlib.sha256(
        sources + f"{numba.__version__} {numba.config.BOUNDSCHECK} {MAX_ID_BYTES}".encode()
    )
    return Path(numba.config.CACHE_DIR or user_cache_path("ncgt-stream"), f"core-{digest.hexdigest()[:16]}")


class _Locator(caching._CacheLocator):  # type: ignore[misc]
    def get_cache_path(self) -> str:
        return str(cache_folder())

    def get_source_stamp(self) -> str:
        return cache_folder().name

    def get_disambiguator(self) -> str:
        return "entry"

    @classmethod
    def from_function(cls, function: Any, file: str) -> "_Locator":
        return cls()


class _CacheImpl(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _CacheImpl

    def load_overload(self, signature: Any, context: Any) -> Any:
        compiled = super().load_overload(signature, context)
        if compiled is None:
            _warn_once("Compiling the engine. This happens once and takes under a minute.")
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except OSError:
            _warn_once(
                f"Cannot keep compiled code in {cache_folder()}; set NUMBA_CACHE_DIR to a writable folder."
            )


@cache
def _warn_once(message: str) -> None:
    _log.warning(message)


ENTRIES: list["entry[Any]"] = []


class entry(Generic[R]):
    """A kernel that Python calls, as `name.call(...)`, and that releases the GIL.

    The call checks nothing: a struct goes as its address, an array contiguous and of the declared type.
    """

    def __init__(self, function: Callable[..., R]) -> None:
        self._kernel = _Kernel(function, targetoptions={**_OPTIONS, "nogil": True})
        self._kernel._cache = _Cache(function)
        ENTRIES.append(self)

    @cached_property
    def call(self) -> Callable[..., R]:
        return cast(Callable[..., R], self._kernel.build())


@cache
def load_entries() -> None:
    """Compile or load every entry now, so that no later call stalls on it."""
    for each in ENTRIES:
        each.call  # noqa: B018
