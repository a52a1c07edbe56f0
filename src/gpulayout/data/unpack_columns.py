"""An array in a buffer, as one dense NumPy array for each member."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpulayout.data.bulk import Column, read_columns
from gpulayout.data.matrices import Convention
from gpulayout.data.scalars import bit_scalar, bit_span
from gpulayout.data.strided import DTYPES, Array, Axes, array_axes, leaf_axes, strided
from gpulayout.model.layouts import ArrayLayout, Field, Layout, StructLayout
from gpulayout.model.paths import extend_path


def unpack_columns(
    array: ArrayLayout, data: memoryview, offset: int, convention: Convention, path: str
) -> Any:
    memory = np.frombuffer(data, np.uint8)
    columns: list[Column] = []

    def allocate(layout: Layout, at: int, outer: Axes, path: str) -> Any:
        more, layout = array_axes(layout)
        outer += more
        if isinstance(layout, StructLayout):
            return {
                field.name: _bit_column(field, memory, at, outer)
                if field.bit_width
                else allocate(field.layout, at + field.start, outer, extend_path(path, field.name))
                for field in layout.members
            }
        scalar, inner = leaf_axes(layout, convention, path)
        shape = strided(memory, DTYPES[scalar], at, outer + inner).shape
        values = np.empty(shape, bool if scalar.startswith("bool") else DTYPES[scalar])
        columns.append(Column(values, DTYPES[scalar], at, outer + inner))
        return values

    found = allocate(array, offset, (), path)
    read_columns(memory, columns, 1)
    return found


def _bit_column(field: Field, memory: Array, at: int, outer: Axes) -> Array:
    scalar, spare = bit_scalar(field), 64 - (field.bit_width or 0)
    start, count, shift = bit_span(field)
    bits: Array = strided(memory, DTYPES["u8"], at + start, outer).astype(np.uint64)
    bits >>= np.uint64(shift)
    for index in range(1, count):
        byte = strided(memory, DTYPES["u8"], at + start + index, outer)
        bits |= byte.astype(np.uint64) << np.uint64(8 * index - shift)
    # Up to the top and down again drops the neighbours' bits, and extends a sign.
    bits <<= np.uint64(spare)
    bits = bits.view(np.int64) if scalar.startswith("i") else bits
    bits >>= bits.dtype.type(spare)
    return bits.astype(bool if scalar.startswith("bool") else DTYPES[scalar])
