import sys

import click

from gpulayout.api.loading import LoadOptions
from gpulayout.cli.inputs import UNREAD, each_module, exit_status, writable
from gpulayout.cli.options import input_options, json_option, output_option
from gpulayout.cli.output import UNUSABLE, print_findings, write_text


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@input_options
@json_option
@output_option
def show(files: tuple[str, ...], options: LoadOptions, as_json: bool, output: str | None) -> None:
    """Show offsets, sizes, strides and holes."""
    modules = [writable(module) for module in each_module(files, options)]
    status = exit_status(modules)
    if as_json:
        from gpulayout.writers.json import document, file_json

        text = document("files", map(file_json, modules))
    else:
        from gpulayout.writers.table import module_table

        text = "\n".join(module_table(module) for module in modules if module.language != UNREAD)
    if output or not as_json:
        print_findings(module.findings[0] for module in modules if module.language == UNREAD)
    # A run that read nothing leaves an earlier output file alone.
    if not (output and status == UNUSABLE):
        write_text(text, output)
    sys.exit(status)
