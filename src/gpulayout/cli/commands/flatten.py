import click

from gpulayout.cli.inputs import open_source
from gpulayout.cli.options import _spec_value
from gpulayout.cli.output import open_output, print_findings


@click.command()
@click.argument("file", metavar="IN.spv")
@click.option(
    "--spec",
    metavar="ID=VALUE",
    multiple=True,
    help="Fix a specialization constant at a value, by id or name.",
)
@click.option(
    "-o", "--output", metavar="OUT.spv", required=True, help="Write to OUT, whole or not at all."
)
def flatten(file: str, spec: tuple[str, ...], output: str) -> None:
    """Turn every block of a SPIR-V module into raw words.

    The bindings and the bytes stay the same, and the blocks need no layout feature.
    """
    from gpulayout.api.flattening import caveats, flatten_source

    source = open_source(file)
    data = flatten_source(source, dict(map(_spec_value, spec)))
    notes = caveats(data, source.name)
    with open_output(output) as out:
        out.write(data)
    print_findings(notes)
