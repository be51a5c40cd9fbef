"""The decorators of compiled code.

A *kernel* is compiled once, for the types in its annotations, and only kernels call it. An *entry* is a
kernel that Python calls.
"""

from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import Annotated, Any, Generic, TypeVar, cast, get_origin

import numpy as np
from numba import types
from numba.extending import lower_builtin
from numpy.typing import NDArray

from ncgt_stream.core.runtime import code_cache, numba_internals
from ncgt_stream.core.runtime.lowering import value_type
from ncgt_stream.core.runtime.numba_internals import AbstractTemplate, infer_global

F = TypeVar("F", bound=Callable[..., Any])
R = TypeVar("R")


def _column(item: Any) -> Any:
    return types.Array(item, 1, "C", readonly=True)


Ints = Annotated[NDArray[np.int64], _column(types.int64)]
Floats = Annotated[NDArray[np.float64], _column(types.float64)]
Codes = Annotated[NDArray[np.int8], _column(types.int8)]
Bytes = Annotated[NDArray[np.uint8], _column(types.uint8)]

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}


def _argument_type(annotation: Any) -> Any:
    if get_origin(annotation) is Annotated:
        return annotation.__metadata__[0]
    return _SCALARS.get(annotation) or value_type(annotation)


def _argument_types(function: Callable[..., Any]) -> tuple[Any, ...]:
    return tuple(_argument_type(kind) for name, kind in function.__annotations__.items() if name != "return")


def _compile(function: Callable[..., Any], always_inline: bool) -> Any:
    return numba_internals.compile_unlinked(function, _argument_types(function), always_inline)


def emit_call(context: Any, builder: Any, function: Any, args: Any, always_inline: bool = False) -> Any:
    return numba_internals.emit_call(context, builder, _compile(function, always_inline), args)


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


_ENTRIES: list["entry[Any]"] = []


class entry(Generic[R]):
    """A kernel that Python calls, as `name.call(...)`, and that releases the GIL.

    The call checks nothing: a struct goes as its address, an array contiguous and of the declared type.
    """

    def __init__(self, function: Callable[..., R]) -> None:
        name = f"{function.__module__}.{function.__name__}"
        self._function = function
        self._dispatcher = numba_internals.cached_jit(
            function, partial(code_cache.load, name), partial(code_cache.save, name)
        )
        _ENTRIES.append(self)

    @cached_property
    def call(self) -> Callable[..., R]:
        return cast(Callable[..., R], self._dispatcher.compile(_argument_types(self._function)))


@cache
def load_entries() -> None:
    """Compile or load every entry now, so that no later call stalls on it."""
    for each in _ENTRIES:
        each.call  # noqa: B018
