"""Pointers that travel: through calls, OpPhi, OpSelect and variables.

Each pointer type is declared again, under its old id, as a struct of three words: the block's
variable id, the descriptor index and the offset. Whatever passed the pointer on passes that on.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from gpulayout.binary.spirv_codes import Op
from gpulayout.lowering.flatten.blocks import FLATTENED, Block
from gpulayout.lowering.flatten.draft import Draft
from gpulayout.lowering.flatten.shapes import Shape, Shapes, refusal
from gpulayout.lowering.flatten.words import Place, Words


@dataclass
class Travel:
    """What one pass over the functions learns for the next. Keys are pointer types' operands."""

    ids: set[int] = field(default_factory=set)
    blocks: dict[tuple[int, ...], set[Block]] = field(default_factory=dict)
    shapes: dict[tuple[int, ...], Shape] = field(default_factory=dict)
    ambiguous: set[tuple[int, ...]] = field(default_factory=set)
    # The blocks that an atomic minimum or maximum compares in, by its signedness.
    signed: set[Block] = field(default_factory=set)
    unsigned: set[Block] = field(default_factory=set)

    def size(self) -> int:
        mixed = self.signed & self.unsigned
        facts = len(self.ids) + len(self.ambiguous) + len(self.signed) + len(mixed)
        return facts + sum(map(len, self.blocks.values()))


class Handles:
    def __init__(self, draft: Draft, words: Words, shapes: Shapes, travel: Travel) -> None:
        self._draft, self._words, self._shapes, self._travel = draft, words, shapes, travel
        self.types: dict[int, tuple[int, ...]] = {}
        for each in draft.sections["globals"]:
            if each[0] == Op.TypePointer and each[2] in FLATTENED and each[1] in draft.index.types:
                self.types[each[1]] = tuple(each[2:])
                each[:] = [Op.TypeStruct, each[1], *[draft.uint] * 3]

    def fields(self, place: Place, pointer_type: int) -> list[int]:
        """The words of a place's handle. They are constants if it is a whole variable."""
        draft, key = self._draft, self.types[pointer_type]
        if place.arrays_left or len(place.descriptors) > 1:
            raise refusal("a pointer to a descriptor array, or into nested ones, is passed on")
        if place.blocks:
            if _steps(self._travel.shapes.setdefault(key, place.shape)) != _steps(place.shape):
                self._travel.ambiguous.add(key)
            self._travel.blocks.setdefault(key, set()).update(place.blocks)
        choice = place.choice or draft.number(place.blocks[0].variable)
        descriptor = self._words.to_word((*place.descriptors, draft.number(0))[0])
        return [choice, descriptor, self._words.address(place, place.shape.unit)]

    def open(self, handle: int) -> Place:
        draft = self._draft
        key = self.types[draft.type_of[handle]]
        if key in self._travel.ambiguous:
            raise refusal("pointers of one type are passed on with different matrix layouts")
        blocks = sorted(self._travel.blocks.get(key, ()), key=lambda block: block.variable)
        # With no block, the code is dead, or a later pass will know better.
        shape = self._travel.shapes.get(key) or self._shapes.of(key[1], 16)
        choice, descriptor, offset = self.split(handle)
        has_arrays = any(block.descriptor_arrays for block in blocks)
        non_uniform = has_arrays and "ShaderNonUniform" in draft.capabilities
        terms = ((offset, shape.unit),)
        return Place(tuple(blocks), shape, 0, terms, (descriptor,), 0, choice, non_uniform)

    def split(self, handle: int) -> list[int]:
        return [self._draft.compute(Op.CompositeExtract, handle, number) for number in range(3)]

    def select(self, type_id: int, condition: int, first: int, second: int) -> int:
        pairs = zip(self.split(first), self.split(second), strict=True)
        chosen = [self._draft.compute(Op.Select, condition, *pair) for pair in pairs]
        return self._draft.emit(Op.CompositeConstruct, type_id, *chosen)

    def compare(self, opcode: int, truth: int, first: int, second: int) -> int:
        draft = self._draft
        is_equal = opcode == Op.PtrEqual
        test, join = (Op.IEqual, Op.LogicalAnd) if is_equal else (Op.INotEqual, Op.LogicalOr)
        pairs = zip(self.split(first), self.split(second), strict=True)
        block, descriptor, offset = (draft.emit(test, truth, *pair) for pair in pairs)
        return draft.emit(join, truth, draft.emit(join, truth, block, descriptor), offset)


def _steps(shape: Shape) -> list[int]:
    """The strides down to the first struct or scalar: all that two shapes of a type differ in."""
    strides = []
    while shape.stride:
        strides.append(shape.stride)
        shape = shape.element
    return strides
