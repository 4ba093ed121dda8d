"""What the user asks for reaches the call: a code, a date, a duration, or one of the options."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from firstfault.learn.candidate import Candidate, Doubt
from firstfault.learn.chance import by_luck, is_significant, nearly_all, rate
from firstfault.learn.layout import Layout, Sort
from firstfault.learn.links import cel_path
from firstfault.learn.sites import Case, Site, Sites, slug
from firstfault.learn.vocabulary import seconds_in
from firstfault.run.statements import stated
from firstfault.run.step import HANDOFF, TOOL
from firstfault.run.wording import mentions

MIN_RUNS = 3
_NEGATED = r'request.matches("(?i)\\b(no|not|don.t|never|without|instead of|rather than)\\b")'


class Wish(NamedTuple):
    """That the user asks, and that the value fits: each in CEL, and as a function."""

    when: str
    expect: str
    asks: Callable[[str], object]
    fits: Callable[[str, Any], object] = mentions


def propose(sites: Sites) -> Iterator[Candidate]:
    for site in sites.of(TOOL, HANDOFF):
        cases = [case for case in site.cases if not case.repeated and not case.received.recorded]
        for field in site.made.fields() if cases else ():
            path = cel_path("input", field.keys)
            if field.keys and path and (wish := _wish(field, path, cases)) and _is_heeded(field, wish, cases):
                yield _candidate(site, field, wish)


def _wish(field: Layout, path: str, cases: list[Case]) -> Wish | None:
    mentioned = f"mentions(request, {path})"
    # Where an id is always given, its source says enough.
    if field.prefix and not all(case.made[field.keys] for case in cases):
        pattern = rf"(?i)\b{field.prefix}[a-z0-9]{{3}}"
        return Wish(f"request.matches({json.dumps(pattern)})", mentioned, re.compile(pattern).search)
    if field.sort is Sort.DATE:
        return Wish('size(stated(request, "dates")) == 1', mentioned, lambda text: len(stated(text, "dates")) == 1)
    if field.sort is Sort.NUMBER and (unit := seconds_in(field.name)):
        durations = 'stated(request, "durations")'
        return Wish(
            f"size({durations}) == 1",
            f"{path}{f' * {unit}' * (unit != 1)} in {durations}",
            lambda text: len(stated(text, "durations")) == 1,
            lambda text, value: type(value) is not str and value * unit in stated(text, "durations"),
        )
    if field.is_category and (options := _spoken_options(field, cases)):
        when = " || ".join([f"mentions(request, {json.dumps(option)})" for option in options])
        return Wish(when, mentioned, lambda text: any(mentions(text, option) for option in options))
    return None


def _spoken_options(field: Layout, cases: list[Case]) -> list[str]:
    """Those that were taken each time that a user said them."""
    options = []
    for option in sorted(set(field.scalars)):
        saying = [case for case in cases if mentions(case.request, option)]
        heeded = [case for case in saying if any(mentions(case.request, one) for one in case.made[field.keys])]
        options += [option] if len(heeded) > 1 and nearly_all(len(heeded), len(saying)) else []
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
