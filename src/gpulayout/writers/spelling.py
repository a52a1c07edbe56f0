"""Types and qualifiers, by the names that each shader language gives them."""

from __future__ import annotations

from collections.abc import Iterable

from gpulayout.model.layouts import (
    ArrayLayout,
    Layout,
    MatrixLayout,
    OpaqueLayout,
    PointerLayout,
    ScalarLayout,
    StructLayout,
    VectorLayout,
)
from gpulayout.model.modules import BlockInfo

# The scalar's name, and the prefix of its vectors and matrices.
_GLSL = {
    "f32": ("float", ""),
    "f64": ("double", "d"),
    "f16": ("float16_t", "f16"),
    "i32": ("int", "i"),
    "u32": ("uint", "u"),
    "bool8": ("bool", "b"),
    "bool32": ("bool", "b"),
    **{f"i{bits}": (f"int{bits}_t", f"i{bits}") for bits in (8, 16, 64)},
    **{f"u{bits}": (f"uint{bits}_t", f"u{bits}") for bits in (8, 16, 64)},
}
# The storage qualifier, and the layout qualifier that goes with it.
GLSL_KINDS = {
    "uniform": ("uniform", None),
    "storage": ("buffer", None),
    "push_constant": ("uniform", "push_constant"),
    "shader_record": ("buffer", "shaderRecordEXT"),
    "workgroup": ("shared", None),
    "reference": ("buffer", "buffer_reference"),
}
GLSL_ACCESS = {"read_only": "readonly ", "write_only": "writeonly ", "none": "readonly writeonly "}


def brackets(lengths: Iterable[int | None]) -> str:
    return "".join(f"[{length or ''}]" for length in lengths)


def hlsl_register(block: BlockInfo, letter: str) -> str:
    space = f", space{block.set}" if block.set else ""
    return "" if block.binding is None else f" : register({letter}{block.binding}{space})"


def spell(layout: Layout, language: str) -> str:
    """A type's name in WGSL, in HLSL for that language and Slang, and otherwise in GLSL."""
    if isinstance(layout, ArrayLayout):
        if language == "wgsl":
            length = "" if layout.length is None else f", {layout.length}"
            return f"array<{spell(layout.element, language)}{length}>"
        return "".join(declarator(layout, language))
    if isinstance(layout, (ScalarLayout, VectorLayout, MatrixLayout)):
        if language == "wgsl":
            return _wgsl(layout)
        return _hlsl(layout) if language in ("hlsl", "slang") else _glsl(layout)
    if isinstance(layout, StructLayout):
        return layout.name or layout.kind
    if isinstance(layout, PointerLayout):
        return f"{layout.target or 'void'}*"
    return layout.handle.kind if isinstance(layout, OpaqueLayout) else "unknown"


def declarator(layout: Layout, language: str) -> tuple[str, str]:
    """What goes before and after the name in a C-like declaration: `vec2` and `[4][2]`."""
    suffix = ""
    while isinstance(layout, ArrayLayout):
        suffix += "[]" if layout.length is None else f"[{layout.length}]"
        layout = layout.element
    return spell(layout, language), suffix


def _glsl(layout: ScalarLayout | VectorLayout | MatrixLayout) -> str:
    scalar, prefix = _GLSL[layout.scalar]
    if isinstance(layout, ScalarLayout):
        return scalar
    if isinstance(layout, VectorLayout):
        length = layout.length
        return f"{prefix}vec{length}" if 2 <= length <= 4 else f"vector<{scalar}, {length}>"
    rows = "" if layout.rows == layout.columns else f"x{layout.rows}"
    return f"{prefix}mat{layout.columns}{rows}"


def _hlsl(layout: ScalarLayout | VectorLayout | MatrixLayout) -> str:
    scalar = _GLSL[layout.scalar][0]
    if isinstance(layout, ScalarLayout):
        return scalar
    if isinstance(layout, VectorLayout):
        length = layout.length
        return f"{scalar}{length}" if length <= 4 else f"vector<{scalar}, {length}>"
    return f"{scalar}{layout.rows}x{layout.columns}"


def _wgsl(layout: ScalarLayout | VectorLayout | MatrixLayout) -> str:
    scalar = "bool" if layout.scalar.startswith("bool") else layout.scalar
    if isinstance(layout, ScalarLayout):
        return f"atomic<{scalar}>" if layout.atomic else scalar
    if isinstance(layout, VectorLayout):
        return f"vec{layout.length}<{scalar}>"
    return f"mat{layout.columns}x{layout.rows}<{scalar}>"
