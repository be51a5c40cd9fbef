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
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Flags, compile_extra
from numba.core.registry import cpu_target
from numba.core.targetconfig import ConfigStack
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin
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


def _argument_types(function: Callable[..., Any]) -> tuple[Any, ...]:
    return tuple(_argument_type(kind) for name, kind in function.__annotations__.items() if name != "return")


class _Unoptimised(JITCodeLibrary):  # type: ignore[misc]
    """A kernel's code, left for the entries that link it to optimise. That halves the compile time."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@cache
def _compile(function: Callable[..., Any], always_inline: bool) -> Any:
    flags = Flags()
    cpu_target.options.parse_as_flags(flags, {**_OPTIONS, "no_cpython_wrapper": True})
    flags.no_compile, flags.forceinline = True, always_inline
    context = cpu_target.target_context
    library = _Unoptimised(context.codegen(), function.__name__)
    with ConfigStack().enter(flags.copy()):
        arguments = _argument_types(function)
        return compile_extra(context.typing_context, context, function, arguments, None, flags, {}, library)


def emit_call(context: Any, builder: Any, function: Any, args: Any, always_inline: bool = False) -> Any:
    compiled = _compile(function, always_inline)
    context.add_linking_libs([compiled.library])
    return context.call_internal(builder, compiled.fndesc, compiled.signature, args)


def kernel(function: F, always_inline: bool = False) -> F:
    """Let kernels call this function. Python must not."""

    class Typing(AbstractTemplate):  # type: ignore[misc]
        key = staticmethod(function)

        def generic(self, *_: Any) -> Any:
            return _compile(function, always_inline).signature

    infer_global(function, types.Function(Typing))
    lower = lower_builtin(function, types.VarArg(types.Any))
    lower(lambda context, builder, _, args: emit_call(context, builder, function, args, always_inline))
    return function


def inline(function: F) -> F:
    """A kernel that is always inlined, for the innermost loops."""
    return kernel(function, always_inline=True)


@cache
def core_name() -> str:
    """A digest of the core's source. Cores of one name give the same ids for the same batches."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:16]


@cache
def cache_folder() -> Path:
    digest = hashlib.sha256(
        f"{core_name()} {numba.__version__} {numba.config.BOUNDSCHECK} {MAX_ID_BYTES}".encode()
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
        # The public method would first import all that Numba needs for compiling.
        compiled = self._load_overload(signature, context)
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
        self._kernel = numba.jit(function, nogil=True, **_OPTIONS)
        self._kernel._cache = _Cache(function)
        ENTRIES.append(self)

    @cached_property
    def call(self) -> Callable[..., R]:
        return cast(Callable[..., R], self._kernel.compile(_argument_types(self._kernel.py_func)))


@cache
def load_entries() -> None:
    """Compile or load every entry now, so that no later call stalls on it."""
    for each in ENTRIES:
        each.call  # noqa: B018
