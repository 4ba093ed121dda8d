"""`firstfault mcp`."""

from importlib.util import find_spec
from pathlib import Path

import click

from firstfault.cli.analysis_options import analyser_of, with_config
from firstfault.cli.issues import STORE_SETTINGS
from firstfault.config.service import Config
from firstfault.errors import ConfigError


@click.command()
@click.argument("files", nargs=-1, type=click.Path(exists=True), metavar="[FILE...]")
@with_config([*STORE_SETTINGS, "contracts", "baseline", "show_values"])
def mcp(files: tuple[str, ...], config: Config) -> None:
    """Let a coding agent read issues and try contracts, by MCP on stdio.

    Each FILE or folder holds recorded runs. By default they are those that `serve` keeps when it has no export.
    """
    if not find_spec("mcp"):
        raise ConfigError("the MCP server needs the extra; install firstfault[mcp]")
    from firstfault.mcp_server.server import Tools, server

    exported = Path(config.data_dir, "export")
    # An absolute path is never "-", which would read the protocol's own stream.
    paths = [str(Path(file).absolute()) for file in files or ([exported] if exported.is_dir() else [])]
    server(Tools(config, analyser_of(config), paths)).run()
