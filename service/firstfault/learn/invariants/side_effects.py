"""An action happens at most once for a key, and what it leaves open is closed."""

from collections.abc import Iterator

from firstfault.checks.subjects import is_per_attempt
from firstfault.learn.candidate import UNLESS_ADMITTED, Candidate, Doubt
from firstfault.learn.chance import nearly_all
from firstfault.learn.layout import Layout, Sort
from firstfault.learn.links import cel_path, links
from firstfault.learn.sites import Site, Sites
from firstfault.learn.vocabulary import guards, leaves_open, may_repeat
from firstfault.run.step import TOOL

MIN_RUNS = 6
MIN_RUNS_FOR_UNNAMED_DUTIES = 15


def propose(sites: Sites) -> Iterator[Candidate]:
    actions = [site for site in sites.of(TOOL) if site.acts]
    for site in actions:
        yield from _once(sites, site)
        for other in actions:
            if other is not site:
                yield from _followed(site, other)


def _once(sites: Sites, site: Site) -> Iterator[Candidate]:
    # A second attempt may come with a new approval or idempotency key, and is the same act all the same.
    tokens = {link.field.keys for link in links(sites, site) if not link.items.keys and guards(link.place.tool)}
    key = [
        path
        for field in _parts(site.made)
        if field.count == len(site.made.maps) and field.keys not in tokens and not is_per_attempt(field.name)
        if (field.lists or field.sort not in (Sort.PROSE, Sort.FLAG)) and (path := cel_path("input", field.keys))
    ]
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


def _followed(site: Site, other: Site) -> Iterator[Candidate]:
    met = {case: calls for case in site.cases if (calls := [call for call in case.later if call.site is other])}
    if not nearly_all(len(met), len(site.cases)):
        return
    is_named = leaves_open(site.name, other.name)
    # What a guard allows need not be done.
    if guards(site.name) and not leaves_open(site.name, ""):
        return
    matches = [
        f"{theirs_path} == {ours_path}"
        for side, layout in (("output", site.result), ("input", site.made))
        for ours in layout.fields()
        for theirs in other.made.fields()
        if ours.sort is theirs.sort is Sort.ID
        and (ours_path := cel_path(side, ours.keys))
        and (theirs_path := cel_path("that.input", theirs.keys))
        and all(
            any(
                call.made[theirs.keys] == (case.result if side == "output" else case.made)[ours.keys] != []
                for call in calls
            )
            for case, calls in met.items()
        )
    ]
    if is_named or matches:
        yield Candidate(
            id=f"{site.slug}-then-{other.slug}",
            about=f"{site.label} is followed by {'a matching ' * bool(matches)}{other.label}",
            at=site.at,
            body={"followed_by": other.at | ({"where": matches[0]} if matches else {}), "unless": UNLESS_ADMITTED},
            doubt=Doubt.EITHER if is_named else Doubt.PATTERN,
            min_runs=MIN_RUNS if is_named else MIN_RUNS_FOR_UNNAMED_DUTIES,
        )
