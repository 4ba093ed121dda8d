"""Each argument comes from the request's context, the user's words, or a field of an earlier result."""

from collections import Counter
from collections.abc import Iterator

from firstfault.learn.candidate import Candidate, Doubt
from firstfault.learn.chance import nearly_all
from firstfault.learn.formulas import Terms, formula, terms_in
from firstfault.learn.layout import Layout, Sort, related
from firstfault.learn.origins import FieldOrigins, argument_origins
from firstfault.learn.payload import REQUEST, Place
from firstfault.learn.sites import Case, Site, Sites
from firstfault.run.step import AGENT, HANDOFF, TOOL
from firstfault.values.english.fields import is_in_minor_units, is_plumbing
from firstfault.values.mentions import mentions
from firstfault.values.statements import is_distinctive

MAX_SOURCES = 4
ROUTINELY = 3
"""In so many runs a place must have been on offer, and not taken, to count as the wrong one."""
MIN_WORD_RUNS = 10
MIN_RUNS_TO_KNOW_ALL = 7

SEEN = "seen"


def propose(sites: Sites) -> Iterator[Candidate]:
    for site in sites.of(TOOL, HANDOFF, AGENT):
        for field in site.made.fields():
            if not field.keys or field.sort in (Sort.PROSE, Sort.FLAG):
                continue
            # A lookup that is tried again may be widened: another day, a place nearby.
            widens = site.kind is TOOL and not site.acts and not site.delegates and field.sort is not Sort.ID
            origins = argument_origins(field, [case for case in site.cases if not (widens and case.repeated)])
            if origins.rows and (sources := _sources(sites, site, origins)):
                noun = "output" if site.kind is AGENT else "search terms" if widens else "arguments"
                yield Candidate(
                    id=f"{site.slug}-{noun.replace(' ', '-')}-sourced",
                    about=f"The {noun} of {site.label} {'is' if site.kind is AGENT else 'are'} not made up",
                    at=site.at,
                    body={"found_in": {site.own(field.keys).text: sources}}
                    | ({"unless": "step.repeated"} if widens else {}),
                    doubt=_doubt(field, sources),
                    min_runs=2
                    if field.sort is Sort.ID
                    else MIN_WORD_RUNS
                    if field.sort is Sort.WORD and not sources[0].startswith("received")
                    else 4,
                )


def _doubt(field: Layout, sources: list[str]) -> Doubt:
    return Doubt.RUN if field.sort is Sort.ID else Doubt.PATTERN if _is_worded(field, sources) else Doubt.EITHER


def _is_worded(field: Layout, sources: list[str]) -> bool:
    """Whether it is a word from the user, who may say the same in other words."""
    return field.sort is Sort.WORD and sources[0] == REQUEST.text


def _sources(sites: Sites, site: Site, origins: FieldOrigins) -> list[str] | None:
    field = origins.field
    chosen, left = _cover(origins)
    worked_out = None
    if field.sort is Sort.NUMBER and origins.runs(left) > 1:
        worked_out = formula([origins.rows[row] for row in sorted(left)], lambda case: _terms(case, field))
        if not worked_out and chosen and not origins.covers_most(chosen[0]):
            worked_out = formula(origins.rows, lambda case: _terms(case, field))
    if not worked_out and not nearly_all(len(origins.rows) - len(left), len(origins.rows)):
        return None
    if field.sort is Sort.ID:
        return _of_id(sites, site, origins, chosen)
    sources = [place.text for place in (*chosen, *_ties(origins, chosen))] + ([worked_out] if worked_out else [])
    if chosen == [REQUEST] and not worked_out:
        # Another day, the user may point at a value that a tool returned. But small numbers are everywhere.
        return [*sources, SEEN] if field.sort is not Sort.NUMBER or field.is_money else sources
    if field.sort is not Sort.NUMBER and not _is_briefed(chosen) and _may_have_other_sources(origins, chosen):
        return [*sources, SEEN]
    if not any(place.root == "request" for place in chosen) and not _is_briefed(chosen):
        scale = next((place.scale for place in chosen), "")
        scale = scale or (" * 100" if is_in_minor_units(field.name) else "")
        sources += [REQUEST.text + scale] if scale else [REQUEST.text, *_minor_units(field)]
    return sources


def _may_have_other_sources(origins: FieldOrigins, chosen: list[Place]) -> bool:
    """With few runs, or with a source that only one run used, there are likely more that none has used yet."""
    known: set[int] = set()
    for place in chosen:
        if place != REQUEST and origins.runs(origins.at[place] - known) == 1:
            return True
        known |= origins.at[place]
    return origins.runs(known) < MIN_RUNS_TO_KNOW_ALL


def _minor_units(field: Layout) -> list[str]:
    """Users speak of euros where a tool may count cents."""
    return [f"{REQUEST.text} * 100"] if field.is_money and all(type(value) is int for value in field.scalars) else []


