"""A layout as a ctypes type."""

from __future__ import annotations

import ctypes
import sys
from typing import Any

from gpulayout.data.records import Slot, Target, build
from gpulayout.errors import LayoutError
from gpulayout.model.layouts import Layout

# ctypes has no half float, so an f16 is its bits.
_SCALARS = {
    "i8": ctypes.c_int8, "i16": ctypes.c_int16, "i32": ctypes.c_int32, "i64": ctypes.c_int64,
    "u8": ctypes.c_uint8, "u16": ctypes.c_uint16, "u32": ctypes.c_uint32, "u64": ctypes.c_uint64,
    "f16": ctypes.c_uint16, "f32": ctypes.c_float, "f64": ctypes.c_double,
    "bool8": ctypes.c_bool, "bool32": ctypes.c_uint32,
}  # fmt: skip

_RESERVED = {"_fields_", "_pack_", "_layout_", "_align_", "_anonymous_", "_swappedbytes_"}


def _packed(name: str, base: type, fields: list[tuple[str, Any]]) -> Any:
    # Packed, so that ctypes adds no padding of its own.
    body = {"_pack_": 1, "_layout_": "ms", "_fields_": fields}
    return type(ascii(name)[1:-1], (base,), body)


def _record(name: str, slots: list[Slot[Any]], size: int, union: bool) -> Any:
    fields = []
    for slot in slots:
        if slot.name in _RESERVED or (slot.name.startswith("__") and slot.name.endswith("__")):
            raise LayoutError("ctypes keeps this name for itself", path=slot.name)
        if union and slot.offset:
            # A union's members all start at 0, so a later one goes behind padding.
            inner = [("_pad0", ctypes.c_uint8 * slot.offset), ("value", slot.type)]
            fields.append((slot.name, _packed("Padded", ctypes.Structure, inner)))
        else:
            fields.append((slot.name, slot.type))
    return _packed(name, ctypes.Union if union else ctypes.Structure, fields)


_CTYPES: Target[Any] = Target(
    "a ctypes type",
    sys.maxsize,
    _SCALARS.__getitem__,
    lambda element, length: element * length,
    lambda size: ctypes.c_uint8 * size,
    _record,
)


def ctype_of(layout: Layout, size: int) -> Any:
    return build(_CTYPES, layout, size)
