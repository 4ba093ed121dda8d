"""An id has the prefix of its kind, and an action is given the ids that it always has."""

import re
from collections.abc import Iterator
from typing import Any

from firstfault.learn.candidate import Candidate, Doubt
from firstfault.learn.chance import nearly_all
from firstfault.learn.layout import Layout, Sort
from firstfault.learn.links import links
from firstfault.learn.sites import Site, Sites
from firstfault.run.step import AGENT, HANDOFF, TOOL
from firstfault.values.english.names import words
from firstfault.values.paths import EACH_KEY

MIN_RUNS = 5
MIN_RUNS_FOR_TOKENS = 12
MIN_RUNS_TO_REQUIRE = 16


def propose(sites: Sites) -> Iterator[Candidate]:
    prefixes = _prefixes(sites)
    for site in sites.of(TOOL, HANDOFF, AGENT):
        yield from _id_formats(site, prefixes)
        yield from _subjects(sites, site) if site.acts else ()


def _subjects(sites: Sites, site: Site) -> Iterator[Candidate]:
    """An action keeps the ids that it always has, above all a receipt or token from an earlier action."""
    tokens = {link.field for link in links(sites, site) if not link.items.keys and sites.tool(link.place.tool).acts}
    for key, field in site.made.inner.items():
        if (
            type(key) is str
            and field.scalars
            and field.sort is Sort.ID
            and nearly_all(field.count, len(site.made.maps))
        ):
            needed = MIN_RUNS_FOR_TOKENS if field in tokens else MIN_RUNS_TO_REQUIRE
            yield _of_arguments(site, {"required": [key]}, Doubt.PATTERN, needed)


def _of_arguments(site: Site, schema: dict[str, Any], doubt: Doubt, min_runs: int) -> Candidate:
    return Candidate(
        id=f"{site.slug}-has-the-right-ids",
        about=f"{site.label} {'gives' if site.kind is AGENT else 'is given'} its usual ids, each of the right kind",
        at=site.at,
        body={"schema": {site.side: schema}},
        doubt=doubt,
        min_runs=min_runs,
    )


def _prefixes(sites: Sites) -> set[str]:
    layouts = [layout for site in sites.of(TOOL) for layout in (site.made, site.result)]
    layouts += [
        Layout([value for case in site.cases for value in case.context[(key,)]], (key,))
        for site in sites.of(TOOL)[:1]
        for key in site.cases[0].context.value
    ]
    return {prefix for layout in layouts for field in layout.fields() if (prefix := field.prefix)}


def _id_formats(site: Site, prefixes: set[str]) -> Iterator[Candidate]:
    for field in site.made.fields():
        if not field.keys or EACH_KEY in field.keys or not (prefix := field.prefix):
            continue
        # An id that must be the one in the brief needs no check of its looks.
        if all(case.received.find(value) for case in site.cases for value in case.made[field.keys]):
            continue
        if _abbreviates(prefix[:-1], field.name):
            rule: dict[str, Any] = {"pattern": f"(?i)^{prefix}"}
        elif others := sorted(prefixes - {prefix}):
            # A field with a general name may take a new kind of id, but not one that is known to be something else.
            rule = {"not": {"type": "string", "pattern": f"(?i)^({'|'.join(others)})"}}
        else:
            continue
        yield _of_arguments(site, site.made.schema(field.keys, rule), Doubt.RUN, MIN_RUNS)


def _abbreviates(prefix: str, name: str) -> bool:
    return any(re.match(".*".join(prefix), word) for word in [*words(name), "".join(words(name))])
