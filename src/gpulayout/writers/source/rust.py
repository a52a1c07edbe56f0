"""Rust structs with `repr(C)` and const assertions. They need Rust 1.77, and no `std`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gpulayout.model.modules import BlockInfo, Module
from gpulayout.writers.source.names import NameRules, Scope
from gpulayout.writers.source.plan import Alias, Dialect, Plan
from gpulayout.writers.source.shapes import Bits, Number, Record, Run, Shape, Slot, base_of

_KEYWORDS = """
_ abstract as async await become box break const continue crate do dyn else enum extern false final
fn for gen if impl in let loop macro match mod move mut override priv pub ref return self Self
static struct super trait true try type typeof unsafe unsized use virtual where while yield
"""
_MEMBER_NAMES = NameRules(frozenset(_KEYWORDS.split()))
_TYPE_NAMES = NameRules(
    _MEMBER_NAMES.reserved | {"Default", "bool", "bytemuck", "core", "std", "str", "usize"},
    r"[iuf](8|16|32|64|128)",
)

# Not `bool`, for which most bytes would be undefined behaviour.
_STORED_AS = {"f16": "u16", "bool8": "u8", "bool32": "u32"}

# On each item, since a file that is used through `include!` can have no inner attribute.
_ALLOW = "#[allow(dead_code, nonstandard_style)]"


def generate(
    blocks: Sequence[BlockInfo], module: Module, *, bytemuck: bool = False, prefix: str = ""
) -> str:
    plan = Plan(blocks, module, Dialect(_TYPE_NAMES, _MEMBER_NAMES), prefix)
    # Debug would have to guess a union's member, and a short one leaves bytes uninitialized.
    with_union: set[Shape] = set()
    with_gaps: set[Shape] = set()
    parts = [[f"// {note}" for note in plan.file_notes]]
    for record in plan.records:
        held = {base_of(slot.shape) for slot in record.slots}
        if record.union or held & with_union:
            with_union.add(record)
        uneven = record.union and any(slot.end < record.size for slot in record.slots)
        if uneven or held & with_gaps:
            with_gaps.add(record)
        lines = [*_record(plan, record, record not in with_union), *_accessors(record)]
        if bytemuck:
            lines.append(f"unsafe impl bytemuck::Zeroable for {record.name} {{}}")
            pod = f"unsafe impl bytemuck::Pod for {record.name} {{}}"
            why_not = "// Not Pod: the members of a union differ in size."
            lines.append(why_not if record in with_gaps else pod)
        parts.append(lines)
    parts += map(_alias, plan.aliases)
    return "\n".join("\n".join(part) + "\n" for part in parts if part)


def _record(plan: Plan, record: Record, debug: bool) -> Iterator[str]:
    name = record.name
    union = record.union and bool(record.slots)
    yield from (f"// {note}" for note in plan.notes(record))
    yield _ALLOW
    yield f"#[derive(Clone, Copy{', Debug, PartialEq' if debug else ''})]"
    yield f"#[repr(C, packed({record.align}))]" if record.packed else "#[repr(C)]"
    yield f"pub {'union' if union else 'struct'} {name} {{"
    for slot in record.slots:
        note = plan.slot_note(record, slot)
        yield f"    pub {slot.name}: {_type(slot.shape)}," + (f" // {note}" if note else "")
    yield from ("}", "", "const _: () = {", f"    {_size_assertion(name, record.size)}")
    for slot in record.slots:
        if slot.layout:
            yield f"    assert!(core::mem::offset_of!({name}, {slot.name}) == {slot.offset});"
    yield from ("};", "", f"impl Default for {name} {{", "    fn default() -> Self {")
    yield "        Self {"
    for slot in [max(record.slots, key=lambda slot: slot.end)] if union else record.slots:
        yield f"            {slot.name}: {_zero(slot.shape)},"
    yield from ("        }", "    }", "}")


def _alias(alias: Alias) -> list[str]:
    return [
        *(f"// {note}" for note in alias.notes),
        _ALLOW,
        f"pub type {alias.name} = {_type(alias.shape)};",
        f"const _: () = {_size_assertion(alias.name, alias.shape.size)}",
    ]


def _size_assertion(name: str, size: int) -> str:
    return f"assert!(core::mem::size_of::<{name}>() == {size});"


def _type(shape: Shape) -> str:
    if isinstance(shape, Run):
        return f"[{_type(shape.element)}; {shape.length or 0}]"
    return _STORED_AS.get(shape.scalar, shape.scalar) if isinstance(shape, Number) else shape.name


def _zero(shape: Shape) -> str:
    if isinstance(shape, Run):
        return f"[{_zero(shape.element)}; {shape.length or 0}]"
    if isinstance(shape, Number):
        return "0.0" if shape.scalar in ("f32", "f64") else "0"
    return "Default::default()"


def _accessors(record: Record) -> Iterator[str]:
    """Rust has no bitfields, so each gets a pair of methods."""
    fields = [(slot, bits) for slot in record.slots for bits in slot.bits]
    if not fields:
        return
    methods = Scope(_MEMBER_NAMES, [bits.name for _, bits in fields], taken=("clone", "default"))
    yield from ("", _ALLOW, f"impl {record.name} {{")
    for slot, bits in fields:
        getter, setter = methods.name(bits.name), methods.fresh(f"set_{bits.name}")
        yield from (f"    {line}" for line in _bit_methods(slot, bits, getter, setter))
    yield "}"


def _bit_methods(slot: Slot, bits: Bits, getter: str, setter: str) -> list[str]:
    start, shift = divmod(bits.first, 8)
    count = (shift + bits.width + 7) // 8
    place = f"self.{slot.name}[{start}..{start + count}]"
    load = ["    let mut bytes = [0; 16];", f"    bytes[..{count}].copy_from_slice(&{place});"]
    scalar, mask = _type(Number(bits.scalar)), hex((1 << bits.width) - 1 << shift)
    topmost = f"{scalar[0]}128::from_le_bytes(bytes) << {128 - shift - bits.width}"
    return [
        f"pub fn {getter}(&self) -> {scalar} {{",
        *load,
        f"    (({topmost}) >> {128 - bits.width}) as {scalar}",
        "}",
        f"pub fn {setter}(&mut self, value: {scalar}) {{",
        *load,
        f"    let rest = u128::from_le_bytes(bytes) & !{mask};",
        f"    let all = rest | (((value as u128) << {shift}) & {mask});",
        f"    {place}.copy_from_slice(&all.to_le_bytes()[..{count}]);",
        "}",
    ]
