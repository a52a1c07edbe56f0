import click

from gpulayout.api.checking import compare_arguments
from gpulayout.api.loading import LoadOptions
from gpulayout.cli.findings import Reporting, finding_options
from gpulayout.cli.inputs import open_source
from gpulayout.cli.options import input_options
from gpulayout.cli.output import ERRORS_FOUND, FINE
from gpulayout.readers import SUFFIXES

_LANGUAGE = click.Choice(list(SUFFIXES), case_sensitive=False)


@click.command()
@click.argument("a", metavar="A")
@click.argument("b", metavar="B")
@input_options
@click.option("--rules-a", metavar="NAME", help="As --rules, for A alone.")
@click.option("--rules-b", metavar="NAME", help="As --rules, for B alone.")
@click.option("--language-a", type=_LANGUAGE, metavar="NAME", help="As --language, for A alone.")
@click.option("--language-b", type=_LANGUAGE, metavar="NAME", help="As --language, for B alone.")
@finding_options
def check(a: str, b: str, options: LoadOptions, reporting: Reporting, **own: str | None) -> None:
    """Say whether two layouts agree, and where they part.

    A and B are each FILE or FILE::Name: a shader, a C, C++ or Rust source, an ELF binary, or a
    Python file, which is run. Without names, blocks and structs are paired by theirs.
    """
    sides = _own_options(own, "a"), _own_options(own, "b")
    result = compare_arguments((a, b), options, sides, reporting.policy, open_source)
    text = result.format(reporting.format, colour=True)
    reporting.finish(text, FINE if result else ERRORS_FOUND, result.findings)


def _own_options(given: dict[str, str | None], side: str) -> LoadOptions:
    options = LoadOptions()
    if rules := given[f"rules_{side}"]:
        options["rules"] = rules
    if language := given[f"language_{side}"]:
        options["language"] = language
    return options
