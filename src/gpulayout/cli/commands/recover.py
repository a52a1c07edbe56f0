import os
import sys

import click

from gpulayout.api.recovering import FORMATS, recover_source
from gpulayout.cli.inputs import open_source, split_argument
from gpulayout.cli.options import json_option, output_option
from gpulayout.cli.output import ERRORS_FOUND, print_findings, write_text
from gpulayout.cli.progress import progress
from gpulayout.errors import Position, UsageError

_STEPS = 1000


@click.command()
@click.argument("file", metavar="FILE[::Name]")
@click.option("--strict", is_flag=True, help="Only the classic rule: one pointer, and no holes.")
@click.option(
    "--format",
    "--lang",
    "form",
    type=click.Choice(FORMATS, case_sensitive=False),
    help="A table, which is the default, C declarations or JSON.",
)
@json_option
@output_option
def recover(file: str, strict: bool, form: str | None, as_json: bool, output: str | None) -> None:
    """Find structs from raw memory accesses.

    FILE is a WebAssembly module, a SPIR-V module whose buffers are raw words, or JSON Lines with
    one access on each: {"base": "p", "offset": 8, "type": "f32"}.
    """
    if as_json and form not in (None, "json"):
        raise click.UsageError(f"give --json or --format {form}, not both")
    path, name = split_argument(file)
    if output and all(map(os.path.isfile, (path, output))) and os.path.samefile(path, output):
        raise UsageError("the output would replace an input", Position(output))
    source = open_source(path)
    with progress("Recovering", _STEPS) as advance:
        shown = 0

        def reach(share: float) -> None:
            nonlocal shown
            steps = int(share * _STEPS) - shown
            shown += steps
            advance(steps)

        result = recover_source(source, strict, reach)
    text = result.format("json" if as_json else form or "table", only=name, colour=True)
    write_text(text, output)
    findings = () if name else result.findings
    print_findings(findings)
    if any(item.severity == "error" for item in findings):
        sys.exit(ERRORS_FOUND)
