"""Everything that a host file declares, under names that its language allows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gpulayout.model.layouts import StructLayout
from gpulayout.model.modules import BlockInfo, Module
from gpulayout.writers.source.names import NameRules, Scope, comment_text
from gpulayout.writers.source.roots import (
    FLIPPED_NOTE,
    block_note,
    holds_flipped_matrix,
    member_note,
    type_name,
    usable_roots,
)
from gpulayout.writers.source.shapes import Number, Record, Run, Shape, Shaper, Slot


class Dialect(NamedTuple):
    types: NameRules
    members: NameRules | None  # None: any text will do
    wrap_matrices: bool = False


class Alias(NamedTuple):
    """A name for a block that is no struct, or for the element of a runtime array."""

    name: str
    shape: Shape
    notes: list[str]


class Plan:
    """`records` come each after those that it holds. Notes are safe in a comment."""

    def __init__(
        self,
        blocks: Sequence[BlockInfo],
        module: Module,
        dialect: Dialect,
        prefix: str = "",
        remarks: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self._remarks = remarks or {}
        shaper = Shaper(dialect.wrap_matrices)
        infos = usable_roots(blocks, module)
        roots = [(info, shaper.whole(info.layout)) for info in infos]
        self.records = shaper.records
        self.aliases: list[Alias] = []
        self.file_notes = [FLIPPED_NOTE] if holds_flipped_matrix(infos) else []
        self._language = module.language
        self._prefix = prefix
        self._notes: dict[Record, list[str]] = {record: [] for record in self.records}
        originals = [*map(type_name, infos), *(r.name for r in self.records if not r.wrapper)]
        self.scope = Scope(dialect.types, [prefix + name for name in originals])
        self._name_records(roots)
        for record in self.records:
            _name_members(record, dialect.members)
        described: set[Shape] = set()
        for info, shape in roots:
            self._describe(info, shape, shape not in described)
            described.add(shape)

    def notes(self, record: Record) -> list[str]:
        return self._notes[record]

    def slot_note(self, record: Record, slot: Slot) -> str:
        return "" if record.wrapper else comment_text(member_note(slot.layout, self._language))

    def _name_records(self, roots: list[tuple[BlockInfo, Shape]]) -> None:
        """Of structs with one name, a block's own keeps it, or else the largest."""
        own = {
            shape: type_name(info)
            for info, shape in reversed(roots)
            if isinstance(shape, Record) and not shape.wrapper
        }
        structs = [record for record in self.records if not record.wrapper]
        sizes: dict[str, int] = {}
        for record in sorted(structs, key=lambda record: (record not in own, -record.size)):
            name = self._prefix + (own.get(record) or record.name or "Unnamed")
            if sizes.setdefault(name, record.size) == record.size:
                record.name = self.scope.name(name)
            else:
                record.name = self.scope.fresh(f"{name}_size{record.size}")
        for record in self.records:
            if record.wrapper:
                held = "".join(f"_{_label(s.shape)}" for s in record.slots[:2] if s.layout)
                record.name = self.scope.fresh(self._prefix + record.name + held)

    def _describe(self, info: BlockInfo, shape: Shape, first: bool) -> None:
        notes = [comment_text(block_note(info))] if info.kind != "struct" else []
        notes += map(comment_text, self._remarks.get(info.name, ()))
        steps, tail = _tail(shape)
        if isinstance(info.layout, StructLayout) and isinstance(shape, Record):
            self._notes[shape] += notes
            if tail and first:
                name = self.scope.fresh("_".join([shape.name, *steps, "element"]))
                start = f"They start at byte {shape.size}, {tail.element.size} bytes apart."
                note = comment_text(f"One of {shape.name}.{'.'.join(steps)}[]. {start}")
                self.aliases.append(Alias(name, tail.element, [note]))
        elif tail:
            name = self.scope.fresh(f"{self._prefix}{info.name}_element")
            self.aliases.append(Alias(name, tail.element, [*notes, "One of its elements."]))
        else:
            if note := member_note(info.layout, self._language):
                notes.append(comment_text(note))
            self.aliases.append(Alias(self.scope.name(self._prefix + info.name), shape, notes))


def _name_members(record: Record, rules: NameRules | None) -> None:
    originals = [slot.name for slot in record.slots if slot.layout]
    originals += [bits.name for slot in record.slots for bits in slot.bits]
    scope = Scope(rules or NameRules(frozenset()), originals)
    legal = scope.name if rules else str
    record.slots = [
        slot._replace(
            name=legal(slot.name) if slot.layout else scope.fresh(slot.name),
            bits=tuple(bits._replace(name=legal(bits.name)) for bits in slot.bits),
        )
        for slot in record.slots
    ]


def _label(shape: Shape) -> str:
    """Wrappers are named for their contents, so that files which share one agree on its name."""
    if isinstance(shape, Run):
        mark = {"vector": "x", "columns": "c", "array": "a"}[shape.role]
        return f"{_label(shape.element)}{mark}{shape.length}"
    return shape.scalar if isinstance(shape, Number) else shape.name[:60]


def _tail(shape: Shape) -> tuple[list[str], Run | None]:
    """The runtime array that a shape ends in, and the members that lead to it."""
    steps = []
    while isinstance(shape, Record) and shape.slots:
        steps.append(shape.slots[-1].name)
        shape = shape.slots[-1].shape
    return steps, shape if isinstance(shape, Run) and shape.length is None else None
