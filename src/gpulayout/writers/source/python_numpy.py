"""A Python module of NumPy dtypes, in the forms that `Block.dtype` has."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gpulayout.data.layouts import check_axes
from gpulayout.errors import LimitError
from gpulayout.model.modules import BlockInfo, Module
from gpulayout.writers.source.names import comment_text
from gpulayout.writers.source.plan import Dialect, Plan
from gpulayout.writers.source.python_words import TYPE_NAMES
from gpulayout.writers.source.shapes import Number, Record, Run, Shape
from gpulayout.writers.text import without_log_marks

_MAX_BYTES = 2**31 - 1


def generate(blocks: Sequence[BlockInfo], module: Module, *, prefix: str = "") -> str:
    plan = Plan(blocks, module, Dialect(TYPE_NAMES, None, wrap_matrices=True), prefix)
    lines = [*(f"# {note}" for note in plan.file_notes), "import numpy as np"]
    for record in plan.records:
        lines += ["", *(f"# {note}" for note in plan.notes(record)), *_record(plan, record)]
    for name, shape, notes in plan.aliases:
        lines += ["", *(f"# {note}" for note in notes)]
        value = shape.name if isinstance(shape, Record) else f"np.dtype({_format(shape)})"
        lines += [f"{name}: np.dtype[np.generic] = {value}", _size_assertion(name, shape.size)]
    return "\n".join(lines) + "\n"


def _record(plan: Plan, record: Record) -> Iterator[str]:
    def listed(key: str, items: Sequence[object]) -> str:
        return f'        "{key}": [{", ".join(map(str, items))}],'

    formats = []
    for slot in record.slots:
        notes = [plan.slot_note(record, slot)]
        notes += [f"{b.name}: {b.width} bits from bit {b.first}" for b in slot.bits]
        note = comment_text("; ".join(filter(None, notes)))
        held = _format(slot.shape) if slot.layout or slot.bits else f'"V{slot.shape.size}"'
        # A colon first would let a member called `type` speak to the type checker.
        remark = f"  # {'bitfields ' * bool(slot.bits)}{note}" if note else ""
        formats.append((_literal(slot.name), held, remark))
    yield f"{record.name}: np.dtype[np.void] = np.dtype("
    if record.union:
        yield from ("    {", listed("names", [name for name, _, _ in formats]))
        yield listed("formats", [held for _, held, _ in formats])
        yield from (listed("offsets", [0] * len(formats)), "    }")
    else:
        yield "    ["
        yield from (f"        ({name}, {held}),{remark}" for name, held, remark in formats)
        yield "    ]"
    yield from (")", _size_assertion(record.name, record.size))


def _size_assertion(name: str, size: int) -> str:
    if size > _MAX_BYTES:
        message = f"a dtype holds at most {_MAX_BYTES:,} bytes, and {name} has {size:,}"
        raise LimitError(message, hint="pick the struct of one element, or use ctypes")
    return f"assert {name}.itemsize == {size}"


def _literal(text: str) -> str:
    escaped = text.encode("unicode_escape").decode().replace('"', '\\"')
    return f'"{without_log_marks(escaped)}"'


def _format(shape: Shape) -> str:
    lengths = []
    while isinstance(shape, Run):
        lengths.append(shape.length or 0)
        shape = shape.element
    check_axes(len(lengths))
    if isinstance(shape, Number):
        element = f'"<{"u" if shape.scalar.startswith("bool") else shape.scalar[0]}{shape.size}"'
    else:
        element = shape.name
    return f"({element}, {tuple(lengths)})" if lengths else element
