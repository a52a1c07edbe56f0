"""Plain text for terminals."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from itertools import zip_longest

from gpulayout.model.findings import Finding

_STYLES = {
    "bold": "1",
    "dim": "2",
    "error": "1;31",
    "good": "32",
    "warning": "1;33",
    "note": "1;36",
}


# In a CI log, `::` at the start of a line and `##[` or `##vso[` anywhere begin a command.
_LOG_MARK = re.compile(r"#(?=#(vso)?\[)")


def printable(text: str) -> str:
    """Names come from the input, and must command neither a terminal nor a CI runner."""
    text = without_log_marks(visible(text))
    return text.replace(":", "\\x3a", 1) if "::" in text and text.lstrip()[:2] == "::" else text


def without_log_marks(text: str, escape: str = "\\x23") -> str:
    return _LOG_MARK.sub(lambda _: escape, text) if "##" in text else text


def visible(text: str) -> str:
    """With an escape for each character that could move the cursor or start a new line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def styled(text: str, style: str | None) -> str:
    """Adds ANSI codes, which the command line strips unless it writes to a colour terminal."""
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if style else text


def unstyled(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;]*m", "", text)


def aligned(rows: Sequence[Sequence[str]], right: Collection[int] = ()) -> list[str]:
    """Rows of cells as lines, with the columns numbered in `right` flush right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip_longest(*cells, fillvalue="")]
    return [
        "  ".join(
            cell.rjust(widths[index]) if index in right else cell.ljust(widths[index])
            for index, cell in enumerate(row)
        ).rstrip()
        for row in cells
    ]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def finding_lines(finding: Finding, quote: Sequence[str] = ()) -> list[str]:
    """A finding as a compiler would print it, with any quoted source and its hint below."""
    place = f"{styled(printable(str(finding.position)), 'bold')}: " if finding.position else ""
    subject = f"{finding.subject}: " if finding.subject else ""
    message = printable(f"{subject}{finding.message} [{finding.code}]")
    lines = [f"{place}{styled(finding.severity, finding.severity)}: {message}", *quote]
    if finding.rule:
        lines.append(f"  {styled('rule', 'note')}: {printable(finding.rule)}")
    if finding.hint:
        lines.append(f"  {styled('hint', 'note')}: {printable(finding.hint)}")
    return lines
