"""The same metrics as `/metrics`, as an OTLP request, by way of the OpenTelemetry SDK."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from opentelemetry.exporter.otlp.proto.common.metrics_encoder import encode_metrics
from opentelemetry.metrics import CallbackOptions, Observation
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.resources import Resource
from prometheus_client import CollectorRegistry, Metric

from firstfault.otlp.span import OWN_SCOPE


class OwnMetrics:
    def __init__(self, registry: CollectorRegistry, instance: str) -> None:
        self._registry = registry
        self._reader = InMemoryMetricReader()
        resource = Resource({"service.name": "firstfault", "service.instance.id": instance})
        meter = MeterProvider([self._reader], resource, shutdown_on_exit=False).get_meter(OWN_SCOPE)
        self._families: dict[str, Metric] = {}
        for family in registry.collect():
            create: Any = meter.create_observable_counter if family.type == "counter" else meter.create_observable_gauge
            create(family.name, [partial(self._observe, family.name)], description=family.documentation)

    def _observe(self, name: str, _: CallbackOptions) -> Iterable[Observation]:
        return [Observation(sample.value, sample.labels) for sample in self._families[name].samples]

    def request(self) -> bytes:
        self._families = {family.name: family for family in self._registry.collect()}
        data = self._reader.get_metrics_data()
        return encode_metrics(data).SerializeToString() if data else b""
