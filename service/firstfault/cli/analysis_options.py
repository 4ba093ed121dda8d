"""The options that say how to judge traces, for the commands that read files."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click
import msgspec

from firstfault.analysis import Analyser
from firstfault.contracts.loading import load_contracts
from firstfault.settings import Settings
from firstfault.yamlfile import YamlFile


def with_analyser(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes the command an `analyser` in their place."""

    @click.option(
        "--contracts",
        multiple=True,
        type=click.Path(path_type=Path),
        envvar="FIRSTFAULT_CONTRACTS",
        metavar="PATH",
        help="A contract file, or a folder of them. May repeat. Without one, only the built-in rules apply.",
    )
    @click.option(
        "--config",
        type=click.Path(path_type=Path),
        envvar="FIRSTFAULT_CONFIG",
        metavar="FILE",
        help="The config file that serve uses.",
    )
    @click.option("--show-values", is_flag=True, help="Put recorded values in evidence, in place of their shapes.")
    @wraps(command)
    def run(contracts: tuple[Path, ...], config: Path | None, show_values: bool, **others: Any) -> None:
        settings = YamlFile(config).convert(Settings) if config else Settings()
        settings = msgspec.structs.replace(settings, show_values=show_values or settings.show_values)
        command(analyser=Analyser(load_contracts(*contracts), settings), **others)

    return run
