"""A result is about what was asked for and about this customer, and a batch answers every item."""

from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import Any

from firstfault.learn.candidate import UNLESS_ADMITTED, Candidate, Doubt
from firstfault.learn.chance import nearly_all
from firstfault.learn.layout import Layout, Sort, related
from firstfault.learn.links import cel_path, optional
from firstfault.learn.origins import FieldOrigins, rows_of
from firstfault.learn.payload import Place
from firstfault.learn.sites import Case, Site, Sites, places_in, slug
from firstfault.run.step import TOOL
from firstfault.values.english.fields import is_objection
from firstfault.values.paths import EACH_VALUE, spell
from firstfault.values.pool import is_text

MIN_RUNS = 6
_INPUT, _OUTPUT = Place("input"), Place("output")


def propose(sites: Sites) -> Iterator[Candidate]:
    for site in sites.of(TOOL):
        if site.delegates:
            continue
        for field in site.result.fields():
            if field.keys and field.sort not in (Sort.PROSE, Sort.FLAG):
                yield from _echoes(site, field)
        yield from _batch(site)
        yield from _in_text(site)
        yield from () if site.acts else _hits(site)
        yield from _complete(site)


def _known(case: Case, value: Any) -> Iterable[Place]:
    return [*places_in(case.made, _INPUT, value), *[p for p in case.places(value) if p.root in ("context", "calls")]]


def _echoes(site: Site, field: Layout) -> Iterator[Candidate]:
    origins = FieldOrigins(field, rows_of(field, site.cases, lambda case: case.result), _known)
    ours = spell("output", field.keys)
    for place in origins.ranked():
        # An optional filter is echoed only when it is given.
        asked = [n for n, (case, _) in enumerate(origins.rows) if place.root != "input" or case.made.whole(place.keys)]
        if (
            not nearly_all(len(origins.at[place]), len(asked))
            or not _may_echo(field, place)
            or not origins.explains(place, asked)
        ):
            continue
        body: dict[str, Any] = {"found_in": {ours: [place.text]}}
        name, about = "echoes", "is about what was asked for"
        if place.root == "input" and len(asked) < len(origins.rows):
            if not (path := cel_path("input", place.keys)):
                continue
            body["unless"] = f"{optional(path)} == null"
            name = f"echoes-{slug(str(place.keys[-1]))}"
        elif place.root == "calls":
            body["found_in"][ours].append("seen")
        elif field.sort is Sort.NUMBER:
            body["unless"] = UNLESS_ADMITTED
            name, about = "echoes-numbers", "has the numbers that were asked for"
        yield Candidate(
            id=f"{site.slug}-result-{name}",
            about=f"The result of {site.label} {about}",
            at=site.at,
            body=body,
            doubt=Doubt.RUN if field.sort is Sort.ID else Doubt.EITHER,
            category="state_error",
        )
        # An echo of the arguments says nothing yet of whose record it is.
        if place.root != "input" or field.sort is not Sort.ID or len(asked) == len(origins.rows):
            return


def _may_echo(field: Layout, place: Place) -> bool:
    """Two numbers or words that have agreed so far need more than that: a fee may part them tomorrow."""
    if place.root == "input":
        return field.sort in (Sort.ID, Sort.DATE) or related(field.keys, place.keys)
    if place.root == "context":
        return field.sort is Sort.ID or (field.sort is Sort.WORD and related(field.keys, place.keys))
    return field.sort is Sort.ID and related(field.keys, place.keys) and place.keys[0] == "output"


def _batch(site: Site) -> Iterator[Candidate]:
    for field in site.made.fields():
        if EACH_VALUE in field.keys and field.sort in (Sort.ID, Sort.WORD) and not field.is_category:
            rows = rows_of(field, site.cases, lambda case: case.made)
            origins = FieldOrigins(field, rows, lambda case, value: places_in(case.result, _OUTPUT, value))
            for place in origins.ranked()[:1]:
                if origins.covers_most(place) and origins.explains(place, range(len(rows))):
                    yield Candidate(
                        id=f"{site.slug}-answers-every-item",
                        about=f"{site.label} leaves out no item that it was given, unless the user is told",
                        at=site.at,
                        body={"found_in": {spell("input", field.keys): [place.text]}, "unless": UNLESS_ADMITTED},
                        doubt=Doubt.RUN if field.sort is Sort.ID else Doubt.EITHER,
                    )


