"""The raw loads or stores behind one structured access."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from gpulayout.errors import DataError, UsageError
from gpulayout.lowering.merging import Merging
from gpulayout.lowering.targets import Lanes, Target, written_lanes
from gpulayout.lowering.trees import Tree, TreeBuilder, expand, total
from gpulayout.model import sizes
from gpulayout.model.accesses import Access
from gpulayout.model.layouts import Layout
from gpulayout.model.paths import Variable


class Request(NamedTuple):
    layout: Layout  # the whole block's
    target: Target
    by_row: bool
    write: bool
    mask: str | int | None
    base_align: int
    merging: Merging | None


class Accesses:
    """A request's accesses in the order of their addresses, made as they are iterated."""

    def __init__(self, request: Request, buffer_size: int | None) -> None:
        self.request = request
        self.buffer_size = buffer_size
        self.runtime_length = None
        if buffer_size is not None and self._reaches_runtime_array():
            self.runtime_length = sizes.length_in(request.layout, buffer_size)
        self.lanes = written_lanes(request.target, request.mask) if request.write else None
        self._base = request.target.alignment(request.base_align)
        self.check_indices({})

    def _reaches_runtime_array(self) -> bool:
        target = self.request.target
        if any(bound.length is None for bound in target.bounds):
            return True
        return isinstance(target.shape, Layout) and sizes.runtime_array(target.shape) is not None

    def check_indices(self, indices: dict[str, int]) -> None:
        """Constant indices, and those of the dynamic ones that are given."""
        for step, fixed_length, path in self.request.target.bounds:
            index = indices.get(step.name) if isinstance(step, Variable) else step
            length = self.runtime_length if fixed_length is None else fixed_length
            if index is not None and length is not None and index >= length:
                raise DataError(f"index {index} is out of range: the length is {length}", path=path)

    def check(self) -> None:
        """Raise now what iterating would raise, apart from the lack of a buffer's size."""
        try:
            total(self._tree)
        except UsageError as error:
            if error.code != "needs-buffer-size":
                raise

    @cached_property
    def _tree(self) -> Tree:
        request, target = self.request, self.request.target
        builder = TreeBuilder(request.write, request.by_row, self.runtime_length)
        if self.lanes is not None and isinstance(target.shape, Lanes):
            return builder.vector(target.shape, self.lanes)
        return builder.build(target.shape, target.path)

    @cached_property
    def count(self) -> int:
        merging, offset = self.request.merging, self.request.target.offset
        if merging is None:
            return total(self._tree)
        return merging.total(self._tree, self._base.after_offset(offset))

    def __iter__(self) -> Iterator[Access]:
        accesses, merging = self._unmerged(self._tree), self.request.merging
        return accesses if merging is None else merging.merge(accesses, self._base)

    def _unmerged(self, tree: Tree) -> Iterator[Access]:
        target = self.request.target
        for origin, path, access in expand(tree, target.offset):
            offset = origin + access.offset
            components = tuple(part._replace(path=path + part.path) for part in access.components)
            yield access._replace(
                offset=offset,
                terms=target.terms,
                alignment=self._base.after_offset(offset),
                components=components,
            )
