"""Read the list of issues, worst first, with their trends."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, func, select

from firstfault.errors import NotFoundError
from firstfault.issues.chance import Share
from firstfault.issues.identity import storable, title
from firstfault.issues.rows import ALL, Tally
from firstfault.issues.states import ACTIVE, LISTS
from firstfault.issues.store import bulk, counts, formats
from firstfault.issues.store.tables import examples, hits, issues, releases, workflows
from firstfault.issues.store.upkeep import newest_run
from firstfault.issues.times import HOUR, MINUTE, as_datetime
from firstfault.issues.views import Issue, Listing, Overview, ReleaseRate, Selection, Trend
from firstfault.model.report import SEVERITY_RANK

MAX_RELEASES = 20
MAX_CHOICES = 200
_SPIKE_SHOWN = 10 * MINUTE
_PERIOD_HOURS = (1, 2, 3, 4, 6, 12, 24, 48, 168, 720, 8760)
ISSUES = select(issues, workflows.c.service, workflows.c.name.label("workflow_name")).join_from(
    issues, workflows, issues.c.workflow == workflows.c.number
)


def find(connection: Connection, prefix: str) -> Any:
    """Returns the row of the one issue whose id starts so. Raises NotFoundError."""
    starts = issues.c.id.startswith(storable(prefix.lower()), autoescape=True)
    found = connection.execute(ISSUES.where(starts).limit(2)).all() if prefix else []
    if len(found) != 1:
        raise NotFoundError(f"{'several issues have' if found else 'no issue has'} an id that starts with {prefix}")
    return found[0]


def listing(connection: Connection, selection: Selection, now: int, page: slice = slice(None)) -> Listing:
    query = ISSUES.where(issues.c.state.in_(LISTS[selection.state]), issues.c.runs_ever > 0)
    named = {
        workflows.c.service: selection.service,
        issues.c.owner: selection.owner,
        issues.c.check_id: selection.check,
    }
    found = connection.execute(query.where(*[key == storable(value) for key, value in named.items() if value])).all()
    if conditions := _conditions(selection):
        counted = select(hits.c.issue, func.count()).where(*conditions).group_by(hits.c.issue)
        runs = {row[0]: row[1] for row in bulk.among(connection, counted, hits.c.issue, [one.number for one in found])}
        found = [one for one in found if one.number in runs]
    else:
        daily = counts.by_term(connection, Tally.HITS_BY_TRAIT, [one.number for one in found], ALL)
        runs = {one.number: daily[one.number].get(ALL, 0) for one in found}

    def badness(one: Any) -> tuple[object, ...]:
        return one.state not in ACTIVE, not runs[one.number], -SEVERITY_RANK[one.severity], -runs[one.number], one.id

    return Listing(described(connection, sorted(found, key=badness)[page], now, selection), len(found))


def _conditions(selection: Selection) -> list[Any]:
    conditions = []
    if selection.since is not None:
        conditions.append(hits.c.started >= selection.since)
    if selection.release:
        numbers = select(releases.c.number).where(releases.c.name == storable(selection.release))
        conditions.append(hits.c.release.in_(numbers))
    if selection.user:
        conditions.append(hits.c.user_hash == selection.user)
    return conditions


def described(
    connection: Connection, found: Sequence[Any], now: int, selection: Selection | None = None
) -> list[Issue]:
    """Returns the issues of these rows of ISSUES."""
    numbers, conditions = [one.number for one in found], _conditions(selection or Selection())
    counted = select(hits.c.issue, func.count(), func.count(hits.c.user_hash.distinct())).group_by(hits.c.issue)
    sizes = {row[0]: row[1:] for row in bulk.among(connection, counted.where(*conditions), hits.c.issue, numbers)}
    ever = counts.by_term(connection, Tally.HITS_EVER_BY_RELEASE, numbers)
    hit = counts.by_term(connection, Tally.HITS_BY_RELEASE, numbers)
    ran = counts.by_term(connection, Tally.RUNS_BY_RELEASE, {one.workflow for one in found})
    wanted = {release for counted in (*ever.values(), *ran.values()) for release in counted}
    known = bulk.among(connection, select(releases), releases.c.number, wanted)
    names = {one.number: one.name for one in sorted(known, key=lambda one: (one.first_run, one.number))}
    shown = _examples(connection, numbers, conditions)
    return [
        Issue(
            id=one.id,
            title=title(one.check_id, one.step, one.mismatch),
            check=one.check_id,
            step=one.step,
            mismatch=one.mismatch,
            service=one.service,
            workflow=one.workflow_name,
            owner=one.owner,
            severity=one.severity,
            state=one.state,
            reason=one.reason,
            spiking=one.state in ACTIVE and now - one.spiked < _SPIKE_SHOWN,
            runs=sizes.get(one.number, (0, 0))[0],
            users=sizes.get(one.number, (0, 0))[1],
            runs_ever=one.runs_ever,
            first_seen=as_datetime(one.first_seen),
            last_seen=as_datetime(one.last_seen),
            first_release=next((name for number, name in names.items() if name and number in ever[one.number]), None),
            releases=_rates(names, hit[one.number], ran[one.workflow]),
            examples=shown[one.number],
        )
        for one in found
    ]


def _rates(names: dict[int, str], hit: dict[int, int], ran: dict[int, int]) -> list[ReleaseRate]:
    shares = [(name, Share(hit.get(number, 0), ran[number])) for number, name in names.items() if number in ran]
    return [ReleaseRate(name or None, *share, round(share.rate, 6)) for name, share in shares[-MAX_RELEASES:]]


def _examples(connection: Connection, numbers: Collection[int], conditions: list[Any]) -> dict[int, list[str]]:
    """Returns the runs whose reports are kept or, under a filter on runs, the latest that pass it."""
    shown: dict[int, list[str]] = {number: [] for number in numbers}
    if not conditions:
        kept = select(examples.c.issue, examples.c.trace).order_by(examples.c.started.desc())
        for number, trace in bulk.among(connection, kept, examples.c.issue, numbers):
            shown[number].append(trace.hex())
    for number in [number for number in numbers if not shown[number]]:
        latest = select(hits.c.trace).where(hits.c.issue == number, *conditions).order_by(hits.c.started.desc())
        shown[number] = [trace.hex() for trace in connection.execute(latest.limit(5)).scalars()]
    return shown


def trends(connection: Connection, ids: Collection[str], now: int, since: int | None, periods: int) -> dict[str, Trend]:
    """Returns each issue's share of its workflow's runs, in at most so many periods up to the newest run."""
    oldest = connection.execute(select(func.min(releases.c.first_run))).scalar() or now
    last = max(newest_run(connection, now), oldest) // HOUR
    first = min(last, max(oldest, since or 0, int(formats.read_facts(connection).get(formats.HORIZON, 0))) // HOUR)
    hours = next(width for width in _PERIOD_HOURS if last // width - first // width < periods)
    start, length = first - first % hours, last // hours - first // hours + 1
    found = bulk.among(connection, select(issues.c.id, issues.c.number, issues.c.workflow), issues.c.id, ids)
    hit = counts.by_period(connection, Tally.HITS, [one.number for one in found], start, hours)
    ran = counts.by_period(connection, Tally.RUNS, {one.workflow for one in found}, start, hours)
    return {
        one.id: Trend(
            as_datetime(start * HOUR),
            hours,
            [Share(hit[one.number].get(period, 0), ran[one.workflow].get(period, 0)) for period in range(length)],
        )
        for one in found
    }


def overview(connection: Connection) -> Overview:
    numbers = connection.execute(select(workflows.c.number)).scalars().all()

    def total(kind: Tally, only: int | None = ALL) -> int:
        return sum(sum(found.values()) for found in counts.by_term(connection, kind, numbers, only).values())

    found = connection.execute(ISSUES.where(issues.c.runs_ever > 0)).all()
    states = Counter(one.state for one in found)
    latest = select(releases.c.name).where(releases.c.name != "").order_by(releases.c.first_run.desc())
    choices = {
        "service": sorted({one.service for one in found if one.service})[:MAX_CHOICES],
        "owner": sorted({one.owner for one in found})[:MAX_CHOICES],
        "check": sorted({one.check_id for one in found})[:MAX_CHOICES],
        "release": list(dict.fromkeys(connection.execute(latest.limit(MAX_CHOICES)).scalars())),
    }
    runs = total(Tally.RUNS_BY_OPINION, None)
    listed = {name: sum(states[state] for state in included) for name, included in LISTS.items()}
    return Overview(runs, runs - total(Tally.HEALTHY_BY_TRAIT), total(Tally.MISSED_BY_TRAIT), listed, choices)
