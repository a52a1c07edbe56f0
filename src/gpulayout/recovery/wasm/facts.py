"""What one function does with addresses, in its own terms."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from gpulayout.binary.wasm_opcodes import MemoryOp
from gpulayout.recovery.wasm.values import Node, Value


class Touch(NamedTuple):
    """A load or store, and the value that it gives or takes."""

    address: Value
    op: MemoryOp
    align: int  # what the instruction promises
    value: Value


class Call(NamedTuple):
    callee: int | None  # None: not known
    arguments: list[Value]
    results: list[Node]


@dataclass(eq=False)
class Facts:
    parameters: list[Node]
    results: list[Node]  # each merges what is returned in its place
    frame: Node
    touches: list[Touch] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    assignments: list[tuple[Node, Value]] = field(default_factory=list)  # to globals
    merges: list[Node] = field(default_factory=list)
