"""The options of every command that reports findings, and how it ends."""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, NoReturn

import click

from gpulayout import __version__
from gpulayout.analysis.policy import Policy
from gpulayout.cli.options import Command, json_option, output_option
from gpulayout.cli.output import ERRORS_FOUND, FINE, UNUSABLE, print_findings, write_text
from gpulayout.model.findings import Finding
from gpulayout.model.modules import Module
from gpulayout.writers.findings import FORMATS, write_findings

_OPTIONS = (
    click.option("--format", "format_", type=click.Choice(FORMATS), help="By default, text."),
    json_option,
    click.option("--ignore", metavar="CODE", multiple=True, help="Leave out these findings."),
    click.option("--error", metavar="CODE", multiple=True, help="Make these findings errors."),
    output_option,
)


class Reporting(NamedTuple):
    format: str
    policy: Policy
    output: str | None

    def emit(self, findings: Iterable[Finding], modules: Iterable[Module] = ()) -> NoReturn:
        """Applies the policy, prints what is left and exits. Text quotes from `modules`."""
        left = self.policy.apply(findings)
        failed = any(finding.severity == "error" for finding in left)
        text = write_findings(left, self.format, __version__, modules)
        self.finish(text, ERRORS_FOUND if failed else FINE, left)

    def finish(self, text: str, status: int, findings: Sequence[Finding]) -> NoReturn:
        """A run that could do nothing says why on standard error, and leaves any file alone."""
        if status == UNUSABLE and (self.output or self.format == "text"):
            print_findings(findings)
        else:
            write_text(text, self.output)
        sys.exit(status)


def finding_options(command: Command) -> Command:
    """Adds --format, --json, --ignore, --error and -o. The command receives `reporting`."""

    @functools.wraps(command)
    def with_reporting(
        format_: str | None,
        as_json: bool,
        ignore: tuple[str, ...],
        error: tuple[str, ...],
        output: str | None,
        **rest: Any,
    ) -> None:
        if as_json and format_ not in (None, "json"):
            raise click.UsageError(f"give --json or --format {format_}, not both")
        chosen = "json" if as_json else format_ or "text"
        command(reporting=Reporting(chosen, Policy.of(ignore, error), output), **rest)

    decorated: Command = with_reporting
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
