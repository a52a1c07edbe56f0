"""Which paths get accessors when the whole block is asked for."""

from __future__ import annotations

from collections.abc import Iterator

from gpulayout.lowering.targets import Target, enter, member_target
from gpulayout.model.layouts import ArrayLayout, Layout, StructLayout
from gpulayout.model.paths import Variable
from gpulayout.model.sizes import runtime_array

# WebGPU promises a function 8 KiB of variables, and no shader copies a larger block whole.
LARGEST_WHOLE_BLOCK = 8192

_INDEX_NAMES = "ijkl"


def _is_value(layout: Layout, known: dict[int, bool]) -> bool:
    """Whether it holds no union and no runtime array."""
    if isinstance(layout, ArrayLayout):
        return layout.length is not None and _is_value(layout.element, known)
    if not isinstance(layout, StructLayout):
        return True
    if id(layout) not in known:
        members = [_is_value(member.layout, known) for member in layout.members]
        known[id(layout)] = all(members) and not layout.union
    return known[id(layout)]


def block_targets(whole: Target) -> Iterator[Target]:
    """The block if it is small, and each member. An array is reached one element at a time."""
    shape = whole.shape
    if isinstance(shape, StructLayout):
        if shape.end <= LARGEST_WHOLE_BLOCK and _is_value(shape, {}):
            yield whole
        yield from _members(whole, shape, {})
    else:
        yield from _values_at(whole, {})


def _members(target: Target, struct: StructLayout, known: dict[int, bool]) -> Iterator[Target]:
    for member in struct.members:
        yield from _values_at(member_target(target, member), known)


def _values_at(target: Target, known: dict[int, bool]) -> Iterator[Target]:
    while isinstance(target.shape, ArrayLayout) and target.shape.length != 0:
        depth = len(target.terms)
        name = _INDEX_NAMES[depth] if depth < len(_INDEX_NAMES) else f"i{depth}"
        target = enter(target, Variable(name), by_row=False)
    shape = target.shape
    if isinstance(shape, StructLayout) and not _is_value(shape, known):
        if shape.end or runtime_array(shape):
            yield from _members(target, shape, known)
    else:
        yield target
