"""Addresses, and the instructions that touch one word."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Sequence
from typing import NamedTuple

from gpulayout.binary.spirv_codes import Decoration, Op
from gpulayout.binary.spirv_words import VOLATILE
from gpulayout.lowering.flatten.blocks import Block, declare
from gpulayout.lowering.flatten.draft import Draft
from gpulayout.lowering.flatten.shapes import Shape, refusal

_DEVICE, _QUEUE_FAMILY = 1, 5
_VOLATILE_SEMANTICS = 0x8000


class Place(NamedTuple):
    """What a pointer into a block stands for: `offset` plus each index times its stride."""

    blocks: tuple[Block, ...]  # one, unless the choice is made at run time
    shape: Shape
    offset: int = 0
    terms: tuple[tuple[int, int], ...] = ()
    descriptors: tuple[int, ...] = ()
    arrays_left: int = 0  # descriptor arrays that are still to be indexed
    choice: int = 0  # a value that holds the id of the chosen block's variable
    non_uniform: bool = False
    step: int = 0  # the stride of what the chain's last index chose from

    def at(self, offset: int, shape: Shape) -> Place:
        return Place(self.blocks, shape, self.offset + offset, *self[3:])

    def indexed(self, index: int, stride: int, shape: Shape) -> Place:
        return self._replace(shape=shape, terms=(*self.terms, (index, stride)))

    def steps_by(self, unit: int) -> bool:
        return all(stride % unit == 0 for _, stride in self.terms)


class Operation(NamedTuple):
    """An instruction on a word. Its values go between the constant operands."""

    opcode: int
    before: tuple[int, ...] = ()
    after: tuple[int, ...] = ()

    @property
    def has_result(self) -> bool:
        return self.opcode not in (Op.Store, Op.AtomicStore)


class Words:
    def __init__(self, draft: Draft, blocks: Sequence[Block], signed: Collection[Block]) -> None:
        self._draft = draft
        self._types = {block: draft.type(Op.TypeInt, 32, int(block in signed)) for block in blocks}
        self.structs = {block: declare(draft, block, self._types[block]) for block in blocks}
        self.read_by_stores: set[Block] = set()

    def address(self, place: Place, unit: int, start: int = 0) -> int:
        """The place in units of so many bytes, rounded down."""
        draft = self._draft
        if not place.steps_by(unit):
            finer = 4 if unit > 4 and place.steps_by(4) else 1
            shift = draft.number((unit // finer).bit_length() - 1)
            return draft.compute(Op.ShiftRightLogical, self.address(place, finer, start), shift)
        total = 0
        for index, stride in place.terms:
            if stride != unit:
                index = draft.compute(Op.IMul, index, draft.number(stride // unit))
            total = draft.compute(Op.IAdd, total, index) if total else index
        offset = (place.offset - start) // unit
        if not total:
            return draft.number(offset)
        return draft.compute(Op.IAdd, total, draft.number(offset)) if offset else total

    def shift(self, place: Place) -> int:
        """How many bits into its word a place lies."""
        draft = self._draft
        if place.steps_by(4):
            return draft.number(place.offset % 4 * 8)
        byte = draft.compute(Op.BitwiseAnd, self.address(place, 1), draft.number(3))
        return draft.compute(Op.ShiftLeftLogical, byte, draft.number(3))

    def apply(self, place: Place, operation: Operation, *values: int) -> int:
        """Runs an instruction on the word that holds a place, or OpArrayLength on its block."""
        draft = self._draft
        if not place.blocks:
            # No pointer into a block ever gets here.
            return draft.constant(Op.ConstantNull, draft.uint)
        if len(place.blocks) > 1:
            return self._dispatch(place, operation, values)
        block = place.blocks[0]
        if operation.opcode == Op.ArrayLength:
            pointer = block.variable
            if block.descriptor_arrays:
                pointer = self._chain(place, self.structs[block])
            return draft.emit(Op.ArrayLength, draft.uint, pointer, 0)
        word = self._types[block]
        if word != draft.uint:
            values = tuple(draft.emit(Op.Bitcast, word, each) for each in values)
        operands = [self.pointer(place), *operation.before, *values, *operation.after]
        if not operation.has_result:
            draft.body.append([operation.opcode, *operands])
            return 0
        result = draft.emit(operation.opcode, word, *operands)
        return result if word == draft.uint else draft.emit(Op.Bitcast, draft.uint, result)

    def pointer(self, place: Place) -> int:
        """To the word that holds a place, which lies in one block."""
        (block,) = place.blocks
        if block.is_uniform:
            indices: Sequence[int] = self._row_and_lane(place)
        else:
            indices = [self.address(place, 4, block.start)]
        return self._chain(place, self._types[block], self._draft.number(0), *indices)

    def replace_bits(self, place: Place, mask: int, bits: int, memory: Sequence[int]) -> None:
        """Two atomics, so that what others write to the rest of the word is kept."""
        draft = self._draft
        scope, semantics = _DEVICE, 0
        if draft.vulkan_memory_model:
            if "VulkanMemoryModelDeviceScope" not in draft.capabilities:
                scope = _QUEUE_FAMILY
            if memory and memory[0] & VOLATILE:
                semantics = _VOLATILE_SEMANTICS
        order = draft.number(scope), draft.number(semantics)
        self.apply(place, Operation(Op.AtomicAnd, order), draft.compute(Op.Not, mask))
        self.apply(place, Operation(Op.AtomicOr, order), bits)
        self.read_by_stores.update(place.blocks)

    def array_length(self, place: Place, member: int) -> int:
        draft = self._draft
        if any(block.is_uniform for block in place.blocks):
            raise refusal("OpArrayLength on a uniform block cannot be rewritten")
        offset, stride = place.shape.offsets[member], place.shape.parts[member].stride
        total = self.apply(place, Operation(Op.ArrayLength))
        if stride % 4:
            total = draft.compute(Op.IMul, total, draft.number(4))
        elif offset % 4:
            # Whole elements end on the same byte of a word, so rounding up loses none.
            offset, stride = offset // 4 + 1, stride // 4
        else:
            offset, stride = offset // 4, stride // 4
        if offset:
            start = draft.number(offset)
            is_past = draft.emit(Op.UGreaterThan, draft.type(Op.TypeBool), total, start)
            total = draft.compute(Op.ISub, draft.compute(Op.Select, is_past, total, start), start)
        return total if stride == 1 else draft.compute(Op.UDiv, total, draft.number(stride))

    def call(
        self,
        key: Hashable,
        place: Place,
        result_type: int,
        arguments: Sequence[tuple[int, int]],
        build: Callable[[Place, list[int]], None],
    ) -> int:
        """As `Draft.call`, for a function that also takes a place."""
        draft, unit = self._draft, place.shape.unit
        descriptors = [self.to_word(each) for each in place.descriptors]
        passed = [self.address(place, unit), *descriptors, *filter(None, [place.choice])]

        def with_place(parameters: list[int]) -> None:
            inner = place._replace(
                offset=0,
                terms=((parameters[0], unit),),
                descriptors=tuple(parameters[1 : 1 + len(descriptors)]),
                choice=place.choice and parameters[len(passed) - 1],
            )
            build(inner, parameters[len(passed) :])

        key = key, place.blocks, place.shape, place.non_uniform, len(descriptors), len(passed)
        typed = [*((draft.uint, each) for each in passed), *arguments]
        return draft.call(key, result_type, typed, with_place)

    def to_word(self, index: int, signed: bool = False) -> int:
        """An integer of any width as a word. Values that we made are words already."""
        draft = self._draft
        type_id = draft.type_of.get(index, draft.uint)
        if type_id == draft.uint:
            return index
        width, is_signed = draft.index.type(type_id)[1]
        if width == 32:
            return draft.compute(Op.Bitcast, index)
        return draft.compute(Op.SConvert if signed or is_signed else Op.UConvert, index)

    def _row_and_lane(self, place: Place) -> tuple[int, int]:
        draft = self._draft
        row = self.address(place, 16)
        if place.steps_by(16):
            return row, draft.number(place.offset // 4 % 4)
        return row, draft.compute(Op.BitwiseAnd, self.address(place, 4), draft.number(3))

    def _chain(self, place: Place, pointee: int, *indices: int) -> int:
        draft, block = self._draft, place.blocks[0]
        pointer = draft.type(Op.TypePointer, block.storage_class, pointee)
        descriptors = place.descriptors[: len(block.descriptor_arrays)]
        chain = draft.emit(Op.AccessChain, pointer, block.variable, *descriptors, *indices)
        if place.non_uniform:
            draft.decorate(chain, Decoration.NonUniform)
        return chain

    def _dispatch(self, place: Place, operation: Operation, values: Sequence[int]) -> int:
        draft = self._draft

        def build(inner: Place, parameters: list[int]) -> None:
            merge, labels = draft.new_id(), [draft.new_id() for _ in inner.blocks]
            pairs = list(zip(inner.blocks, labels, strict=True))
            cases = [word for block, label in pairs[1:] for word in (block.variable, label)]
            draft.body.append([Op.SelectionMerge, merge, 0])
            draft.body.append([Op.Switch, inner.choice, labels[0], *cases])
            incoming = []
            for block, label in pairs:
                draft.label(label)
                value = self.apply(inner._replace(blocks=(block,)), operation, *parameters)
                incoming += [value or draft.number(0), label]
                draft.body.append([Op.Branch, merge])
            draft.label(merge)
            draft.body.append([Op.ReturnValue, draft.emit(Op.Phi, draft.uint, *incoming)])

        typed = [(draft.uint, value) for value in values]
        return self.call(operation, place, draft.uint, typed, build)
