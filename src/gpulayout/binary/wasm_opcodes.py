"""WebAssembly's opcodes: what each takes from the stack, leaves there, and does to memory.

An opcode with a prefix byte is `prefix << 16 | number`. These cover WebAssembly 3.0 without
garbage collection, and the proposals for threads, wide arithmetic and the older exceptions.
"""

from __future__ import annotations

from typing import NamedTuple

MISC, SIMD, ATOMIC = 0xFC << 16, 0xFD << 16, 0xFE << 16

UNREACHABLE, BLOCK, LOOP, IF, ELSE, TRY, CATCH, THROW, RETHROW = 0, 2, 3, 4, 5, 6, 7, 8, 9
THROW_REF, END, BR, BR_IF, BR_TABLE, RETURN, CALL, CALL_INDIRECT = range(0x0A, 0x12)
RETURN_CALL, RETURN_CALL_INDIRECT, CALL_REF, RETURN_CALL_REF = range(0x12, 0x16)
DELEGATE, CATCH_ALL, DROP, SELECT, SELECT_TYPED = range(0x18, 0x1D)
TRY_TABLE, LOCAL_GET, LOCAL_SET, LOCAL_TEE, GLOBAL_GET, GLOBAL_SET = range(0x1F, 0x25)
I32_CONST, I64_CONST, F32_CONST, F64_CONST = range(0x41, 0x45)
I32_ADD, I32_SUB, I32_MUL, I32_AND, I32_OR, I32_SHL = 0x6A, 0x6B, 0x6C, 0x71, 0x72, 0x74
I64_ADD, I64_SUB, I64_MUL, I64_AND, I64_OR, I64_SHL = 0x7C, 0x7D, 0x7E, 0x83, 0x84, 0x86
I64_SHR_U, I32_WRAP, I64_EXTEND_S, I64_EXTEND_U = 0x88, 0xA7, 0xAC, 0xAD
REF_NULL, REF_FUNC, BR_ON_NULL, BR_ON_NON_NULL = 0xD0, 0xD2, 0xD5, 0xD6
V128_CONST, SHUFFLE, FENCE = SIMD | 0x0C, SIMD | 0x0D, ATOMIC | 0x03

OPENERS = frozenset({BLOCK, LOOP, IF, TRY, TRY_TABLE})
CLOSERS = frozenset({END, DELEGATE})


def _codes(text: str, prefix: int = 0) -> list[int]:
    """Hexadecimal numbers, and inclusive ranges such as 45-4f."""
    spans = [[int(part, 16) for part in word.split("-")] for word in text.split()]
    return [prefix | code for span in spans for code in range(span[0], span[-1] + 1)]


def _by_code(rows: dict[tuple[int, int], tuple[str, str, str]]) -> dict[int, tuple[int, int]]:
    return {
        code: effect
        for effect, texts in rows.items()
        for prefix, text in zip((0, MISC, SIMD), texts, strict=True)
        for code in _codes(text, prefix)
    }


_SIMD_UNARY = """0f-15 16 18 19 1b 1d 1f 21 4d 53 5e-64 67-6a 74 75 7a 7c-81 83 84 87-8a 94
a0 a1 a3 a4 a7-aa c0 c1 c3 c4 c7-ca e0 e1 e3 ec ed ef f8-ff 101-104"""
_SIMD_BINARY = """0d 0e 17 1a 1c 1e 20 22-4c 4e-51 65 66 6b-73 76-79 7b 82 85 86 8b-93 95-99 9b-9f
ab-ae b1 b5-ba bc-bf cb-ce d1 d5-df e4-eb f0-f7 100 10d-112"""

EFFECTS = {FENCE: (0, 0)} | _by_code(
    {
        (0, 0): ("01", "09 0d", ""),
        (0, 1): ("3f 43 44 d0 d2", "10", "0c"),
        (1, 1): ("25 40 45 50 67-69 79-7b 8b-91 99-9f a7-c4 d1 d4", "00-07", _SIMD_UNARY),
        (2, 0): ("26", "", ""),
        (2, 1): ("46-4f 51-66 6a-78 7c-8a 92-98 a0-a6 d3", "0f", _SIMD_BINARY),
        (2, 2): ("", "15 16", ""),
        (3, 0): ("", "08 0a-0c 0e 11", ""),
        (3, 1): ("", "", "52 105-10c 113"),
        (4, 2): ("", "13 14", ""),
    }
)
"""Values taken and left by each instruction that only computes."""

