"""What kernels can do to a `Vec` beyond indexing it."""

import ctypes
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ncgt_stream.core.runtime.allocation import free_memory, make_room
from ncgt_stream.core.runtime.kernels import emit_call, kernel
from ncgt_stream.core.runtime.lowering import (
    INT32,
    INT64,
    POINTER,
    get_field,
    item_address,
    set_field,
    set_item,
    value_type,
)
from ncgt_stream.core.runtime.numba_internals import cgutils
from ncgt_stream.core.runtime.structs import T, Vec, i32

PROBE = 4
"""Rows of 8 bytes, which `allocation.PADDING` must cover."""


@kernel
def _next_index(free: Vec[i32], size: int) -> int:
    if free.size == 0:
        return max(size, 1)
    index = free[free.size - 1]
    free.size -= 1
    return index


def _set_size(context: Any, builder: Any, vector: Any, pointer: Any, size: Any) -> None:
    capacity = get_field(context, builder, vector, pointer, "capacity")
    with cgutils.if_unlikely(builder, builder.icmp_signed(">", size, capacity)):
        emit_call(context, builder, make_room, [pointer, size, INT64(ctypes.sizeof(vector.layout.item))])
    set_field(context, builder, vector, pointer, "size", size)


def _extend(context: Any, builder: Any, vector: Any, pointer: Any, count: Any) -> Any:
    """Add `count` zeroed items, and return the address of the first."""
    size = get_field(context, builder, vector, pointer, "size")
    _set_size(context, builder, vector, pointer, builder.add(size, count))
    first = item_address(context, builder, vector, pointer, size)
    cgutils.memset(builder, first, builder.mul(count, INT64(ctypes.sizeof(vector.layout.item))), 0)
    return first


def _grow(context: Any, builder: Any, vector: Any, pointer: Any, size: Any) -> None:
    missing = builder.sub(size, get_field(context, builder, vector, pointer, "size"))
    with builder.if_then(builder.icmp_signed(">", missing, INT64(0))):
        _extend(context, builder, vector, pointer, missing)


if TYPE_CHECKING:

    def push(vector: Vec[T], value: T) -> None: ...
    def add_row(vector: Vec[T]) -> T: ...
    def grow(vector: Vec[T], size: int) -> None: ...
    def resize(vector: Vec[T], size: int) -> None: ...
    def first_match(slots: Vec[T], at: int, key: int) -> int: ...
    def new_row(rows: Vec[T], free: Vec[i32]) -> int: ...
    def fit(vector: Vec[T]) -> None: ...
    def free(vector: Vec[T]) -> None: ...
    def wipe(row: object) -> None: ...
    def swap(one: T, other: T) -> None: ...
    def prefetch(vector: Vec[T], index: int) -> None: ...

else:

    @intrinsic
    def push(typing, vector, value):
        """Append a number."""

        def lower(context, builder, signature, args):
            size = get_field(context, builder, vector, args[0], "size")
            _set_size(context, builder, vector, args[0], builder.add(size, INT64(1)))
            set_item(context, builder, signature, [args[0], size, args[1]])

        return types.none(vector, value_type(vector.layout.item)), lower

    @intrinsic
    def add_row(typing, vector):
        """Append a zeroed row and return it."""

        def lower(context, builder, signature, args):
            return _extend(context, builder, vector, args[0], INT64(1))

        return value_type(vector.layout.item)(vector), lower

    @intrinsic
    def grow(typing, vector, size):
        """Append zeroed items until there are at least `size`."""

        def lower(context, builder, signature, args):
            _grow(context, builder, vector, *args)

        return types.none(vector, types.int64), lower

    @intrinsic
    def resize(typing, vector, size):
        """Set the size. New items hold anything."""

        def lower(context, builder, signature, args):
            _set_size(context, builder, vector, *args)

        return types.none(vector, types.int64), lower

    @intrinsic
    def new_row(typing, rows, free):
        """The index of a zeroed row: one from the `free` list, or a new one. It is never 0."""

        def lower(context, builder, signature, args):
            size = get_field(context, builder, rows, args[0], "size")
            index = emit_call(context, builder, _next_index, [args[1], size])
            _grow(context, builder, rows, args[0], builder.add(index, INT64(1)))
            row = item_address(context, builder, rows, args[0], index)
            cgutils.memset(builder, row, INT64(ctypes.sizeof(rows.layout.item)), 0)
            return index

        return types.int64(rows, free), lower

    @intrinsic
    def fit(typing, vector):
        """Give back the memory behind the last item."""

        def lower(context, builder, signature, args):
            set_field(context, builder, vector, args[0], "capacity", INT64(0))
            _set_size(context, builder, vector, args[0], get_field(context, builder, vector, args[0], "size"))

        return types.none(vector), lower

    @intrinsic
    def free(typing, vector):
        """Empty the vector, and give back all its memory."""

        def lower(context, builder, signature, args):
            emit_call(context, builder, free_memory, args)

        return types.none(vector), lower

    @intrinsic
    def swap(typing, one, other):
        """Exchange the contents of two vectors, or of two structs."""

        def lower(context, builder, signature, args):
            words = ir.ArrayType(INT64, ctypes.sizeof(one.layout) // 8).as_pointer()
            places = [builder.bitcast(address, words) for address in args]
            for place, content in zip(reversed(places), [builder.load(each) for each in places], strict=True):
                builder.store(content, place)

        return types.none(one, one), lower

    @intrinsic
    def first_match(typing, slots, at, key):
        """Of PROBE rows of two int32 from `at`, the first that starts with `key` or 0; or else PROBE.

        It compares them all at once, and may read into the padding behind the vector.
        """

        def lower(context, builder, signature, args):
            rows, keys = ir.VectorType(INT64, PROBE), ir.VectorType(INT32, PROBE)
            address = builder.bitcast(item_address(context, builder, slots, *args[:2]), rows.as_pointer())
            firsts = builder.trunc(builder.load(address, align=8), keys)
            wanted = builder.insert_element(keys(None), builder.trunc(args[2], INT32), INT32(0))
            wanted = builder.shuffle_vector(wanted, wanted, keys(None))
            hits = builder.or_(*(builder.icmp_signed("==", firsts, each) for each in (wanted, keys(None))))
            mask = builder.zext(builder.bitcast(hits, ir.IntType(PROBE)), INT64)
            return builder.cttz(builder.or_(mask, INT64(1 << PROBE)), cgutils.true_bit)

        return types.int64(slots, types.int64, types.int64), lower

    @intrinsic
    def wipe(typing, row):
        """Set every field of a row to zero."""

        def lower(context, builder, signature, args):
            cgutils.memset(builder, args[0], INT64(ctypes.sizeof(row.layout)), 0)

        return types.none(row), lower

    @intrinsic
    def prefetch(typing, vector, index):
        """Start loading an item into the processor's cache. Any index is safe."""

        def lower(context, builder, signature, args):
            kind = ir.FunctionType(ir.VoidType(), [POINTER, INT32, INT32, INT32])
            hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
            builder.call(hint, [item_address(context, builder, vector, *args), INT32(0), INT32(3), INT32(1)])

        return types.none(vector, types.int64), lower
