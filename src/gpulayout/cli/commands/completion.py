import click
from click.shell_completion import get_completion_class

from gpulayout.cli.output import write_text


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a shell's completion script.

    \b
    In ~/.bashrc or ~/.zshrc:  eval "$(gpulayout completion bash)", or zsh
    In fish:                   gpulayout completion fish | source
    """
    completer = get_completion_class(shell)
    assert completer is not None
    script = completer(context.find_root().command, {}, "gpulayout", "_GPULAYOUT_COMPLETE").source()
    write_text(script, None)
