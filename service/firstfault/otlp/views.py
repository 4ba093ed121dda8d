"""Message classes for the views in `proto/`, which read OTLP without building what we do not need."""

from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_pool = descriptor_pool.DescriptorPool()
for _file in descriptor_pb2.FileDescriptorSet.FromString(Path(__file__).with_name("views.binpb").read_bytes()).file:
    _pool.Add(_file)


def view(name: str) -> Any:
    return message_factory.GetMessageClass(_pool.FindMessageTypeByName(f"firstfault.{name}"))


Request = view("otlp.Request")
ResourceGroup = view("otlp.ResourceGroup")
ScopeGroup = view("otlp.ScopeGroup")
Parts = view("otlp.Parts")
Response = view("otlp.Response")
Resource = view("otlp.Resource")
Scope = view("otlp.Scope")
Span = view("otlp.Span")
LogRecord = view("otlp.LogRecord")
