"""What must come before an action: with which matching fields, with what outcome, and from which amount on.

That one call usually follows another is a habit. It is taken for an obligation only if the earlier one is a guard:
its name says so, or its result holds a verdict.
"""

import json
from collections import Counter
from collections.abc import Iterator

from firstfault.learn.candidate import Candidate, Doubt
from firstfault.learn.chance import by_drawing, is_significant, nearly_all
from firstfault.learn.conditions import any_condition, features
from firstfault.learn.layout import Layout, Sort, related
from firstfault.learn.links import cel_path, links
from firstfault.learn.sites import Case, Site, Sites
from firstfault.run.step import TOOL
from firstfault.values.english.fields import good_flag, is_objection
from firstfault.values.english.prose import reports_success, reports_trouble
from firstfault.values.english.tools import identifies, undoes

MIN_RUNS = 3
MIN_RUNS_FOR_LOOKUPS = 10
MIN_RUNS_TO_SUSPECT = 20
MAX_MATCHES = 3
_KNOWN_TO_RULES = (("ok",), ("success",))
"""A call that has one of these false has failed, and counts for nothing."""

Met = dict[Case, list[Case]]
"""For each call of the action that had any, the earlier calls of the other tool."""


def propose(sites: Sites) -> Iterator[Candidate]:
    tools = [site for site in sites.of(TOOL) if not site.delegates]
    for other in tools:
        guarded: set[Site] = set()
        # A guard that hands out a token guards the calls that take it, and not whatever else follows.
        takers = [site for site in tools if other.guards and _takes_token(sites, site, other)]
        for site in takers or tools:
            if site is other or undoes(site.name) or not (site.acts or identifies(other.name)):
                continue
            met = {case: calls for case in site.cases if (calls := [c for c in case.earlier if c.site is other])}
            # What only ever follows a guarded action needs no guard of its own.
            implied = all(any(call.site in guarded for call in case.earlier) for case in met)
            if len({case.number for case in met}) >= MIN_RUNS and not implied:
                found = list(_of_pair(sites, site, other, met))
                guarded |= {site} if found and site.acts and not site.guards else set()
                yield from found


def _takes_token(sites: Sites, site: Site, other: Site) -> bool:
    return site.acts and any(link.place.tool == other.name and not link.items.keys for link in links(sites, site))


def _of_pair(sites: Sites, site: Site, other: Site, met: Met) -> Iterator[Candidate]:
    matches = _matching_fields(site, other, met)
    # What another action returned is no verdict on this one.
    verdicts = list(_verdicts(other, met)) if other.guards or not other.acts else []
    where = " && ".join([*matches, *verdicts]) if other.guards or verdicts else ""

    def candidate(name: str, when: str | None, about: str, doubt: Doubt) -> Candidate:
        return Candidate(
            id=f"{site.slug}-{name}-{other.slug}",
            about=about,
            at=site.at,
            body=({"when": when} if when else {}) | {"preceded_by": other.at | ({"where": where} if where else {})},
            doubt=doubt,
            min_runs=MIN_RUNS + (not when) if site.acts else MIN_RUNS_FOR_LOOKUPS,
            category="approval_violation" if verdicts else None,
        )

    earlier = f"a matching {other.label}" if matches else other.label
    about = f"{site.label} comes after {earlier}{' that allows it' if verdicts else ''}"
    is_its_guard = matches or identifies(other.name) or (verdicts and len(met) >= MIN_RUNS_FOR_LOOKUPS)
    always = len(met) == len(site.cases)
    condition = None
    if not always and site.acts and (other.guards or (other.acts and _takes_token(sites, site, other))):
        condition = any_condition({case: case in met for case in site.cases}, features(sites, site, besides=other.name))
    doubt = Doubt.RUN if other.guards and verdicts else Doubt.EITHER
    if condition:
        yield candidate("after", condition.text, f"Depending on {condition.words}, {about}", doubt)
    # Two guards may come in either order, and one that shares nothing with the action may guard another.
    elif other.guards and not site.guards and is_its_guard and nearly_all(len(met), len(site.cases)):
        yield candidate("after", None, about, doubt if len(met) >= MIN_RUNS_TO_SUSPECT else Doubt.EITHER)
    if verdicts and site.acts and not site.guards and not (always and other.guards):
        same = next((match.replace("that.", "x.") for match in matches), "true")
        asked = f"calls({json.dumps(other.name)}).exists(x, {same})"
        if not condition or not all(case in condition.cases for case in met):
            yield candidate("heeds", asked, f"{site.label} does not go against what {other.label} said", Doubt.EITHER)


