"""Optional warnings about layouts that are legal."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from gpulayout.model.findings import Finding
from gpulayout.model.layouts import ArrayLayout, Field, MatrixLayout, StructLayout, distinct_parts
from gpulayout.model.modules import BlockInfo
from gpulayout.model.paths import extend_path
from gpulayout.model.sizes import runtime_array
from gpulayout.model.types import SCALAR_BYTES, Struct

# What every Vulkan device has: the code, the limit's name and its least value.
_GUARANTEED = {
    "uniform": ("uniform-too-large", "maxUniformBufferRange", 16_384),
    "push_constant": ("push-constants-too-large", "maxPushConstantsSize", 128),
}


def _limits(block: BlockInfo) -> Iterator[Finding]:
    if block.kind not in _GUARANTEED:
        return
    code, name, limit = _GUARANTEED[block.kind]
    end = block.layout.end
    if end > limit:
        yield Finding(
            "warning",
            code,
            f"it ends at byte {end:,}, and Vulkan 1.0 to 1.3 guarantee only {limit:,}",
            block.position,
            block.name,
            hint=f"move {end - limit:,} bytes to another buffer, or check the device's {name}",
            rule=name,
            details={"end": end, "limit": limit},
        )


def _padding(block: BlockInfo) -> Iterator[Finding]:
    # A gap in front of a member with an explicit offset was asked for.
    members = block.type.members if isinstance(block.type, Struct) else ()
    placed = {member.name for member in members if member.offset is not None}
    for path, part in distinct_parts(block.layout):
        holes: list[tuple[Field, int, str]] = []
        if isinstance(part, StructLayout) and not part.union:
            holes += _holes(part, set() if path else placed, outermost=not path)
        elif not path:
            holes += _inner_holes(Field("", 0, part))
        for field, count, where in holes:
            yield Finding(
                "warning",
                "implicit-padding",
                f"{count} byte{'s' * (count != 1)} of padding {where}",
                field.position or block.position,
                block.name,
                extend_path(path, field.name) or None,
                "declare the padding, use a wider type, or try `gpulayout reorder`",
                "lint: padding",
                {"bytes": count},
            )


def _holes(
    struct: StructLayout, placed: set[str], outermost: bool
) -> Iterator[tuple[Field, int, str]]:
    fields = sorted(struct.members, key=lambda field: field.start)
    # What lies before a block's first member is not its own: push constants share a range.
    free = fields[0].start if fields and outermost else 0
    for field in fields:
        if field.start > free and field.name not in placed:
            yield field, field.start - free, "before it"
        yield from _inner_holes(field)
        layout = field.layout
        # Aggregates answer for their own tails.
        aggregate = isinstance(layout, (ArrayLayout, MatrixLayout, StructLayout))
        free = max(free, field.start + (layout.size if aggregate else layout.end))
    if fields and struct.size > free and not runtime_array(struct):
        yield fields[-1], struct.size - free, f"after it, at the end of {struct.name}"


def _inner_holes(field: Field) -> Iterator[tuple[Field, int, str]]:
    layout = field.layout
    while isinstance(layout, ArrayLayout):
        element = layout.element
        aggregate = isinstance(element, (ArrayLayout, MatrixLayout, StructLayout))
        gap = layout.step - (element.size if aggregate else element.end)
        if gap > 0:
            yield field, gap, "after each element"
        layout = element
    if isinstance(layout, MatrixLayout):
        gap = layout.step - layout.vector_length * SCALAR_BYTES[layout.scalar]
        if gap > 0:
            yield field, gap, f"after each {'row' if layout.row_major else 'column'}"


LINTS: dict[str, Callable[[BlockInfo], Iterator[Finding]]] = {
    "padding": _padding,
    "limits": _limits,
}
"""Each takes a block whose layout is complete."""
