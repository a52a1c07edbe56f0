"""What a rule set must say. The defaults are C's, with vectors and matrices as plain arrays."""

from __future__ import annotations

from gpulayout.errors import LayoutError
from gpulayout.model.layouts import Layout, MatrixLayout, round_up
from gpulayout.model.types import SCALAR_BYTES, Opaque, Pointer

ROW = 16
"""The bytes of one vec4 register, which many rules are built around."""


class Rules:
    """A family of rule sets overrides what differs from C. `place.py` walks the types."""

    bool_scalar = "bool32"
    # Arrays and structs start on a multiple of this, and array strides are multiples of it.
    aggregate_align = 1
    # Whether the padding after the last element or member belongs to the array or struct.
    pads_arrays = True
    pads_structs = True
    # Whether an alignment that a member asks for raises that of a block's own struct.
    members_align_block = True
    packs_bitfields = True
    # Whether bitfields share a unit when their types have one size, or only when they are one type.
    mixes_bitfield_types = True
    heeds_new_row = False
    lacks_scalars: frozenset[str] = frozenset()
    vector_lengths: frozenset[int] | None = None  # None: any
    has_matrices = True
    has_pointers = True

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return f"<rules {self.name}>"

    def lacks(self, what: str) -> LayoutError:
        return LayoutError(f"{what} has no size under the {self.name} rules")

    def stored_scalar(self, scalar: str) -> str:
        if scalar in self.lacks_scalars:
            raise self.lacks(scalar)
        return self.bool_scalar if scalar == "bool" else scalar

    def vector(self, scalar: str, length: int) -> tuple[int, int]:
        """Size and alignment. A scalar is a vector of length 1."""
        width = SCALAR_BYTES[scalar]
        return width * length, width

    def matrix(self, scalar: str, columns: int, rows: int, row_major: bool) -> MatrixLayout:
        """An array of the stored vectors."""
        if not self.has_matrices:
            raise self.lacks("a matrix")
        count, length = (rows, columns) if row_major else (columns, rows)
        stride, size, align = self.array(*self.vector(scalar, length), count)
        return MatrixLayout(scalar, columns, rows, row_major, stride, size, align)

    def array(self, element_size: int, element_align: int, length: int) -> tuple[int, int, int]:
        """Stride, size and alignment."""
        align = max(element_align, self.aggregate_align)
        stride = round_up(element_size, align)
        if self.pads_arrays or length == 0:
            return stride, length * stride, align
        return stride, (length - 1) * stride + element_size, align

    def handle(self, handle: Opaque) -> tuple[int, int]:
        if not handle.bindless:
            raise self.lacks(f"an opaque {handle.kind.replace('_', ' ')}")
        return 8, 8

    def pointer(self, pointer: Pointer) -> tuple[int, int]:
        if not self.has_pointers:
            raise self.lacks("a pointer")
        return pointer.size, pointer.size

    def member_offset(self, free: int, layout: Layout) -> int:
        """Where a member goes when the bytes from `free` on are unused."""
        return round_up(free, layout.align)


def vector_base_alignment(scalar: str, length: int) -> int:
    # A vec3 aligns like a vec4, yet its size stays at three lanes. Longer vectors align no further.
    return SCALAR_BYTES[scalar] * (length if length < 3 else 4)


def straddles(offset: int, size: int) -> bool:
    """A vector that fits a 16-byte row must lie inside one; a larger one must start on one."""
    start = offset % ROW
    return start != 0 and start + size > ROW


def first_unstraddled(free: int, scalar: str, size: int) -> int:
    offset = round_up(free, SCALAR_BYTES[scalar])
    return round_up(offset, ROW) if straddles(offset, size) else offset
