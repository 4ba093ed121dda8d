"""The settings of the service, beside those of the analysis.

`check` and `doctor` read the same file, so this module imports nothing heavy.
"""

import re
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

import msgspec
from msgspec import Meta

from firstfault.config.settings import Settings

MIB = 1 << 20
OFF = "off"
_YEAR = 365 * 86400
_SCHEMES = ("http", "https", "phoenix+http", "phoenix+https", "grpc", "grpcs", "file")
_OTHER_URLS = "https://, grpc://, grpcs://, phoenix+http://, phoenix+https://, kafka://"
_HEADER_NAME = re.compile(r"[\w.-]+(?<!-bin)", re.ASCII | re.IGNORECASE)
_TOPIC = re.compile(r"[\w.-]{1,249}", re.ASCII)
_KAFKA_URL = "a Kafka export URL is kafka://HOST:PORT,HOST:PORT/TOPIC, and may end in ?logs=TOPIC&metrics=TOPIC"

Properties = tuple[str, ...] | dict[str, str | bool | int | float]
"""librdkafka's, as a mapping or as NAME=VALUE texts."""
Seconds = Annotated[float, Meta(ge=0, le=_YEAR)]
Timeout = Annotated[float, Meta(gt=0, le=3600)]
Mebibytes = Annotated[float, Meta(gt=0, le=1024)]


def split_address(address: str) -> tuple[str, int]:
    """Raises ValueError."""
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
        raise ValueError(f"'{address}' is not HOST:PORT, such as 127.0.0.1:4317")
    return host.strip("[]"), int(port)


def is_web_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def property_values(properties: Properties) -> dict[str, str]:
    """Raises ValueError."""
    if isinstance(properties, dict):
        return {name: value if isinstance(value, str) else str(value).lower() for name, value in properties.items()}
    pairs = [pair.partition("=") for pair in properties]
    if not all(equals for _, equals, _ in pairs):
        raise ValueError("each Kafka property must be NAME=VALUE")
    return {name.strip(): value for name, _, value in pairs}


def _check_brokers(brokers: str) -> None:
    try:
        for broker in brokers.split(","):
            split_address(broker.strip().replace("@", "/"))
    except ValueError:
        raise ValueError("brokers are HOST:PORT, with commas between them; credentials are properties") from None


