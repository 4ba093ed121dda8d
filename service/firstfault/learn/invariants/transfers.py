"""What a step was given or told reaches the next one whole, and each output takes its own edge."""

import json
import re
from collections.abc import Iterator

from firstfault.learn.candidate import Candidate, Doubt
from firstfault.learn.chance import nearly_all
from firstfault.learn.conditions import Feature, best_condition, features
from firstfault.learn.layout import Layout, Sort
from firstfault.learn.links import cel_path, list_of
from firstfault.learn.origins import FieldOrigins, argument_origins, rows_of
from firstfault.learn.payload import Place
from firstfault.learn.sites import Site, Sites, places_in, slug
from firstfault.run.step import AGENT, HANDOFF, ROUTE, TOOL
from firstfault.values.paths import EACH_VALUE
from firstfault.values.pool import is_text

TRIED = 20
MIN_RUNS = 3
_ALL = r"(?i)\b(all|both|each|entire|every|everyone|everything|whole)\b"
_EXCEPTS = r'request.matches("(?i)\\b(except|but|apart|other than|without|skip)\\b")'
_SINGLES_OUT = r'request.matches("(?i)\\b(only|just|except|without|skip|but not|leave out|remove)\\b")'


def propose(sites: Sites) -> Iterator[Candidate]:
    for site in sites.of(TOOL, HANDOFF, AGENT):
        for field in site.made.fields():
            if field.keys and field.sort not in (Sort.PROSE, Sort.FLAG):
                yield from _passed_on(sites, site, argument_origins(field, site.cases))
                yield from _inside_text(site, field) if all(map(is_text, field.scalars)) else ()
    edges = sites.of(ROUTE, HANDOFF)
    for site in edges:
        yield from _edge(
            sites, site, [other for other in edges if (other.kind, other.sender) == (site.kind, site.sender)]
        )


def _passed_on(sites: Sites, site: Site, origins: FieldOrigins) -> Iterator[Candidate]:
    field = origins.field
    everywhere = range(len(origins.rows))
    places = [place for place in origins.ranked() if place.is_plain and place.root in ("received", "calls")]
    places = [place for place in places if origins.covers_most(place) and origins.explains(place, everywhere)]
    if field.in_list and field.sort is Sort.ID:
        lists = [place for place in places if EACH_VALUE in place.keys]
        # Of the lists that the ids are in, the shortest is the one that they were all taken from.
        for place in sorted(lists, key=lambda place: sum(len(case.held(place)) for case in site.cases))[:1]:
            yield from _whole_list(sites, site, field, place)
    is_optional = len({case for case, _ in origins.rows}) < len(site.cases) and not field.in_list
    matters = site.acts or site.delegates or field.sort is Sort.ID
    if is_optional and matters and places and places[0].root == "received" and EACH_VALUE not in places[0].keys:
        yield _carries(site, field, places[0], {}, Doubt.EITHER)


def _carries(site: Site, field: Layout, place: Place, more: dict[str, str], doubt: Doubt) -> Candidate:
    names = [key for key in list_of(field.keys) if type(key) is str]
    what = f"none-of-the-{slug(names[-1])}" if more and names else "nothing"
    # An agent that could not do its work has less to pass on.
    excuses = [more.get("unless"), "reports_trouble(output)" if site.kind is AGENT else None]
    more = more | ({"unless": " || ".join(filter(None, excuses))} if any(excuses) else {})
    return Candidate(
        id=f"{site.slug}-drops-{what}",
        about=f"{site.label} leaves out nothing that it should pass on",
        at=site.at,
        body={"found_in": {place.text: [site.own(field.keys).text]}, **more},
        doubt=doubt,
    )


def _whole_list(sites: Sites, site: Site, field: Layout, place: Place) -> Iterator[Candidate]:
    several = [case for case in site.cases if len(set(case.held(place))) > 1]
    whole = [case for case in several if set(case.held(place)) <= set(case.made[field.keys])]
    is_usual = len({case.number for case in whole}) > MIN_RUNS and 3 * len(whole) >= 2 * len(several)
    asking = [case for case in several if re.search(_ALL, case.request)]
    held = sum(case in whole for case in asking)
    if not is_usual:
        if place.root == "calls" and held >= MIN_RUNS and nearly_all(held, len(asking)):
            when = f"request.matches({json.dumps(_ALL)})"
            yield _carries(site, field, place, {"when": when, "unless": _EXCEPTS}, Doubt.EITHER)
        return
    excuses = [] if place.root == "received" or place.keys[0] == "input" else [_SINGLES_OUT]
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


def _inside_text(site: Site, field: Layout) -> Iterator[Candidate]:
    """An argument that is put together from the brief, such as `staging/checkout`."""
    for part in site.received.fields():
        if part.keys and not part.in_list and part.sort in (Sort.ID, Sort.WORD):
            rows = rows_of(part, site.cases, lambda case: case.received)
            origins = FieldOrigins(part, rows, lambda case, value: places_in(case.made, Place(site.side), value))
            ours = site.own(field.keys)
            if ours in origins.at and origins.covers_most(ours) and origins.explains(ours, range(len(rows)), TRIED):
                yield _carries(site, field, Place("received", part.keys), {}, Doubt.EITHER)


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
