"""The names of OTLP that receivers and exporters share."""

from firstfault.otlp import views
from firstfault.otlp.envelope import Origin, Signal
from firstfault.otlp.span import OWN_SCOPE

PROTOBUF = "application/x-protobuf"
JSON = "application/json"
GRPC_SERVICES: dict[Signal, str] = {
    "traces": "opentelemetry.proto.collector.trace.v1.TraceService",
    "logs": "opentelemetry.proto.collector.logs.v1.LogsService",
    "metrics": "opentelemetry.proto.collector.metrics.v1.MetricsService",
}
GRPC_DETAILS = "grpc-status-details-bin"
JSON_REJECTED: dict[Signal, str] = {
    "traces": "rejectedSpans",
    "logs": "rejectedLogRecords",
    "metrics": "rejectedDataPoints",
}


def grpc_method(signal: Signal) -> str:
    return f"/{GRPC_SERVICES[signal]}/Export"


def is_own(origin: Origin) -> bool:
    """Whether the items of this origin are findings and verdicts."""
    return bool(views.Scope.FromString(views.ScopeGroup.FromString(origin[1]).scope).name == OWN_SCOPE.encode())


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
