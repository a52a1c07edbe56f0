"""Runs the command line in this process."""

import json

from click.testing import CliRunner

from gpulayout.cli import cli


def gpulayout(*arguments, stdin=None):
    """The result, with `exit_code`, `stdout` and `stderr`. A traceback fails the test."""
    return CliRunner().invoke(cli, list(map(str, arguments)), input=stdin, catch_exceptions=False)


def gpulayout_json(command, *arguments, status=0, stdin=None):
    result = gpulayout(command, "--json", *arguments, stdin=stdin)
    assert result.exit_code == status, result.output
    return json.loads(result.stdout)
