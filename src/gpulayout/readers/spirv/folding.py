"""The operations of OpSpecConstantOp, on integers of any width, booleans and composites."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from gpulayout import limits
from gpulayout.binary.spirv_codes import Op


class Bits(NamedTuple):
    """A scalar. The operation, not the type, says whether it is signed. A bool is one bit."""

    unsigned: int
    width: int

    @classmethod
    def of(cls, number: int, width: int) -> Bits:
        return cls(number & (1 << width) - 1, width)

    @property
    def signed(self) -> int:
        return self.unsigned - (self.unsigned >> self.width - 1 << self.width)


Value: TypeAlias = "Bits | list[Value] | None"
"""None is a value that is undefined, or that cannot be worked out here."""


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


_UNARY: dict[int, Callable[[Bits], int]] = {
    Op.SConvert: lambda a: a.signed,
    Op.UConvert: lambda a: a.unsigned,
    Op.SNegate: lambda a: -a.signed,
    Op.Not: lambda a: ~a.unsigned,
    Op.LogicalNot: lambda a: ~a.unsigned,
}
_UNSIGNED: dict[int, Callable[[int, int], int]] = {
    Op.IAdd: operator.add, Op.ISub: operator.sub, Op.IMul: operator.mul,
    Op.UDiv: operator.floordiv, Op.UMod: operator.mod,
    Op.ShiftLeftLogical: operator.lshift, Op.ShiftRightLogical: operator.rshift,
    Op.BitwiseAnd: operator.and_, Op.BitwiseOr: operator.or_, Op.BitwiseXor: operator.xor,
    Op.LogicalAnd: operator.and_, Op.LogicalOr: operator.or_,
    Op.LogicalEqual: operator.eq, Op.LogicalNotEqual: operator.ne,
    Op.IEqual: operator.eq, Op.INotEqual: operator.ne,
    Op.ULessThan: operator.lt, Op.ULessThanEqual: operator.le,
    Op.UGreaterThan: operator.gt, Op.UGreaterThanEqual: operator.ge,
}  # fmt: skip
_SIGNED: dict[int, Callable[[int, int], int]] = {
    Op.SDiv: _quotient, Op.SRem: lambda a, b: a - b * _quotient(a, b), Op.SMod: operator.mod,
    Op.ShiftRightArithmetic: operator.rshift,
    Op.SLessThan: operator.lt, Op.SLessThanEqual: operator.le,
    Op.SGreaterThan: operator.gt, Op.SGreaterThanEqual: operator.ge,
}  # fmt: skip
_SHIFTS = (Op.ShiftLeftLogical, Op.ShiftRightLogical, Op.ShiftRightArithmetic)
_DIVISIONS = (Op.UDiv, Op.UMod, Op.SDiv, Op.SRem, Op.SMod)
# How many operands are ids, where literals follow them.
_ID_COUNTS = {Op.CompositeExtract: 1, Op.CompositeInsert: 2, Op.VectorShuffle: 2}


def split_operands(opcode: int, operands: Sequence[int]) -> tuple[Sequence[int], Sequence[int]]:
    """The ids and the literals."""
    count = _ID_COUNTS.get(opcode, len(operands))
    return operands[:count], operands[count:]


def fold(opcode: int, values: list[Value], literals: Sequence[int], width: int | None) -> Value:
    """`width` is that of the result's scalar, if it has one."""
    match opcode, values:
        case Op.CompositeExtract, [value]:
            for step in literals:
                value = _part(value, step)
            return value
        case Op.CompositeInsert, [part, whole] if len(literals) <= limits.MAX_NESTING:
            return _inserted(part, whole, literals)
        case Op.VectorShuffle, [list(first), list(second)] if (
            len(literals) <= limits.MAX_VECTOR_LANES
        ):
            both = first + second
            return [_part(both, lane) for lane in literals]
        case Op.Select, [Bits() as condition, if_true, if_false]:
            return if_true if condition.unsigned else if_false
    if width is None or len(values) > 3:
        return None
    vectors = [value for value in values if isinstance(value, list)]
    if vectors and len(vectors) == len(values):
        return [_scalar(opcode, lanes, width) for lanes in zip(*vectors, strict=False)]
    return _scalar(opcode, values, width)


def _part(value: Value, step: int) -> Value:
    return value[step] if isinstance(value, list) and step < len(value) else None


def _inserted(part: Value, whole: Value, steps: Sequence[int]) -> Value:
    if not steps:
        return part
    if not isinstance(whole, list) or steps[0] >= len(whole):
        return None
    copy = list(whole)
    copy[steps[0]] = _inserted(part, whole[steps[0]], steps[1:])
    return copy


def _scalar(opcode: int, values: Sequence[Value], width: int) -> Value:
    match values:
        case [Bits() as a] if opcode in _UNARY:
            return Bits.of(_UNARY[opcode](a), width)
        case [Bits() as a, Bits() as b]:
            if opcode in _SHIFTS and b.unsigned >= a.width:
                return None
            if opcode in _DIVISIONS and not b.unsigned:
                return None
            if opcode in _UNSIGNED:
                return Bits.of(_UNSIGNED[opcode](a.unsigned, b.unsigned), width)
            if opcode in _SIGNED:
                right = b.unsigned if opcode in _SHIFTS else b.signed
                return Bits.of(_SIGNED[opcode](a.signed, right), width)
        case [Bits() as condition, if_true, if_false] if opcode == Op.Select:
            return if_true if condition.unsigned else if_false
    return None
