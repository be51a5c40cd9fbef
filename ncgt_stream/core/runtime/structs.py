"""The memory that kernels and Python share: C structs and growable vectors of them.

A struct goes to a kernel as its address, so kernels touch no reference counts. Python reads the same fields
through ctypes. `lowering.py` teaches these types to Numba.

A reference to a row, and a NumPy view, are valid only until their vector next grows.
"""

import ctypes
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Generic, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

i32 = Annotated[int, ctypes.c_int32]
u8 = Annotated[int, ctypes.c_uint8]
f32 = Annotated[float, ctypes.c_float]
Struct = ctypes.Structure
T = TypeVar("T")
S = TypeVar("S", bound=Struct)

address_of = ctypes.addressof

STRUCTS: dict[str, Any] = {}
"""Every struct by name. Numba's cache stores the name."""

OFFSETS: dict[type, dict[str, int]] = {}

ALIGNMENT = 64
"""Vectors start on a cache line, so that a row of this size takes one miss."""

_SCALARS = {int: ctypes.c_int64, float: ctypes.c_double, bool: ctypes.c_bool}


class Pointer(ctypes.c_int64):
    item: Any


Ref = Annotated[S, Pointer]
"""A field that points to a struct which lies elsewhere. It reads as that struct."""


def _ctype(annotation: Any) -> Any:
    if Pointer in get_args(annotation):
        return type("Pointer", (Pointer,), {"item": get_args(annotation)[0]})
    return _SCALARS.get(annotation) or (get_args(annotation) or [annotation])[-1]


def struct(cls: type[S]) -> type[S]:
    """Lay out a `Struct` from its annotations. All fields start at zero."""
    cls._fields_ = [(name, _ctype(annotation)) for name, annotation in cls.__annotations__.items()]
    STRUCTS[cls.__name__] = cls
    OFFSETS[cls] = {name: getattr(cls, name).offset for name in cls.__annotations__}
    for name, ctype, *_ in cls._fields_:
        if issubclass(ctype, Pointer):
            setattr(cls, name, _dereferenced(getattr(cls, name), ctype.item))
    return cls


def _dereferenced(field: Any, item: Any) -> property:
    return property(lambda owner: item.from_address(field.__get__(owner).value))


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
    mapped: int
    """The length of its mapping, if it has one in place of an allocation on the heap."""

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


class _Memory:
    def __init__(self, interface: dict[str, Any]) -> None:
        self.__array_interface__ = interface
