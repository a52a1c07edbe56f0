"""Two layouts side by side, with their first divergence marked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest
from typing import NamedTuple

from gpulayout.analysis.compare.pieces import Piece, is_filler, run_of, unwrapped
from gpulayout.analysis.compare.sides import Compared, Side
from gpulayout.analysis.compare.wording import describe, is_plain
from gpulayout.model.findings import Finding
from gpulayout.model.layouts import ArrayLayout, StructLayout
from gpulayout.model.modules import Module
from gpulayout.model.paths import extend_path
from gpulayout.writers.findings import findings_text, tally
from gpulayout.writers.spelling import spell
from gpulayout.writers.text import aligned, counted, printable, styled


class _Row(NamedTuple):
    offset: int
    column: int
    path: str
    cells: tuple[str, str, str]


def comparison_text(
    pairs: Sequence[Compared], others: Sequence[Finding], modules: Sequence[Module]
) -> str:
    parts = [f"{_table(pair)}{findings_text(pair.findings, modules)}\n" for pair in pairs]
    findings = [*(finding for pair in pairs for finding in pair.findings), *others]
    summary = f"{counted(len(pairs), 'pair')} checked: {tally(findings)}\n"
    return "".join(parts) + findings_text(others, modules) + summary


def _table(pair: Compared) -> str:
    sides = (pair.wanted, pair.found)
    errors = [
        paths
        for finding, paths in zip(pair.findings, pair.paths, strict=True)
        if finding.severity == "error"
    ]
    faulty = {(column, path) for paths in errors for column, path in enumerate(paths)}
    table = [(" ", "bytes", pair.wanted.label, "", "|", "bytes", pair.found.label, "")]
    marks = [""]
    for rows in _lines(sides):
        is_first = any(row and errors and errors[0][row.column] == row.path for row in rows)
        differs = any(row and (row.column, row.path) in faulty for row in rows)
        marks.append(">" if is_first and ">" not in marks else "*" if differs else "")
        left, right = (row.cells if row else ("", "", "") for row in rows)
        table.append((marks[-1] or " ", *left, "|", *right))
    whole = (0, "") in faulty
    marks.append("" if not whole else "*" if ">" in marks else ">")
    ours, theirs = (str(side.stride or side.layout.size) for side in sides)
    table.append((marks[-1] or " ", ours, "(size)", "", "|", theirs, "(size)", ""))
    styles = ["dim", *({">": "error", "*": "warning"}.get(mark) for mark in marks[1:])]
    title = f"{_title(pair.wanted)} and {_title(pair.found)} {'differ' if errors else 'agree'}"
    lines = [styled(printable(title), "bold"), *map(styled, aligned(table), styles)]
    return "\n".join(lines) + "\n"


def _title(side: Side) -> str:
    file = side.position and side.position.file
    return f"{file}::{side.label}" if file else side.label


def _lines(sides: tuple[Side, Side]) -> Iterator[tuple[_Row | None, _Row | None]]:
    """What starts at one offset is on one line."""
    rows = [
        row
        for column, side in enumerate(sides)
        for row in _rows(Piece(0, side.layout), side, column)
    ]
    rows.sort(key=lambda row: row.offset)
    for _, group in groupby(rows, key=lambda row: row.offset):
        together = list(group)
        columns = ([row for row in together if row.column == column] for column in (0, 1))
        yield from zip_longest(*columns)


def _rows(piece: Piece, side: Side, column: int, depth: int = 0) -> Iterator[_Row]:
    if not depth and not isinstance(piece.layout, StructLayout):
        yield _Row(0, column, "", (_span(piece), "", _type(piece, side)))
        depth = 1
    while isinstance(piece.layout, ArrayLayout):
        piece = Piece(piece.offset, piece.layout.element, f"{piece.path}[0]")
    layout = piece.layout
    if not isinstance(layout, StructLayout) or (depth and side.is_host and is_plain(piece)):
        return
    for field in sorted(layout.members, key=lambda field: field.start):
        path = extend_path(piece.path, field.name)
        member = Piece(piece.offset + field.start, field.layout, path)
        type_ = _type(member, side) + (f" : {field.bit_width}" if field.bit_width else "")
        yield _Row(member.offset, column, path, (_span(member), "  " * depth + field.name, type_))
        if not is_filler(field):
            yield from _rows(member, side, column, depth + 1)


def _span(piece: Piece) -> str:
    is_open = isinstance(piece.layout, ArrayLayout) and not piece.layout.length
    return f"{piece.offset}..{'' if is_open else piece.end}"


def _type(piece: Piece, side: Side) -> str:
    text = describe(piece.layout) if side.is_host else spell(piece.layout, side.language)
    run = run_of(unwrapped(piece))
    if run and (run.element.kind != "scalar" or run.stride != run.element.end):
        return f"{text} stride {run.stride}"
    return text