class Destination(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    url: str
    name: str | None = None
    """For logs and metrics. Without it, the URL less its credentials and query."""
    optional: bool = False
    """Give up this destination's backlog when the buffer is full, rather than refuse senders."""
    headers: dict[str, str] = {}
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    compression: Literal["none", "gzip"] = "none"
    timeout: Timeout = 30
    max_batch_mib: Mebibytes = 3.5
    properties: Properties = ()

    def __post_init__(self) -> None:
        # No message quotes the URL, which may hold a password.
        if self.url[:6].lower() == "kafka:":
            self._check_kafka()
            return
        if self.properties:
            raise ValueError("'properties' need a kafka:// URL")
        try:
            parts = urlsplit(self.url)
            place = parts.path if parts.scheme == "file" else parts.hostname
            valid = parts.scheme in _SCHEMES and bool(place) and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise ValueError(f"an export URL is http://HOST:PORT, {_OTHER_URLS} or file:PATH")
        if parts.scheme.startswith("grpc") and (parts.username or parts.path.strip("/")):
            raise ValueError("a gRPC export URL has only a host and a port; put credentials under 'headers'")
        if bool(self.cert_file) != bool(self.key_file):
            raise ValueError("a destination needs both 'cert_file' and 'key_file', or neither")
        if (self.ca_file or self.cert_file) and parts.scheme not in ("https", "phoenix+https", "grpcs"):
            raise ValueError("certificates need an https:// or grpcs:// URL")
        if not all(map(_HEADER_NAME.fullmatch, self.headers)):
            raise ValueError("a header's name may hold only letters, digits, '-', '_' and '.', and not end in -bin")

    def _check_kafka(self) -> None:
        brokers, topics = self.kafka
        _check_brokers(brokers)
        property_values(self.properties)
        if not topics.keys() <= {"traces", "logs", "metrics"} or not all(map(_TOPIC.fullmatch, topics.values())):
            raise ValueError(_KAFKA_URL)
        if len(set(topics.values())) < len(topics):
            raise ValueError("each signal needs a topic of its own")
        if self.headers or self.ca_file or self.cert_file or self.key_file:
            raise ValueError("a Kafka destination takes its credentials and certificates under 'properties'")

    @property
    def kafka(self) -> tuple[str, dict[str, str]]:
        """The brokers of a Kafka URL, and the topic of each signal."""
        parts = urlsplit(self.url)
        return parts.netloc, {**dict(parse_qsl(parts.query, keep_blank_values=True)), "traces": parts.path[1:]}

    @property
    def label(self) -> str:
        parts = urlsplit(self.url)
        if self.name or parts.scheme == "file":
            return self.name or self.url
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @property
    def file(self) -> Path | None:
        if self.url[:5].lower() != "file:":
            return None
        return Path(unquote(self.url[5:].removeprefix("//")))


class AlertRoute(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    slack: str | None = None
    webhook: str | None = None
    secret: str | None = None
    owners: tuple[str, ...] = ("*",)
    name: str | None = None
    """For logs and metrics, and the name under which its messages wait in the store."""

    def __post_init__(self) -> None:
        if bool(self.slack) == bool(self.webhook):
            raise ValueError("an alert route has either 'slack' or 'webhook', with its URL")
        if bool(self.secret) != bool(self.webhook):
            raise ValueError("a 'webhook' needs a 'secret' to sign with, and 'slack' takes none")
        if not self.owners:
            raise ValueError("an alert route with no owners gets nothing; remove 'owners' to get every issue")


class About(NamedTuple):
    """The help text of a setting's flag."""

    description: str
    metavar: str = ""


class Config(Settings, frozen=True, forbid_unknown_fields=True, kw_only=True):
    contracts: Annotated[str | tuple[str, ...], About("A contract file, or a folder of them. May repeat.", "PATH")] = ()
    baseline: Annotated[str | None, About("Healthy traces, or a saved baseline, for anomalies.", "PATH")] = None
    export: Annotated[
        str | tuple[str | Destination, ...],
        About(f"Where to send: http://, {_OTHER_URLS} or file:. May repeat.", "URL"),
    ] = ()
    export_headers: Annotated[str, About("Headers for each destination given as a bare URL.", "NAME=VALUE,...")] = ""
    abandon: Annotated[tuple[str, ...], About("A former destination whose backlog may go. May repeat.", "NAME")] = ()
    mode: Annotated[
        Literal["stream", "hold", "findings"],
        About("Forward original spans at once, when their trace closes, or not at all."),
    ] = "stream"
    grpc: Annotated[str, About("Where to take OTLP over gRPC, or 'off'.", "HOST:PORT")] = "127.0.0.1:4317"
    http: Annotated[
        str, About("Where to take OTLP over HTTP and serve /healthz, /readyz and /metrics, or 'off'.", "HOST:PORT")
    ] = "127.0.0.1:4318"
    admin: Annotated[str, About("One more address for those three pages, always without TLS.", "HOST:PORT")] = OFF
    kafka_brokers: Annotated[str, About("Read OTLP from these brokers, not from senders.", "HOST:PORT,...")] = ""
    kafka_group: Annotated[str, Meta(min_length=1), About("The consumer group of all replicas.", "NAME")] = "firstfault"
    kafka_traces_topic: Annotated[str, About("The topic of spans, keyed by trace id.", "TOPIC")] = "otlp_spans"
    kafka_logs_topic: Annotated[str, About("The topic of log records, keyed in the same way.", "TOPIC")] = ""
    kafka_metrics_topic: Annotated[str, About("A topic of metrics to relay.", "TOPIC")] = ""
    kafka_properties: Annotated[Properties, About("A librdkafka property. May repeat.", "NAME=VALUE")] = ()
    kafka_history: Annotated[Seconds, About("How far back a partition's new owner reads.", "SECONDS")] = 600

    data_dir: Annotated[str, Meta(min_length=1), About("The buffer directory.", "DIR")] = "firstfault-data"
    disk_budget_mib: Annotated[float, Meta(ge=1, le=1e9), About("The buffer size at which senders are refused.")] = 2048
    fsync: Annotated[bool, About("Acknowledge only what would survive a power cut. On by default.")] = True

    settle: Annotated[Seconds, About("The quiet time after which a whole trace closes.", "SECONDS")] = 6
    idle: Annotated[Seconds, About("The quiet time after which any trace closes.", "SECONDS")] = 300
    max_age: Annotated[Seconds, About("How often a trace that never goes quiet is judged.", "SECONDS")] = 3600
    retention: Annotated[Seconds, About("How long a late span can reopen a closed agent trace.", "SECONDS")] = 600
    await_end: Annotated[Seconds, About("The same, for an agent trace that lacks its end.", "SECONDS")] = 86400
    forget_after: Annotated[Seconds, About("How long after that its verdict is remembered.", "SECONDS")] = 86400

    workers: Annotated[int, Meta(ge=1, le=256), About("The most processes that judge traces.")] = 2
    judge_timeout: Annotated[Timeout, About("The time allowed to judge one trace.", "SECONDS")] = 60
    max_request_mib: Annotated[Mebibytes, About("The largest request, after decompression too.")] = 64
    max_trace_spans: Annotated[int, Meta(ge=1), About("The most spans of one trace that are checked.")] = 50_000
    max_trace_mib: Annotated[Mebibytes, About("The most data of one trace that is checked.")] = 128
    max_open_traces: Annotated[int, Meta(ge=1), About("With this many traces open, new ones are refused.")] = 500_000
    max_backoff: Annotated[Timeout, About("The longest pause between export attempts.", "SECONDS")] = 30
    dead_letter_mib: Annotated[float, Meta(gt=0, le=1e9), About("The space for what backends refuse for good.")] = 128

    strip_content: Annotated[bool, About("Forward only the attributes that are known to hold no content.")] = False
    keep_attributes: Annotated[tuple[str, ...], About("One more that is; * matches any text. May repeat.", "KEY")] = ()
    tls_cert_file: Annotated[str | None, About("The certificate chain of both receivers.", "FILE")] = None
    tls_key_file: Annotated[str | None, About("Its private key.", "FILE")] = None
    tls_client_ca_file: Annotated[str | None, About("Take only clients that this authority certified.", "FILE")] = None
    token: Annotated[str | None, About("The senders' bearer token, or ${env:NAME} or ${file:PATH} for it.")] = None
    tenant: Annotated[str | None, About("The one X-Scope-OrgID that is accepted, and sent on.")] = None

    store: Annotated[
        str | None,
        About("A SQLite file of issues, postgresql:// or 'off'. By default, in data_dir.", "PATH|URL"),
    ] = None
    store_days: Annotated[int, Meta(ge=1, le=3650), About("How many days of runs the store keeps.")] = 30
    store_key: Annotated[str | None, About("The secret with which user and session ids are hashed.")] = None
    user_attributes: Annotated[tuple[str, ...], About("An attribute that names the user. May repeat.", "KEY")] = ()
    contrast_attributes: Annotated[tuple[str, ...], About("An attribute to compare runs by. May repeat.", "KEY")] = ()
    ui_token: Annotated[str | None, About("The token of the page and its API, which they need beyond loopback.")] = None
    ui_url: Annotated[str | None, About("The page's address as people reach it, for links in alerts.", "URL")] = None
    trace_url: Annotated[str | None, About("A trace's page in your trace UI, with {trace_id} in it.", "URL")] = None
    alerts: tuple[AlertRoute, ...] = ()
    alert_wait: Annotated[Timeout, About("How long an alert waits, so that a storm is one message.", "SECONDS")] = 10

    own_metrics_interval: Annotated[Seconds, About("How often to export our own metrics; 0 is never.", "SECONDS")] = 0
    log_format: Annotated[Literal["auto", "json", "text"], About("auto is text on a terminal, else JSON.")] = "auto"

    @property
    def contract_paths(self) -> tuple[str, ...]:
        return (self.contracts,) if isinstance(self.contracts, str) else self.contracts

    @property
    def destinations(self) -> list[Destination]:
        """Raises ValueError."""
        pairs = [pair.partition("=") for pair in self.export_headers.split(",") if pair.strip()]
        if not all(equals for _, equals, _ in pairs):
            raise ValueError("export_headers must be NAME=VALUE pairs, with commas between them")
        headers = {name.strip(): unquote(value.strip()) for name, _, value in pairs}
        listed = (self.export,) if isinstance(self.export, str) else self.export
        return [Destination(url=entry, headers=headers) if isinstance(entry, str) else entry for entry in listed]

    @property
    def kafka_topics(self) -> dict[str, Any]:
        """The signal of each topic that is read."""
        topics = {signal: getattr(self, f"kafka_{signal}_topic") for signal in ("traces", "logs", "metrics")}
        return {topic: signal for signal, topic in topics.items() if topic}

    @property
    def kafka_property_values(self) -> dict[str, str]:
        return property_values(self.kafka_properties)

    def _kafka_problem(self) -> tuple[str, str] | None:
        if not self.kafka_brokers:
            return None
        key = "kafka_brokers"
        try:
            _check_brokers(self.kafka_brokers)
            key = "kafka_properties"
            property_values(self.kafka_properties)
        except ValueError as error:
            return key, str(error)
        seen: set[str] = set()
        for key in ("kafka_traces_topic", "kafka_logs_topic", "kafka_metrics_topic"):
            if (topic := getattr(self, key)) or not seen:
                if not _TOPIC.fullmatch(topic):
                    return key, "a topic's name may hold only letters, digits, '.', '_' and '-'"
                if topic in seen:
                    return key, "each signal needs a topic of its own"
                seen.add(topic)
        return None

    def problem(self) -> tuple[str, str] | None:
        """The first key whose value cannot work, and why."""
        key = "export"
        try:
            labels = [destination.label for destination in self.destinations]
            if len(set(labels)) < len(labels):
                return key, "two destinations are called the same; remove one, or give each a 'name'"
            for key in ("grpc", "http", "admin"):
                if getattr(self, key) != OFF:
                    split_address(getattr(self, key))
        except ValueError as error:
            return key, str(error)
        if bool(self.tls_cert_file) != bool(self.tls_key_file) or (self.tls_client_ca_file and not self.tls_key_file):
            return "tls_cert_file", "TLS needs both tls_cert_file and tls_key_file"
        listening = [address for address in (self.grpc, self.http, self.admin) if address != OFF]
        if self.grpc == self.http == OFF and not self.kafka_brokers:
            return "http", "grpc and http are both off, so nothing could be received"
        if any(listening.count(address) > 1 and not address.endswith(":0") for address in listening):
            return "http", "grpc, http and admin each need a port of their own"
        if self.idle < self.settle:
            return "idle", f"it must be at least settle, which is {self.settle:g}"
        return self._kafka_problem() or self._issues_problem()

    def _issues_problem(self) -> tuple[str, str] | None:
        for key in ("ui_url", "trace_url"):
            if (url := getattr(self, key)) and not is_web_url(url):
                return key, "it must start with http:// or https://, and name a host"
        if self.ui_url and urlsplit(self.ui_url).path.strip("/"):
            return "ui_url", "the page must be at the root of its host, so leave out the path"
        if self.trace_url and "{trace_id}" not in self.trace_url:
            return "trace_url", "it must hold {trace_id}, as in http://localhost:16686/trace/{trace_id}"
        if self.alerts and self.store == OFF:
            return "alerts", "alerts come from the store, which is off"
        return None
