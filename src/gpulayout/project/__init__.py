"""A project's checks, as gpulayout.toml or pyproject.toml lists them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Unpack

from gpulayout.api.loading import LoadOptions, StrPath
from gpulayout.project.report import ProjectReport

__all__ = ["ProjectReport", "check_project"]


def check_project(
    config: StrPath | None = None,
    *,
    ignore: Iterable[str] | str = (),
    error: Iterable[str] | str = (),
    **options: Unpack[LoadOptions],
) -> ProjectReport:
    """Validates the shaders, compares the pairs, and looks for stale generated files.

    `config` is the file, or a folder to look in and above. The keywords add to what it says.
    """
    from gpulayout.project.checks import run_checks
    from gpulayout.project.config import read_project

    return run_checks(read_project(config, options, ignore, error))