def _in_text(site: Site) -> Iterator[Candidate]:
    """A text in the result names what was asked about: all of a plain reply, or a part such as `app:3f9c2e1`."""
    for field in site.made.fields():
        if field.sort not in (Sort.ID, Sort.WORD) or field.in_list or field.is_category:
            continue
        rows = rows_of(field, site.cases, lambda case: case.made)
        origins = FieldOrigins(field, rows, lambda case, value: places_in(case.result, _OUTPUT, value))
        for place in origins.ranked():
            layout = site.result.at(place.keys)
            if not layout or layout.in_list or not all(map(is_text, layout.scalars)) or is_text(rows[0][1]):
                continue
            if origins.covers_most(place) and origins.explains(place, range(len(rows))):
                yield Candidate(
                    id=f"{site.slug}-result-names-its-subject",
                    about=f"The result of {site.label} names what was asked about",
                    at=site.at,
                    body={"found_in": {spell("input", field.keys): [place.text]}, "unless": UNLESS_ADMITTED},
                    doubt=Doubt.EITHER,
                    min_runs=MIN_RUNS,
                    category="state_error",
                )
            break


def _hits(site: Site) -> Iterator[Candidate]:
    """A query that may be a name one time and an id the next stands somewhere in what it finds."""
    lists = [field for field in site.result if field.lists and not field.in_list and not is_objection(field.name)]
    path = cel_path("output", lists[0].keys) if lists else None
    cases = [case for case in site.cases if any(case.result.whole(lists[0].keys))] if lists else []
    for field in site.made.fields() if path else ():
        if field.sort in (Sort.ID, Sort.WORD, Sort.PROSE) and not field.in_list and not field.is_category:
            rows = rows_of(field, cases, lambda case: case.made)
            origins = FieldOrigins(field, rows, lambda case, value: [_OUTPUT] if case.result.find(value) else [])
            # If one field always holds it, that is an echo, and has its check.
            always = set.intersection(*[case.result.find(value) for case, value in rows]) if rows else set()
            echoed = any(_is_whole_value(site.result.at(keys), field) for keys, _ in always)
            if (
                _OUTPUT in origins.at
                and not echoed
                and origins.covers_most(_OUTPUT)
                and origins.explains(_OUTPUT, range(len(rows)), 1)
            ):
                yield Candidate(
                    id=f"{site.slug}-finds-what-was-asked",
                    about=f"What {site.label} finds has the term that was searched for",
                    at=site.at,
                    body={
                        "found_in": {spell("input", field.keys): ["output"]},
                        "unless": f"size({path}) == 0 || {UNLESS_ADMITTED}",
                    },
                    doubt=Doubt.EITHER,
                    min_runs=2 * MIN_RUNS,
                    category="state_error",
                )


def _is_whole_value(theirs: Layout | None, ours: Layout) -> bool:
    return theirs is not None and theirs.sort is not Sort.PROSE and not set(theirs.scalars).isdisjoint(ours.scalars)


def _complete(site: Site) -> Iterator[Candidate]:
    """Two counts side by side that vary together, such as the wanted and the done."""
    for parent in site.result if site.acts and not site.guards else ():
        counts = [one for one in parent.inner.values() if one.scalars and one.sort is Sort.NUMBER and not one.is_money]
        for first, second in combinations(counts, 2):
            equal = [case.result[first.keys] == case.result[second.keys] for case in site.cases]
            if nearly_all(sum(equal), len(equal)) and len(set(first.scalars)) > 2:
                found_in = {spell("output", second.keys): [spell("output", first.keys)]}
                yield Candidate(
                    id=f"{site.slug}-does-all",
                    about=f"{site.label} does all that was wanted, or the user is told",
                    at=site.at,
                    body={"found_in": found_in, "unless": UNLESS_ADMITTED},
                    doubt=Doubt.EITHER,
                    min_runs=MIN_RUNS,
                )
