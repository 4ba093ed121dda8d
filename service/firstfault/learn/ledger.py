"""The `learned` list of a contract file: how `learn` knows later what a reviewer edited or deleted."""

import json
import re
from collections.abc import Iterable
from hashlib import blake2b
from itertools import count
from typing import Any

import msgspec

from firstfault.contracts.format import FORMS
from firstfault.learn import writing
from firstfault.learn.candidate import Candidate

LEARNED_KEYS = ("at", "when", "for_each", *FORMS, "unless", "depends_on")
"""The other keys of a check are its reviewer's."""
COMMENT = "# What `learn` has proposed so far. A check that is listed here and is gone from above stays rejected."
_WITHDRAWN = "withdrawn"
"""In place of a mark: `learn` removed the check, and may propose it again."""
_BODY_CHARS = 6


def fingerprint(entry: dict[str, Any]) -> str:
    """Of what a check says."""
    return _digest({key: entry[key] for key in LEARNED_KEYS if key in entry}, _BODY_CHARS)


def _of_comment(line: str) -> str:
    return _digest(writing.SUPPORT.sub("", line).strip(), 4)


def _digest(value: Any, chars: int) -> str:
    return blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=chars // 2).hexdigest()


class Ledger:
    def __init__(self, entries: Iterable[str] = ()) -> None:
        self.marks: dict[str, str] = dict(entry.rpartition("=")[::2] for entry in entries)
        """By id: the fingerprint of the check as it was learned, and that of its comment."""

    def has(self, name: str) -> bool:
        return self.marks.get(name, _WITHDRAWN) != _WITHDRAWN

    def add(self, check: Candidate) -> None:
        self.marks[check.id] = fingerprint(check.entry) + _of_comment(writing.comment(check))

    def update(self, check: Candidate) -> None:
        self.marks[check.id] = fingerprint(check.entry) + self.marks[check.id][_BODY_CHARS:]

    def withdraw(self, name: str) -> None:
        self.marks[name] = _WITHDRAWN

    def learned(self, entry: dict[str, Any]) -> bool:
        """Whether a check says what it said when it was learned."""
        return self.marks.get(entry["id"], "").startswith(fingerprint(entry))

    def wrote(self, name: str, comment: str) -> bool:
        return self.marks[name][_BODY_CHARS:] == _of_comment(comment)

    def under_known_ids(self, checks: list[Candidate]) -> list[Candidate]:
        """Like checks are numbered in their order, so a new one could take the id of one that was reviewed."""
        ids = {mark[:_BODY_CHARS]: name for name, mark in self.marks.items()}
        known = {check: ids[mark] for check in checks if (mark := fingerprint(check.entry)) in ids}
        taken = {*self.marks, *[check.id for check in checks if check not in known]}
        for check in [one for one in checks if one not in known and one.id in known.values()]:
            known[check] = next(name for number in count(2) if (name := f"{check.id}-{number}") not in taken)
            taken.add(known[check])
        return [msgspec.structs.replace(check, id=known.get(check, check.id)) for check in checks]

    def lines(self, comments: Iterable[str] = ()) -> list[str]:
        lines, line = [f"  {comment}" for comment in comments], " "
        for name, mark in self.marks.items():
            entry = f"{name}={mark}"
            entry = entry if re.fullmatch(r"[\w=-]+", entry, re.ASCII) else json.dumps(entry)
            if len(line) + len(entry) + 2 > writing.WIDTH:
                lines.append(line)
                line = " "
            line += f" {entry},"
        return ["learned: [", *lines, line, "  ]"]
