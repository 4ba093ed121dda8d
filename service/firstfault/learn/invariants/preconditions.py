"""What must come before an action: with which matching fields, with what outcome, and from which amount on.

That one call usually follows another is a habit. It is taken for an obligation only if the earlier one is a guard:
its name says so, or its result holds a verdict.
"""

import json
from collections import Counter
from collections.abc import Iterator

from firstfault.learn.candidate import Candidate, Doubt
from firstfault.learn.chance import by_drawing, is_significant, nearly_all
from firstfault.learn.conditions import best_condition, features
from firstfault.learn.layout import Layout, Sort, related
from firstfault.learn.links import cel_path, links
from firstfault.learn.sites import Case, Site, Sites
from firstfault.learn.vocabulary import good_flag, guards, identifies, is_approval, is_objection, is_status
from firstfault.run.statements import reports_trouble
from firstfault.run.step import TOOL

MIN_RUNS = 4
MIN_RUNS_FOR_LOOKUPS = 10
MAX_MATCHES = 3

Pairs = dict[Case, list[Case]]
"""For each call of the action, the earlier calls of the other tool."""


def propose(sites: Sites) -> Iterator[Candidate]:
    tools = [site for site in sites.of(TOOL) if not site.delegates]
    for other in tools:
        guarded: set[Site] = set()
        for site in tools:
            if site is other or not (site.acts or identifies(other.name)):
                continue
            pairs = {case: [call for call in case.earlier if call.site is other] for case in site.cases}
            met = [case for case, calls in pairs.items() if calls]
            # What only ever follows a guarded action needs no guard of its own.
            implied = all(any(call.site in guarded and call.site.acts for call in case.earlier) for case in met)
            if len({case.number for case in met}) >= MIN_RUNS - 1 and not implied:
                found = list(_of_pair(sites, site, other, pairs))
                guarded |= {site} if found else set()
                yield from found


def _of_pair(sites: Sites, site: Site, other: Site, pairs: Pairs) -> Iterator[Candidate]:
    met = {case: calls for case, calls in pairs.items() if calls}
    matches = matching_fields(site, other, met, other.made, other.result)
    verdicts = list(_verdicts(site, other, met))
    is_guard = guards(other.name) or (any(is_firm for _, is_firm in verdicts) and other.acts)
    terms = [text for text, _ in verdicts]
    # A lookup may tell of several things, and only its verdict on the same one counts.
    where = " && ".join([*matches, *terms]) if is_guard or verdicts else ""

    def candidate(when: str | None, about: str, doubt: Doubt, name: str = "after") -> Candidate:
        return Candidate(
            id=f"{site.slug}-{name}-{other.slug}",
            about=about,
            at=site.at,
            body=({"when": when} if when else {}) | {"preceded_by": other.at | ({"where": where} if where else {})},
            doubt=doubt,
            min_runs=MIN_RUNS if site.acts else MIN_RUNS_FOR_LOOKUPS,
            category="approval_violation" if verdicts else None,
        )

    about = f"{site.label} comes after {'a matching ' * bool(matches)}{other.label}{' that allows it' * bool(verdicts)}"
    is_linked = any(link.place.tool == other.name and not link.items.keys for link in links(sites, site))
    doubt = Doubt.RUN if guards(other.name) and verdicts else Doubt.EITHER
    condition = None
    if len(met) < len(pairs) and site.acts and (is_guard or (is_linked and other.acts)):
        holds = {case: bool(calls) for case, calls in pairs.items()}
        condition = best_condition(holds, features(sites, site, besides=other.name))
    if condition:
        yield candidate(condition.text, f"Depending on its {condition.words}, {about}", doubt)
    elif is_guard and nearly_all(len(met), len(pairs)):
        yield candidate(None, about, doubt if len(met) >= 2 * MIN_RUNS_FOR_LOOKUPS else Doubt.EITHER)
    if verdicts and site.acts and not condition and not (is_guard and len(met) == len(pairs)):
        same = " && ".join([match.replace("that.", "x.") for match in matches if "input." in match][:1]) or "true"
        asked = f"calls({json.dumps(other.name)}).exists(x, {same})"
        yield candidate(asked, f"{site.label} does not go against what {other.label} said", Doubt.EITHER, "heeds")


def matching_fields(site: Site, other: Site, met: Pairs, *layouts: Layout) -> list[str]:
    """The ids and amounts that our arguments share with one of the other calls, as CEL."""
    found = []
    for field in site.made.fields():
        ours = cel_path("input", field.keys)
        if not ours or not (field.sort is Sort.ID or (field.is_money and guards(other.name))):
            continue
        # An argument that is left out at times would break the check, unless that is when the other call is too.
        if not all(case.made[field.keys] for case in met):
            continue
        options = []
        for side, layout in zip(("input", "output"), layouts, strict=False):
            for theirs in layout.fields():
                if theirs.sort is field.sort and (path := cel_path(f"that.{side}", theirs.keys)):
                    held = sum(
                        any(
                            (c.made if side == "input" else c.result)[theirs.keys] == case.made[field.keys]
                            for c in calls
                        )
                        for case, calls in met.items()
                    )
                    if nearly_all(held, len(met)) and len(set(field.scalars)) > 1:
                        options.append((-held, not related(field.keys, theirs.keys), side == "output", path))
        if options:
            found.append((field.sort is not Sort.ID, min(options)[2], f"{min(options)[3]} == {ours}"))
    ids, amounts = [text for is_amount, _, text in sorted(found) if not is_amount], [t for a, _, t in found if a]
    return ids[:MAX_MATCHES] + amounts[:1]


def _verdicts(site: Site, other: Site, met: Pairs) -> Iterator[tuple[str, bool]]:
    """Conditions on the other result, each with whether its very wording makes it a verdict."""
    heeded = [calls[-1] for calls in met.values()]
    # The calls after which nothing was done show which states forbid it.
    turned = [call for call in other.cases if not any(later.site.acts for later in call.later)]
    went_on = [call for call in other.cases if call not in turned]
    for field in other.result:
        if not (path := cel_path("that.output", field.keys)) or not field.keys:
            continue
        if field.lists and is_objection(field.name):
            if nearly_all(sum(call.result.whole(field.keys) == [[]] for call in heeded), len(heeded)):
                yield f"size({path}) == 0", True
            continue
        if not field.scalars or not (field.sort is Sort.FLAG or field.is_category):
            continue
        before = Counter([value for call in heeded for value in call.result[field.keys]])
        usual = max(before, key=before.__getitem__, default=None)
        steady = before.total() == len(heeded) and nearly_all(before[usual], len(heeded))
        allowing = {value for call in went_on for value in call.result[field.keys]} | set(before)
        refused = Counter([value for call in turned for value in call.result[field.keys] if value not in allowing])
        telling = bool(refused) and is_significant(
            by_drawing(refused.total(), refused.total(), len(turned), len(other.cases)), len(other.result.inner)
        )
        if field.sort is Sort.FLAG and steady and (telling or good_flag(field.name) is usual):
            yield (path if usual else f"!{path}"), good_flag(field.name) is usual
        elif field.sort is not Sort.FLAG and telling:
            yield f"!({path} in {json.dumps(sorted(refused))})", is_approval(usual)
        elif is_status(field.name) and is_approval(usual) and not reports_trouble(str(usual)):
            yield f"!reports_trouble({path})", True
