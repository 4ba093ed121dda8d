"""Read a baseline: one that `firstfault baseline` saved, or the healthy traces themselves."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

import msgspec

from firstfault.config.settings import Settings
from firstfault.engine.analysis import Analyser
from firstfault.errors import ConfigError, InputError
from firstfault.files.traces import read_traces
from firstfault.investigation.baseline import MIN_RUNS, Baseline
from firstfault.otlp.span import Trace

_HEAD_BYTES = 256


def load_baseline(path: str | os.PathLike[str], settings: Settings | None = None) -> Baseline:
    """From a saved baseline, or from a trace file or folder. Raises ConfigError or InputError."""
    path = Path(path)
    if not _is_saved(path):
        return measure_baseline(read_traces([path]), settings)
    try:
        return msgspec.convert(json.loads(path.read_bytes()), Baseline)
    except ValueError as error:
        raise ConfigError(f"{path}: not a baseline that this release can read: {error}") from error


def measure_baseline(traces: Iterable[Trace], settings: Settings | None = None) -> Baseline:
    analyser = Analyser((), settings)
    runs = (analyser.read(trace) for trace in traces)
    baseline = Baseline.of(run for run in runs if run and run.has_agent_step)
    if not baseline.workflows:
        raise InputError(f"the baseline's files hold fewer than {MIN_RUNS} runs of any one agent")
    return baseline


def _is_saved(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b'"baseline_format"' in file.read(_HEAD_BYTES)
