"""C11 and C++17 headers, the latter with plain arrays or with glm's types."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence

from gpulayout.model.modules import BlockInfo, Module
from gpulayout.model.types import SCALAR_BYTES
from gpulayout.writers.source.c_words import MEMBER_NAMES, TYPE_NAMES
from gpulayout.writers.source.plan import Alias, Dialect, Plan
from gpulayout.writers.source.shapes import Number, Record, Run, Shape, Slot, base_of

_SCALARS = {
    **{f"i{bits}": f"int{bits}_t" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}_t" for bits in (8, 16, 32, 64)},
    "f16": "uint16_t", "f32": "float", "f64": "double", "bool8": "bool", "bool32": "uint32_t",
}  # fmt: skip

_GLM_LENGTHS = (2, 3, 4)

_STATIC_ASSERT = [
    "#if !defined(__cplusplus) && !defined(static_assert) && __STDC_VERSION__ < 202311L",
    "#define static_assert _Static_assert",
    "#endif",
]


def generate(
    blocks: Sequence[BlockInfo],
    module: Module,
    *,
    cpp: bool = False,
    glm: bool = False,
    prefix: str = "",
    namespace: str = "",
    remarks: Mapping[str, Sequence[str]] | None = None,
    libc: bool = True,
) -> str:
    """`remarks` are comments, by block. With no `libc`, only the compiler's headers are used."""
    plan = Plan(blocks, module, Dialect(TYPE_NAMES, MEMBER_NAMES), prefix, remarks)
    header = _Header(plan, cpp, glm, namespace)
    includes = (
        ["stddef.h", "stdint.h"] if cpp else ["assert.h", "stdbool.h", "stddef.h", "stdint.h"]
    )
    if not (libc or cpp):
        includes.remove("assert.h")
    parts = [
        [f"// {note}" for note in plan.file_notes],
        [f"#include <{name}>" for name in includes + ["glm/glm.hpp"] * glm],
        [] if libc else _STATIC_ASSERT,
        [f"namespace {namespace} {{"] if namespace else [],
        *map(header.record, plan.records),
        *map(header.alias, plan.aliases),
        [f"}}  // namespace {namespace}"] if namespace else [],
    ]
    return "\n".join("\n".join(part) + "\n" for part in parts if part)


