"""Buffer bytes to Python values."""

from __future__ import annotations

import struct
from typing import Any

from gpulayout.data.scalars import (
    STRUCT_CODES,
    byte_view,
    cell_offsets,
    check_convention,
    stored_scalar,
)
from gpulayout.errors import DataError
from gpulayout.model.layouts import (
    ArrayLayout,
    Field,
    Layout,
    MatrixLayout,
    StructLayout,
    UnknownLayout,
    VectorLayout,
    require_complete,
)
from gpulayout.model.modules import BlockInfo
from gpulayout.model.types import SCALAR_BYTES


def unpack(block: BlockInfo, buffer: Any, offset: int, transposed: bool | None) -> Any:
    require_complete(block.layout)

    def scalar(name: str, at: int) -> Any:
        (value,) = struct.unpack_from(f"<{STRUCT_CODES[name]}", data, at)
        return bool(value) if name.startswith("bool") else value

    def member(field: Field, at: int) -> Any:
        layout = field.layout
        if not field.bit_width:
            return read(layout, at)
        word = int.from_bytes(data[at : at + layout.end], "little")
        value = word >> (field.bit_offset or 0) & (1 << field.bit_width) - 1
        signed = getattr(layout, "scalar", "").startswith("i")
        return value - (value >> field.bit_width - 1 << field.bit_width) if signed else value

    def read(layout: Layout, at: int) -> Any:
        if isinstance(layout, StructLayout):
            return {field.name: member(field, at + field.start) for field in layout.members}
        if isinstance(layout, ArrayLayout):
            length = layout.length
            if length is None:
                length = (len(data) - at) // layout.step if layout.step else 0
            return [read(layout.element, at + index * layout.step) for index in range(length)]
        if isinstance(layout, MatrixLayout):
            check_convention(block, transposed, block.name)
            cells = cell_offsets(layout, transposed)
            return [[scalar(layout.scalar, at + cell) for cell in line] for line in cells]
        if isinstance(layout, VectorLayout):
            width = SCALAR_BYTES[layout.scalar]
            return [scalar(layout.scalar, at + lane * width) for lane in range(layout.length)]
        if isinstance(layout, UnknownLayout):
            return list(data[at : at + layout.size])
        return scalar(stored_scalar(layout), at)

    with byte_view(buffer) as data:
        if offset < 0 or offset + block.layout.end > len(data):
            needed = block.layout.end
            raise DataError(f"{needed} bytes at offset {offset} do not fit a buffer of {len(data)}")
        return read(block.layout, offset)
