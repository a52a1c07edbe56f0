"""Fills a buffer with its own positions, and finds where each read landed.

A position is spread over several runs of one shader. In a run for numbers, each half word holds
ten bits of its position under a fixed tag, which makes a normal float at any width: nothing is
flushed or canonicalized. A bool carries one bit, so it takes a run for each.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence

import numpy as np

_TAG, _DIGIT_BITS = 0x3C00, 10
_DIGIT_MASK = (1 << _DIGIT_BITS) - 1
# A double that was converted to 32 bits keeps only its last half word.
_DOUBLE_TAIL = 6

Run = Callable[[bytes], bytes]


def find_positions(run: Run, scalars: Sequence[str], size: int) -> list[int | None]:
    """The byte at which the shader read each scalar; None for what is not in the buffer."""
    form = f"<{len(scalars)}I"
    halves, words = np.arange(size // 2, dtype="<u4"), np.arange(1, size // 4 + 1, dtype="<u4")
    digit_runs = [
        struct.unpack(form, run((halves >> shift & _DIGIT_MASK | _TAG).astype("<u2").tobytes()))
        for shift in range(0, len(halves).bit_length(), _DIGIT_BITS)
    ]
    bits = len(words).bit_length() if "bool32" in scalars else 0
    bit_runs = [struct.unpack(form, run((words >> bit & 1).tobytes())) for bit in range(bits)]
    return [
        _bool_position([seen[at] for seen in bit_runs])
        if scalar == "bool32"
        else _number_position([seen[at] for seen in digit_runs], scalar)
        for at, scalar in enumerate(scalars)
    ]


def _bool_position(bits: Sequence[int]) -> int | None:
    count = sum(bool(bit) << shift for shift, bit in enumerate(bits))
    return 4 * (count - 1) if count else None


def _number_position(words: Sequence[int], scalar: str) -> int | None:
    position = 0
    for word in reversed(words):
        half = _half_word(word, scalar)
        if half & ~_DIGIT_MASK != _TAG:
            return None
        position = position << _DIGIT_BITS | half & _DIGIT_MASK
    return 2 * position - (_DOUBLE_TAIL if scalar == "f64" else 0)


def _half_word(word: int, scalar: str) -> int:
    """Undoes the shader's conversion to 32 bits."""
    if scalar not in ("f16", "f64"):
        return word & 0xFFFF
    with np.errstate(all="ignore"):
        value = np.array([word], "<u4").view("<f4").astype("<f2" if scalar == "f16" else "<f8")
    return int(value.view("<u2")[-1])
