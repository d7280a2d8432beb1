"""The `allelo` command. Each subcommand imports what it needs when it runs, so that quick ones stay quick."""

import io
import sys
from typing import Annotated
lazy from importlib import metadata  # slow to import

import typer

from allelo.cli import reproduce, results, rounds, study

app = typer.Typer(
    help="Find the best combination of choices for a black-box objective.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    study.init,
    study.run,
    rounds.ask,
    rounds.tell,
    results.status,
    results.export,
    results.report,
    reproduce.reproduce,
):
    app.command()(command)


@app.callback(invoke_without_command=True)
def options(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    if version:
        print(f"allelo {metadata.version('allelo')}")
        raise typer.Exit


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # sheets are UTF-8, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app()
    except BrokenPipeError:
        sys.exit(1)
    except (ValueError, TypeError, OSError, ModuleNotFoundError) as error:  # bad input: these name their cause
        sys.exit(f"allelo: {error}")
