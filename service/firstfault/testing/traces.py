"""What the `agent_traces` fixture gives a test."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from click import unstyle
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider

from firstfault.config.settings import Settings
from firstfault.contracts.loading import load_contracts
from firstfault.engine.analysis import Analyser
from firstfault.engine.gate import Coverage
from firstfault.errors import ConfigError
from firstfault.model.report import SEVERITY_RANK, Report, Severity
from firstfault.render import text
from firstfault.testing.capture import Capture

PathLike = str | os.PathLike[str]


class AgentTraces:
    def __init__(self, capture: Capture) -> None:
        self._capture = capture

    def watch(self, provider: TracerProvider) -> None:
        """Also capture from a provider that is not the global one."""
        self._capture.watch(provider)

    def reports(self, *contracts: PathLike, settings: Settings | None = None) -> list[Report]:
        """A report for each trace so far that has an agent step or a matching contract."""
        reports = map(Analyser(load_contracts(*contracts), settings).check, self._capture.traces())
        return [report for report in reports if report.judged]

    def assert_passes(
        self,
        *contracts: PathLike,
        fail_on: Severity = "block",
        allow_unknown: bool = False,
        settings: Settings | None = None,
    ) -> list[Report]:
        """Fails on a finding at least that severe, on missing evidence, or if nothing was checked."""
        __tracebackhide__ = True
        if fail_on not in SEVERITY_RANK:
            raise ConfigError(f"fail_on is '{fail_on}'; use one of: {', '.join(SEVERITY_RANK)}")
        analyser = Analyser(load_contracts(*contracts), settings)
        judged = [analysis for analysis in map(analyser.analyse, self._capture.traces()) if analysis.report.judged]
        reports = [analysis.report for analysis in judged]
        problems = [
            unstyle(text.render(analysis.report, analysis.run))
            for analysis in judged
            if analysis.report.fails(fail_on) or (not allow_unknown and _is_undecided(analysis.report))
        ]
        problems += Coverage(reports).emptiness(analyser.contracts)
        if problems:
            raise AssertionError("\n\n".join(problems))
        return reports


def _is_undecided(report: Report) -> bool:
    return report.verdict == "unknown" or any(finding.confidence == "uncertain" for finding in report.findings)


@contextmanager
def capturing() -> Iterator[AgentTraces]:
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        trace.set_tracer_provider(TracerProvider())
    provider = trace.get_tracer_provider()
    if not isinstance(provider, TracerProvider):
        raise ConfigError(f"spans cannot be captured from a {type(provider).__name__}; use the SDK's TracerProvider")
    capture = _shared_capture()
    traces = AgentTraces(capture)
    traces.watch(provider)
    capture.active = True
    try:
        yield traces
    finally:
        capture.active = False
        capture.spans.clear()


@cache
def _shared_capture() -> Capture:
    """The SDK cannot remove a processor, so all tests share one."""
    return Capture()
