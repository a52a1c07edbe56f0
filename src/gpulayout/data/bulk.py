"""Copies columns into and out of interleaved memory, a cache-sized chunk at a time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpulayout.data.strided import Array, Axes, extent, strided

# A chunk and the columns that fill it stay in the second-level cache.
CHUNK_BYTES = 256 * 1024

# With more numbers than this in an element, NumPy's own inner loop is long enough.
_MAX_LANES = 16

Move = tuple[Array, Array]
"""Part of a column, and its place among the interleaved elements."""


class Column(NamedTuple):
    values: Array
    dtype: np.dtype[Any]  # as stored
    offset: int
    axes: Axes


@dataclass
class Table:
    """Checked columns for `length` elements, each using `end` bytes of its `stride`."""

    at: int
    length: int
    stride: int
    end: int
    columns: list[Column]
    partial: bool

    def span(self) -> tuple[int, int]:
        if not self.partial:
            return self.at, self.at + (self.length - 1) * self.stride + self.end
        ends = [c.offset + extent(c.axes, c.dtype.itemsize) for c in self.columns]
        return self.at + min(column.offset for column in self.columns), self.at + max(ends)

    def detach_from(self, target: memoryview) -> None:
        """Copy any column that lies in the target, since writing would change it midway."""
        memory = np.frombuffer(target, np.uint8)
        self.columns = [
            column._replace(values=column.values.copy())
            if np.may_share_memory(column.values, memory)
            else column
            for column in self.columns
        ]

    def write(self, target: memoryview, threads: int) -> None:
        memory = np.frombuffer(target, np.uint8)[self.at : self.span()[1]]
        moves = [move for column in self.columns for move in _moves(column, memory)]
        stride = self.stride
        # Round as a Python int does, which becomes a double first.
        by_double = [move for move in moves if _rounds_twice(*move)]
        moves = [move for move in moves if not _rounds_twice(*move)]

        def copy(start: int, stop: int) -> None:
            rows = slice(start, stop)
            if not self.partial:
                memory[start * stride : stop * stride if stop < self.length else None].fill(0)
            for values, place in moves:
                place[rows] = values[rows]
            for values, place in by_double:
                place[rows] = values[rows].astype(np.float64)

        _in_chunks(copy, self.length, stride, threads)


def read_columns(memory: Array, columns: list[Column], threads: int) -> None:
    """Fill each column's `values`. The columns share their first axis."""
    if columns:
        moves = [move for column in columns for move in _moves(column, memory)]

        def copy(start: int, stop: int) -> None:
            rows = slice(start, stop)
            for values, place in moves:
                values[rows] = place[rows]

        _in_chunks(copy, *columns[0].axes[0], threads)


def _rounds_twice(values: Array, place: Array) -> bool:
    return values.dtype.kind in "iu" and values.itemsize == 8 and place.dtype.kind == "f"


def _moves(column: Column, memory: Array) -> list[Move]:
    """NumPy is slow over a short last axis, so make each move one long run down the elements."""
    values = column.values
    place = strided(memory, column.dtype, column.offset, column.axes)
    if len(values) < 256:
        return [(values, place)]
    width = place.itemsize
    adjacent = values.ndim > 1 and values.strides[-1] == place.strides[-1] == width
    # Seen as one item, a vector is a call to memcpy, which costs as much as four lanes.
    if adjacent and values.dtype == place.dtype and values.shape[-1] >= 4:
        whole = np.dtype(f"V{width * values.shape[-1]}")
        values, place = values.view(whole)[..., 0], place.view(whole)[..., 0]
    if values.size > len(values) * _MAX_LANES:
        return [(values, place)]
    lanes = [(slice(None), *lane) for lane in np.ndindex(values.shape[1:])]
    return [(values[lane], place[lane]) for lane in lanes]


def _in_chunks(copy: Callable[[int, int], None], length: int, stride: int, threads: int) -> None:
    rows = max(CHUNK_BYTES // max(stride, 1), 1)
    starts = range(0, length, rows)

    def work(share: range) -> None:
        # The numbers are checked, and no setting of the caller's may stop a write halfway.
        with np.errstate(all="ignore"):
            for start in share:
                copy(start, min(start + rows, length))

    threads = min(threads, len(starts))
    if threads <= 1:
        work(starts)
        return
    from concurrent.futures import ThreadPoolExecutor

    each = -(-len(starts) // threads)
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, [starts[i : i + each] for i in range(0, len(starts), each)]))
