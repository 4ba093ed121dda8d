"""A check that may become part of the file, and how much evidence it needs."""

import json
from collections.abc import Iterable
from enum import IntEnum
from typing import Any

import msgspec

UNLESS_ADMITTED = "reports_trouble(answer)"


class Doubt(IntEnum):
    """What to make of a few runs that break a pattern."""

    RUN = 0
    """Breaking it looks like a fault, as an id from nowhere does. The runs are suspect."""
    EITHER = 1
    PATTERN = 2
    """Healthy runs vary in this way, so one exception disproves it."""


class Candidate(msgspec.Struct, kw_only=True, eq=False):
    id: str
    """Candidates with one id become one check."""
    about: str
    at: dict[str, Any] | str
    body: dict[str, Any]
    """The keys of a check that say what must be true."""
    doubt: Doubt
    min_runs: int = 3
    category: str | None = None

    @property
    def entry(self) -> dict[str, Any]:
        return {"id": self.id, "at": self.at, **self.body}

    @property
    def key(self) -> str:
        return json.dumps([self.at, self.body])


def combined(candidates: Iterable[Candidate]) -> list[Candidate]:
    checks: dict[str, Candidate] = {}
    for candidate in candidates:
        name, number = candidate.id, 1
        while (check := checks.get(name)) and not _go_together(check, candidate):
            name = f"{candidate.id}-{(number := number + 1)}"
        body = _merged(check.body, candidate.body) if check else candidate.body
        checks[name] = msgspec.structs.replace(check or candidate, id=name, body=body)
    return list(checks.values())


def _go_together(first: Candidate, second: Candidate) -> bool:
    same = ("when", "unless", "for_each", "preceded_by", "followed_by", "once_per")
    return (
        first.at == second.at
        and first.body.keys() == second.body.keys()
        and all(first.body.get(key) == second.body.get(key) for key in same)
        and all(
            first.body.get("same_item", {}).get(k) == second.body.get("same_item", {}).get(k) for k in ("of", "key")
        )
    )


def _merged(first: Any, second: Any, key: str = "") -> Any:
    if first == second:
        return first
    if isinstance(first, dict):
        return first | {
            name: _merged(first[name], held, name) if name in first else held for name, held in second.items()
        }
    if isinstance(first, list):
        return first + [item for item in second if item not in first]
    return f"{first} && {second}" if key == "expect" else first
