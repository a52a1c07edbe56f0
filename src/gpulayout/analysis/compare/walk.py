"""Compares two pieces: first by the names of their members, then byte by byte."""

from __future__ import annotations

from typing import NamedTuple

from gpulayout import limits
from gpulayout.analysis.compare.faults import Fault
from gpulayout.analysis.compare.names import are_akin, may_be_padding
from gpulayout.analysis.compare.pairing import Pairing, named_choice, pair_members
from gpulayout.analysis.compare.pieces import (
    Piece,
    member_names,
    members,
    run_of,
    share_names,
    unwrapped,
)
from gpulayout.analysis.compare.sweep import Sweep
from gpulayout.errors import LimitError
from gpulayout.model.findings import Severity
from gpulayout.model.layouts import Layout

_SWAP_REACH = 32  # how far apart, in renamed members, a swap is looked for


class Terms(NamedTuple):
    # Neither side is the host, or both are, so what one may do the other may too.
    peers: bool
    # One side's matrices are the transposes of those in its source.
    flipped: bool
    transposed: Severity


class Walk:
    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self._steps = 0
        self._met: set[tuple[Layout, Layout]] = set()
        self._agreeing: set[tuple[Layout, Layout]] = set()

    def count_step(self) -> None:
        self._steps += 1
        if self._steps > limits.MAX_OUTPUT_NODES:
            what = "the layouts have too many parts to compare"
            raise LimitError.past("MAX_OUTPUT_NODES", limits.MAX_OUTPUT_NODES, what)

    def compare(self, wanted: Piece, found: Piece) -> list[Fault]:
        """The two start at one offset."""
        faults: list[Fault] = []
        left: list[Piece] = []
        right: list[Piece] = []
        self._match(wanted, found, faults, left, right)
        return faults + Sweep(self, left, right).run()

    def _match(
        self,
        wanted: Piece,
        found: Piece,
        faults: list[Fault],
        left: list[Piece],
        right: list[Piece],
    ) -> None:
        """Judges names and offsets. What remains to compare by bytes goes to `left` and `right`."""
        self.count_step()
        structs = _as_structs(wanted, found)
        if structs is None:
            if wanted.layout.kind == "vector" and _has_lanes_reordered(found):
                faults.append(Fault("warning", "lanes-reordered", wanted, found))
            left.append(wanted)
            right.append(found)
            return
        pairing = pair_members(*map(members, structs))
        left += pairing.left
        right += pairing.right
        swapped = {(one.offset, other.offset) for one, other in pairing.named}
        last_shift = 0
        for one, other in sorted(pairing.named, key=lambda pair: pair[0].offset):
            shift = other.offset - one.offset
            if shift and shift != last_shift:
                swap = (other.offset, one.offset) in swapped
                code = "swapped-members" if swap else "offset-mismatch"
                faults.append(Fault("error", code, one, other, (one.offset, other.real_offset)))
            last_shift = shift
            if shift:
                faults += self.compare(one, other.moved_to(one.offset))
            elif fault := _length_fault(one, other):
                faults.append(fault)
                faults += self._first_elements(one, other)
            elif self._is_repeat(one, other):
                faults += self._repeat(one, other)
            else:
                self._match(one, other, faults, left, right)
        faults += _absorbed(pairing)
        faults += _renamings([pair for pair in pairing.placed if _is_renamed(*pair)])
        for one, other in pairing.placed:
            self._match(one, other, faults, left, right)

    def _is_repeat(self, wanted: Piece, found: Piece) -> bool:
        """Two structs that have met before. As they end together, no neighbour bears on them."""
        if not (wanted.is_struct and found.is_struct) or wanted.end != found.end:
            return False
        count = len(self._met)
        self._met.add((wanted.layout, found.layout))
        return len(self._met) == count and not (wanted.slack or found.slack)

    def _repeat(self, wanted: Piece, found: Piece) -> list[Fault]:
        pair = wanted.layout, found.layout
        faults = [] if pair in self._agreeing else self.compare(wanted, found)
        if not faults:
            self._agreeing.add(pair)
        return faults

    def _first_elements(self, wanted: Piece, found: Piece) -> list[Fault]:
        ours, theirs = run_of(unwrapped(wanted)), run_of(unwrapped(found))
        return self.compare(ours.at(0), theirs.at(0)) if ours and theirs else []


def _as_structs(wanted: Piece, found: Piece) -> tuple[Piece, Piece] | None:
    """The two as structs whose members correspond, inside any wrappers and unions."""
    while not (wanted.is_struct and found.is_struct and share_names(wanted, found)):
        inner = _inside(wanted, found), _inside(found, wanted)
        if inner == (wanted, found):
            return inner if wanted.is_struct and found.is_struct else None
        # Only one may be a wrapper around the other's like, so each is tried alone first.
        tries = (inner[0], found), (wanted, inner[1])
        wanted, found = next((pair for pair in tries if share_names(*pair)), inner)
    return wanted, found


def _inside(piece: Piece, other: Piece) -> Piece:
    inside = members(piece)
    if len(inside) == 1 and inside[0].offset == piece.offset:
        return inside[0]
    if piece.layout.kind == "union":
        choice = named_choice(piece, member_names(unwrapped(other)))
        if choice and choice.is_struct and choice.offset == piece.offset:
            return choice
    return piece


def _length_fault(wanted: Piece, found: Piece) -> Fault | None:
    """Arrays of one name must have one length, even if a neighbour makes up the bytes."""
    wanted, found = unwrapped(wanted), unwrapped(found)
    ours, theirs = run_of(wanted), run_of(found)
    if not (ours and theirs and ours.count and theirs.count) or ours.stride != theirs.stride:
        return None
    if ours.count == theirs.count or "vector" in (wanted.layout.kind, found.layout.kind):
        return None
    return Fault("error", "length-mismatch", wanted, found, (ours.count, theirs.count))


def _absorbed(pairing: Pairing) -> list[Fault]:
    """Members that only a neighbour's namesake covers, as a vec4 does a vec3 and a float."""
    longer = [(one.end, other) for one, other in pairing.named if one.offset == other.offset]
    starting = {piece.offset: piece for piece in pairing.left}
    return [
        Fault("warning", "regrouped-members", starting[end], other)
        for end, other in longer
        if end in starting and end < starting[end].end <= other.end
    ]


def _has_lanes_reordered(piece: Piece) -> bool:
    """As `b, g, r, a`, or a quaternion's `w, x, y, z`."""
    inner = unwrapped(piece)
    names = [member.name.lower() for member in members(inner) if inner.is_struct]
    orders = (list(order[: len(names)]) for order in ("xyzw", "rgba"))
    return any(names != order and sorted(names) == sorted(order) for order in orders)


def _renamings(pairs: list[tuple[Piece, Piece]]) -> list[Fault]:
    """Two that each resemble the other's counterpart, and not their own, have changed places."""
    faults = []
    for index, (one, other) in enumerate(pairs):
        fault = Fault("warning", "renamed-member", one, other)
        near = pairs[max(index - _SWAP_REACH, 0) : index + _SWAP_REACH + 1]
        for ours, theirs in () if are_akin(one.name, other.name) else near:
            if are_akin(one.name, theirs.name) and are_akin(ours.name, other.name):
                offsets = (one.offset, theirs.real_offset)
                fault = Fault("error", "swapped-members", one, theirs, offsets)
        faults.append(fault)
    return faults


def _is_renamed(wanted: Piece, found: Piece) -> bool:
    pieces = (wanted, found)
    return all(piece.name and not piece.bits and not may_be_padding(piece.name) for piece in pieces)
