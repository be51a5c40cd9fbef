"""The memory that kernels and Python share: C structs and growable vectors of them.

The whole engine is one struct, so a call hands over a single address, and kernels touch no reference
counts. Python reads the same fields through ctypes. `lowering.py` teaches these types to Numba.

A reference to a row, and a NumPy view, are valid only until their vector next grows.
"""

import ctypes
from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Generic, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

i32 = Annotated[int, ctypes.c_int32]
u8 = Annotated[int, ctypes.c_uint8]
Struct = ctypes.Structure
T = TypeVar("T")
S = TypeVar("S", bound=Struct)

address_of = ctypes.addressof

STRUCTS: dict[str, Any] = {}
"""Every struct by name. Numba's cache stores the name."""

ALIGNMENT = 64
"""Vectors start on a cache line, so that a row of this size takes one miss."""

_SCALARS = {int: ctypes.c_int64, float: ctypes.c_double, bool: ctypes.c_bool}
_allocate = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(("PyMem_RawMalloc", ctypes.pythonapi))
_free = ctypes.PYFUNCTYPE(None, ctypes.c_int64)(("PyMem_RawFree", ctypes.pythonapi))


def _ctype(annotation: Any) -> Any:
    return _SCALARS.get(annotation) or (get_args(annotation) or [annotation])[-1]


def struct(cls: type[S]) -> type[S]:
    """Lay out a `Struct` from its annotations. All fields start at zero."""
    cls._fields_ = [(name, _ctype(annotation)) for name, annotation in cls.__annotations__.items()]
    STRUCTS[cls.__name__] = cls
    return cls


@cache
def _vector_of(item: Any) -> Any:
    members = {"item": item, "dtype": np.dtype(item)}
    vector = STRUCTS[f"Vec[{item.__name__}]"] = type(f"Vec[{item.__name__}]", (Vec,), members)
    return vector


@struct
class Vec(Struct, Generic[T]):
    """A growable array. Kernels index it and iterate over it; items pushed meanwhile are visited too."""

    data: int
    size: int
    capacity: int
    allocation: int

    if TYPE_CHECKING:
        item: Any
        dtype: np.dtype[Any]

        def __setitem__(self, index: int, value: T) -> None: ...
        def __iter__(self) -> Iterator[T]: ...

    def __class_getitem__(cls, item: Any) -> Any:
        return cls if isinstance(item, TypeVar) else _vector_of(_ctype(item))

    def __getitem__(self, index: int) -> T:
        """A row of a vector of structs."""
        if not 0 <= index < self.size:
            raise IndexError(index)
        row: T = self.item.from_address(self.data + int(index) * self.dtype.itemsize)
        return row

    def view(self) -> NDArray[Any]:
        if not self.size:
            return np.empty(0, self.dtype)
        memory = {"data": (self.data, False), "shape": (self.size * self.dtype.itemsize,), "typestr": "|u1"}
        return np.asarray(_Memory(memory)).view(self.dtype)

    def tobytes(self) -> bytes:
        return ctypes.string_at(self.data, self.size * self.dtype.itemsize)

    def assign(self, items: NDArray[Any]) -> None:
        """Replace the contents, in an allocation that just fits."""
        allocation = _allocate(len(items) * self.dtype.itemsize + ALIGNMENT)
        if not allocation:
            raise MemoryError
        old, self.allocation = self.allocation, allocation
        self.data = allocation + -allocation % ALIGNMENT
        self.size = self.capacity = len(items)
        self.view()[:] = items
        _free(old)


class _Memory:
    def __init__(self, interface: dict[str, Any]) -> None:
        self.__array_interface__ = interface


def _holds_vectors(ctype: Any) -> bool:
    fields = getattr(ctype, "_fields_", ())
    return issubclass(ctype, Vec) or any(_holds_vectors(field) for _, field in fields)


def _leaves(owner: Struct, prefix: str = "") -> Iterator[tuple[str, Struct, str]]:
    """(path, owner, field) of each scalar and each flat vector. Rows of nested vectors must exist."""
    for name, ctype, *_ in owner._fields_:
        value = getattr(owner, name)
        if isinstance(value, Vec) and _holds_vectors(value.item):
            for index in range(value.size):
                yield from _leaves(value[index], f"{prefix}{name}.{index}.")
        elif issubclass(ctype, Struct) and not isinstance(value, Vec):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, owner, name


def dump(root: Struct) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """Copies of the vectors and the scalars under `root`, by path. Empty and zero ones are left out."""
    arrays, scalars = {}, {}
    for path, owner, name in _leaves(root):
        value = getattr(owner, name)
        if isinstance(value, Vec):
            if value.size:
                arrays[path] = value.view().view(np.uint8).copy().view(value.dtype)
        elif value:
            scalars[path] = value
    return arrays, scalars


def restore(root: Struct, arrays: Mapping[str, NDArray[Any]], scalars: Mapping[str, Any]) -> None:
    """The reverse of `dump`."""
    for path, owner, name in _leaves(root):
        value = getattr(owner, name)
        if not isinstance(value, Vec):
            setattr(owner, name, scalars.get(path, 0))
        elif path in arrays:
            value.assign(arrays[path])
        else:
            value.size = 0


def empty(root: Struct) -> None:
    restore(root, {}, {})


def trim(root: Struct) -> None:
    """Give back the memory of large vectors that are now mostly unused."""
    for _, owner, name in _leaves(root):
        vector = getattr(owner, name)
        if isinstance(vector, Vec) and vector.capacity > 4 * vector.size + 65_536:
            vector.assign(vector.view())


def release(owner: Struct) -> None:
    """Free every vector under `owner`, which must not be used again."""
    if isinstance(owner, Vec):
        for index in range(owner.size if _holds_vectors(owner.item) else 0):
            release(owner[index])
        _free(owner.allocation)
        return
    for name, ctype, *_ in owner._fields_:
        if _holds_vectors(ctype):
            release(getattr(owner, name))
