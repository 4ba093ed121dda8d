"""Settings that may refer to a secret, which is read at start. No message here quotes one."""

import os
import re
from pathlib import Path

from firstfault.errors import ConfigError

_REFERENCE = re.compile(r"\$\{(env|file):([^}]+)\}")


def resolve(text: str, setting: str) -> str:
    """Returns the text with each `${env:NAME}` and `${file:PATH}` filled in."""

    def fill(match: re.Match[str]) -> str:
        source, name = match.groups()
        value = os.environ.get(name, "") if source == "env" else read_file(name).decode(errors="replace")
        if not value.strip():
            raise ConfigError(f"{setting}: {match[0]} is empty or not set")
        return value.strip()

    value = _REFERENCE.sub(fill, text)
    if "${" in _REFERENCE.sub("", text):
        raise ConfigError(f"{setting}: write a reference as ${{env:NAME}} or ${{file:PATH}}")
    if not value or not value.isascii() or not value.isprintable():
        raise ConfigError(f"{setting}: the value must be one line of ASCII text, and not empty")
    return value


def read_file(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from error
