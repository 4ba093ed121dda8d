"""What a step was given or told reaches the next one whole, and each output takes its own edge."""

import json
import re
from collections.abc import Iterator

from firstfault.contracts.source_text import spell
from firstfault.contracts.sources import EACH_VALUE
from firstfault.learn.candidate import Candidate, Doubt
from firstfault.learn.chance import by_drawing, is_significant, nearly_all
from firstfault.learn.conditions import Feature, best_condition, features
from firstfault.learn.layout import Layout, Sort
from firstfault.learn.links import cel_path, list_of
from firstfault.learn.origins import Origins, argument_origins
from firstfault.learn.payload import REQUEST, Place
from firstfault.learn.sites import Site, Sites, slug
from firstfault.run.step import AGENT, HANDOFF, ROUTE, TOOL

MIN_RUNS = 3
_SINGLES_OUT = r'request.matches("(?i)\\b(only|just|except|without|skip|but not|leave out|remove)\\b")'


def propose(sites: Sites) -> Iterator[Candidate]:
    for site in sites.of(TOOL, HANDOFF, AGENT):
        for field in site.made.fields():
            if field.keys and field.sort not in (Sort.PROSE, Sort.FLAG):
                yield from _passed_on(sites, site, argument_origins(field, site.cases))
    edges = sites.of(ROUTE, HANDOFF)
    for site in edges:
        yield from _edge(
            sites, site, [other for other in edges if (other.kind, other.sender) == (site.kind, site.sender)]
        )


def _passed_on(sites: Sites, site: Site, origins: Origins) -> Iterator[Candidate]:
    field = origins.field
    place = next(iter(origins.ranked()), None)
    if place is None or not origins.covers_most(place) or not origins.explains(place, range(len(origins.rows))):
        return
    is_optional = len({case for case, _ in origins.rows}) < len(site.cases)
    if place == REQUEST:
        yield from _from_the_user(site, field) if is_optional else ()
    elif not place.is_plain or place.root == "context" or place.keys[:1] == ("input",):
        return
    elif field.in_list and EACH_VALUE in place.keys and field.sort is Sort.ID:
        yield from _whole_list(sites, site, field, place)
    elif is_optional and not field.in_list and EACH_VALUE not in place.keys and place.root == "received":
        if site.acts or site.delegates or field.sort is Sort.ID:
            yield _carries(site, field, place, {}, Doubt.EITHER)


def _carries(site: Site, field: Layout, place: Place, more: dict[str, str], doubt: Doubt) -> Candidate:
    return Candidate(
        id=f"{site.slug}-drops-{'none-of-the-' + slug(field.keys[0]) if more and type(field.keys[0]) is str else 'nothing'}",
        about=f"{site.label} leaves out nothing that it should pass on",
        at=site.at,
        body={"found_in": {place.text: [site.own(field.keys).text]}, **more},
        doubt=doubt,
    )


def _whole_list(sites: Sites, site: Site, field: Layout, place: Place) -> Iterator[Candidate]:
    several = [case for case in site.cases if len(set(case.held(place))) > 1]
    whole = [case for case in several if set(case.held(place)) <= set(case.made[field.keys])]
    if len({case.number for case in whole}) < MIN_RUNS + 1 or 3 * len(whole) < 2 * len(several):
        return
    excuses = [] if place.root == "received" else [_SINGLES_OUT]
    each = list_of(place.keys)
    layout, items = sites.layout(site, place._replace(keys=each)), cel_path("c", each[:-1])
    if excuses and layout and items:
        names = [
            f"mentions(request, {path})"
            for one in layout.fields()
            if one.sort in (Sort.ID, Sort.WORD)
            and not one.is_category
            and (path := cel_path("x", one.keys[len(layout.keys) :]))
        ]
        if names:
            excuses.append(f"calls({json.dumps(place.tool)}).exists(c, {items}.exists(x, {' || '.join(names[:3])}))")
    yield _carries(site, field, place, {"unless": " || ".join(excuses)} if excuses else {}, Doubt.EITHER)


def _from_the_user(site: Site, field: Layout) -> Iterator[Candidate]:
    """An optional id, such as a voucher's code, that is passed on whenever the user gives one."""
    prefix, path = min(field.formats), cel_path(site.side, field.keys)
    if field.sort is not Sort.ID or len(field.formats) > 1 or not prefix.endswith(("_", "-")) or not path:
        return
    pattern = rf"(?i)\b{prefix}[a-z0-9]{{4}}"
    given = [case for case in site.cases if re.search(pattern, case.request)]
    held, present = (sum(bool(case.made[field.keys]) for case in cases) for cases in (given, site.cases))
    if len(set(field.scalars)) >= MIN_RUNS and nearly_all(held, len(given)):
        if is_significant(by_drawing(held, len(given), present, len(site.cases)), len(site.made.inner)):
            yield Candidate(
                id=f"{site.slug}-keeps-{slug(field.name)}",
                about=f"When the user gives a {field.name}, {site.label} gets it",
                at=site.at,
                body={
                    "when": f"request.matches({json.dumps(pattern)})",
                    "expect": f"mentions(request, {spell(site.side, field.keys)})",
                },
                doubt=Doubt.EITHER,
            )


def _edge(sites: Sites, site: Site, siblings: list[Site]) -> Iterator[Candidate]:
    ours = {case.step for case in site.all_cases}
    elsewhere = {
        case: case.step not in ours
        for other in siblings
        for case in other.cases
        if other is site or case.step not in ours
    }
    known: dict[tuple[str, str | None], Feature] = {}
    for other in siblings:
        for feature in features(sites, other):
            same = known.setdefault((feature.path, feature.within("")), feature)
            layout = Layout([*same.values.values(), *feature.values.values()], feature.layout.keys)
            known[feature.path, feature.within("")] = same._replace(layout=layout, values=same.values | feature.values)
    for is_number in (False, True):
        chosen = [feature for feature in known.values() if (feature.layout.sort is Sort.NUMBER) is is_number]
        if len(siblings) > 1 and (condition := best_condition(elsewhere, chosen)):
            yield Candidate(
                id=f"{site.slug}-by-{slug(condition.words)}",
                about=f"What is meant for another edge, by its {condition.words}, does not go to {site.name}",
                at=site.at,
                body={"expect": f"!({condition.text})"},
                doubt=Doubt.EITHER,
                category="routing_failure",
            )
