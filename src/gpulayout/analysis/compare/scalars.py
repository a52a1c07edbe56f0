"""Whether two scalars at one offset mean the same."""

from __future__ import annotations

from gpulayout.analysis.compare.faults import Fault
from gpulayout.analysis.compare.names import unprefixed
from gpulayout.analysis.compare.pieces import Piece
from gpulayout.model.layouts import Layout, ScalarLayout


def scalar_of(layout: Layout) -> str:
    """Pointers and bindless handles are all an "address"."""
    return layout.scalar if isinstance(layout, ScalarLayout) else "address"


def is_integer(layout: Layout) -> bool:
    return not scalar_of(layout).startswith("f")


def scalar_fault(wanted: Piece, found: Piece) -> Fault | None:
    kinds = {scalar_of(wanted.layout), scalar_of(found.layout)}
    if kinds == {"f16", "u16"}:
        return Fault("note", "half-as-integer", wanted, found)
    integers = is_integer(wanted.layout) and is_integer(found.layout)
    if wanted.bits and found.bits:
        same = _same_bits(wanted, found)
        return None if same else Fault("error", "bitfield-mismatch", wanted, found)
    if wanted.layout.end != found.layout.end or not (integers or len(kinds) == 1):
        return Fault("error", "type-mismatch", wanted, found)
    if wanted.bits or found.bits:
        return _bits_in_integer(wanted, found)
    is_enum = any(getattr(piece.layout, "enum", False) for piece in (wanted, found))
    if {kind[0] for kind in kinds} == {"i", "u"} and not is_enum:
        return Fault("error", "sign-mismatch", wanted, found)
    return None


def bit_places(piece: Piece) -> dict[tuple[int, int], str]:
    """Each bitfield's name, by its first bit in the piece and its width."""
    start = piece.bits[0].start
    return {
        ((field.start - start) * 8 + (field.bit_offset or 0), field.bit_width or 0): field.name
        for field in piece.bits
    }


def _same_bits(wanted: Piece, found: Piece) -> bool:
    ours, theirs = bit_places(wanted), bit_places(found)
    place_of = {unprefixed(name): place for place, name in theirs.items()}
    return ours.keys() == theirs.keys() and all(
        place_of.get(unprefixed(name), place) == place for place, name in ours.items()
    )


def _bits_in_integer(wanted: Piece, found: Piece) -> Fault | None:
    """Flags may make up an integer, but the integer's namesake must be the whole of it."""
    split, whole = (wanted, found) if wanted.bits else (found, wanted)
    places = bit_places(split)
    if list(places) == [(0, whole.layout.end * 8)]:
        return None
    if unprefixed(whole.name) in map(unprefixed, places.values()):
        return Fault("error", "bitfield-mismatch", wanted, found)
    return Fault("note", "bitfields-as-integer", wanted, found)
