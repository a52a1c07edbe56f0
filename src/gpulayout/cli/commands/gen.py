import contextlib
import os
import sys
from typing import Any

import click

from gpulayout.api.arguments import shader_or_block
from gpulayout.api.generating import LANGUAGES, generate, language_named
from gpulayout.api.loading import LoadOptions
from gpulayout.cli.formats import output_option, refuse_replacing
from gpulayout.cli.inputs import FILE, open_source
from gpulayout.cli.options import Names, config_option, input_options, refuse_options
from gpulayout.cli.output import ERRORS_FOUND, print_findings, write_text
from gpulayout.errors import Position, UsageError
from gpulayout.project.drift import drift
from gpulayout.writers.text import printable


@click.command()
@click.argument("file", metavar="[FILE[::Name]]", type=FILE, required=False)
@click.option("--lang", type=Names(LANGUAGES), help=f"One of {', '.join(LANGUAGES)}.")
@click.option("--glm", is_flag=True, help="C++: use glm's vectors and matrices.")
@click.option("--bytemuck", is_flag=True, help="Rust: implement Pod and Zeroable.")
@click.option("--prefix", metavar="TEXT", help="Start the name of every host type with this.")
@click.option("--namespace", metavar="NAME", help="C++: declare the types in this namespace.")
@click.option("--asserts-only", is_flag=True, help="C, C++: only assert on your own structs.")
@click.option("--struct", metavar="NAME", help="Only assert, on your struct of this name.")
@click.option(
    "--rename", metavar="OLD=NEW", multiple=True, help="In assertions, your name for the shader's."
)
@config_option
@input_options
@output_option()
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if the output is out of date.")
def gen(
    file: str | None,
    lang: str | None,
    rename: tuple[str, ...],
    config: str | None,
    options: LoadOptions,
    output: str | None,
    check: bool,
    **style: Any,
) -> None:
    """Write declarations whose bytes match.

    With no FILE, it writes those that gpulayout.toml or [tool.gpulayout] lists.
    """
    if file is None:
        refuse_options((*style, "lang", "rename", "output", "language"), "needs a FILE")
        texts = _project_texts(config, options)
    else:
        refuse_options(("config",), "cannot go with a FILE")
        if lang is None:
            raise UsageError("give --lang", hint=f"choose from {', '.join(LANGUAGES)}")
        lang = language_named(lang)
        if check and output in (None, "-"):
            raise UsageError("--check needs -o FILE, the file to compare with")
        if wrong := [pair for pair in rename if "=" not in pair]:
            raise click.BadParameter(f"expected OLD=NEW, not {wrong[0]!r}", param_hint="--rename")
        source, warnings = shader_or_block(file, options, open_source)
        print_findings(warnings)
        names = dict(pair.rsplit("=", 1) for pair in rename)
        texts = {output or "-": generate(source, lang, rename=names, **style)}
    if check:
        _check(texts)
    elif file is None:
        _write_stale(texts)
    else:
        write_text(texts[output or "-"], output)


def _project_texts(config: str | None, options: LoadOptions) -> dict[str, str]:
    """All are made before any is written, so a fault in one leaves the others as they were."""
    from gpulayout.project.checks import generated_text
    from gpulayout.project.config import read_project

    project = read_project(config, options)
    if not project.generated:
        raise UsageError("it lists no [[generated]] files", Position(project.path))
    texts = {}
    for entry in project.generated:
        refuse_replacing(entry.output, entry.shader, project.path)
        texts[entry.output], warnings = generated_text(entry)
        print_findings(project.policy.apply(warnings))
    return texts


def _check(texts: dict[str, str]) -> None:
    hint = "run the same command without --check to write it"
    if stale := [found for path, text in texts.items() if (found := drift(path, text, hint))]:
        write_text("".join(found.text() for found in stale), None)
        sys.exit(ERRORS_FOUND)


def _write_stale(texts: dict[str, str]) -> None:
    """A file that is current keeps its time, so that nothing is built again for it."""
    for path, text in texts.items():
        if drift(path, text, ""):
            # If this fails, so does the writing, which says why.
            with contextlib.suppress(OSError):
                os.makedirs(os.path.dirname(path), exist_ok=True)
            write_text(text, path)
            write_text(f"Wrote {printable(path)}\n", None)
