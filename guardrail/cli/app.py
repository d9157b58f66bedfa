"""The commands, and how their errors become one line and an exit code."""

from __future__ import annotations

import io
import logging
import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from guardrail.adapters.openai.endpoint import ModelUnreachable
from guardrail.cli.terminal import BAD_INPUT, BLOCKED, UNREACHABLE, complain
from guardrail.types.errors import GuardrailError, InputError
from guardrail.types.version import __version__

# Each is a module here with a `command`: a function, or a Typer for a command with commands of its own.
COMMANDS = ("check", "ask", "eval", "tune", "record", "citecheck", "serve", "audit", "rules")


def build_app(names: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

    @app.callback(invoke_without_command=True)
    def guardrail(version: bool = typer.Option(False, "--version", help="Print the version and exit.")) -> None:
        """Release only cited, checked answers.

        Exit codes: 0 released, 1 blocked or failed, 2 bad usage or input, 3 the model could not be reached.
        """
        if version:
            print(__version__)
            raise typer.Exit

    for name in names:
        command = import_module(f"guardrail.cli.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    logger, silence = logging.getLogger("guardrail"), logging.NullHandler()
    logger.addHandler(silence)  # the diagnostics say why
    try:
        build_app([name for name in arguments[:1] if name in COMMANDS] or COMMANDS)(arguments, prog_name="guardrail")
    except SystemExit as ending:
        return int(ending.code or 0)
    except (GuardrailError, OSError) as error:
        for note in getattr(error, "__notes__", ()):
            complain(note)
        complain(f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error))
        if isinstance(error, ModelUnreachable):
            return UNREACHABLE
        return BAD_INPUT if isinstance(error, InputError | OSError) else BLOCKED
    finally:
        logger.removeHandler(silence)
    return 0
