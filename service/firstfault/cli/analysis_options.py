"""Command-line options for the settings of the config file, under the same names."""

from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import click
import msgspec
from click.core import ParameterSource

from firstfault.config.loading import load_config
from firstfault.config.service import About, Config
from firstfault.contracts.loading import load_contracts
from firstfault.engine.analysis import Analyser
from firstfault.files.baselines import load_baseline

Command = Callable[..., None]

_ANALYSIS_HELP = {
    "show_values": "Put recorded values in evidence, in place of their shapes.",
    "assume_remote_parents": "Take a span with no flags, whose parent is missing, for a root.",
    "control_flow_errors": "One more exception type that is not a failure. May repeat.",
    "disabled_rules": "A rule to switch off. May repeat.",
    "loop_threshold": "How many identical calls with identical results make a loop.",
    "retry_threshold": "How many failed attempts make exhausted retries.",
    "stagnation_threshold": "How many identical replies in a row make stagnation.",
    "handoff_round_trips": "How many fruitless round trips between two agents make a loop.",
    "timeout_ms": "How long one tool, model or retrieval call may take.",
    "budget_cost_usd": "What one run may cost.",
    "budget_tokens": "How many tokens one run may use.",
    "budget_latency_ms": "How long one run may take.",
}
_FIELDS = {field.name: field for field in msgspec.structs.fields(Config)}
_ABOUT = {name: note for name, field in _FIELDS.items() for note in get_args(field.type) if isinstance(note, About)}
_ABOUT |= {name: About(description) for name, description in _ANALYSIS_HELP.items()}
SETTINGS = list(_ABOUT)
"""Those that a flag can give. The others have structure, and belong in the file."""


def _option(name: str) -> Callable[[Command], Command]:
    field, (description, metavar) = _FIELDS[name], _ABOUT[name]
    kind = get_args(field.type)[0] if get_origin(field.type) is Annotated else field.type
    flag = f"--{name.replace('_', '-')}"
    if kind is bool:
        return click.option(f"{flag}/--no-{flag[2:]}", default=field.default, help=description)
    if field.default:
        description += f"  [default: {field.default}]"
    if get_origin(kind) is Literal:
        return click.option(flag, type=click.Choice(get_args(kind)), help=description)
    metavar = metavar or ("TEXT" if field.default == () or str in (kind, *get_args(kind)) else "N")
    return click.option(flag, multiple=field.default == (), metavar=metavar, help=description)


def with_config(names: Iterable[str]) -> Callable[[Command], Command]:
    """Adds `--config` and a flag for each named setting, and passes the command a `config` in their place."""
    names = list(names)

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(config: Path | None, **options: Any) -> None:
            source = click.get_current_context().get_parameter_source
            values = {name: options.pop(name) for name in names}
            flags = {name: value for name, value in values.items() if source(name) is ParameterSource.COMMANDLINE}
            command(config=load_config(config, flags), **options)

        decorated: Command = run
        for name in reversed(names):
            decorated = _option(name)(decorated)
        return click.option(
            "--config",
            type=click.Path(path_type=Path),
            envvar="FIRSTFAULT_CONFIG",
            metavar="FILE",
            help="A config file. One file serves all commands.",
        )(decorated)

    return decorate


def analyser_of(config: Config) -> Analyser:
    baseline = load_baseline(config.baseline, config) if config.baseline else None
    return Analyser(load_contracts(*config.contract_paths), config, baseline=baseline)


def with_analyser(command: Command) -> Command:
    """Adds the options that say how to judge traces, and passes the command an `analyser` in their place."""

    @with_config(["contracts", "baseline", "show_values"])
    @wraps(command)
    def run(config: Config, **others: Any) -> None:
        command(analyser=analyser_of(config), **others)

    return run
