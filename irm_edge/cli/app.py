"""The commands, and the one place where errors become messages and exit codes."""

import sys
from typing import Annotated

import typer

from irm_edge.cli import calibrate, check, doctor, evaluate, models, serve
from irm_edge.cli.console import say
from irm_edge.cli.options import flatten
from irm_edge.errors import IrmEdgeError, SetupError, os_errors
from irm_edge.reports.machine import json_line
from irm_edge.results import VERSION, Failure

app = typer.Typer(add_completion=False, rich_markup_mode=None)
app.command()(flatten(check.check))
app.command()(flatten(serve.serve))
app.add_typer(models.app, name="models")
app.command()(flatten(calibrate.calibrate))
app.command("eval")(flatten(evaluate.evaluate))
app.command()(doctor.doctor)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"irm-edge {VERSION}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Detect LLM-written text offline. Start with: irm-edge check essay.txt"""


def run(arguments: list[str]) -> int:
    command = typer.main.get_command(app)
    try:
        # Not `command.main`, which would turn a closed pipe into exit 1: a match for --fail-on.
        with os_errors(), command.make_context("irm-edge", arguments[:] or ["--help"]) as context:
            return int(command.invoke(context) or 0)
    except typer.Exit as stop:
        return stop.exit_code
    except typer.TyperException as usage:
        error: IrmEdgeError = SetupError(
            "bad_option", f"{usage.format_message().rstrip('.')}. See --help."
        )
    except IrmEdgeError as failure:
        error = failure
    if arguments[:1] == ["serve"]:
        sys.stdout.write(json_line(Failure.of(None, error).to_dict()))
    say(f"irm-edge: {error}")
    return 2
