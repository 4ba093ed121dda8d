"""Turn the `export` setting into channels. Nothing connects until there is something to send."""

import socket
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

from firstfault.config.secrets import resolve
from firstfault.config.service import MIB, OFF, Config, Destination, is_loopback, property_values, split_address
from firstfault.errors import ConfigError
from firstfault.model.phrases import count
from firstfault.pipeline.buffer.outbox import Outbox
from firstfault.pipeline.credentials import SENDER_HEADER, TENANT_HEADER
from firstfault.pipeline.export.channel import Channel, signal_channels
from firstfault.pipeline.export.file import FileSender
from firstfault.pipeline.export.grpc import DEFAULT_PORT, GrpcSender
from firstfault.pipeline.export.http import HttpSender
from firstfault.pipeline.export.kafka import KafkaSender
from firstfault.pipeline.export.phoenix import PREFIX, phoenix_channels
from firstfault.pipeline.export.rotation import Rotation
from firstfault.pipeline.export.sender import Sender
from firstfault.pipeline.telemetry import logs
from firstfault.pipeline.telemetry.metrics import Metrics

DEFAULT_FILES_BYTES = 256 * MIB
_PORTS = {"http": 80, "https": 443, "grpc": DEFAULT_PORT, "grpcs": DEFAULT_PORT}


def default_file(config: Config) -> Path:
    return Path(config.data_dir) / "export" / "otlp.jsonl"


def dead_letter_file(config: Config, metrics: Metrics) -> FileSender:
    path = Path(config.data_dir) / "dead-letters" / "otlp.jsonl"
    on_delete = _deletion_notice(path, metrics, "the oldest dead letters were deleted; raise dead_letter_mib for more")
    rotation = Rotation(path, config.dead_letter_mib * MIB, on_delete, archive=False)
    return FileSender(path, fsync=config.fsync, rotation=rotation)


def channels(config: Config, instance: str, metrics: Metrics) -> list[Channel]:
    """Raises ConfigError."""
    if config.destinations:
        return [channel for destination in config.destinations for channel in _channels(destination, config, instance)]
    path = default_file(config)
    on_delete = _deletion_notice(path, metrics, "the oldest exported runs were deleted; --export file:PATH keeps all")
    sender = FileSender(path, fsync=config.fsync, rotation=Rotation(path, DEFAULT_FILES_BYTES, on_delete, archive=True))
    return signal_channels(Destination(url=f"file:{path}", name="files"), sender)


def _deletion_notice(path: Path, metrics: Metrics, message: str) -> Callable[[Path], None]:
    deletions, log = metrics.deleted_files.labels(path.parent.name), logs.Occasional()

    def notice(deleted: Path) -> None:
        deletions.inc()
        log.warning(message, file=str(deleted))

    return notice


def settle_departed(config: Config, labels: list[str], outbox: Outbox) -> None:
    """Raises ConfigError rather than let a slip in `export` discard what was acknowledged for a destination."""
    backlogs = outbox.backlogs()
    # A new destination starts at the oldest item, so it stands in for one that was renamed or corrected.
    replaced = bool(config.destinations) and any(label not in backlogs for label in labels)
    departed = {label: items for label, items in backlogs.items() if label not in labels}
    for label, items in departed.items():
        if items and not replaced and label not in config.abandon:
            raise ConfigError(
                f"export: the buffer holds {count(items, 'item')} for {label}, which is no longer a destination; "
                f"put it back, or discard them with --abandon {label}"
            )
    for label, items in departed.items():
        if items:
            fate = "goes to the new destination" if replaced else "is discarded"
            logs.warning(f"a destination is gone, and its backlog {fate}", destination=label, items=items)
        for name in outbox.side_channels_behind(label):
            logs.warning("a destination is gone before its side channel caught up", destination=label, signal=name)
        outbox.forget(label)


def _channels(destination: Destination, config: Config, instance: str) -> list[Channel]:
    if path := destination.file:
        if path.is_dir():
            raise ConfigError(f"export: {path} is a folder; name a file in it")
        return signal_channels(destination, FileSender(path, fsync=config.fsync))
    url = urlsplit(destination.url)
    if url.scheme == "kafka":
        return signal_channels(destination, _kafka_sender(destination, config))
    host, port = url.hostname or "", url.port or _PORTS[url.scheme.removeprefix(PREFIX)]
    if _is_ours(host, port, (config.grpc, config.http, config.admin)):
        raise ConfigError(f"export: {destination.label} is this service's own address; name the backend")
    headers = {SENDER_HEADER: instance}
    if config.tenant:
        headers[TENANT_HEADER] = resolve(config.tenant, "tenant")
    for name, value in destination.headers.items():
        headers[name.lower()] = resolve(value, f"export: the header '{name}' of {destination.label}")
    if url.username and "authorization" in headers:
        raise ConfigError(f"export: {destination.label} has credentials in both its URL and its headers; keep one")
    use_proxy = not is_loopback(host)
    if url.scheme.startswith("grpc"):
        sender = GrpcSender(destination, headers, use_proxy=use_proxy, max_backoff=config.max_backoff)
        return signal_channels(destination, sender)
    headers = {"user-agent": f"firstfault/{version('firstfault')}"} | headers
    if url.scheme.startswith(PREFIX):
        return phoenix_channels(destination, headers, use_proxy=use_proxy)
    return signal_channels(destination, HttpSender(destination, headers, use_proxy=use_proxy))


def _kafka_sender(destination: Destination, config: Config) -> Sender:
    brokers, topics = destination.kafka
    properties = property_values(destination.properties)
    if set(brokers.split(",")) & {broker.strip() for broker in config.kafka_brokers.split(",")}:
        if own := config.kafka_topics.keys() & topics.values():
            raise ConfigError(f"export: {min(own)} is a topic that this service reads; name another")
        properties = properties or config.kafka_property_values  # Credentials go to no other cluster.
    return KafkaSender(destination, properties)


def _is_ours(host: str, port: int, listening: Iterable[str]) -> bool:
    for own_host, own_port in [split_address(address) for address in listening if address != OFF]:
        if own_port == port:
            targets, own = _addresses(host), _addresses(own_host)
            anywhere = {"0.0.0.0", "::"}
            if targets & (own | anywhere) or (own & anywhere and any(map(_is_local, targets))):
                return True
    return False


def _addresses(host: str) -> set[str]:
    with suppress(OSError, UnicodeError):
        return {str(entry[4][0]) for entry in socket.getaddrinfo(host, None)}
    return set()


def _is_local(address: str) -> bool:
    with suppress(OSError), socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as probe:
        probe.bind((address, 0))
        return True
    return False