INDEX_COUNTS = {
    **dict.fromkeys(_codes("07-09 0c 0d 10 12 14 15 18 20-26 3f 40 d2 d5 d6"), 1),
    **dict.fromkeys(_codes("09 0b 0d 0f-11", MISC) + _codes("15-22", SIMD) + [FENCE], 1),
    **dict.fromkeys(_codes("11 13") + _codes("08 0a 0c 0e", MISC), 2),
}
"""How many unsigned numbers follow an opcode. The first is the one that matters."""

LITERAL_BYTES = {F32_CONST: 4, F64_CONST: 8, V128_CONST: 16, SHUFFLE: 16}
BARE = frozenset(_codes("00 05 0a 0b 0f 19-1b")) | EFFECTS.keys()
"""Nothing follows these, unless a table above says so."""

_LANE_CODES = {
    "i8": "15-17 23-2c 60-64 6b-73 76-79 7b",
    "i16": "18-1a 2d-36 80-84 8b-93 95-99 9b",
    "i32": "1b 1c 37-40 a0 a1 a3 a4 ab-ae b1 b5-b9",
    "i64": "1d 1e c0 c1 c3 c4 cb-ce d1 d5-db",
    "f32": "1f 20 41-46 67-6a e0 e1 e3-eb 105 106 10d 10e",
    "f64": "21 22 47-4c 74 75 7a 94 ec ed ef-f7 107 108 10f 110",
}
LANES = {code: lane for lane, text in _LANE_CODES.items() for code in _codes(text, SIMD)}
"""The scalar that a vector instruction takes each lane for."""


class MemoryOp(NamedTuple):
    """Its first operand is the address. A plain store's second is the value."""

    scalar: str
    reads: bool
    writes: bool
    operands: int
    results: int
    lanes: int = 1
    atomic: bool = False
    # The instruction moves bits to or from a vector, and says nothing of their type.
    untyped: bool = False


def _memory_ops() -> dict[int, MemoryOp]:
    ops: dict[int, MemoryOp] = {}
    whole, narrow = ["i32", "i64", "f32", "f64"], ["i8", "u8", "i16", "u16"]
    for code, scalar in enumerate([*whole, *narrow, *narrow, "i32", "u32"]):
        ops[0x28 + code] = MemoryOp(scalar, True, False, 1, 1)
    for code, scalar in enumerate([*whole, "u8", "u16", "u8", "u16", "i32"]):
        ops[0x36 + code] = MemoryOp(scalar, False, True, 2, 0)
    ops[SIMD | 0x00] = MemoryOp("i64", True, False, 1, 1, lanes=2, untyped=True)
    ops[SIMD | 0x0B] = MemoryOp("i64", False, True, 2, 0, lanes=2, untyped=True)
    for code, scalar in enumerate([*narrow, "i32", "u32"]):
        ops[SIMD | 1 + code] = MemoryOp(scalar, True, False, 1, 1, lanes=8 >> code // 2)
    for code, scalar in enumerate(["u8", "u16", "i32", "i64"]):
        ops[SIMD | 0x07 + code] = MemoryOp(scalar, True, False, 1, 1, untyped=True)
        ops[SIMD | 0x54 + code] = MemoryOp(scalar, True, False, 2, 1, untyped=True)
        ops[SIMD | 0x58 + code] = MemoryOp(scalar, False, True, 2, 0, untyped=True)
    for code, scalar in enumerate(("i32", "i64")):
        ops[SIMD | 0x5C + code] = MemoryOp(scalar, True, False, 1, 1, untyped=True)
        ops[ATOMIC | 1 + code] = MemoryOp(scalar, True, False, 3, 1, atomic=True)
    ops[ATOMIC | 0] = MemoryOp("i32", True, False, 2, 1, atomic=True)
    # A load, a store, six updates and a compare-exchange, each in seven widths.
    kinds = [(True, False, 1, 1), (False, True, 2, 0), *[(True, True, 2, 1)] * 6]
    for row, kind in enumerate([*kinds, (True, True, 3, 1)]):
        for code, scalar in enumerate(["i32", "i64", "u8", "u16", "u8", "u16", "i32"]):
            ops[ATOMIC | 0x10 + 7 * row + code] = MemoryOp(scalar, *kind, atomic=True)
    return ops


MEMORY_OPS = _memory_ops()
LANE_MEMORY_OPS = frozenset(_codes("54-5b", SIMD))
"""A lane's number follows the memory operand of these."""
