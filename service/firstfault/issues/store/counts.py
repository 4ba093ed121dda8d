"""Read the counts that rows.py keeps."""

from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import BigInteger, Connection, cast, func, select

from firstfault.issues.contrast import Cohort
from firstfault.issues.entries import Term
from firstfault.issues.rows import ALL, DISLIKED, LIKED, Tally
from firstfault.issues.store import bulk
from firstfault.issues.store.tables import tallies, terms
from firstfault.issues.views import Opinions

Counts = defaultdict[int, dict[int, int]]
"""For each workflow or issue, the counts that are not zero."""
_TOTAL = cast(func.sum(tallies.c.runs), BigInteger)  # PostgreSQL would give a decimal.


def by_term(connection: Connection, kind: Tally, subjects: Collection[int], only: int | None = None) -> Counts:
    query = select(tallies.c.subject, tallies.c.term, _TOTAL).where(tallies.c.kind == int(kind))
    query = query if only is None else query.where(tallies.c.term == only)
    found = bulk.among(connection, query.group_by(tallies.c.subject, tallies.c.term), tallies.c.subject, subjects)
    return _nested(found)


def by_period(connection: Connection, kind: Tally, subjects: Collection[int], start: int, hours: int = 1) -> Counts:
    """Returns an hourly count in periods of some hours, which are numbered from 0 at the hour `start`."""
    period = ((tallies.c.hour - start) // hours).label("period")
    query = select(tallies.c.subject, period, _TOTAL).group_by(tallies.c.subject, "period")
    query = query.where(tallies.c.kind == int(kind), tallies.c.term == ALL, tallies.c.hour >= start)
    return _nested(bulk.among(connection, query, tallies.c.subject, subjects))


def _nested(found: Collection[Collection[int]]) -> Counts:
    counts: Counts = defaultdict(dict)
    for subject, key, number in found:
        if number:
            counts[subject][key] = number
    return counts


def term_names(connection: Connection, numbers: Collection[int]) -> dict[int, Term]:
    return {one.number: (one.facet, one.name) for one in bulk.among(connection, select(terms), terms.c.number, numbers)}


def cohort(connection: Connection, kind: Tally, subject: int) -> Cohort:
    counts = by_term(connection, kind, [subject])[subject]
    return Cohort(counts.get(ALL, 0), {term: counts[number] for number, term in term_names(connection, counts).items()})


def opinions(connection: Connection, kind: Tally, subject: int) -> Opinions:
    counts = by_term(connection, kind, [subject])[subject]
    return Opinions(sum(counts.values()), counts.get(LIKED, 0), counts.get(DISLIKED, 0))
