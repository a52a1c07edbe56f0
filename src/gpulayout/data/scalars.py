"""How each leaf of a layout is stored."""

from __future__ import annotations

from gpulayout.errors import DataError, LayoutError
from gpulayout.model.layouts import MatrixLayout, OpaqueLayout, PointerLayout, ScalarLayout
from gpulayout.model.modules import BlockInfo
from gpulayout.model.types import SCALAR_BYTES

STRUCT_CODES = {
    "i8": "b", "i16": "h", "i32": "i", "i64": "q",
    "u8": "B", "u16": "H", "u32": "I", "u64": "Q",
    "f16": "e", "f32": "f", "f64": "d",
    "bool8": "B", "bool32": "I",
}  # fmt: skip


def stored_scalar(layout: ScalarLayout | PointerLayout | OpaqueLayout) -> str:
    """Addresses and handles are unsigned integers."""
    if isinstance(layout, ScalarLayout):
        return layout.scalar
    scalar = f"u{layout.size * 8}"
    if scalar not in SCALAR_BYTES:
        raise LayoutError(f"no integer holds a {layout.kind} of {layout.size} bytes")
    return scalar


def cell_offsets(matrix: MatrixLayout, transposed: bool | None) -> list[list[int]]:
    """The offset of each `m[i][j]`."""
    width = SCALAR_BYTES[matrix.scalar]
    rows = (matrix.rows, matrix.step if matrix.row_major else width)
    columns = (matrix.columns, width if matrix.row_major else matrix.step)
    (outer, outer_step), (inner, inner_step) = (columns, rows) if transposed else (rows, columns)
    return [[i * outer_step + j * inner_step for j in range(inner)] for i in range(outer)]


def check_convention(block: BlockInfo, transposed: bool | None, path: str) -> None:
    if block.matrices_flipped and transposed is None:
        raise DataError(
            "this module was compiled from HLSL or Slang, which stores each matrix transposed",
            path=path,
            hint="give transposed=True for matrices as the source sees them, False as SPIR-V does",
        )


def byte_view(buffer: object) -> memoryview:
    try:
        return memoryview(buffer).cast("B")  # type: ignore[arg-type]
    except (TypeError, ValueError) as error:
        raise DataError(f"expected a contiguous buffer, got {type(buffer).__name__}") from error