def _is_briefed(chosen: list[Place]) -> bool:
    """An agent that is handed a value has no business with the user's words."""
    return bool(chosen) and all(place.root == "received" and place.keys for place in chosen)


def _cover(origins: FieldOrigins) -> tuple[list[Place], set[int]]:
    """A few places that between them hold the values, and the rows that none holds."""
    left = set(range(len(origins.rows)))
    chosen: list[Place] = []
    while left and len(chosen) < MAX_SOURCES:
        ranked = origins.ranked(left)
        if not chosen:
            place = next(
                (place for place in ranked if origins.explains(place, left) or _is_namesake(origins, place)), None
            )
        else:
            place = next((place for place in ranked if _explains_rest(origins, place, left)), None)
        # One run that ignored its brief is likelier to be faulty than to show a second source.
        if place is None or (_is_briefed(chosen) and origins.runs(left) == 1):
            break
        chosen.append(place)
        left -= origins.at[place]
    return chosen, left


def _is_namesake(origins: FieldOrigins, place: Place) -> bool:
    """A value that never varies proves nothing by agreeing. A result's field of the very same name is enough."""
    same_name = place.is_plain and place.keys[-1:] == origins.field.keys[-1:] and place.keys[:1] != ("input",)
    return same_name and len(origins.at[place]) == len(origins.rows)


def _explains_rest(origins: FieldOrigins, place: Place, left: set[int]) -> bool:
    held = origins.at[place] & left
    if not held:
        return False
    if place == REQUEST or (place.is_plain and related(origins.field.keys, place.keys)):
        return True
    distinctive = not place.scale and all(is_distinctive(origins.rows[row][1]) for row in held)
    return distinctive or origins.explains(place, left)


def _ties(origins: FieldOrigins, chosen: list[Place]) -> list[Place]:
    """Two fields of one result that have always agreed may differ one day, and either may be the true source."""
    if not chosen or chosen[0].root == "request":
        return []
    first = chosen[0]
    return [
        place
        for place in origins.ranked()
        if place not in chosen
        and origins.at[place] >= origins.at[first]
        and place.keys[:1] != ("input",)
        and place.root != "request"
        and not _is_briefed(chosen)
        and not place.function
    ][: MAX_SOURCES - 1]


def _of_id(sites: Sites, site: Site, origins: FieldOrigins, chosen: list[Place]) -> list[str]:
    """An id may come from anywhere but the places whose ids look the same and have never been the right ones."""
    field = origins.field
    if _is_briefed(chosen):
        return [place.text for place in chosen]
    offered = Counter(
        [place for case in {case.number: case for case, _ in origins.rows}.values() for place in _offered(case)]
    )
    alike = [
        place
        for place in offered
        if (layout := sites.layout(site, place)) and field.looks_like(layout) and not is_plumbing(layout.name)
    ]
    rivals = [place for place in alike if place not in origins.at and offered[place] >= ROUTINELY]
    if origins.runs(range(len(origins.rows))) < MIN_RUNS_TO_KNOW_ALL:
        rivals = []
    # Places that repeat another's ids need no mention.
    rivals.sort(key=lambda place: (place.root == "calls", len(place.keys), place.text), reverse=True)
    firsts = {frozenset([str(one) for case, _ in origins.rows for one in case.held(place)]): place for place in rivals}
    wrong = sorted(
        firsts.values(), key=lambda place: (not related(field.keys, place.keys), -offered[place], place.text)
    )
    right = [place for place in chosen if place != REQUEST or not wrong]
    right += [REQUEST] if wrong and not any(_is_spoken(origins, place) for place in rivals) else []
    return [*[place.text for place in right], *[f"not {place.text}" for place in wrong[:MAX_SOURCES]], SEEN]


def _offered(case: Case) -> set[Place]:
    return {
        start._replace(keys=(*start.keys, *keys))
        for start, payload in case.offers()
        if start.keys != ("input",)
        for keys in payload.paths()
    }


def _is_spoken(origins: FieldOrigins, rival: Place) -> bool:
    """Whether users routinely say the wrong kind of id, so that their words cannot vouch for this one."""
    said = {case.number for case, _ in origins.rows if any(mentions(case.request, one) for one in case.held(rival)[:3])}
    return 2 * len(said) > origins.runs(range(len(origins.rows)))


def _terms(case: Case, field: Layout) -> Terms:
    terms: Terms = {}
    for start, payload in case.offers():
        if start.root != "context":
            for text, values in terms_in(payload, start).items():
                terms.setdefault(text, []).extend(values)
    of_calls = [text for text in terms if text.startswith("calls(") and "*" not in text and ".output" in text]
    terms |= {f"sum({text})": [sum(terms[text])] for text in of_calls if len(terms[text]) > 1}
    return terms | terms_in(case.made, Place(case.site.side), without=field.keys)