class _Header:
    def __init__(self, plan: Plan, cpp: bool, glm: bool, namespace: str) -> None:
        self._plan, self._cpp, self._glm, self._namespace = plan, cpp, glm, namespace
        self._nested = {base_of(slot.shape) for record in plan.records for slot in record.slots}

    def record(self, record: Record) -> list[str]:
        name, notes = record.name, [f"// {note}" for note in self._plan.notes(record)]
        if not record.size:
            return [*notes, f"// {name} has no bytes of its own, and every struct here must."]
        keyword = "union" if record.union else "struct"
        members = {slot.name for slot in record.slots}
        members |= {bits.name for slot in record.slots for bits in slot.bits}
        lines = [f"{keyword} {name} {{" if self._cpp else f"typedef {keyword} {name} {{"]
        checks = [
            assertion(f"sizeof({name}) == {record.size}", f"{name} takes {record.size} bytes")
        ]
        for slot in record.slots:
            declaration = self._declare(slot.name, slot.shape, members)
            if slot.bits:
                lines += _bitfields(slot)
            elif not slot.shape.size and not self._is_flexible(record, slot):
                lines.append(f"    // At {slot.offset}, outside the struct's size: {declaration}")
            else:
                note = self._plan.slot_note(record, slot)
                lines.append(f"    {declaration};" + (f"  // {note}" if note else ""))
                if slot.layout:
                    checks.append(_offset_assertion(name, slot.name, slot.offset))
        lines.append("};" if self._cpp else f"}} {name};")
        # Under any packing, no compiler moves a bitfield to keep it inside one unit.
        has_bits = any(slot.bits for slot in record.slots)
        if record.packed or has_bits:
            packing = 1 if has_bits else record.align
            lines = [f"#pragma pack(push, {packing})", *lines, "#pragma pack(pop)"]
        return self._guarded(name, notes, [*lines, *checks])

    def alias(self, alias: Alias) -> list[str]:
        name, size = alias.name, alias.shape.size
        notes = [f"// {note}" for note in alias.notes]
        if not size:
            return [*notes, f"// {name} has no bytes."]
        check = assertion(f"sizeof({name}) == {size}", f"{name} takes {size} bytes")
        return self._guarded(name, notes, [f"typedef {self._declare(name, alias.shape)};", check])

    def _guarded(self, name: str, notes: list[str], lines: list[str]) -> list[str]:
        """Headers that agree on a type declare it once. Those that differ fail to compile."""
        code = "\n".join([self._namespace, *(line.partition("  // ")[0] for line in lines)])
        guard = f"GPULAYOUT_{name.strip('_')}_{hashlib.sha256(code.encode()).hexdigest()[:12]}"
        return [*notes, f"#ifndef {guard}", f"#define {guard}", *lines, "#endif"]

    def _is_flexible(self, record: Record, slot: Slot) -> bool:
        """Only C has flexible members, and only in a struct that no other holds."""
        if self._cpp or record in self._nested or not isinstance(slot.shape, Run):
            return False
        return slot.shape.length is None and slot.shape.element.size > 0

    def _declare(self, name: str, shape: Shape, members: set[str] | None = None) -> str:
        while isinstance(shape, Run):
            if self._glm and (spelled := _glm_type(shape)):
                return f"{spelled} {name}"
            name += f"[{'' if shape.length is None else shape.length}]"
            shape = shape.element
        if isinstance(shape, Number):
            return f"{_SCALARS[shape.scalar]} {name}"
        # In C++ a member hides a type of the same name.
        hidden = members and shape.name in members
        keyword = ("union " if shape.union else "struct ") if hidden else ""
        return f"{keyword}{shape.name} {name}"


def assertion(condition: str, message: str) -> str:
    return f'static_assert({condition}, "{message}");'


def _offset_assertion(struct: str, member: str, offset: int) -> str:
    message = f"{struct}.{member} is at byte {offset}"
    return assertion(f"offsetof({struct}, {member}) == {offset}", message)


def _glm_type(run: Run) -> str | None:
    """Packed by name, since macros change the size of `glm::vec3`. A glm matrix is its columns."""
    inner = run.element
    if run.length not in _GLM_LENGTHS:
        return None
    if run.role == "vector" and isinstance(inner, Number):
        return f"glm::vec<{run.length}, {_SCALARS[inner.scalar]}, glm::packed_highp>"
    if run.role != "columns" or not isinstance(inner, Run) or inner.length not in _GLM_LENGTHS:
        return None
    if isinstance(inner.element, Number) and inner.element.scalar in ("f32", "f64"):
        scalar = _SCALARS[inner.element.scalar]
        return f"glm::mat<{run.length}, {inner.length}, {scalar}, glm::packed_highp>"
    return None


def _bitfields(slot: Slot) -> Iterator[str]:
    done = 0
    for bits in slot.bits:
        yield from _unnamed_bits(bits.scalar, bits.first - done)
        scalar = "u8" if bits.scalar == "bool8" and bits.width > 1 else bits.scalar
        yield f"    {_SCALARS[scalar]} {bits.name} : {bits.width};"
        done = bits.first + bits.width
    yield from _unnamed_bits(slot.bits[-1].scalar, slot.shape.size * 8 - done)


def _unnamed_bits(neighbour: str, count: int) -> Iterator[str]:
    unit = SCALAR_BYTES[neighbour] * 8
    for left in range(count, 0, -unit):
        yield f"    uint{unit}_t : {min(left, unit)};"
