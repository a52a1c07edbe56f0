"""From regions to layouts, with names and the evidence for each member."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from gpulayout import limits
from gpulayout.model.layouts import (
    ArrayLayout,
    Field,
    Layout,
    PointerLayout,
    ScalarLayout,
    StructLayout,
    UnknownLayout,
    VectorLayout,
)
from gpulayout.model.types import SCALAR_BYTES
from gpulayout.recovery.arrays import arrange
from gpulayout.recovery.evidence import Certainty, Region
from gpulayout.recovery.pieces import Overlap, Piece, Run, Spot, end_of, moved, spot_of


class Evidence(NamedTuple):
    """The functions that read and write a member, and how much their accesses tell."""

    readers: tuple[str, ...]
    writers: tuple[str, ...]
    certainty: Certainty


class Inferred(NamedTuple):
    """A struct. Or, where `layout` is no StructLayout, what a typed pointer points to."""

    name: str
    layout: Layout
    region: Region
    # Set where the pointer is indexed or stepped: the distance to the next such struct.
    stride: int | None
    # By the path of each leaf, such as "c[0].a". A typed pointer's is under "".
    evidence: Mapping[str, Evidence]


def member_name(index: int) -> str:
    """a, b, ... z, aa, ab, ..."""
    rest, letter = divmod(index, 26)
    return (member_name(rest - 1) if rest else "") + chr(ord("a") + letter)


def infer(regions: Iterable[Region]) -> list[Inferred]:
    """In the order given. A region with no access that can be placed is left out."""
    shapes = {region: shape for region in regions if (shape := _shape(region))[0]}
    names = _names(shapes)
    found = []
    for region, (pieces, stride) in shapes.items():
        builder = _Builder(names)
        if _is_lone(pieces) and not region.is_buffer and stride in (None, end_of(pieces)):
            layout = builder.layout(pieces[0], names[region], "", None)
        else:
            layout = builder.struct(pieces, names[region], "", stride)
        found.append(Inferred(names[region], layout, region, stride, builder.evidence))
    return found


def _shape(region: Region) -> tuple[list[Piece], int | None]:
    spots = [spot_of(sighting) for sighting in region.sightings]
    pieces = arrange([spot for spot in spots if 0 <= spot.offset < limits.MAX_TYPE_BYTES // 2])
    if len(pieces) == 1 and isinstance(run := pieces[0], Run) and run.end <= run.stride:
        # One array from the start, where the first members of its element may be unseen.
        members = moved(run.members, run.offset)
        if region.is_buffer:
            return [Run(0, run.stride, None, members)], None
        return members, run.stride
    return pieces, None


def _is_lone(pieces: list[Piece]) -> bool:
    return len(pieces) == 1 and pieces[0].offset == 0 and isinstance(pieces[0], Spot)


def _names(regions: Iterable[Region]) -> dict[Region, str]:
    names: dict[Region, str] = {}
    taken: set[str] = set()
    tried: dict[str, int] = {}
    for region in regions:
        stem = region.name or "S"
        name = region.name
        while name is None or name in taken:
            number = tried[stem] = tried.get(stem, 1 if region.name else -1) + 1
            name = f"{stem}_{number}" if region.name else f"{stem}{number}"
        taken.add(name)
        names[region] = name
    return names


class _Builder:
    def __init__(self, names: Mapping[Region, str]) -> None:
        self._names = names
        self.evidence: dict[str, Evidence] = {}

    def struct(self, pieces: list[Piece], name: str, path: str, size: int | None) -> StructLayout:
        fields = []
        bounds = [*(piece.offset for piece in pieces[1:]), size]
        for index, (piece, bound) in enumerate(zip(pieces, bounds, strict=True)):
            member, room = member_name(index), bound and bound - piece.offset
            layout = self.layout(piece, f"{name}_{member}", f"{path}.{member}".lstrip("."), room)
            fields.append(Field(member, piece.offset, layout))
        align = max(field.layout.align for field in fields)
        if any(field.start % field.layout.align for field in fields):
            align = 1
        return StructLayout(name, fields, size, math.gcd(align, size or 0))

    def layout(self, piece: Piece, name: str, path: str, room: int | None) -> Layout:
        """`room` is the distance to whatever comes next."""
        if isinstance(piece, Overlap):
            return self._union(piece, name, path, room)
        if isinstance(piece, Spot):
            readers, writers = tuple(sorted(piece.readers)), tuple(sorted(piece.writers))
            self.evidence[path] = Evidence(readers, writers, piece.certainty)
            return self._leaf(piece)
        element = self._whole(piece.members, name, f"{path}[0]", piece.stride)
        size = (piece.length or 0) * piece.stride
        align = math.gcd(element.align, piece.stride)
        return ArrayLayout(element, piece.length, piece.stride, min(size, room or size), align)

    def _whole(self, pieces: list[Piece], name: str, path: str, size: int) -> Layout:
        """The one piece that starts these bytes, or else a struct of them."""
        if len(pieces) == 1 and pieces[0].offset == 0:
            return self.layout(pieces[0], name, path, size)
        return self.struct(pieces, name, path, size)

    def _union(self, overlap: Overlap, name: str, path: str, room: int | None) -> Layout:
        fields = []
        for index, layer in enumerate(overlap.layers):
            member = member_name(index)
            layout = self._whole(layer, f"{name}_{member}", f"{path}.{member}", end_of(layer))
            fields.append(Field(member, 0, layout))
        size = overlap.end - overlap.offset
        align = math.gcd(max(field.layout.align for field in fields), size)
        return StructLayout(name, fields, size, align, union=True)

    def _leaf(self, spot: Spot) -> Layout:
        width = SCALAR_BYTES[spot.scalar]
        if spot.lanes > 1:
            return VectorLayout(spot.scalar, spot.lanes, spot.size, width)
        if spot.target and spot.target in self._names:
            return PointerLayout(self._names[spot.target], width, width)
        if spot.certainty == Certainty.MOVED and width == 8:
            # As likely two members as one.
            return UnknownLayout(width, 4)
        return ScalarLayout(spot.scalar, width, width, spot.atomic)
