"""Take export requests apart and put them together, leaving each span, log record or metric as the bytes it came in.

Serialised requests can also simply be joined: protobuf reads the result as one request with the items of both.
"""

from collections.abc import Iterable
from typing import Literal

from firstfault.otlp import views

Signal = Literal["traces", "logs", "metrics"]
SIGNALS: tuple[Signal, ...] = ("traces", "logs", "metrics")

Origin = tuple[bytes, bytes]
"""An item's resource group and scope group, serialised without their members, so with any fields that we don't know."""

Group = tuple[Origin, list[bytes]]


class TooManyItemsError(ValueError):
    """A request has more parts than the caller allows."""


def unpack(request: bytes, limit: float = float("inf")) -> list[Group]:
    """Includes empty groups. Raises DecodeError, or TooManyItemsError for more than `limit` groups and items."""
    groups: list[Group] = []
    resources = views.Request.FromString(request).resources
    if (left := limit - len(resources)) < 0:
        raise TooManyItemsError
    # A Kafka message of one span is a group, so each step here counts. A slice is the cheapest way to read a field.
    for resource in resources[:]:
        scopes = resource.scopes
        if (left := left - len(scopes)) < 0:
            raise TooManyItemsError
        scopes = scopes[:]
        resource.ClearField("scopes")
        shell = resource.SerializeToString()
        for scope in scopes:
            items = scope.items
            if (left := left - len(items)) < 0:
                raise TooManyItemsError
            items = items[:]
            scope.ClearField("items")
            groups.append(((shell, scope.SerializeToString()), items))
        if not scopes:
            groups.append(((shell, b""), []))
    return groups


def pack(groups: Iterable[Group]) -> bytes:
    resources: dict[bytes, list[bytes]] = {}
    for (resource, scope), items in groups:
        if items:
            resources.setdefault(resource, []).append(scope + views.Parts(members=items).SerializeToString())
    whole = [shell + views.Parts(members=scopes).SerializeToString() for shell, scopes in resources.items()]
    request: bytes = views.Parts(resources=whole).SerializeToString()
    return request


def pack_items(items: Iterable[tuple[Origin, bytes]]) -> bytes:
    groups: dict[Origin, list[bytes]] = {}
    for origin, item in items:
        groups.setdefault(origin, []).append(item)
    return pack(groups.items())


def items_of(request: bytes) -> list[tuple[Origin, bytes]]:
    return [(origin, item) for origin, items in unpack(request) for item in items]


def resource_and_scope(origin: Origin) -> tuple[bytes, bytes]:
    """The serialised Resource and InstrumentationScope."""
    return views.ResourceGroup.FromString(origin[0]).resource, views.ScopeGroup.FromString(origin[1]).scope
