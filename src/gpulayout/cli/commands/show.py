import sys

import click

from gpulayout.api.loading import LoadOptions
from gpulayout.cli.batch import each_file, exit_status
from gpulayout.cli.options import input_options, json_option, output_option
from gpulayout.cli.output import UNUSABLE, print_findings, write_text


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@input_options
@json_option
@output_option
def show(files: tuple[str, ...], options: LoadOptions, as_json: bool, output: str | None) -> None:
    """Show offsets, sizes, strides and holes."""
    if as_json:
        from gpulayout.writers.json import document, file_line

        outcomes = each_file(files, options, file_line)
        text = document("files", [outcome.result for outcome in outcomes])
    else:
        from gpulayout.writers.table import module_table

        outcomes = each_file(files, options, module_table)
        text = "\n".join(outcome.result for outcome in outcomes if outcome.read)
    if output or not as_json:
        print_findings(outcome.findings[0] for outcome in outcomes if not outcome.read)
    status = exit_status(outcomes)
    # A run that read nothing leaves an earlier output file alone.
    if not (output and status == UNUSABLE):
        write_text(text, output)
    sys.exit(status)
