"""A layout as a NumPy dtype."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpulayout.data.layouts import check_axes
from gpulayout.data.records import Slot, Target, build
from gpulayout.data.strided import DTYPES
from gpulayout.model.layouts import Layout


def _array(element: np.dtype[Any], length: int) -> np.dtype[Any]:
    check_axes(1 + element.ndim)
    return np.dtype((element.base, (length, *element.shape)))


def _record(name: str, slots: list[Slot[np.dtype[Any]]], size: int, union: bool) -> np.dtype[Any]:
    return np.dtype(
        {
            "names": [slot.name for slot in slots],
            "formats": [slot.type for slot in slots],
            "offsets": [slot.offset for slot in slots],
            "itemsize": size,
        }
    )


_NUMPY: Target[np.dtype[Any]] = Target(
    "a dtype", 2**31 - 1, DTYPES.__getitem__, _array, lambda size: np.dtype(f"V{size}"), _record
)


def dtype_of(layout: Layout, size: int) -> np.dtype[Any]:
    return build(_NUMPY, layout, size)
