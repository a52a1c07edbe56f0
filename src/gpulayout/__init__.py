"""GPU buffer layout: read shaders, check every offset, pack the right bytes."""

from gpulayout.api.advice import Portability, Reordering, portability, reorder
from gpulayout.api.blocks import Block, block, lay_out
from gpulayout.api.loading import load, parse
from gpulayout.api.parts import Part
from gpulayout.api.programs import from_program
from gpulayout.api.shaders import Shader
from gpulayout.api.validation import Report, validate
from gpulayout.errors import (
    DataError,
    GpuLayoutError,
    LayoutError,
    LimitError,
    NotFoundError,
    ReadError,
    ToolError,
    UsageError,
)
from gpulayout.model import transforms
from gpulayout.model.findings import Finding
from gpulayout.model.layouts import Layout
from gpulayout.model.types import (
    Array,
    Matrix,
    Member,
    Opaque,
    Pointer,
    Scalar,
    Struct,
    Type,
    Vector,
)

__version__ = "0.1.0"

__all__ = [
    "Array",
    "Block",
    "DataError",
    "Finding",
    "GpuLayoutError",
    "Layout",
    "LayoutError",
    "LimitError",
    "Matrix",
    "Member",
    "NotFoundError",
    "Opaque",
    "Part",
    "Pointer",
    "Portability",
    "ReadError",
    "Reordering",
    "Report",
    "Scalar",
    "Shader",
    "Struct",
    "ToolError",
    "Type",
    "UsageError",
    "Vector",
    "block",
    "from_program",
    "lay_out",
    "load",
    "parse",
    "portability",
    "reorder",
    "transforms",
    "validate",
]
