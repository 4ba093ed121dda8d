"""A run as the store keeps it, and the counts that it adds to.

Pages read counts, and never all rows. A row that is replaced takes back exactly what it added, so the counts are
always those of the rows.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import msgspec

from firstfault.issues.times import HOUR

LIKED, UNRATED, DISLIKED = 1, 0, -1
ALL = 0
"""In place of a term: every run, whatever it has."""
NONE = b""


class Row(NamedTuple):
    trace: bytes
    started: int
    workflow: int
    release: int
    verdict: str
    spans: int
    user_hash: bytes | None
    session_hash: bytes | None
    traits: bytes
    checks: bytes
    issues: bytes
    """These three are packed numbers, of terms and of issues."""
    opinion: int


class Tally(IntEnum):
    """What is counted, for each day unless it says otherwise. The numbers are stored."""

    RUNS = 1
    """For a workflow, by the hour."""
    RUNS_BY_RELEASE = 2
    RUNS_BY_OPINION = 3
    RUNS_BY_OUTCOME = 4
    HEALTHY_BY_TRAIT = 5
    MISSED_BY_TRAIT = 6
    """A workflow's runs that have no issue and were disliked."""
    HITS = 7
    """For an issue, by the hour."""
    HITS_BY_RELEASE = 8
    HITS_BY_OPINION = 9
    HITS_BY_TRAIT = 10
    HITS_EVER_BY_RELEASE = 11
    """It has no time, and outlives the rows."""


BY_TERM = (Tally.RUNS_BY_OUTCOME, Tally.HEALTHY_BY_TRAIT, Tally.HITS_BY_TRAIT)
"""Between them, these count every term of every row."""
Key = tuple[Tally, int, int, int]
"""What is counted, for which workflow or issue, under which term, and in which hour since 1970."""


def pack(numbers: Iterable[int]) -> bytes:
    return msgspec.msgpack.encode(ordered) if (ordered := sorted(set(numbers))) else NONE


@lru_cache(maxsize=4096)
def unpack(packed: bytes) -> tuple[int, ...]:
    return tuple(msgspec.msgpack.decode(packed)) if packed else ()


def changes(removed: Iterable[Row], added: Iterable[Row]) -> dict[Key, int]:
    """Returns how each count changes. Most rows of a batch are alike, so they are grouped first."""
    alike = Counter(map(_likeness, added))
    alike.subtract(map(_likeness, removed))
    totals: dict[Key, int] = {}
    for likeness, number in alike.items():
        for key in _keys(*likeness):
            totals[key] = totals.get(key, 0) + number
    return {key: number for key, number in totals.items() if number}


def _likeness(row: Row) -> tuple[int, int, int, bytes, bytes, bytes, int]:
    return row.started // HOUR, row.workflow, row.release, row.traits, row.checks, row.issues, row.opinion


def _keys(
    hour: int, workflow: int, release: int, traits: bytes, checks: bytes, issues: bytes, opinion: int
) -> Iterator[Key]:
    day, terms = hour - hour % 24, (ALL, *unpack(traits))
    yield Tally.RUNS, workflow, ALL, hour
    yield Tally.RUNS_BY_RELEASE, workflow, release, day
    yield Tally.RUNS_BY_OPINION, workflow, opinion, day
    yield from [(Tally.RUNS_BY_OUTCOME, workflow, term, day) for term in unpack(checks)]
    if not issues:
        yield from [(Tally.HEALTHY_BY_TRAIT, workflow, term, day) for term in terms]
        if opinion == DISLIKED:
            yield from [(Tally.MISSED_BY_TRAIT, workflow, term, day) for term in terms]
    for issue in unpack(issues):
        yield Tally.HITS, issue, ALL, hour
        yield Tally.HITS_BY_RELEASE, issue, release, day
        yield Tally.HITS_BY_OPINION, issue, opinion, day
        yield Tally.HITS_EVER_BY_RELEASE, issue, release, 0
        yield from [(Tally.HITS_BY_TRAIT, issue, term, day) for term in terms]


def revised(old: Row | None, new: Row, *, is_sequel: bool) -> Row:
    """Returns the row that stands once `new` has come, in whichever order replicas and queues deliver them."""
    if old is None:
        return new
    if is_sequel:
        issues = pack([*unpack(old.issues), *unpack(new.issues)])
        return old._replace(issues=issues, verdict="failed" if issues else old.verdict)
    # Fewer spans mean an earlier revision, or a part of the trace that was sent again to another replica.
    return old if new.spans < old.spans else new._replace(opinion=old.opinion)


def with_opinions(rows: Sequence[Row], liked: Mapping[bytes, bool]) -> list[Row]:
    """Returns the rows with what was said of their traces or, failing that, of their sessions.

    If a run of a disliked session has an issue, that explains the dislike, and the session's other runs are spared.
    """
    explained = {row.session_hash for row in rows if row.issues}

    def opinion(row: Row) -> int:
        verdict = liked.get(row.trace)
        if verdict is None and row.session_hash:
            verdict = liked.get(row.session_hash)
            if verdict is False and not row.issues and row.session_hash in explained:
                return UNRATED
        return UNRATED if verdict is None else LIKED if verdict else DISLIKED

    return [row._replace(opinion=opinion(row)) for row in rows]
