"""The table of commands."""

from collections.abc import Callable
from typing import Annotated

import typer

from structgen.cli.chat import chat
from structgen.cli.check import check
from structgen.cli.compile import compile_grammar
from structgen.cli.extract import extract
from structgen.cli.generate import generate
from structgen.cli.groups import spread
from structgen.cli.pull import pull
from structgen.cli.sample import sample
from structgen.cli.serve import serve

_COMMANDS: dict[str, dict[str, Callable[..., None]]] = {
    "With a model": {"extract": extract, "generate": generate, "chat": chat, "serve": serve, "pull": pull},
    "Without a model": {"check": check, "sample": sample, "compile": compile_grammar},
}

app = typer.Typer(
    no_args_is_help=True, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
)
for panel, commands in _COMMANDS.items():
    for name, command in commands.items():
        app.command(name, rich_help_panel=panel)(spread(command))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"structgen {version('structgen')}")
        raise typer.Exit


@app.callback()
def structgen(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Valid, typed output from local language models.

    structgen extract --schema invoice.json invoice.txt

    structgen generate "Is the moon a planet?" --choice yes --choice no

    structgen serve --model Qwen/Qwen3-4B-GGUF:Q4_K_M
    """
