"""Find the first broken contract in an AI agent trace. `docs/library.md` is the manual."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from firstfault.analysis import Analyser
    from firstfault.contracts.contract import Contract
    from firstfault.contracts.loading import load_contracts
    from firstfault.errors import ConfigError, FirstfaultError, GraphError, InputError
    from firstfault.files.traces import read_traces
    from firstfault.frontier import AuditFinding, CheckRecord, audit
    from firstfault.otlp.span import Trace
    from firstfault.report.model import Finding, Gap, Report, Symptom, Unknown
    from firstfault.settings import Settings, StepMapping

__all__ = [
    "Analyser",
    "AuditFinding",
    "CheckRecord",
    "ConfigError",
    "Contract",
    "Finding",
    "FirstfaultError",
    "Gap",
    "GraphError",
    "InputError",
    "Report",
    "Settings",
    "StepMapping",
    "Symptom",
    "Trace",
    "Unknown",
    "audit",
    "load_contracts",
    "read_traces",
]

_MODULES = (
    "errors",
    "frontier",
    "settings",
    "report.model",
    "otlp.span",
    "files.traces",
    "analysis",
    "contracts.loading",
)


def __getattr__(name: str) -> object:
    """Import on first use, so that importing one light module does not load the CEL runtime."""
    if name in __all__:
        for module in _MODULES:
            if found := getattr(import_module(f"firstfault.{module}"), name, None):
                return found
    raise AttributeError(f"module 'firstfault' has no attribute {name!r}")
