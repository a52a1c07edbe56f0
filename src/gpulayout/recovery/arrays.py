"""Finds the arrays among a region's accesses.

An array starts at the lowest access with its stride, and holds as many elements as fit before the
next member. Accesses show neither a true start before that, nor a true length.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from gpulayout.model.types import nested_depth
from gpulayout.recovery.evidence import Certainty
from gpulayout.recovery.members import apart, members_of
from gpulayout.recovery.pieces import Piece, Run, Spot, end_of, moved

_OFFSET = attrgetter("offset")


class _Window(NamedTuple):
    """The accesses to one array, all moved into its first element."""

    offset: int
    stride: int
    least: int  # elements that were seen
    spots: list[Spot]


def arrange(spots: list[Spot], bound: int | None = None, depth: int = 0) -> list[Piece]:
    """The pieces in order and apart. `bound` is the size of the element that holds them."""
    windows, rest = _windows(spots)
    pieces: list[Piece] = list(members_of(rest))
    for window in windows:
        if inner := arrange(window.spots, window.stride, nested_depth(depth)):
            least = window.least
            if bound is not None:
                # Its last element was seen in part, and the whole may not fit in its holder.
                least = min(least, (bound - window.offset - end_of(inner)) // window.stride + 1)
            pieces.append(Run(window.offset, window.stride, least, inner))
    return list(_grown(apart(pieces), bound))


def _windows(spots: list[Spot]) -> tuple[list[_Window], list[Spot]]:
    """The longest strides go first, since the others may be arrays inside their elements."""
    ordered = sorted(spots, key=_OFFSET)
    seeds: dict[int, list[int]] = defaultdict(list)
    for index, spot in enumerate(ordered):
        if spot.strides and spot.strides[0] >= spot.size:
            seeds[spot.strides[0]].append(index)
    taken: set[int] = set()
    windows = [
        _window(ordered, taken, ordered[index].offset, stride)
        for stride in sorted(seeds, reverse=True)
        for index in seeds[stride]
        if index not in taken
    ]
    # An index that moves an access by less than its own size leaves its place unknown.
    rest = [spot for at, spot in enumerate(ordered) if at not in taken and not spot.strides]
    return windows, rest


def _window(ordered: list[Spot], taken: set[int], start: int, stride: int) -> _Window:
    """Takes the accesses to the first element, then those that are plainly to later ones."""
    spots: list[Spot] = []
    known: set[tuple[int, int]] = set()
    floats: dict[tuple[int, int], bool] = {}  # where the accesses tell
    least = indexed_reach = 1
    extent = 0  # of an element, as far as is known
    guessed: list[int] = []  # accesses that were only taken to be to a second element
    for index in range(bisect_left(ordered, start, key=_OFFSET), len(ordered)):
        spot = ordered[index]
        element, offset = divmod(spot.offset - start, stride)
        indexed = spot.strides[:1] == (stride,)
        if element > least:
            break
        if index in taken or offset + spot.size > stride:
            continue
        is_float = spot.scalar[0] == "f"
        is_typed = spot.certainty == Certainty.TYPED
        fits = not is_typed or floats.setdefault((offset, spot.size), is_float) == is_float
        if element:
            repeats = fits and (offset, spot.size) in known
            # Hardly any array has one element, but many have two.
            if indexed and fits and element <= indexed_reach:
                indexed_reach = element + 1
                guessed.clear()
            elif not (repeats and element == 1) and (spot.certainty or spot.strides):
                if guessed and element == 1 and offset < extent:
                    # Something else lies where the rest of that element would.
                    taken.difference_update(guessed)
                    return _Window(start, stride, 1, spots[: -len(guessed)])
                break
            elif indexed_reach == 1:
                guessed.append(index)
            least = element + 1
        taken.add(index)
        known.add((offset, spot.size))
        extent = max(extent, stride if spot.strides[indexed:] else offset + spot.size)
        spots.append(spot._replace(offset=offset, strides=spot.strides[indexed:]))
    return _Window(start, stride, least, spots)


def _grown(pieces: list[Piece], bound: int | None) -> Iterator[Piece]:
    """Gives each array all the room before the next piece."""
    before = 0
    for piece, after in zip(pieces, [*map(_OFFSET, pieces[1:]), bound], strict=False):
        if isinstance(piece, Run):
            piece = piece._replace(length=None) if after is None else _fit(piece, before, after)
        before = piece.end
        if isinstance(piece, Run) and piece.length:
            before = piece.offset + piece.length * piece.stride
        yield piece


def _fit(run: Run, before: int, after: int) -> Run:
    length = (after - run.offset - end_of(run.members)) // run.stride + 1
    excess = run.offset + length * run.stride - after
    if excess <= 0:
        return run._replace(length=length)
    if run.offset - excess >= before:
        # The last element would run into the next member, so each must start earlier.
        return Run(run.offset - excess, run.stride, length, moved(run.members, excess))
    return run._replace(length=length)
