"""`firstfault ui`."""

import asyncio
import signal
from contextlib import suppress

import click
import msgspec

from firstfault.cli.analysis_options import with_config
from firstfault.cli.issues import STORE_SETTINGS
from firstfault.config.service import Config, split_address
from firstfault.errors import ConfigError
from firstfault.pipeline.telemetry import logs

DEFAULT_ADDRESS = "127.0.0.1:4319"
"""Not the service's own, so that both can run."""


@click.command()
@with_config([*STORE_SETTINGS, "ui_token", "ui_url", "trace_url", "show_values"])
@click.option(
    "--http", "address", default=DEFAULT_ADDRESS, metavar="HOST:PORT", show_default=True, help="Where to serve."
)
def ui(config: Config, address: str) -> None:
    """Serve the page of issues over a store, without receiving traces."""
    show_page(config, address)


def show_page(config: Config, address: str) -> None:
    """Returns when the user ends it."""
    try:
        split_address(address)
    except ValueError as error:
        raise ConfigError(f"http: {error}") from None
    logs.configure(config.log_format)
    asyncio.run(_serve(msgspec.structs.replace(config, http=address)))


async def _serve(config: Config) -> None:
    from firstfault.web.alone import serving

    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # Windows has only Ctrl-C, which asyncio handles.
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with serving(config) as page:
        click.echo(f"The page is at {page} (Ctrl-C ends it)")
        await stop.wait()
