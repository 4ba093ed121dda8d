"""The settings of a Kafka client, checked at start. No message here, and no log line, quotes a secret."""

import re
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from firstfault.config.secrets import resolve
from firstfault.errors import ConfigError

# librdkafka would write to stderr in its own format. Its errors reach us through a callback.
_DEFAULTS = {"client.id": "firstfault", "log_level": 0, "enable.metrics.push": False}
_SECRET = re.compile(r"password|secret|passphrase|\.pem$|\.config$")
_ALIASES = {"metadata.broker.list": "bootstrap.servers", "request.required.acks": "acks"}


class Client:
    def __init__(
        self, setting: str, kind: str, given: Mapping[str, str], defaults: Mapping[str, Any], fixed: Mapping[str, Any]
    ) -> None:
        """`kind` is Consumer or Producer. `fixed` holds what our guarantees rest on. Raises ConfigError."""
        try:
            self.library: Any = import_module("confluent_kafka")
        except ImportError:
            raise ConfigError(
                f"{setting}: Kafka needs the package confluent-kafka; install firstfault with its extra, "
                "as in: pip install '.[kafka]'"
            ) from None
        self._make = getattr(self.library, kind)
        for name in given:
            if _ALIASES.get(plain := name.removeprefix("topic."), plain) in fixed:
                raise ConfigError(f"{setting}: the property '{name}' is set by firstfault, and cannot be changed")
        values = {name: resolve(value, f"{setting}: the property '{name}'") for name, value in given.items()}
        self._secrets = [value for name, value in values.items() if value != given[name] or _SECRET.search(name)]
        self.properties = {**_DEFAULTS, **defaults, **values, **fixed}
        try:  # With no broker to call, this only checks the properties and reads the certificates.
            self._make({name: value for name, value in self.properties.items() if name != "bootstrap.servers"})
        except self.library.KafkaException as error:
            raise ConfigError(f"{setting}: {self.explain(error.args[0])}") from None
        except (TypeError, ValueError, AttributeError) as error:
            raise ConfigError(f"{setting}: {self._masked(str(error))}") from None

    def connect(self, **callbacks: Any) -> Any:
        return self._make(self.properties | callbacks)

    def explain(self, error: Any) -> str:
        """A KafkaError in words."""
        return self._masked(error.str())

    def _masked(self, text: str) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, "***")
        return text
