"""An action happens at most once for a key, what it leaves open is closed, and what must be reported is."""

import json
import re
from collections.abc import Iterator

from firstfault.learn.candidate import UNLESS_ADMITTED, Candidate, Doubt
from firstfault.learn.chance import is_significant
from firstfault.learn.conditions import Condition, best_condition, own_features, result_features
from firstfault.learn.layout import Layout, Sort
from firstfault.learn.links import cel_path, links, optional
from firstfault.learn.sites import Case, Site, Sites
from firstfault.run.step import TOOL
from firstfault.values.english.fields import is_per_attempt
from firstfault.values.english.tools import closes, may_repeat, opens, reports, takes_money, undoes

MIN_RUNS = 3
MIN_RUNS_FOR_NAMED_DUTIES = 6
MIN_RUNS_FOR_OTHER_DUTIES = 15
ALWAYS = 0.9
_WAIVER = r"(?i)\b(no need|don.t|do not|without|skip|no (e-?mail|text|sms|confirm|notif|receipt))"


def propose(sites: Sites) -> Iterator[Candidate]:
    actions = [site for site in sites.of(TOOL) if site.acts]
    for site in actions:
        yield from _once(sites, site)
        for other in actions:
            met = {case: calls for case in site.cases if (calls := [c for c in case.later if c.site is other])}
            if other is not site and len(met) >= MIN_RUNS and _may_owe(site, other, met):
                yield from _followed(sites, site, other, met)


def _once(sites: Sites, site: Site) -> Iterator[Candidate]:
    # A second attempt may come with a new approval or idempotency key, and is the same act all the same.
    tokens = {link.field.keys for link in links(sites, site) if not link.items.keys and link.guards}
    chosen = {link.field.keys for link in links(sites, site) if link.items.keys}
    parts = [
        (path if field.count == len(site.made.maps) else optional(path))
        for field in _parts(site.made)
        if field.keys not in tokens and (field.keys in chosen or not is_per_attempt(field.name))
        if (field.lists or field.sort is not Sort.PROSE) and (path := cel_path("input", field.keys))
    ]
    key = parts if any("?" not in part for part in parts) else []
    if key and not may_repeat(site.name):
        yield Candidate(
            id=f"{site.slug}-once",
            about=f"{site.label} is not done twice for the same thing",
            at=site.at,
            body={"once_per": key},
            doubt=Doubt.RUN,
        )


def _parts(layout: Layout) -> Iterator[Layout]:
    """The plain fields and the whole lists."""
    for key, inner in layout.inner.items():
        if type(key) is str:
            yield from [inner] if inner.scalars or inner.lists else _parts(inner)


def _may_owe(site: Site, other: Site, met: dict[Case, list[Case]]) -> bool:
    """Whether a call may oblige the run to call `other`. A guard only allows, and only an opener needs a closer."""
    if opens(site.name) and closes(other.name):
        return True
    is_anothers = closes(other.name) and any(opens(call.site.name) for case in met for call in case.earlier)
    return not (site.guards or other.guards or undoes(site.name) or is_anothers)


def _followed(sites: Sites, site: Site, other: Site, met: dict[Case, list[Case]]) -> Iterator[Candidate]:
    # Whether a message is sent is often up to the user, and then some field or other seems to decide it.
    known = [] if reports(other.name) else [*own_features(site), *result_features(site)]
    known = [feature for feature in known if feature.layout.sort is not Sort.NUMBER]
    condition = best_condition({case: case in met for case in site.cases}, known)
    match = next(_matches(site, other, met), None)
    is_named = closes(other.name) or reports(other.name)
    if reports(other.name) and not _is_duty(sites, other, len({case.number for case in met})):
        return
    # Most steps that always came next may be left out. Not so what was paid for.
    if condition or (2 * len(met) > len(site.cases) and (is_named or (match and takes_money(site.name)))):
        later = other.at | ({"where": match} if match else {})
        excuse = (
            f"{UNLESS_ADMITTED} || request.matches({json.dumps(_WAIVER)})" if reports(other.name) else UNLESS_ADMITTED
        )
        yield Candidate(
            id=f"{site.slug}-then-{other.slug}",
            about=f"{site.label} is followed by {'a matching ' if match else ''}{other.label}",
            at=site.at,
            body=({"when": condition.text} if condition else {}) | {"followed_by": later, "unless": excuse},
            doubt=Doubt.EITHER if closes(other.name) else Doubt.PATTERN,
            min_runs=_min_runs(condition, is_named=is_named),
        )


def _min_runs(condition: Condition | None, *, is_named: bool) -> int:
    """An argument can say what a call is for. Among the many fields of a result, one fits a few runs by accident."""
    if condition:
        return MIN_RUNS if is_named or "input" in condition.text else MIN_RUNS_FOR_NAMED_DUTIES
    return MIN_RUNS_FOR_NAMED_DUTIES if is_named else MIN_RUNS_FOR_OTHER_DUTIES


def _is_duty(sites: Sites, report: Site, times: int) -> bool:
    """A message that only some users ask for may have followed one action each time by chance."""
    acting = {
        case.number: case
        for site in sites.of(TOOL)
        for case in (site.all_cases if site.acts and not site.guards and site is not report else ())
    }
    sent = sum(
        any(c.site is report for c in case.peers) or bool(re.search(_WAIVER, case.request)) for case in acting.values()
    )
    return sent >= ALWAYS * len(acting) or is_significant((sent / len(acting)) ** times, 1)


def _matches(site: Site, other: Site, met: dict[Case, list[Case]]) -> Iterator[str]:
    """The ids of ours that the later call is always given, as CEL."""
    for side, layout in (("output", site.result), ("input", site.made)):
        for ours in layout.fields():
            held = {case: (case.result if side == "output" else case.made)[ours.keys] for case in met}
            for theirs in other.made.fields() if ours.sort is Sort.ID and all(held.values()) else ():
                paths = cel_path("that.input", theirs.keys), cel_path(side, ours.keys)
                if all(paths) and all(
                    any(c.made[theirs.keys] == held[case] for c in calls) for case, calls in met.items()
                ):
                    yield f"{paths[0]} == {paths[1]}"
