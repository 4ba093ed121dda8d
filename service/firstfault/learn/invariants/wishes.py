"""What the user asks for reaches the call: a code, a date, a duration or an option, and the right way round."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from firstfault.learn.candidate import Candidate, Doubt
from firstfault.learn.chance import by_luck, is_significant, nearly_all, rate
from firstfault.learn.layout import Layout, Sort
from firstfault.learn.links import cel_path, optional
from firstfault.learn.sites import Case, Site, Sites, slug
from firstfault.run.step import AGENT, HANDOFF, TOOL
from firstfault.values.english.fields import seconds_in
from firstfault.values.mentions import mentions
from firstfault.values.paths import stated_in
from firstfault.values.statements import stated

MIN_RUNS = 3
DAYS_PAST, DAYS_AHEAD = 90, 366
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_NEGATED = r'request.matches("(?i)\\b(no|not|don.t|never|without|instead of|rather than)\\b")'


class Wish(NamedTuple):
    """That the user asks, and that the value fits: each in CEL, and as a function."""

    when: str
    expect: str
    asks: Callable[[str], object]
    fits: Callable[[str, Any], object] = mentions


def propose(sites: Sites) -> Iterator[Candidate]:
    for site in sites.of(TOOL, HANDOFF, AGENT):
        cases = [case for case in site.cases if not case.repeated and not case.received.recorded]
        for field in site.made.fields() if cases else ():
            path = cel_path(site.side, field.keys)
            if field.keys and path and (wish := _wish(field, path, cases)) and _is_heeded(field, wish, cases):
                yield _candidate(site, field, wish)
            yield from () if field.in_list else (*_direction(site, field, cases), *_nearest_year(site, field, cases))
        yield from _nothing_unused(site, cases)


class _Use(NamedTuple):
    """Where a value that the user gave turned up."""

    here: bool
    in_earlier_arguments: bool
    in_earlier_results: bool


def _nothing_unused(site: Site, cases: list[Case]) -> Iterator[Candidate]:
    """By the step that takes the last of them, each id and amount that the user gave has been used."""
    for sort in ("ids", "amounts", "numbers"):
        uses = [use for case in cases for use in _uses(case, sort)]
        first_used_here = sum(use.here and not use.in_earlier_arguments for use in uses)
        if first_used_here < (1 if site.delegates else MIN_RUNS) or not nearly_all(sum(map(any, uses)), len(uses)):
            continue
        places = [site.side, 'calls("*").input']
        # A value that the user gave may only pick out an item, whose own id is then passed on.
        if not site.delegates or not all(use.here or use.in_earlier_arguments for use in uses):
            places.append('calls("*").output')
        sources = places if sort == "ids" else [*places, *[f"{place} / 100" for place in places]]
        yield Candidate(
            id=f"{site.slug}-uses-all-that-was-given",
            about=f"By {site.label}, nothing that the user gave has been dropped",
            at=site.at,
            body={"found_in": {f"{sort}(request)": sources}, "unless": "step.repeated"},
            doubt=Doubt.PATTERN,
            min_runs=MIN_RUNS,
        )


def _uses(case: Case, sort: str) -> Iterator[_Use]:
    given = stated_in([case.request], sort)
    for value in given if isinstance(given, list) else ():
        forms = [value] if sort == "ids" else [value, round(value * 100)]
        groups = [case.made], [call.made for call in case.earlier], [call.result for call in case.earlier]
        yield _Use(*[any(payload.find(form) for payload in group for form in forms) for group in groups])


def _nearest_year(site: Site, field: Layout, cases: list[Case]) -> Iterator[Candidate]:
    """A user who gives no year means the coming one."""
    path = cel_path(site.side, field.keys)
    ahead, year_given = f"days_between(step.date, {path})", f"request.contains({path}.substring(0, 4))"
    dates = [(case, one) for case in cases for one in case.made[field.keys] if field.sort is Sort.DATE]
    if (
        path
        and nearly_all(sum(mentions(case.request, one) for case, one in dates), len(dates))
        and all(_ISO_DAY.match(one) for _, one in dates)
    ):
        yield Candidate(
            id=f"{site.slug}-{slug(field.name)}-in-the-coming-year",
            about=f"Unless the user gives a year, the {field.name} for {site.label} is in the coming one",
            at=site.at,
            body={
                "expect": f"{ahead} >= -{DAYS_PAST} && {ahead} <= {DAYS_AHEAD}",
                "unless": f'{optional(path)} == null || {year_given} || request.contains("year")',
            },
            doubt=Doubt.PATTERN,
            min_runs=2 * MIN_RUNS,
        )


def _direction(site: Site, field: Layout, cases: list[Case]) -> Iterator[Candidate]:
    """Of two values of one kind, the one that the user puts after "to" or "from" goes into its own field."""
    for other in site.made.fields() if field.sort in (Sort.ID, Sort.WORD) and not field.is_category else ():
        ours, theirs = cel_path(site.side, field.keys), cel_path(site.side, other.keys)
        alike = field.looks_like(other) if field.sort is Sort.ID else not set(field.scalars).isdisjoint(other.scalars)
        if other is field or not alike or not ours or not theirs or type(field.scalars[0]) is not str:
            continue
        for word in ("from", "to"):
            said = f'mentions(request, "{word} " + {{}})'
            right, wrong, others = (
                sum(any(mentions(case.request, f"{cue} {one}") for one in case.made[held.keys]) for case in cases)
                for cue, held in ((word, field), (word, other), ("", other))
            )
            if right >= MIN_RUNS and others >= MIN_RUNS and not wrong and type(other.scalars[0]) is str:
                yield Candidate(
                    id=f"{site.slug}-not-swapped",
                    about=f"{site.label} does not have two of the user's values the wrong way round",
                    at=site.at,
                    body={
                        "when": " && ".join(sorted([f"has({ours})", f"has({theirs})"])),
                        "expect": f"(!{said.format(theirs)} || {said.format(ours)})",
                        "unless": "step.repeated",
                    },
                    doubt=Doubt.EITHER,
                )


def _wish(field: Layout, path: str, cases: list[Case]) -> Wish | None:
    mentioned = f"mentions(request, {path})"
    # Where the user always gives the id, its source says enough.
    if (pattern := _pattern(field)) and not all(re.search(pattern, case.request) for case in cases):
        return Wish(f"request.matches({json.dumps(pattern)})", mentioned, re.compile(pattern).search)
    if field.sort is Sort.DATE:
        return Wish('size(stated(request, "dates")) == 1', mentioned, lambda text: len(stated(text, "dates")) == 1)
    if field.sort is Sort.NUMBER and (unit := seconds_in(field.name)):
        durations = 'stated(request, "durations")'
        return Wish(
            f"size({durations}) == 1",
            f"{path}{f' * {unit}' if unit != 1 else ''} in {durations}",
            lambda text: len(stated(text, "durations")) == 1,
            lambda text, value: type(value) is not str and value * unit in stated(text, "durations"),
        )
    if field.is_category and (options := _spoken_options(field, cases)):
        when = " || ".join([f"mentions(request, {json.dumps(option)})" for option in options])
        return Wish(when, mentioned, lambda text: any(mentions(text, option) for option in options))
    return None


def _pattern(field: Layout) -> str | None:
    """What finds such an id in a text: its prefix, or its looks if they are always the same and unlike a word's."""
    if field.prefix:
        return rf"(?i)\b{field.prefix}[a-z0-9]{{3}}"
    shapes = {re.sub(r"\d", "0", re.sub("[A-Z]", "A", str(value))) for value in field.scalars}
    if (
        field.sort is not Sort.ID
        or len(shapes) > 1
        or not re.fullmatch("(?=.*0)[A0]+(?:[-/ ][A0]+){0,3}", shape := min(shapes))
    ):
        return None
    runs = re.sub("A+|0+", lambda run: f"[{'A-Z' if run[0][0] == 'A' else '0-9'}]{{{len(run[0])}}}", shape)
    return rf"\b{runs}\b" if len(set(shape)) > 1 else None


