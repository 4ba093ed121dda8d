"""Put the settings together. A flag wins over a `FIRSTFAULT_*` variable, which wins over the config file."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec

from firstfault.config.service import OFF, Config, Destination, Properties, property_values
from firstfault.config.yamlfile import YamlFile
from firstfault.errors import ConfigError

_PATH_KEYS = ("baseline", "data_dir", "tls_cert_file", "tls_key_file", "tls_client_ca_file")
_SECRET_KEYS = ("token", "ui_token", "store_key")
_GUARDS = (*_SECRET_KEYS, "tenant", "strip_content", "tls_cert_file", "tls_key_file", "tls_client_ca_file")


def load_config(path: Path | None, flags: Mapping[str, Any], environment: Mapping[str, str] = os.environ) -> Config:
    """`flags` holds what the command line gave, by setting name. Raises ConfigError."""
    file = YamlFile(path) if path else None
    config = _relative_to(file.path.parent, file.convert(Config)) if file else Config()
    _reject_silent_slips(file, environment)
    changes = {}
    for name in Config.__struct_fields__:
        variable = f"FIRSTFAULT_{name.upper()}"
        if name in flags:
            changes[name] = _converted(name, flags[name], f"--{name.replace('_', '-')}")
        elif text := environment.get(variable):
            listed = isinstance(getattr(Config(), name), tuple)
            separator = f"[,{os.pathsep}]" if name == "contracts" else ","
            value = [part.strip() for part in re.split(separator, text) if part.strip()] if listed else text
            changes[name] = _converted(name, value, variable)
    config = msgspec.structs.replace(config, **changes)
    if problem := config.problem():
        key, why = problem
        raise file.error([key], f"{key}: {why}") if file and key not in changes else ConfigError(f"{key}: {why}")
    return config


def _reject_silent_slips(file: YamlFile | None, environment: Mapping[str, str]) -> None:
    """These would start a service that is open, or that forwards content, without a word."""
    known = [f"FIRSTFAULT_{name.upper()}" for name in (*Config.__struct_fields__, "config")]
    for variable in environment:
        # Only near misses: Kubernetes makes variables such as FIRSTFAULT_PORT of a service's name.
        if variable.startswith("FIRSTFAULT_") and variable not in known:
            names = [name.removeprefix("FIRSTFAULT_") for name in known]
            if meant := get_close_matches(variable.removeprefix("FIRSTFAULT_"), names, n=1, cutoff=0.85):
                raise ConfigError(f"{variable} is no setting; did you mean FIRSTFAULT_{meant[0]}?")
    for name in _GUARDS:
        problem = "is empty, which would switch it off; give it a value, or remove it"
        if environment.get(variable := f"FIRSTFAULT_{name.upper()}") == "":
            raise ConfigError(f"{variable} {problem}")
        if file and file.data and file.data.get(name, True) is None:
            raise file.error([name], f"'{name}' {problem}")


def _converted(name: str, value: Any, source: str) -> Any:
    try:
        return getattr(msgspec.convert({name: value}, Config, strict=False), name)
    except msgspec.ValidationError as error:
        problem = str(error).partition(" - at `")[0]
        raise ConfigError(f"{source}: {problem[0].lower()}{problem[1:]}") from error


def _relative_to(folder: Path, config: Config) -> Config:
    """Paths in a config file mean the same from any working directory."""

    def moved(holder: object, keys: tuple[str, ...]) -> dict[str, str]:
        return {key: str(folder / getattr(holder, key)) for key in keys if getattr(holder, key)}

    def text(value: str) -> str:
        return re.sub(r"\$\{file:([^}]+)\}", lambda match: f"${{file:{folder / match[1]}}}", value)

    def url(value: str) -> str:
        return f"file:{folder / value[5:].removeprefix('//')}" if value.startswith("file:") and value[5:] else value

    def properties(given: Properties) -> Properties:
        with suppress(ValueError):  # It is reported later, with its line.
            values = {name: text(value) for name, value in property_values(given).items()}
            paths = [name for name, value in values.items() if name.endswith(".location") and "${" not in value]
            values |= {name: str(folder / values[name]) for name in paths if values[name] != "probe"}
            return tuple(f"{name}={value}" for name, value in values.items())
        return given

    def destination(entry: str | Destination) -> str | Destination:
        if isinstance(entry, str):
            return url(entry)
        headers = {name: text(value) for name, value in entry.headers.items()}
        files = moved(entry, ("ca_file", "cert_file", "key_file"))
        return msgspec.structs.replace(
            entry, url=url(entry.url), headers=headers, properties=properties(entry.properties), **files
        )

    def with_secrets(holder: object, keys: tuple[str, ...]) -> dict[str, str]:
        return {key: text(getattr(holder, key)) for key in keys if getattr(holder, key)}

    paths = moved(config, _PATH_KEYS)
    if (store := config.store) and store != OFF:
        paths["store"] = text(store) if "://" in store or "${" in store else str(folder / store)
    if config.data_dir == Config().data_dir:
        del paths["data_dir"]
    return msgspec.structs.replace(
        config,
        contracts=tuple(str(folder / path) for path in config.contract_paths),
        export=tuple(map(destination, (config.export,) if isinstance(config.export, str) else config.export)),
        export_headers=text(config.export_headers),
        kafka_properties=properties(config.kafka_properties),
        alerts=tuple(
            msgspec.structs.replace(route, **with_secrets(route, ("slack", "webhook", "secret")))
            for route in config.alerts
        ),
        **with_secrets(config, _SECRET_KEYS),
        **paths,
    )
