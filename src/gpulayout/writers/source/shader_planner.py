"""Finds types that a language's own rules put exactly where a layout has its members.

Each part has a few forms, the plainest first. A form is kept only if `Placer` agrees with it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Literal, NamedTuple

from gpulayout.data.layouts import stored_vectors
from gpulayout.errors import LayoutError
from gpulayout.model.layouts import (
    ArrayLayout,
    Field,
    Layout,
    MatrixLayout,
    PointerLayout,
    ScalarLayout,
    StructLayout,
    VectorLayout,
    distinct_parts,
    round_up,
)
from gpulayout.model.sizes import runtime_array
from gpulayout.model.types import (
    SCALAR_BYTES,
    Array,
    Matrix,
    Member,
    Pointer,
    Scalar,
    Struct,
    Type,
    Vector,
)
from gpulayout.rules import RULE_SETS, Placer
from gpulayout.rules.base import ROW
from gpulayout.writers.source.shader_input import BitUnit, GuessedVector

_WIDEST_ALIGNMENT = 32
_UNLIMITED = 2**80


class Packing(NamedTuple):
    """One kind of buffer in one language."""

    language: Literal["GLSL", "WGSL", "HLSL"]
    rules: str
    label: str  # for messages: "a GLSL std140 block"
    lacks: frozenset[str] = frozenset()
    bools: bool = True
    atomics: bool = False
    # WGSL's uniform constraints: arrays and structs keep to whole rows, but are not moved there.
    whole_rows: bool = False
    # The pointer targets that can be named.
    references: frozenset[str] = frozenset()


class Freedom(IntEnum):
    """How far a declaration may depart from the layout's own types."""

    NONE = 0
    GUESSES = 1  # what only looked like a vector may be an array again
    ANY = 2


@dataclass(frozen=True, slots=True)
class Declared(Member):
    note: str = ""
    invented: bool = False


class Part(NamedTuple):
    type: Type
    note: str = ""


class _Spot(NamedTuple):
    offset: int = 0  # in the enclosing struct
    align: int = _WIDEST_ALIGNMENT  # the most that the enclosing struct can have
    room: int = _UNLIMITED
    row_major: bool = False  # GLSL: what the block's member chose for all that is in it

    def inner(self) -> _Spot:
        return self._replace(offset=0, align=_alignment(self.offset | self.align))


def refusal(message: str, path: str | None = None, hint: str | None = None) -> LayoutError:
    return LayoutError(message, path=path, hint=hint, code="inexpressible")


def _alignment(number: int) -> int:
    return number & -number


def stores_rows(layout: Layout) -> bool:
    """Whether its first matrix is row-major."""
    matrices = (part for _, part in distinct_parts(layout) if isinstance(part, MatrixLayout))
    return next((bool(matrix.row_major) for matrix in matrices), False)


