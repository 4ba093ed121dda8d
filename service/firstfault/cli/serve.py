"""`firstfault serve`."""

import asyncio
import gc
import os
import signal
from contextlib import suppress

import click

from firstfault.cli.analysis_options import SETTINGS, with_config
from firstfault.config.service import Config
from firstfault.model.phrases import count
from firstfault.pipeline.telemetry import logs
from firstfault.pipeline.telemetry.printing import Printer

_OPEN_FILES = 10_240
"""The most that every macOS allows."""


@click.command()
@with_config(SETTINGS)
@click.option("--validate", is_flag=True, help="Check the config, contracts, secrets and certificates, and exit.")
def serve(config: Config, validate: bool) -> None:
    """Receive OTLP, judge each agent trace, and send it on.

    Each option is also a key of the config file (data_dir) and a variable (FIRSTFAULT_DATA_DIR).
    """
    logs.configure(config.log_format)
    asyncio.run(_serve(config, validate=validate))


def quieten_grpc() -> None:
    """gRPC writes to stderr by itself, in its own format. It reads this when it is imported."""
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")


def _allow_more_connections() -> None:
    """The usual soft limit of 1,024 open files is there for programs that use `select`, which this does not."""
    with suppress(ImportError, OSError, ValueError):  # Windows has no such limit.
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


async def _serve(config: Config, *, validate: bool) -> None:
    quieten_grpc()
    from firstfault.pipeline.export.destinations import default_file
    from firstfault.pipeline.service import Service
    from firstfault.web.access import page_address
    from firstfault.web.site import Pages

    printer = None if config.destinations else Printer()
    service = Service(config, printer=printer, site=Pages)
    contracts = [contract.label for contract in service.rulebook.analyser.contracts]
    export = [destination.label for destination in config.destinations]
    if validate:
        click.echo(f"valid: {count(len(contracts), 'contract file')}, {count(len(export), 'destination')}")
        return
    _allow_more_connections()
    stop = asyncio.Event()
    for name, action in (("SIGINT", stop.set), ("SIGTERM", stop.set), ("SIGHUP", service.rulebook.ask_for_reload)):
        with suppress(AttributeError, NotImplementedError):  # Windows has only Ctrl-C, which asyncio handles.
            asyncio.get_running_loop().add_signal_handler(getattr(signal, name), action)
    # Each request makes thousands of short-lived tuples, which would have the collector scan all that we hold.
    gc.freeze()
    gc.set_threshold(50_000)
    async with service.running():
        logs.info("listening", **service.addresses, mode=config.mode, contracts=contracts, export=export)
        if service.store and "http" in service.addresses:
            page = page_address(config, service.addresses["http"])
            logs.info("issues are kept", store=service.store.location.label, page=page)
        if not export:
            message = "no export is set, so verdicts are printed, and telemetry goes to size-capped files"
            logs.info(message, file=str(default_file(config)))
        await service.until(stop)
        logs.info("stopping; open traces and queued data resume at the next start")
    if printer:
        printer.close()
