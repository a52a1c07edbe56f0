"""What `decode` and `encode` share."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

import click

from gpulayout.api.blocks import Block
from gpulayout.api.loading import LoadOptions
from gpulayout.cli.inputs import one_block, split_argument
from gpulayout.cli.output import print_findings
from gpulayout.errors import DataError, Position, UsageError

transposed_option = click.option(
    "--transposed/--no-transposed",
    default=None,
    help="Matrices are m[column][row], or m[row][column], which is the default.",
)


@contextlib.contextmanager
def hints_as_flags() -> Iterator[None]:
    """The library's hints name Python keywords."""
    try:
        yield
    except DataError as error:
        if error.hint and "transposed=" in error.hint:
            hint = error.hint.replace("transposed=", "")
            error.hint = hint.replace("True", "--transposed").replace("False", "--no-transposed")
        raise


def block_for_data(argument: str, data: str, output: str | None, options: LoadOptions) -> Block:
    """The block, after its warnings are printed: they may say that its offsets are a guess."""
    shader = split_argument(argument)[0]
    if shader == data == "-":
        raise UsageError("standard input can give the shader or the data, not both")
    if output is not None and os.path.isfile(output):
        for path in (shader, data):
            if os.path.isfile(path) and os.path.samefile(path, output):
                raise UsageError("the output would replace an input", Position(output))
    block = one_block(argument, options)
    print_findings(
        item
        for item in block.module.findings
        if item.severity != "note" and (item.block in (None, block.name) or block.kind == "struct")
    )
    return block
