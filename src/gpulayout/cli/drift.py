"""Whether a committed file is still what a command would write."""

from __future__ import annotations

from itertools import islice
from pathlib import Path

from gpulayout.errors import Position, UsageError
from gpulayout.writers.text import printable

_DIFF_LINES = 30
# From the first difference on. The time that a diff takes grows faster than its input.
_COMPARED_LINES = 400


def drift(path: str, text: str) -> list[str] | None:
    """None if the file holds `text`, whatever its line ends; else a message and a short diff."""
    import difflib

    try:
        found = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    except FileNotFoundError:
        return [f"{printable(path)} is missing"]
    except OSError as error:
        raise UsageError(f"cannot read the file: {error.strerror}", Position(path)) from error
    if found == text:
        return None
    old, new = found.split("\n"), text.split("\n")
    same = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), None)
    same = min(len(old), len(new)) if same is None else same
    window = slice(max(same - 1, 0), same + _COMPARED_LINES)
    diff = islice(difflib.unified_diff(old[window], new[window], n=1, lineterm=""), 3, None)
    lines = ["..." if line.startswith("@@") else printable(line[:200]) for line in diff]
    shown = lines[:_DIFF_LINES] + ["..."] * (len(lines) > _DIFF_LINES)
    return [f"{printable(path)} is out of date from line {same + 1}", *shown]
