import os
import sys
from typing import Any

import click

from gpulayout.api.blocks import Block
from gpulayout.api.generating import LANGUAGES, generate, language_named
from gpulayout.api.loading import LoadOptions, read_shaders
from gpulayout.api.shaders import Shader
from gpulayout.cli.drift import drift
from gpulayout.cli.inputs import one_block, open_source, split_argument
from gpulayout.cli.options import input_options, output_option
from gpulayout.cli.output import ERRORS_FOUND, print_findings, write_text
from gpulayout.errors import Position, UsageError


@click.command()
@click.argument("file", metavar="FILE[::Name]")
@click.option("--lang", metavar="NAME", required=True, help=f"One of {', '.join(LANGUAGES)}.")
@click.option("--glm", is_flag=True, help="C++: use glm's vectors and matrices.")
@click.option("--bytemuck", is_flag=True, help="Rust: implement Pod and Zeroable.")
@click.option("--prefix", metavar="TEXT", help="Start the name of every host type with this.")
@click.option("--namespace", metavar="NAME", help="C++: declare the types in this namespace.")
@click.option("--asserts-only", is_flag=True, help="C, C++: only assert on your own structs.")
@click.option("--struct", metavar="NAME", help="Only assert, on your struct of this name.")
@click.option(
    "--rename", metavar="OLD=NEW", multiple=True, help="In assertions, your name for the shader's."
)
@input_options
@output_option
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if the -o file is out of date.")
def gen(
    file: str,
    lang: str,
    rename: tuple[str, ...],
    options: LoadOptions,
    output: str | None,
    check: bool,
    **style: Any,
) -> None:
    """Write declarations whose bytes match."""
    lang = language_named(lang)
    if check and output in (None, "-"):
        raise click.UsageError("--check needs -o FILE, the file to compare with")
    if wrong := [pair for pair in rename if "=" not in pair]:
        raise click.BadParameter(f"expected OLD=NEW, not {wrong[0]!r}", param_hint="--rename")
    paths = [split_argument(file)[0], output or ""]
    if all(map(os.path.isfile, paths)) and os.path.samefile(*paths):
        raise UsageError("the output would replace an input", Position(output))
    names = dict(pair.rsplit("=", 1) for pair in rename)
    text = generate(_read(file, options), lang, rename=names, **style)
    if not (check and output):
        write_text(text, output)
    elif lines := drift(output, text):
        click.echo("\n".join([*lines, "Run the same command without --check to write it."]))
        sys.exit(ERRORS_FOUND)


def _read(argument: str, options: LoadOptions) -> Shader | Block:
    """After its warnings are printed: they may say that its offsets are a guess."""
    path, name = split_argument(argument)
    if name is not None or os.path.isdir(path):
        block = one_block(argument, options)
        print_findings(
            item
            for item in block.module.findings
            if item.severity != "note"
            and (item.block in (None, block.name) or block.kind == "struct")
        )
        return block
    shaders = read_shaders(open_source(path), options)
    if len(shaders) != 1:
        message = f"the document describes {len(shaders)} files, not one"
        raise UsageError(message, Position(path), hint=f"write {path}::NAME")
    print_findings(item for item in shaders[0].findings if item.severity == "warning")
    return shaders[0]
