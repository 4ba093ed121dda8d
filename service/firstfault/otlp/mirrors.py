"""The official OTLP messages, derived again with one change each, so that they follow opentelemetry-proto."""

from collections.abc import Callable
from functools import cache
from typing import Any

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import DescriptorProto, FieldDescriptorProto, FileDescriptorProto
from opentelemetry.proto.common.v1 import common_pb2
from opentelemetry.proto.logs.v1 import logs_pb2
from opentelemetry.proto.metrics.v1 import metrics_pb2
from opentelemetry.proto.resource.v1 import resource_pb2
from opentelemetry.proto.trace.v1 import trace_pb2

from firstfault.otlp.envelope import Signal

# These have the wire format of the export requests, and need no gRPC service definitions.
REQUESTS: dict[Signal, Any] = {
    "traces": trace_pb2.TracesData,
    "logs": logs_pb2.LogsData,
    "metrics": metrics_pb2.MetricsData,
}

_Change = Callable[[FieldDescriptorProto], None]


def lenient(official: Any) -> Any:
    """With text as bytes. Producers cut values in mid-character, and the official parser refuses those."""
    return _mirror(official, _text_as_bytes)


def json_named(official: Any) -> Any:
    """With fields named as in JSON, so that decoded JSON can go straight to the constructor."""
    return _mirror(official, _name_as_in_json)


def json_name(name: str) -> str:
    first, *others = name.split("_")
    return first + "".join(map(str.capitalize, others))


def _text_as_bytes(field: FieldDescriptorProto) -> None:
    if field.type == field.TYPE_STRING:
        field.type = field.TYPE_BYTES


def _name_as_in_json(field: FieldDescriptorProto) -> None:
    field.name = json_name(field.name)


def _mirror(official: Any, change: _Change) -> Any:
    return message_factory.GetMessageClass(_pool(change).FindMessageTypeByName(official.DESCRIPTOR.full_name))


@cache
def _pool(change: _Change) -> descriptor_pool.DescriptorPool:
    pool = descriptor_pool.DescriptorPool()
    for module in (common_pb2, resource_pb2, trace_pb2, logs_pb2, metrics_pb2):
        file = FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)
        messages: list[DescriptorProto] = list(file.message_type)
        while messages:
            message = messages.pop()
            messages += message.nested_type
            for field in message.field:
                change(field)
        pool.Add(file)
    return pool