def _matching_fields(site: Site, other: Site, met: Met) -> list[str]:
    """The ids and amounts that our arguments share with one of the other calls, as CEL."""
    ids: list[tuple[bool, str]] = []
    amounts: list[tuple[bool, str]] = []
    for field in site.made.fields():
        is_id = field.sort is Sort.ID
        ours = cel_path("input", field.keys)
        # An argument that is left out at times would break the check, unless that is when the other call is too.
        if not ours or not (is_id or (field.is_money and other.guards)) or not all(c.made[field.keys] for c in met):
            continue
        if options := sorted(_counterparts(field, other, met)):
            (ids if is_id else amounts).append((options[0][2], f"{options[0][3]} == {ours}"))
    return [text for _, text in (*sorted(ids)[:MAX_MATCHES], *amounts[:1])]


def _counterparts(field: Layout, other: Site, met: Met) -> Iterator[tuple[int, bool, bool, str]]:
    for is_result, layout in ((False, other.made), (True, other.result)):
        for theirs in layout.fields() if len(set(field.scalars)) > 1 else ():
            path = cel_path("that.output" if is_result else "that.input", theirs.keys)
            if theirs.sort is field.sort and path:
                held = sum(
                    any(
                        (call.result if is_result else call.made)[theirs.keys] == case.made[field.keys]
                        for call in calls
                    )
                    for case, calls in met.items()
                )
                if nearly_all(held, len(met)):
                    yield -held, not related(field.keys, theirs.keys), is_result, path


def _verdicts(other: Site, met: Met) -> Iterator[str]:
    """Conditions on the other result."""
    heeded = [calls[-1] for calls in met.values()]
    for field in other.result:
        if not (path := cel_path("that.output", field.keys)) or not field.keys or field.keys in _KNOWN_TO_RULES:
            continue
        held = [value for call in heeded for value in call.result.whole(field.keys)]
        if field.lists and other.guards and is_objection(field.name) and "error" not in field.name:
            yield from [f"size({path}) == 0"] if nearly_all(held.count([]), len(heeded)) else ()
        elif field.scalars and field.sort is Sort.FLAG:
            usual = 2 * held.count(True) > len(held)
            if nearly_all(held.count(usual), len(heeded)) and (
                good_flag(field.name) is usual or _refusals(other, field, held)
            ):
                yield path if usual else f"!{path}"
        elif field.scalars and field.sort is Sort.WORD:
            is_verdict = other.guards and field.is_outcome and not any(reports_trouble(str(one)) for one in held[:2])
            test = "reports_success" if all(map(reports_success, held)) else "!reports_trouble"
            yield from [f"{test}({path})"] if is_verdict else ()
            refusals = _refusals(other, field, held) if field.is_category else []
            if refusals and not (is_verdict and all(map(reports_trouble, refusals))):
                yield f"!({path} in {json.dumps(refusals)})"


def _refusals(other: Site, field: Layout, heeded: list[str]) -> list[str]:
    """The values after which nothing was ever done, if chance does not explain that."""
    turned = [call for call in other.cases if not any(later.site.acts for later in call.later)]
    allowing = [*heeded, *[value for call in other.cases if call not in turned for value in call.result[field.keys]]]
    refused = Counter([value for call in turned for value in call.result[field.keys] if value not in allowing])
    probability = by_drawing(refused.total(), refused.total(), len(turned), len(other.cases))
    return sorted(refused) if is_significant(probability, len(other.result.core.inner)) else []
