"""Where a command's results go, and how it ends."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterable, Iterator
from typing import IO

import click

from gpulayout.errors import Position, UsageError
from gpulayout.model.findings import Finding
from gpulayout.writers.text import finding_lines

FINE, ERRORS_FOUND, UNUSABLE = 0, 1, 2
# As a shell reports SIGINT and SIGPIPE.
INTERRUPTED, PIPE_CLOSED = 130, 141


@contextlib.contextmanager
def open_output(path: str | None) -> Iterator[IO[bytes]]:
    """Standard output, or a file that appears whole when the block ends, and otherwise not."""
    try:
        if path is None or path == "-":
            yield from _standard_output()
        elif os.path.exists(path) and not os.path.isfile(path):
            # A device or a pipe cannot be replaced.
            with open(path, "wb") as file:
                yield file
        else:
            yield from _replacing(os.path.realpath(path))
    except BrokenPipeError:
        raise
    except OSError as error:
        message = f"cannot write the file: {error.strerror}"
        raise UsageError(message, Position(path or "-"), code="unwritable") from error


def _standard_output() -> Iterator[IO[bytes]]:
    try:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    except OSError:
        # Python would try what is left again at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def _replacing(path: str) -> Iterator[IO[bytes]]:
    folder, name = os.path.split(path)
    draft = os.path.join(folder, f".{name[:100]}.{os.urandom(4).hex()}")
    try:
        with open(draft, "xb") as file:
            yield file
        if os.path.exists(path):
            os.chmod(draft, os.stat(path).st_mode)
        os.replace(draft, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(draft)


def write_text(text: str, path: str | None) -> None:
    """UTF-8, in colour only on a terminal."""
    if "\x1b" in text and not (path in (None, "-") and _wants_colour(sys.stdout)):
        text = click.unstyle(text)
    with open_output(path) as file:
        file.write(text.encode("utf-8", "backslashreplace"))


def print_findings(findings: Iterable[Finding]) -> None:
    """On standard error, for commands whose standard output is something else."""
    for finding in findings:
        click.echo("\n".join(finding_lines(finding)), err=True, color=_wants_colour(sys.stderr))


def _wants_colour(stream: IO[str]) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