class Planner:
    def __init__(self, packing: Packing, freedom: Freedom) -> None:
        self._packing = packing
        self._freedom = freedom
        self._rules = RULE_SETS[packing.rules]
        self._placer = Placer(self._rules)
        self._structs: dict[tuple[StructLayout, _Spot, int], Struct | LayoutError] = {}

    def block(self, layout: Layout) -> Part:
        """A buffer's contents. What follows its last member does not matter."""
        if not isinstance(layout, StructLayout):
            return self._fit(layout, _Spot())
        return Part(self._build(layout, _Spot(), 0, self._packing.language == "GLSL"))

    def element(self, layout: Layout) -> Part:
        """A type of the layout's own size, so that an array of it is right too."""
        size = max(layout.size, layout.end)
        room = _UNLIMITED if runtime_array(layout) else size
        return self._fit(layout, _Spot(room=room, row_major=stores_rows(layout)))

    def member(self, layout: Layout) -> Part:
        """A type that may take more room than the layout does."""
        return self._fit(layout, _Spot(row_major=stores_rows(layout)))

    def _fit(self, layout: Layout, spot: _Spot) -> Part:
        failures = []
        for form in self._forms(layout, spot):
            try:
                part = form()
                self._check(self._placer.lay_out(part.type, spot.row_major), spot)
                return part
            except LayoutError as error:
                failures.append(error)
        raise failures[0]

    def _check(self, placed: Layout, spot: _Spot) -> None:
        label, size, align = self._packing.label, placed.size, placed.align
        offset = self._rules.member_offset(spot.offset, placed)
        if self._packing.whole_rows and placed.kind in ("array", "struct"):
            size, align, offset = round_up(size, ROW), max(align, ROW), round_up(offset, ROW)
        if offset != spot.offset:
            message = f"it is at byte {spot.offset}, and {label} would move it to {offset}"
            raise refusal(message, hint=f"align it to {max(align, _alignment(offset) % 32)} bytes")
        if align > spot.align:
            message = f"{label} aligns it to {align} bytes, and what holds it has only {spot.align}"
            raise refusal(message, hint=f"align what holds it to {align} bytes")
        if size > spot.room:
            message = f"{label} gives it {size} bytes, and what follows it leaves {spot.room}"
            raise refusal(message, hint=f"add {size - spot.room} bytes of padding after it")

    def _forms(self, layout: Layout, spot: _Spot) -> Iterator[Callable[[], Part]]:
        free = self._freedom is Freedom.ANY
        if isinstance(layout, StructLayout):
            yield lambda: Part(self._struct(layout, spot.inner(), 0))
        elif isinstance(layout, ArrayLayout):
            yield lambda: self._array(layout, spot, padded=False)
            if free or isinstance(layout.element, StructLayout):
                yield lambda: self._array(layout, spot, padded=True)
        elif isinstance(layout, MatrixLayout):
            yield lambda: self._matrix(layout, spot)
            if free:
                yield lambda: self._stored_vectors(layout, spot, widened=False)
                yield lambda: self._stored_vectors(layout, spot, widened=True)
                yield lambda: self._transposed(layout, spot)
        elif isinstance(layout, VectorLayout):
            yield lambda: self._vector(layout)
            if self._may_split(layout):
                lanes = _lanes(layout.scalar, layout.length)
                yield lambda: self._array(lanes, spot, padded=False)
        elif isinstance(layout, ScalarLayout):
            yield lambda: self._scalar(layout.scalar, layout.atomic)
        else:
            yield from self._address_forms(layout, spot)

    def _address_forms(self, layout: Layout, spot: _Spot) -> Iterator[Callable[[], Part]]:
        target = layout.target if isinstance(layout, PointerLayout) else None
        if target in self._packing.references and layout.size == 8:
            yield lambda: Part(Pointer(target))
        note = "an address" if isinstance(layout, PointerLayout) else "a handle"
        note = f"the address of {target}" if target else note
        if layout.size == 4 or (layout.size == 8 and "u64" not in self._packing.lacks):
            yield lambda: Part(Scalar(f"u{layout.size * 8}"), note)
        words = GuessedVector("u32", max(layout.size // 4, 1), layout.size, 4)
        yield lambda: Part(self._fit(words, spot).type, f"{note}, low word first")

    def _may_split(self, vector: VectorLayout) -> bool:
        least = Freedom.GUESSES if isinstance(vector, GuessedVector) else Freedom.ANY
        return self._freedom >= least

    def _scalar(self, scalar: str, atomic: bool = False) -> Part:
        packing, note = self._packing, ""
        if scalar == "bool8" or (scalar == "bool32" and not packing.bools):
            scalar, note = f"u{scalar[4:]}", "bool: 0 or 1"
        if scalar in packing.lacks:
            what = "one-byte bool" if note else scalar
            raise refusal(f"{packing.language} has no {what}", hint="use a 32-bit type")
        keeps_atomic = atomic and packing.atomics and scalar[0] in "iu"
        return Part(Scalar(scalar, keeps_atomic), "atomic" if atomic > keeps_atomic else note)

    def _lane(self, scalar: str) -> tuple[str, str]:
        lane, note = self._scalar(scalar)
        assert isinstance(lane, Scalar)
        return lane.scalar, note

    def _vector(self, vector: VectorLayout) -> Part:
        scalar, note = self._lane(vector.scalar)
        language = self._packing.language
        if vector.length == 1 and language != "HLSL":
            return Part(Scalar(scalar), note)
        if vector.length > 4:
            raise refusal(f"{language} has no vector of {vector.length}")
        return Part(Vector(scalar, vector.length), note)

    def _matrix(self, matrix: MatrixLayout, spot: _Spot) -> Part:
        scalar, language = self._lane(matrix.scalar)[0], self._packing.language
        sides = matrix.columns, matrix.rows
        if max(sides) > 4 or (language != "HLSL" and (min(sides) < 2 or scalar[0] != "f")):
            raise refusal(f"{language} has no matrix of {sides[0]} by {sides[1]} {scalar}")
        if language == "WGSL" and matrix.row_major:
            raise refusal("WGSL has no row-major matrix")
        if language == "GLSL" and matrix.row_major != spot.row_major:
            raise refusal("in GLSL, the matrices of one struct are all row-major, or none is")
        type_ = Matrix(scalar, *sides, matrix.row_major if language == "HLSL" else None)
        placed = self._placer.lay_out(type_, spot.row_major)
        assert isinstance(placed, MatrixLayout)
        if placed.vector_count != matrix.vector_count or placed.end != matrix.end:
            raise self._wrong_stride("vectors", matrix.step, placed.step)
        return Part(type_)

    def _stored_vectors(self, matrix: MatrixLayout, spot: _Spot, widened: bool) -> Part:
        vectors, lanes = stored_vectors(matrix), matrix.step // SCALAR_BYTES[matrix.scalar]
        stored = "rows" if matrix.row_major else "columns"
        note = f"the {stored} of a matrix with {matrix.rows} rows and {matrix.columns} columns"
        if not widened:
            return Part(self._array(vectors, spot, padded=False).type, note)
        if matrix.vector_length < lanes <= 4:
            vectors = replace(vectors, element=VectorLayout(matrix.scalar, lanes, matrix.step, 1))
            note += f", each in .{'xyzw'[: matrix.vector_length]}"
        return Part(self._fit(vectors, spot).type, note)

    def _transposed(self, matrix: MatrixLayout, spot: _Spot) -> Part:
        row_major = not matrix.row_major
        turned = replace(matrix, columns=matrix.rows, rows=matrix.columns, row_major=row_major)
        return Part(self._matrix(turned, spot).type, "transposed: write v * m for m * v")

    def _wrong_stride(self, what: str, wanted: int, given: int) -> LayoutError:
        message = f"its {what} are {wanted} bytes apart, and {self._packing.label} makes it {given}"
        return refusal(message, hint=f"pad each to {round_up(wanted, given or 1)} bytes")

    def _array(self, array: ArrayLayout, spot: _Spot, padded: bool) -> Part:
        stride, element = array.step, array.element
        last_room = spot.room - ((array.length or 1) - 1) * stride
        inner = spot.inner()._replace(room=last_room)
        if padded and not isinstance(element, StructLayout):
            element = StructLayout(f"Padded{stride}", [Field("value", 0, element)], stride, 1)
        try:
            part = self._element(element, inner, stride, padded)
        except LayoutError as error:
            raise error.inside("[0]") from None
        type_ = Array(part.type, array.length)
        placed = self._placer.lay_out(type_, spot.row_major)
        assert isinstance(placed, ArrayLayout)
        given = round_up(placed.step, ROW) if self._packing.whole_rows else placed.step
        if stride != placed.step or stride != given:
            raise self._wrong_stride("elements", stride, given)
        spec = array.spec and f"its length was the constant {array.spec.name}"
        return Part(type_, "; ".join(filter(None, [part.note, spec])))

    def _element(self, element: Layout, spot: _Spot, stride: int, padded: bool) -> Part:
        tight = spot._replace(align=_alignment(stride | spot.align), room=min(stride, spot.room))
        if padded and isinstance(element, StructLayout):
            return Part(self._struct(element, tight, stride))
        try:
            return self._fit(element, tight)
        except LayoutError:
            # The array's own checks then refuse it, and say what is wrong with the stride.
            return self._fit(element, _Spot(row_major=spot.row_major))

    def _struct(self, struct: StructLayout, spot: _Spot, size: int) -> Struct:
        """Under a smaller alignment its vectors become arrays, and it may lose its tail padding."""
        attempts, align = [spot._replace(room=_UNLIMITED)], spot.align
        while align:
            attempts.append(spot._replace(align=align))
            align //= 2
        first = type_ = self._remembered(struct, attempts[0], size)
        for attempt in attempts:
            type_ = self._remembered(struct, attempt, size)
            if isinstance(type_, LayoutError):
                break
            if self._placer.lay_out(type_, spot.row_major).size <= spot.room:
                return type_
        if isinstance(first, LayoutError):
            raise first.with_traceback(None)
        return first  # too large, which the caller's checks will say

    def _remembered(self, struct: StructLayout, spot: _Spot, size: int) -> Struct | LayoutError:
        key = struct, spot, size or struct.size
        if key not in self._structs:
            try:
                self._structs[key] = self._build(struct, spot, key[2], is_glsl_block=False)
            except LayoutError as error:
                self._structs[key] = error
        return self._structs[key]

    def _build(self, struct: StructLayout, spot: _Spot, size: int, is_glsl_block: bool) -> Struct:
        if not struct.members:
            raise refusal("it holds no values, and a shader's struct or block cannot be empty")
        members = _Members(self._packing, self._placer, spot, is_glsl_block)
        ends = [*(field.start for field in struct.members[1:]), spot.room]
        for field, end in zip(struct.members, ends, strict=True):
            row_major = stores_rows(field.layout) if is_glsl_block else spot.row_major
            inner = _Spot(field.start, spot.align, end - field.start, row_major)
            try:
                for offset, member in self._declare(field, inner):
                    members.add(
                        offset, replace(member, row_major=(is_glsl_block and row_major) or None)
                    )
            except LayoutError as error:
                error = error.inside(field.name)
                error.position = error.position or field.position
                raise error from None
        return members.finish(struct.name, 0 if runtime_array(struct) else size)

    def _declare(self, field: Field, spot: _Spot) -> list[tuple[int, Declared]]:
        layout = field.layout
        if isinstance(layout, StructLayout) and runtime_array(layout):
            message = f"in {self._packing.language}, a runtime array cannot be in an inner struct"
            raise refusal(message, hint="make it the last member of the buffer itself")
        try:
            type_, note = self._fit(layout, spot)
        except LayoutError:
            if not (isinstance(layout, VectorLayout) and self._may_split(layout)):
                raise
            width, lanes = SCALAR_BYTES[layout.scalar], []
            for lane in range(layout.length):
                offset = spot.offset + lane * width
                part = self._fit(
                    ScalarLayout(layout.scalar, width, 1), spot._replace(offset=offset)
                )
                name = f"{field.name}_{'xyzw'[lane] if layout.length <= 4 else lane}"
                lanes.append((offset, Declared(name, part.type, note=part.note, invented=True)))
            return lanes
        note = field.note if isinstance(field, BitUnit) else note
        return [(spot.offset, Declared(field.name, type_, note=note))]


def _lanes(scalar: str, length: int) -> ArrayLayout:
    width = SCALAR_BYTES[scalar]
    return ArrayLayout(ScalarLayout(scalar, width, width), length, width, length * width, width)


class _Members:
    """Collects a struct's members, and closes each gap that the rules would not leave."""

    def __init__(self, packing: Packing, placer: Placer, spot: _Spot, offsets: bool) -> None:
        self._packing, self._placer, self._spot = packing, placer, spot
        self._states_offsets = offsets
        self._members: list[Declared] = []
        self._starts: list[int] = []
        self._free = 0

    def add(self, offset: int, member: Declared) -> None:
        placed = self._placer.lay_out(member.type, bool(member.row_major) or self._spot.row_major)
        if self._placer.rules.member_offset(self._free, placed) != offset:
            if self._states_offsets:
                member = replace(member, offset=offset)
            else:
                self._pad_to(offset)
        self._members.append(member)
        self._starts.append(offset)
        self._free = offset + placed.size

    def finish(self, name: str, size: int) -> Struct:
        """The struct, padded to `size` if there is room."""
        type_, placed = self._placed(name)
        wanted = max(size, placed.size) if size else 0
        rounded = round_up(wanted, placed.align if self._placer.rules.pads_structs else 1)
        # Slang lets the next member into a struct's tail padding, and DXC does not.
        given = self._free if self._packing.rules == "d3d-structured" else placed.size
        narrowest = 1 if self._packing.language != "HLSL" else 2
        if given < wanted and rounded <= self._spot.room and wanted % narrowest == 0:
            self._pad_to(wanted)
            return self._placed(name)[0]
        return type_

    def _placed(self, name: str) -> tuple[Struct, StructLayout]:
        type_ = Struct(name, [replace(m, name=str(i)) for i, m in enumerate(self._members)])
        placed = self._placer.lay_out(type_, self._spot.row_major)
        assert isinstance(placed, StructLayout)
        for member, start, field in zip(self._members, self._starts, placed.members, strict=True):
            if field.start != start:
                label = self._packing.label
                message = f"it is at byte {start}, and {label} would put it at {field.start}"
                raise refusal(message, member.name)
        names = set[str]()
        members = []
        for index, member in enumerate(self._members):
            clashes = member.name in names
            members.append(replace(member, name=f"{member.name} {index}") if clashes else member)
            names.add(member.name)
        return Struct(name, members), placed

    def _pad_to(self, offset: int) -> None:
        if self._packing.language == "WGSL":
            # Never @align, which wgpu forgets once the struct is inside another.
            if not self._members:
                self._append_padding(Scalar("u32" if min(offset, self._spot.align) > 2 else "f16"))
            self._members[-1] = replace(self._members[-1], size=offset - self._starts[-1])
            self._free = offset
        while self._free < offset:
            self._append_padding(self._filler(offset - self._free))

    def _filler(self, gap: int) -> Type:
        width = _alignment(self._free | self._spot.align | 4)
        while width > gap:
            width //= 2
        unit = Scalar(f"u{width * 8}")
        if unit.scalar in self._packing.lacks:
            raise refusal(f"{self._packing.language} has no type to fill a gap of {gap} bytes")
        if self._placer.rules.aggregate_align == ROW:
            rows = 0 if self._free % ROW else gap // ROW
            return Array(Vector("u32", 4), rows) if rows > 1 else Vector("u32", 4) if rows else unit
        is_widest = width == min(4, self._spot.align)
        return Array(unit, gap // width) if is_widest and gap >= 4 * width else unit

    def _append_padding(self, type_: Type) -> None:
        self._members.append(Declared(f"_pad{self._free}", type_, invented=True))
        self._starts.append(self._free)
        self._free += self._placer.lay_out(type_).size
