"""Keys that pick a part of a block: a member's name, an index or a path."""

from __future__ import annotations

import operator
from typing import Any

from gpulayout.data.matrices import Convention
from gpulayout.errors import NotFoundError
from gpulayout.model.layouts import MatrixLayout, StructLayout
from gpulayout.model.paths import Place, Step, locate, parse_path


def find_place(start: Place, key: Any, convention: Convention) -> Place:
    steps: tuple[Step, ...] = ()
    if isinstance(key, str):
        # A compiled module may give a member any name at all, dots included.
        if isinstance(start.layout, StructLayout) and (field := start.layout.member(key)):
            return start.enter(field)
        steps = parse_path(key)
    elif hasattr(key, "__index__"):
        steps = (operator.index(key),)
    if not steps:
        raise NotFoundError(f"expected a name, a path or an index, got {key!r}", path=start.path)
    place = start
    for taken, step in enumerate(steps):
        if isinstance(place.layout, MatrixLayout):
            by_row = convention.index_rows != convention.swaps(place.path, library=True)
            return locate(place, steps[taken:], by_row)
        place = locate(place, (step,))
    return place
