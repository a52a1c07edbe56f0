"""One member's declaration in a host language, for a fix to quote."""

from __future__ import annotations

from gpulayout.analysis.compare.pieces import Piece, run_of
from gpulayout.model.layouts import ArrayLayout, Layout, ScalarLayout, StructLayout

HOST_LANGUAGES = ("c", "c++", "rust", "ctypes", "numpy")

_BYTE = ScalarLayout("u8", 1, 1)


def padding(offset: int, size: int, language: str) -> str:
    return declaration(f"_pad{offset}", ArrayLayout(_BYTE, size, 1, size, 1), language) or ""


def declaration(name: str, layout: Layout, language: str) -> str | None:
    """Plain arrays with the layout's bytes. None where that takes a struct."""
    dense = _dense(layout, None)
    if dense is None or language not in HOST_LANGUAGES:
        return None
    scalar, lengths = dense
    kind, bits = scalar[0], int(scalar[1:])
    if language == "numpy":
        shape = f", {tuple(lengths)}" if lengths else ""
        return f'("{name}", "<{kind}{bits // 8}"{shape})'
    if scalar == "f16":
        scalar, kind = "u16", "u"
    if language == "rust":
        for length in reversed(lengths):
            scalar = f"[{scalar}; {length}]"
        return f"{name}: {scalar},"
    word = {"f32": "float", "f64": "double"}.get(scalar)
    integer = f"{'u' if kind == 'u' else ''}int{bits}"
    if language == "ctypes":
        times = "".join(f" * {length}" for length in reversed(lengths))
        return f'("{name}", ctypes.c_{word or integer}{times})'
    return f"{word or f'{integer}_t'} {name}{''.join(f'[{n or str()}]' for n in lengths)};"


def _dense(layout: Layout, stride: int | None) -> tuple[str, list[int]] | None:
    """A scalar and the lengths of arrays of it, with spare lanes that fill `stride`."""
    if isinstance(layout, StructLayout):
        return None
    if run := run_of(Piece(0, layout)):
        inner = _dense(run.element, run.stride)
        count = stride // run.stride if stride and layout.kind == "vector" else run.count or 0
        fills = stride is None or count * run.stride == stride
        return (inner[0], [count, *inner[1]]) if inner and fills else None
    scalar = layout.scalar if isinstance(layout, ScalarLayout) else f"u{layout.end * 8}"
    lanes = (stride or 0) // layout.end
    return scalar.replace("bool", "u"), [lanes] if lanes > 1 else []