def _spoken_options(field: Layout, cases: list[Case]) -> list[str]:
    """Those that were taken each time that a user said them."""
    options = []
    for option in sorted(set(field.scalars)):
        saying = [case for case in cases if mentions(case.request, option)]
        heeded = [case for case in saying if any(mentions(case.request, one) for one in case.made[field.keys])]
        options += [option] if heeded and nearly_all(len(heeded), len(saying)) else []
    return options


def _is_heeded(field: Layout, wish: Wish, cases: list[Case]) -> bool:
    def fits(asker: Case, giver: Case) -> bool:
        return any(wish.fits(asker.request, value) for value in giver.made[field.keys])

    asking = [case for case in cases if wish.asks(case.request)]
    held = sum(fits(case, case) for case in asking)
    if held < MIN_RUNS or not nearly_all(held, len(asking)):
        return False
    lucky = [fits(case, other) for case in asking[:20] for other in cases[:20] if other.number != case.number]
    return is_significant(by_luck(held, len(asking), rate(sum(lucky), len(lucky))), 1)


def _candidate(site: Site, field: Layout, wish: Wish) -> Candidate:
    excuse = f"step.repeated || {_NEGATED}" if field.is_category else "step.repeated"
    return Candidate(
        id=f"{site.slug}-{slug(field.name)}-as-asked",
        about=f"When the user gives the {field.name}, {site.label} gets it",
        at=site.at,
        body={"when": wish.when, "expect": wish.expect, "unless": excuse},
        doubt=Doubt.EITHER,
    )
