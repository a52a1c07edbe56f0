"""A Python module of annotated ctypes structures."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from gpulayout.model.modules import BlockInfo, Module
from gpulayout.writers.source.plan import Dialect, Plan
from gpulayout.writers.source.python_words import TYPE_NAMES
from gpulayout.writers.source.shapes import Bits, Number, Record, Run, Shape, Slot

# ctypes has no half float, so an f16 is its bits.
_SCALARS = {
    **{f"i{bits}": f"c_int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"c_uint{bits}" for bits in (8, 16, 32, 64)},
    "f16": "c_uint16", "f32": "c_float", "f64": "c_double", "bool8": "c_bool", "bool32": "c_uint32",
}  # fmt: skip
_READ_AS = {"f32": "float", "f64": "float", "bool8": "bool"}

_MEMBER_NAMES = TYPE_NAMES._replace(
    reserved_pattern=r"from_(address|buffer|buffer_copy|param)|in_dll|mro|_objects|_",
    reserved_prefix=r"__|_[a-z_]+_$",
)


def generate(blocks: Sequence[BlockInfo], module: Module, *, prefix: str = "") -> str:
    plan = Plan(blocks, module, Dialect(TYPE_NAMES, _MEMBER_NAMES, wrap_matrices=True), prefix)
    slots = [slot for record in plan.records for slot in record.slots]
    members = {slot.name for slot in slots} | {bits.name for slot in slots for bits in slot.bits}
    # In a class body a member hides a type of the same name, so such a type gets a second one.
    second: dict[Shape, str] = {}
    lines = [*(f"# {note}" for note in plan.file_notes), "import ctypes"]
    for record in plan.records:
        lines += ["", "", *(f"# {note}" for note in plan.notes(record))]
        lines += [*_class(plan, record, second), "", "", _size_assertion(record.name, record.size)]
        name = record.name
        while name in members:
            name = second[record] = plan.scope.fresh(f"{record.name}_type")
        lines += [f"{name} = {record.name}"] * (record in second)
    for name, shape, notes in plan.aliases:
        lines += ["", *(f"# {note}" for note in notes), f"{name} = {_type(shape, {})}"]
        lines.append(_size_assertion(name, shape.size))
    return "\n".join(lines) + "\n"


def _size_assertion(name: str, size: int) -> str:
    return f"assert ctypes.sizeof({name}) == {size}"


def _class(plan: Plan, record: Record, second: Mapping[Shape, str]) -> Iterator[str]:
    yield f"class {record.name}(ctypes.{'Union' if record.union else 'Structure'}):"
    for slot in record.slots:
        if slot.layout or slot.bits:
            note, shape = plan.slot_note(record, slot), slot.shape
            hint = _READ_AS.get(shape.scalar, "int") if isinstance(shape, Number) else None
            hint = hint or f'"{_annotation(shape, second)}"'
            yield f"    {slot.name}: {hint}" + (f"  # {note}" if note else "")
    # Packed, so that ctypes adds no padding of its own.
    yield from ("    _pack_ = 1", '    _layout_ = "ms"', "    _fields_ = (")
    yield from (f'        ("{slot.name}", {_type(slot.shape, second)}),' for slot in record.slots)
    yield "    )"
    for slot in record.slots:
        for bits in slot.bits:
            yield from (line and f"    {line}" for line in _property(slot, bits))


def _type(shape: Shape, second: Mapping[Shape, str]) -> str:
    if isinstance(shape, Run):
        return f"{_type(shape.element, second)} * {shape.length or 0}"
    if isinstance(shape, Number):
        return f"ctypes.{_SCALARS[shape.scalar]}"
    return second.get(shape, shape.name)


def _annotation(shape: Shape, second: Mapping[Shape, str]) -> str:
    if isinstance(shape, Run):
        return f"ctypes.Array[{_annotation(shape.element, second)}]"
    return _type(shape, second)


def _property(slot: Slot, bits: Bits) -> list[str]:
    """Where ctypes puts a bitfield of its own depends on the platform and on Python's version."""
    mask, size = (1 << bits.width) - 1, slot.shape.size
    whole = f'int.from_bytes(bytes(self.{slot.name}), "little")'
    value = f"{whole} >> {bits.first} & {mask:#x}"
    if bits.scalar.startswith("i"):
        sign = 1 << bits.width - 1
        value = f"({value} ^ {sign:#x}) - {sign:#x}"
    return [
        "",
        "@property",
        f"def {bits.name}(self) -> int:",
        f"    return {value}",
        "",
        f"@{bits.name}.setter",
        f"def {bits.name}(self, value: int) -> None:",
        f"    bits = {whole} & ~{mask << bits.first:#x}",
        f"    bits |= (value & {mask:#x}) << {bits.first}",
        f'    ctypes.memmove(self.{slot.name}, bits.to_bytes({size}, "little"), {size})',
    ]
