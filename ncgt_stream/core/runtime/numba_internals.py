"""Every name of Numba that is not public API. `pyproject.toml` bounds Numba's version for this file's sake.

Two things need them. Kernels are compiled without reference counting, and optimised only as part of an
entry: with `njit` alone, churn is 13% slower and the first compile three times as long. And Numba's own
cache judges a function by its own file, so it would miss a change to a callee.
"""

import pickle
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba import types
from numba.core import cgutils as cgutils
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompileResult, Flags, compile_extra
from numba.core.imputils import RefType as RefType
from numba.core.imputils import iternext_impl as iternext_impl
from numba.core.registry import cpu_target
from numba.core.serialize import dumps
from numba.core.targetconfig import ConfigStack
from numba.core.typing.templates import AbstractTemplate as AbstractTemplate
from numba.core.typing.templates import AttributeTemplate as AttributeTemplate
from numba.core.typing.templates import infer_global as infer_global

_OPTIONS = {"nopython": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def _require(owner: Any, *hooks: str) -> None:
    """A hook that Numba has renamed would be overridden in vain, and no error would say so."""
    for hook in hooks:
        if not hasattr(owner, hook):
            raise ImportError(f"Numba {numba.__version__} lacks {hook}, which ncgt-stream needs")


_require(JITCodeLibrary, "_optimize_final_module", "_finalize_final_module")
_require(NullCache, "load_overload", "save_overload")
_require(CompileResult, "_reduce", "_rebuild")
_require(Flags, "no_compile", "forceinline")


class _Unoptimised(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@cache
def compile_unlinked(function: Callable[..., Any], arguments: tuple[types.Type, ...], inline: bool) -> Any:
    """Compile a function that only compiled code calls, and leave it to its callers to optimise."""
    flags = Flags()
    cpu_target.options.parse_as_flags(flags, {**_OPTIONS, "no_cpython_wrapper": True})
    flags.no_compile, flags.forceinline = True, inline
    context = cpu_target.target_context
    library = _Unoptimised(context.codegen(), function.__name__)
    with ConfigStack().enter(flags.copy()):
        return compile_extra(context.typing_context, context, function, arguments, None, flags, {}, library)


def emit_call(context: Any, builder: Any, compiled: Any, args: Any) -> Any:
    context.add_linking_libs([compiled.library])
    return context.call_internal(builder, compiled.fndesc, compiled.signature, args)


def target() -> str:
    """What compiled code depends on besides its source: the processor, and Numba with its settings."""
    processor = cpu_target.target_context.codegen().magic_tuple()
    return f"{processor} {numba.__version__} {numba.config.BOUNDSCHECK}"


def cached_jit(
    function: Callable[..., Any], load: Callable[[], bytes | None], save: Callable[[bytes], None]
) -> Any:
    """A dispatcher that releases the GIL, and keeps its one compiled form through `load` and `save`."""

    class Cache(NullCache):  # type: ignore[misc]
        def load_overload(self, signature: Any, context: Any) -> Any:
            code = load()
            return code and CompileResult._rebuild(context, *pickle.loads(code))

        def save_overload(self, signature: Any, compiled: Any) -> None:
            save(dumps(compiled._reduce()))

    dispatcher = numba.jit(function, nogil=True, **_OPTIONS)
    _require(dispatcher, "_cache")
    dispatcher._cache = Cache()
    return dispatcher
