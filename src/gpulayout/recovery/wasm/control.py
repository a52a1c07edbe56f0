"""Follows a function's blocks and branches in one pass, merging values where paths join."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from gpulayout.binary import wasm_opcodes as op
from gpulayout.binary.wasm import WasmModule
from gpulayout.binary.wasm_code import NO_RESULT, ONE_RESULT
from gpulayout.recovery.wasm.locals import Locals
from gpulayout.recovery.wasm.values import COMPUTED, UNKNOWN, ZERO, Node, Origin, Value, mark, of

_State = list[Value]
"""The carried locals, then the values that a branch takes along."""


@dataclass(slots=True)
class _Block:
    height: int  # of the stack below it
    label_values: int
    results: int
    arrivals: list[_State] = field(default_factory=list)
    # A loop: the node at its start for each place that can change, by its index in a state.
    variables: dict[int, Node] | None = None
    # An `if` whose `else` has not come.
    otherwise: _State | None = None
    # A `try`: the states in which its body may throw, and the labels that catch.
    throws: list[_State] | None = None
    catchers: tuple[int, ...] = ()


class Control:
    """`spend` is told how many values each step handles, and may refuse."""

    def __init__(
        self, module: WasmModule, found: Locals, results: int, spend: Callable[[int], None]
    ) -> None:
        self.stack: list[Value] = []
        self.locals = [ZERO] * len(found.places)
        self.merges: list[Node] = []
        self.reachable = True
        self._module, self._found, self._spend = module, found, spend
        self._blocks = [_Block(0, results, results)]
        self._trying: list[_Block] = []

    def pop(self, count: int) -> list[Value]:
        start = len(self.stack) - count
        if start < self._blocks[-1].height:
            raise IndexError("the stack runs out")
        taken = self.stack[start:]
        del self.stack[start:]
        return taken

    def merge(self, values: Iterable[Value]) -> Value:
        inputs = list(dict.fromkeys(values))
        return inputs[0] if len(inputs) == 1 else of(self.variable(inputs))

    def variable(self, inputs: list[Value]) -> Node:
        self.merges.append(node := Node(Origin.MERGED, inputs))
        return node

    def open(self, code: int, at: int, immediate: tuple[int, tuple[int, ...]]) -> None:
        if code == op.IF:
            mark(self.pop(1), COMPUTED)
        type_, catchers = immediate
        takes, leaves = 0, int(type_ == ONE_RESULT)
        if type_ not in (NO_RESULT, ONE_RESULT):
            takes, leaves = map(len, self._module.types[type_])
        operands = self.pop(takes)
        block = _Block(len(self.stack), takes if code == op.LOOP else leaves, leaves)
        self._blocks.append(block)
        self.stack += operands
        if code == op.IF:
            block.otherwise = self._state(takes)
        elif code == op.LOOP:
            self._start_loop(block, self._found.set_in_loops[at])
        elif code != op.BLOCK:
            block.throws, block.catchers = [], catchers
            self._trying.append(block)

    def _start_loop(self, block: _Block, changed: int) -> None:
        state, carried = self._state(block.label_values), self._found.carried
        places = [place for place, bit in enumerate(f"{changed:b}"[::-1]) if bit == "1"]
        block.variables = {}
        for place in (*places, *range(carried, len(state))):
            block.variables[place] = node = self.variable([state[place]])
            state[place] = of(node)
        self._resume(block, [state])

    def branch(self, label: int) -> None:
        block = self._blocks[-1 - label]
        self._arrive(block, self._state(block.label_values))

    def branch_out(self) -> None:
        self.branch(len(self._blocks) - 1)
        self.reachable = False

    def may_throw(self) -> None:
        if self._trying and (throws := self._trying[-1].throws) is not None:
            throws.append(self._state(0))

    def next_arm(self, code: int, tag: Any) -> None:
        """`else`, `catch` or `catch_all`."""
        block = self._blocks[-1]
        if self.reachable:
            block.arrivals.append(self._state(block.results))
        if code == op.ELSE and block.otherwise is not None:
            self._resume(block, [block.otherwise])
            block.otherwise = None
        elif code != op.ELSE and block.throws is not None:
            self._stop_trying(block)
            self._resume(block, block.throws)
            caught = self._module.tags[tag].parameters if code == op.CATCH else ()
            self.stack += [of(Node(Origin.RETURNED)) for _ in caught]
        else:
            raise IndexError("an arm is outside its block")

    def close(self) -> None:
        block = self._blocks[-1]
        if self.reachable:
            block.arrivals.append(self._state(block.results))
        if block.otherwise is not None:
            if len(block.otherwise) != self._found.carried + block.results:
                raise IndexError("an `if` needs an `else`")
            block.arrivals.append(block.otherwise)
        self._stop_trying(block)
        self._resume(block, block.arrivals)
        if len(self._blocks) > 1:
            self._blocks.pop()
        for label in block.catchers if block.throws else ():
            target = self._blocks[-1 - label]
            self._arrive(target, (block.throws or [])[0] + [UNKNOWN] * target.label_values)

    def _stop_trying(self, block: _Block) -> None:
        if self._trying and self._trying[-1] is block:
            self._trying.pop()
            if block.throws:
                block.throws[:] = [self._merged(block.throws)]
                # What it does not catch goes on outwards.
                if self._trying and (outer := self._trying[-1].throws) is not None:
                    outer += block.throws

    def _state(self, count: int) -> _State:
        self._spend(self._found.carried + count)
        values = self.pop(count)
        self.stack += values
        return self.locals[: self._found.carried] + values

    def _arrive(self, block: _Block, state: _State) -> None:
        self._spend(len(state))
        if block.variables is None:
            block.arrivals.append(state)
        else:
            for place, node in block.variables.items():
                node.inputs.append(state[place])

    def _merged(self, states: list[_State]) -> _State:
        if states.count(states[0]) == len(states):
            return states[0]
        return [
            values[0] if values.count(values[0]) == len(values) else self.merge(values)
            for values in zip(*states, strict=True)
        ]

    def _resume(self, block: _Block, states: list[_State]) -> None:
        del self.stack[block.height :]
        self.reachable = bool(states)
        if states:
            state, carried = self._merged(states), self._found.carried
            self._spend(len(state))
            self.locals[:carried] = state[:carried]
            self.stack += state[carried:]
