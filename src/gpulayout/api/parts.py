"""A layout at a place in its block."""

from __future__ import annotations

import operator
from typing import SupportsIndex

from gpulayout.errors import NotFoundError
from gpulayout.model.layouts import (
    ArrayLayout,
    Field,
    Layout,
    MatrixLayout,
    Pictured,
    StructLayout,
    VectorLayout,
    require_complete,
)
from gpulayout.model.modules import BlockInfo, Module
from gpulayout.model.paths import Place, Step, locate, parse_path


def _draw(subject: Pictured, form: str | None, colour: bool) -> str:
    from gpulayout.api.pictures import draw

    return draw(subject, form, colour)


Pictured._draw = _draw


class Part(Pictured):
    """A block or anything inside it. Index it with a path: `frame["lights[2].color"]`."""

    # Without this, iterating would try 0, 1, 2... and never end on a runtime array.
    __iter__ = None

    def __init__(self, place: Place, block: BlockInfo, module: Module) -> None:
        self._place = place
        self._whole = block, module
        self._matrices_index_rows = module.language in ("hlsl", "slang")

    def __getitem__(self, path: str | SupportsIndex) -> Part:
        """In a path, `m[i]` means what it does in the shader: a row in HLSL, else a column."""
        steps: tuple[Step, ...]
        if not isinstance(path, str):
            steps = (operator.index(path),)
        elif isinstance(self.layout, StructLayout) and self.layout.member(path):
            # A compiled module may give a member any name at all, dots included.
            steps = (path,)
        else:
            steps = parse_path(path)
        return Part(locate(self._place, steps, self._matrices_index_rows), *self._whole)

    def __contains__(self, path: str | SupportsIndex) -> bool:
        try:
            self[path]
        except NotFoundError:
            return False
        return True

    def __repr__(self) -> str:
        return f"<Part {self.path}: {self.layout.kind} at {self.offset}>"

    @property
    def _fields(self) -> tuple[Field, ...]:
        return self.layout.members if isinstance(self.layout, StructLayout) else ()

    @property
    def members(self) -> dict[str, Part]:
        """A struct's members by name, in declaration order. Empty for any other type."""
        return {field.name: Part(self._place.enter(field), *self._whole) for field in self._fields}

    @property
    def layout(self) -> Layout:
        return self._place.layout

    @property
    def path(self) -> str:
        return self._place.path

    @property
    def offset(self) -> int:
        """From the start of the block."""
        return self._place.offset

    @property
    def size(self) -> int:
        """What the rules reserve for it; for a block, what to allocate."""
        require_complete(self.layout)
        return self.layout.size

    @property
    def end(self) -> int:
        """The last byte used, plus one, counted from its own start."""
        require_complete(self.layout)
        return self.layout.end

    @property
    def align(self) -> int:
        return self.layout.align

    @property
    def stride(self) -> int | None:
        """The step between an array's elements, or a matrix's stored vectors."""
        layout = self.layout
        return layout.stride if isinstance(layout, (ArrayLayout, MatrixLayout)) else None

    @property
    def length(self) -> int | None:
        """An array's elements or a vector's lanes. None for a runtime array."""
        layout = self.layout
        return layout.length if isinstance(layout, (ArrayLayout, VectorLayout)) else None
