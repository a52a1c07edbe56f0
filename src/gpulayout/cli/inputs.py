"""A command's files."""

from __future__ import annotations

import sys

import click

from gpulayout import limits
from gpulayout.api.arguments import one_block, warnings_of
from gpulayout.api.blocks import Block
from gpulayout.api.loading import LoadOptions
from gpulayout.cli.output import print_findings
from gpulayout.readers.source import Source

# These check nothing, and tell a shell what to complete.
FILE = click.Path(readable=False)
FOLDER = click.Path(readable=False, file_okay=False)


def open_source(path: str) -> Source:
    if path == "-":
        return Source.of("-", sys.stdin.buffer.read(limits.MAX_FILE_BYTES + 1))
    return Source.open(path)


def warned_block(argument: str, options: LoadOptions) -> Block:
    """The block, after its warnings are printed: they may say that its offsets are a guess."""
    block = one_block(argument, options, open_source)
    print_findings(warnings_of(block))
    return block
