"""Numba's view of `structs.py`: a struct or a vector is a bare pointer with named fields.

Fields read as 64-bit numbers whatever their width in memory. Every load and store is tagged with its
field, so LLVM knows that writing one field leaves the others alone. With NUMBA_BOUNDSCHECK=1 every
index is checked.
"""

import ctypes
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, from_dtype, types
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)

from ncgt_stream.core.runtime.numba_internals import (
    AbstractTemplate,
    AttributeTemplate,
    RefType,
    cgutils,
    infer_global,
    iternext_impl,
)
from ncgt_stream.core.runtime.structs import OFFSETS, STRUCTS, Pointer, Struct, Vec

BYTE, INT32, INT64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
POINTER = BYTE.as_pointer()


class StructRef(types.Type):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        super().__init__(name)

    @property
    def layout(self) -> Any:
        return STRUCTS[self.name]


class VecRef(StructRef, types.IterableType):  # type: ignore[misc]
    @property
    def iterator_type(self) -> "VecIterator":
        return VecIterator(self)


class VecIterator(types.SimpleIteratorType):  # type: ignore[misc]
    def __init__(self, vector: VecRef) -> None:
        self.vector = vector
        super().__init__(f"iter({vector})", value_type(vector.layout.item))


register_model(StructRef)(models.OpaqueModel)
register_model(VecRef)(models.OpaqueModel)


@register_model(VecIterator)
class _IteratorModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, iterator: VecIterator) -> None:
        members = [("vector", iterator.vector), ("index", types.EphemeralPointer(types.int64))]
        super().__init__(manager, iterator, members)


def value_type(ctype: Any) -> Any:
    """The type that a kernel sees for a field or item of this C type."""
    if issubclass(ctype, Pointer):
        return value_type(ctype.item)
    if issubclass(ctype, Struct):
        return (VecRef if issubclass(ctype, Vec) else StructRef)(ctype.__name__)
    return {"f": types.float64, "b": types.boolean}.get(np.dtype(ctype).kind, types.int64)


def _tag(builder: Any, access: Any, name: str) -> Any:
    module = builder.module
    kind = module.add_metadata([name, module.add_metadata(["ncgt"]), INT64(0)])
    access.set_metadata("tbaa", module.add_metadata([kind, kind, INT64(0)]))
    return access


def _load(context: Any, builder: Any, address: Any, ctype: Any, name: str) -> Any:
    if issubclass(ctype, Struct):
        return address
    if issubclass(ctype, Pointer):
        return _tag(builder, builder.load(builder.bitcast(address, POINTER.as_pointer())), name)
    stored = from_dtype(np.dtype(ctype))
    model = context.data_model_manager[stored]
    raw = _tag(builder, builder.load(builder.bitcast(address, model.get_data_type().as_pointer())), name)
    return context.cast(builder, model.from_data(builder, raw), stored, value_type(ctype))


def _store(context: Any, builder: Any, address: Any, ctype: Any, name: str, value: Any) -> None:
    if not issubclass(ctype, Pointer):
        stored = from_dtype(np.dtype(ctype))
        model = context.data_model_manager[stored]
        value = model.as_data(builder, context.cast(builder, value, value_type(ctype), stored))
    _tag(builder, builder.store(value, builder.bitcast(address, value.type.as_pointer())), name)


def _field(builder: Any, ref: StructRef, pointer: Any, name: str) -> tuple[Any, Any, str]:
    owner = Vec if isinstance(ref, VecRef) else ref.layout
    address = builder.gep(pointer, [INT64(OFFSETS[owner][name])], inbounds=True)
    return address, dict(ref.layout._fields_)[name], f"{owner.__name__}.{name}"


@lower_getattr_generic(StructRef)
def get_field(context: Any, builder: Any, ref: StructRef, pointer: Any, name: str) -> Any:
    return _load(context, builder, *_field(builder, ref, pointer, name))


def set_field(context: Any, builder: Any, ref: StructRef, pointer: Any, name: str, value: Any) -> None:
    _store(context, builder, *_field(builder, ref, pointer, name), value)


@lower_setattr_generic(StructRef)
def _set_attribute(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    ref, given = signature.args
    wanted = value_type(dict(ref.layout._fields_)[name])
    set_field(context, builder, ref, args[0], name, context.cast(builder, args[1], given, wanted))


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = StructRef

    def generic_resolve(self, ref: StructRef, name: str) -> Any:
        ctype = dict(ref.layout._fields_).get(name)
        return ctype and value_type(ctype)


def item_address(context: Any, builder: Any, vector: VecRef, pointer: Any, index: Any) -> Any:
    data = builder.inttoptr(get_field(context, builder, vector, pointer, "data"), POINTER)
    return builder.gep(data, [builder.mul(index, INT64(ctypes.sizeof(vector.layout.item)))])


def _item(context: Any, builder: Any, vector: VecRef, pointer: Any, index: Any) -> tuple[Any, Any, str]:
    if config.BOUNDSCHECK:
        size = get_field(context, builder, vector, pointer, "size")
        with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", index, size)):
            place = f"{vector} in {context.fndesc.qualname}"
            context.call_conv.return_user_exc(builder, IndexError, (place,))
    return item_address(context, builder, vector, pointer, index), vector.layout.item, vector.name


@infer_global(operator.getitem)
class _GetItem(AbstractTemplate):  # type: ignore[misc]
    def generic(self, args: Any, _: Any) -> Any:
        if isinstance(args[0], VecRef) and isinstance(args[1], types.Integer):
            return value_type(args[0].layout.item)(args[0], types.int64)


@infer_global(operator.setitem)
class _SetItem(AbstractTemplate):  # type: ignore[misc]
    def generic(self, args: Any, _: Any) -> Any:
        if isinstance(args[0], VecRef) and isinstance(args[1], types.Integer):
            return types.none(args[0], types.int64, value_type(args[0].layout.item))


@lower_builtin(operator.getitem, VecRef, types.Integer)
def _get_item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _load(context, builder, *_item(context, builder, signature.args[0], *args))


@lower_builtin(operator.setitem, VecRef, types.Integer, types.Any)
def set_item(context: Any, builder: Any, signature: Any, args: Any) -> None:
    _store(context, builder, *_item(context, builder, signature.args[0], *args[:2]), args[2])


@lower_builtin("getiter", VecRef)
def _iterate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    iterator = context.make_helper(builder, signature.return_type)
    iterator.vector = args[0]
    iterator.index = cgutils.alloca_once_value(builder, INT64(0))
    return iterator._getvalue()


@lower_builtin("iternext", VecIterator)
@iternext_impl(RefType.UNTRACKED)
def _next(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    vector = signature.args[0].vector
    iterator = context.make_helper(builder, signature.args[0], args[0])
    index = builder.load(iterator.index)
    more = builder.icmp_signed("<", index, get_field(context, builder, vector, iterator.vector, "size"))
    result.set_valid(more)
    with builder.if_then(more, likely=True):
        result.yield_(_load(context, builder, *_item(context, builder, vector, iterator.vector, index)))
        builder.store(builder.add(index, INT64(1)), iterator.index)


@unbox(StructRef)
def _from_address(ref: StructRef, address: Any, call: Any) -> Any:
    return NativeValue(call.pyapi.long_as_voidptr(address))
