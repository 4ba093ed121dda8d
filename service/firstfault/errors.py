"""Every error that a user can cause. Each message names the cause and quotes no trace content.

FirstfaultError
├── ConfigError   a contract file, a config file or a setting is wrong
├── InputError    traces or check records cannot be read
│   └── NotFoundError   the issue store has no such issue or run
├── StoreError    the issue store cannot be used just now
└── GraphError    checks do not form a valid dependency graph
"""

from collections.abc import Iterable
from difflib import get_close_matches


class FirstfaultError(Exception):
    """Base of all errors that firstfault raises on purpose."""


class ConfigError(FirstfaultError):
    """A contract file, a config file or a setting is wrong."""


class InputError(FirstfaultError):
    """Traces or check records cannot be read."""


class NotFoundError(InputError):
    """The issue store has no such issue or run."""


class StoreError(FirstfaultError):
    """The issue store cannot be used just now. Nothing was changed in it."""


class GraphError(FirstfaultError, ValueError):
    """Checks do not form a valid dependency graph."""


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known word that `word` is most likely a slip for."""
    return next(iter(get_close_matches(word, sorted(known), n=1)), None)


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of an error message about a word that is not one of `known`."""
    choices = sorted(known)
    if match := nearest(word, choices):
        return f"did you mean '{match}'?"
    return f"expected one of: {', '.join(choices)}" if choices else "none is defined"
