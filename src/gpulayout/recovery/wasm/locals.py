"""Finds the locals whose value depends on the path taken. Only those are merged at joins."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from gpulayout.binary import wasm_opcodes as op
from gpulayout.binary.wasm_code import Instruction

_JOINS = op.OPENERS | op.CLOSERS | {op.ELSE, op.CATCH, op.CATCH_ALL}


class Locals(NamedTuple):
    # The place of each local that is used. The `carried` ones come first.
    places: dict[int, int]
    carried: int
    # For each loop, by the index of its instruction: the places that it sets, one bit each.
    set_in_loops: dict[int, int]


def survey(body: list[Instruction], parameters: int, spend: Callable[[int], None]) -> Locals:
    sets = Counter(range(parameters))
    fresh: set[int] = set()  # set since the last join
    exposed: set[int] = set()
    joins = 0
    for code, local in body:
        if code == op.LOCAL_GET:
            if local not in fresh:
                exposed.add(local)
                sets.setdefault(local, 1)  # it is read as the zero that it starts with
        elif code == op.LOCAL_SET or code == op.LOCAL_TEE:
            fresh.add(local)
            sets[local] += 1
        elif code in _JOINS:
            fresh = set()
            joins += 1
    carried = {local: None for local in sorted(exposed) if sets[local] > 1}
    spend(joins * len(carried))
    places = {local: place for place, local in enumerate({**carried, **sets})}
    return Locals(places, len(carried), _set_in_loops(body, places, len(carried)))


def _set_in_loops(body: list[Instruction], places: dict[int, int], carried: int) -> dict[int, int]:
    loops = {}
    outer: list[tuple[int, int]] = []
    bits = 0
    for at, (code, local) in enumerate(body[:-1]):
        if code == op.LOCAL_SET or code == op.LOCAL_TEE:
            if places[local] < carried:
                bits |= 1 << places[local]
        elif code in op.OPENERS:
            outer.append((at, bits))
            bits = 0
        elif code in op.CLOSERS:
            start, before = outer.pop()
            if body[start][0] == op.LOOP:
                loops[start] = bits
            bits |= before
    return loops
