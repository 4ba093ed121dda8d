"""Find the first broken contract in an AI agent trace. `docs/reference/library.md` is the manual."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from firstfault.config.budget import AnalysisBudget, AnalysisGuard, GuardStatus
    from firstfault.config.settings import Settings, StepMapping
    from firstfault.contracts.contract import Contract
    from firstfault.contracts.loading import load_contracts
    from firstfault.engine.analysis import Analyser
    from firstfault.errors import ConfigError, FirstfaultError, GraphError, InputError
    from firstfault.files.baselines import load_baseline
    from firstfault.files.reports import read_reports
    from firstfault.files.traces import read_traces
    from firstfault.investigation.baseline import Baseline
    from firstfault.localise.frontier import AuditFinding, CheckRecord, audit
    from firstfault.model.investigation import Investigation
    from firstfault.model.report import Anomaly, Attribution, Evaluation, Finding, Gap, Report, Status, Symptom, Unknown
    from firstfault.otlp.span import Trace
    from firstfault.render.formats import render_html, render_markdown
    from firstfault.rules.rule import Rule, Violation, rule
    from firstfault.run.run import Run
    from firstfault.run.step import Kind, Step
    from firstfault.values.content import Missing

__all__ = [
    "Analyser",
    "AnalysisBudget",
    "AnalysisGuard",
    "Anomaly",
    "Attribution",
    "AuditFinding",
    "Baseline",
    "CheckRecord",
    "ConfigError",
    "Contract",
    "Evaluation",
    "Finding",
    "FirstfaultError",
    "Gap",
    "GraphError",
    "GuardStatus",
    "InputError",
    "Investigation",
    "Kind",
    "Missing",
    "Report",
    "Rule",
    "Run",
    "Settings",
    "Status",
    "Step",
    "StepMapping",
    "Symptom",
    "Trace",
    "Unknown",
    "Violation",
    "audit",
    "load_baseline",
    "load_contracts",
    "read_reports",
    "read_traces",
    "render_html",
    "render_markdown",
    "rule",
]

_MODULES = (
    "errors",
    "config.budget",
    "localise.frontier",
    "config.settings",
    "model.report",
    "render.formats",
    "otlp.span",
    "run.run",
    "rules.rule",
    "files.traces",
    "files.reports",
    "engine.analysis",
    "files.baselines",
    "contracts.loading",
)


def __getattr__(name: str) -> object:
    """Import on first use, so that importing one light module does not load the CEL runtime."""
    if name == "record":
        return import_module("firstfault.record")
    if name in __all__:
        for module in _MODULES:
            if found := getattr(import_module(f"firstfault.{module}"), name, None):
                return found
    raise AttributeError(f"module 'firstfault' has no attribute {name!r}")
