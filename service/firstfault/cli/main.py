"""The `firstfault` command."""

import gc
import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Any

import click

from firstfault.errors import FirstfaultError
from firstfault.render.terminal import SPELL_OUT, printable

EXIT_BAD_INPUT = 2
EXIT_GATE_FAILED = 4
EXIT_INACCURATE = 5

_COMMANDS = (
    "demo",
    "serve",
    "issues",
    "ui",
    "feedback",
    "mcp",
    "learn",
    "check",
    "show",
    "explain",
    "replay",
    "accuracy",
    "doctor",
    "baseline",
    "rules",
    "audit",
)


class _Commands(click.Group):
    """Imports a command only when it runs, so that `check` does not wait for gRPC to load."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"firstfault.cli.{cmd_name}"), cmd_name)
        return command

    def main(self, *args: Any, **kwargs: Any) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, TextIOWrapper):
                stream.reconfigure(errors=SPELL_OUT)
        return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> object:
        collect_garbage_seldom()
        try:
            return super().invoke(ctx)
        except FirstfaultError as error:
            complain(str(error))
            sys.exit(EXIT_BAD_INPUT)


def collect_garbage_seldom() -> None:
    """Or the collector scans every span that we hold, again and again."""
    gc.set_threshold(3000)


def complain(message: str) -> None:
    """Tell the user, on stderr, about something other than results."""
    click.echo("firstfault: " + "\n".join(map(printable, message.split("\n"))), err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="firstfault")
def main() -> None:
    """Find the first broken contract in each AI agent trace."""
