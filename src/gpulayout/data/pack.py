"""Python values to buffer bytes."""

from __future__ import annotations

import operator
import struct
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from gpulayout.data.scalars import (
    STRUCT_CODES,
    byte_view,
    cell_offsets,
    check_convention,
    stored_scalar,
)
from gpulayout.errors import DataError, LayoutError, name_hint
from gpulayout.model.layouts import (
    ArrayLayout,
    Field,
    Layout,
    MatrixLayout,
    ScalarLayout,
    StructLayout,
    UnknownLayout,
    VectorLayout,
    require_complete,
)
from gpulayout.model.modules import BlockInfo
from gpulayout.model.paths import extend_path
from gpulayout.model.types import SCALAR_BYTES


def pack(block: BlockInfo, values: Any, transposed: bool | None) -> bytearray:
    require_complete(block.layout)
    writer = _Writer(block, transposed)
    writer.write(block.layout, values, 0, "")
    return writer.data


def pack_into(
    block: BlockInfo, buffer: Any, values: Any, offset: int, transposed: bool | None
) -> None:
    data = pack(block, values, transposed)
    with byte_view(buffer) as target:
        if target.readonly:
            raise DataError("the buffer is read-only")
        if offset < 0 or offset + len(data) > len(target):
            message = f"{len(data)} bytes at offset {offset} do not fit a buffer of {len(target)}"
            raise DataError(message)
        target[offset : offset + len(data)] = data


class _Writer:
    def __init__(self, block: BlockInfo, transposed: bool | None) -> None:
        self.block = block
        self.transposed = transposed
        self.data = bytearray(max(block.layout.size, block.layout.end))

    def write(self, layout: Layout, value: Any, at: int, path: str) -> None:
        if isinstance(layout, StructLayout):
            self._struct(layout, value, at, path)
        elif isinstance(layout, ArrayLayout):
            items = _items(value, layout.length, path)
            if layout.length is None:
                self.data += bytes(max(at + len(items) * layout.step - len(self.data), 0))
            for index, item in enumerate(items):
                self.write(layout.element, item, at + index * layout.step, f"{path}[{index}]")
        elif isinstance(layout, MatrixLayout):
            self._matrix(layout, value, at, path)
        elif isinstance(layout, VectorLayout):
            for lane, item in enumerate(_items(value, layout.length, path)):
                self._scalar(layout.scalar, item, at + lane * SCALAR_BYTES[layout.scalar], path)
        elif isinstance(layout, UnknownLayout):
            for index, item in enumerate(_items(value, layout.size, path)):
                self._scalar("u8", item, at + index, path)
        else:
            self._scalar(stored_scalar(layout), value, at, path)

    def _struct(self, layout: StructLayout, value: Any, at: int, path: str) -> None:
        if not isinstance(value, Mapping):
            raise DataError(f"expected a dict, got {type(value).__name__}", path=path)
        _refuse_overlap(layout, path)
        names = [field.name for field in layout.members]
        for name in value.keys() - set(names):
            hint = name_hint(str(name), names)
            raise DataError("no such member", path=extend_path(path, str(name)), hint=hint)
        if layout.union and len(value) != 1:
            raise DataError(f"a union takes one member, not {len(value)}", path=path)
        for field in layout.members:
            inner = extend_path(path, field.name)
            if field.name not in value:
                if not layout.union:
                    raise DataError("no value was given", path=inner)
            elif field.bit_width and isinstance(field.layout, ScalarLayout):
                self._bits(field, field.layout, value[field.name], at + field.start, inner)
            else:
                self.write(field.layout, value[field.name], at + field.start, inner)

    def _matrix(self, layout: MatrixLayout, value: Any, at: int, path: str) -> None:
        check_convention(self.block, self.transposed, path)
        cells = cell_offsets(layout, self.transposed)
        lines = _items(value, None, path)
        if lines and not hasattr(lines[0], "__len__"):
            if self.transposed is None:
                hint = "give transposed=False if it is row after row, True if column after column"
                raise DataError("a flat sequence has no stated order", path=path, hint=hint)
            lines, cells = [lines], [[cell for line in cells for cell in line]]
        for line, offsets in zip(_items(lines, len(cells), path), cells, strict=True):
            for item, offset in zip(_items(line, len(offsets), path), offsets, strict=True):
                self._scalar(layout.scalar, item, at + offset, path)

    def _scalar(self, scalar: str, value: Any, at: int, path: str) -> None:
        try:
            if scalar.startswith("bool"):
                value = (False, True).index(value)
            struct.pack_into(f"<{STRUCT_CODES[scalar]}", self.data, at, value)
        except (struct.error, OverflowError, TypeError, ValueError):
            raise DataError(f"expected {scalar}, got {value!r}", path=path) from None

    def _bits(self, field: Field, unit: ScalarLayout, value: Any, at: int, path: str) -> None:
        span = 1 << (field.bit_width or 0)
        least = -span // 2 if unit.scalar.startswith("i") else 0
        if not hasattr(value, "__index__") or not least <= value < least + span:
            raise DataError(f"expected {least} to {least + span - 1}, got {value!r}", path=path)
        word = int.from_bytes(self.data[at : at + unit.end], "little")
        word |= operator.index(value) % span << (field.bit_offset or 0)
        self.data[at : at + unit.end] = word.to_bytes(unit.end, "little")


def _items(value: Any, length: int | None, path: str) -> list[Any]:
    if isinstance(value, (str, Mapping)) or not hasattr(value, "__len__"):
        raise DataError(f"expected a sequence, got {type(value).__name__}", path=path)
    if length is not None and len(value) != length:
        raise DataError(f"expected {length} items, got {len(value)}", path=path)
    return list(value)


def _refuse_overlap(layout: StructLayout, path: str) -> None:
    whole = [] if layout.union else [field for field in layout.members if not field.bit_width]
    for first, second in pairwise(sorted(whole, key=lambda field: field.start)):
        if first.start + first.layout.end > second.start:
            message = f"it overlaps {first.name}, so both cannot be written"
            raise LayoutError(message, path=extend_path(path, second.name), code="overlap")
