"""What running any of the user's compilers takes."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence

from gpulayout import limits
from gpulayout.errors import LimitError, ToolError, UsageError


def split_words(text: str) -> list[str]:
    """As a shell splits a command, with nothing expanded."""
    try:
        return shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise UsageError(f"cannot split {text!r} into words: {error}") from None


def too_slow(compiler: str) -> LimitError:
    what = f"{compiler} ran for too many seconds"
    return LimitError.past("MAX_COMPILE_SECONDS", limits.MAX_COMPILE_SECONDS, what)


def find_compiler(variable: str, defaults: Sequence[str]) -> list[str]:
    """The words in an environment variable, or else the first default that is installed."""
    if chosen := os.environ.get(variable, "").strip():
        words = [chosen] if shutil.which(chosen) else split_words(chosen)
        if not shutil.which(words[0]):
            raise ToolError(f"{variable} names {words[0]!r}, which is not installed")
        # The compiler may run in another folder.
        return [os.path.abspath(words[0]) if os.path.dirname(words[0]) else words[0], *words[1:]]
    for name in defaults:
        if shutil.which(name):
            return [name]
    message = f"no compiler is installed: looked for {', '.join(defaults)}"
    raise ToolError(message, hint=f"install one or set {variable}, or give a binary built with -g")


def run_compiler(
    command: Sequence[str], folder: str | None = None
) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            cwd=folder,
            # Errors are recognized by their English words.
            env={**os.environ, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=limits.MAX_COMPILE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise too_slow(command[0]) from None
    except (OSError, ValueError) as error:
        raise ToolError(f"cannot run {command[0]}: {error}") from None
