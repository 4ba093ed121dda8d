"""Run the user's own function on what a step was given."""

import asyncio
import inspect
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from copy import deepcopy
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import msgspec

from firstfault.errors import ConfigError, FirstfaultError
from firstfault.values.content import decode


class FunctionRaisedError(FirstfaultError):
    """The boundary failed again, which is a result and not a mistake in the command."""


def call(reference: str, given: Any, *, spread: bool, show_values: bool) -> Any:
    """The result of `module:function`, as JSON. With `spread`, a map's fields are its keyword arguments if they fit."""
    with redirect_stdout(sys.stderr):  # Stdout is for our results.
        function = _load(reference)
        args, kwargs = _arguments(reference, function, deepcopy(given), spread=spread)
        try:
            result = function(*args, **kwargs)
            if inspect.iscoroutine(result):
                result = asyncio.run(result)
        except (Exception, SystemExit) as error:
            said = f": {error}" if show_values else ""
            raise FunctionRaisedError(f"{reference} raised {type(error).__name__}{said}") from error
    if isinstance(result, str):
        return decode(result) if result.strip() else result
    try:
        return msgspec.json.decode(msgspec.json.encode(result, enc_hook=_dump))
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        raise ConfigError(f"{reference} returned a {type(result).__name__}, which JSON cannot hold") from error


def _dump(model: Any) -> Any:
    return model.model_dump(mode="json")  # Pydantic's, which most agent frameworks use.


def _load(reference: str) -> Callable[..., Any]:
    if ":" not in reference:
        raise ConfigError(f"--call takes module:function, not '{reference}'")
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, here)
    try:
        function: Callable[..., Any] = resolve_name(reference)
    except (Exception, SystemExit) as error:
        raise ConfigError(f"{reference} cannot be loaded: {type(error).__name__}: {error}") from error
    if not callable(function):
        raise ConfigError(f"{reference} is not a function")
    return function


def _arguments(
    reference: str, function: Callable[..., Any], given: Any, *, spread: bool
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    ways: list[tuple[tuple[Any, ...], dict[str, Any]]] = [((), given)] if spread and type(given) is dict else []
    for args, kwargs in [*ways, ((given,), {})]:
        try:
            inspect.signature(function).bind(*args, **kwargs)
        except TypeError:
            continue
        except ValueError:  # Some built-ins have no signature.
            return (given,), {}
        return args, kwargs
    raise ConfigError(f"{reference} takes neither the recorded fields by name nor one argument for all of them")
