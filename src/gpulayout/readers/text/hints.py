"""Suggests the name that an unknown one was meant to be."""

from collections.abc import Iterable
from itertools import islice

from gpulayout.errors import name_hint

# A search takes time for each known name, and a fragment may lack thousands.
_SEARCHES, _NAMES_SEARCHED = 20, 1000


class NearNames:
    """Use one for one input."""

    def __init__(self) -> None:
        self._searches_left = _SEARCHES

    def hint(self, wrong: str, known: Iterable[str], otherwise: str) -> str:
        self._searches_left -= 1
        if self._searches_left < 0:
            return otherwise
        hint = name_hint(wrong, islice(known, _NAMES_SEARCHED))
        return hint if hint and hint.startswith("did you mean") else otherwise
