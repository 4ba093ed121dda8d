"""Required fields, types, the formats of ids, signs of success, and searches that are never empty."""

import json
import re
from collections.abc import Iterator
from typing import Any

from firstfault.contracts.sources import EACH_KEY, EACH_VALUE, Keys
from firstfault.learn.candidate import UNLESS_ADMITTED, Candidate, Doubt
from firstfault.learn.chance import nearly_all
from firstfault.learn.layout import Layout, Sort
from firstfault.learn.links import cel_path, list_of
from firstfault.learn.sites import Site, Sites
from firstfault.learn.vocabulary import good_flag, is_objection, is_status, searches
from firstfault.run.errors_in_results import words
from firstfault.run.step import AGENT, HANDOFF, TOOL

MIN_RUNS = 5
MIN_RUNS_FOR_MINOR_FIELDS = 12
MAX_REQUIRED_DEPTH = 4
STILL_THE_SAME_KIND = 0.6
"""With a smaller share of its usual fields, a result is another kind of reply, such as "not found"."""


def propose(sites: Sites) -> Iterator[Candidate]:
    prefixes = _prefixes(sites)
    for site in sites.of(TOOL, HANDOFF, AGENT):
        yield from _id_formats(site, prefixes)
        if site.delegates or site.kind is AGENT:
            yield from _fields(
                site,
                site.side,
                site.made,
                f"{site.slug}-is-complete",
                f"What {site.label} passes on has all its fields",
            )
        elif site.acts:
            yield from _subjects(site)
        if site.kind is TOOL:
            yield from _fields(
                site,
                "output",
                site.result,
                f"{site.slug}-result-shape",
                f"The result of {site.label} has its usual fields and types",
            )
            yield from _successes(site)
            yield from () if site.acts else _findings(site)


def _nested(keys: Keys, schema: dict[str, Any]) -> dict[str, Any]:
    for key in reversed(keys):
        schema = {"items": schema} if key is EACH_VALUE else {"properties": {key: schema}}
    return schema


def _fields(site: Site, side: str, layout: Layout, name: str, about: str) -> Iterator[Candidate]:
    if not layout.maps and not layout.lists:
        return
    # A built-in rule says more about a result that reports an error.
    excuse = " || ".join(filter(None, ["step.failed" * (side != site.side), _another_kind(site, side, layout)]))
    for parent in layout:
        if (
            EACH_KEY in parent.inner
            or sum(type(key) is str for key in parent.keys) >= MAX_REQUIRED_DEPTH
            or _in_table(layout, parent.keys)
        ):
            continue
        for key, field in parent.inner.items():
            if type(key) is not str or not nearly_all(field.count + field.nulls, len(parent.maps)):
                continue
            matters = field.scalars and (field.sort in (Sort.ID, Sort.NUMBER, Sort.DATE) or is_status(key))
            rules: list[dict[str, Any]] = [{"required": [key]}]
            if field.sort is Sort.NUMBER and len(kinds := {type(value) is str for value in field.scalars}) == 1:
                rules.append({"properties": {key: {"type": ["string" if True in kinds else "number", "null"]}}})
            for rule in rules:
                schema = _nested(parent.keys, rule)
                yield Candidate(
                    id=name,
                    about=about,
                    at=site.at,
                    body={"schema": {side: schema}} | ({"unless": excuse} if excuse else {}),
                    doubt=Doubt.EITHER if side == site.side else Doubt.PATTERN,
                    min_runs=MIN_RUNS if (matters or field.lists) and side != site.side else MIN_RUNS_FOR_MINOR_FIELDS,
                )


def _in_table(layout: Layout, keys: Keys) -> bool:
    return any((outer := layout.at(keys[:depth])) and EACH_KEY in outer.inner for depth in range(len(keys)))


def _another_kind(site: Site, side: str, layout: Layout) -> str:
    """When a value is no drift of the usual one, but a reply that healthy runs just have not shown yet."""
    core = layout.core
    whole = cel_path(side, core.keys)
    if not core.maps or not whole:
        return ""
    fewest = min(map(len, core.maps))
    smaller = [f"size({whole}) < {round(STILL_THE_SAME_KIND * fewest)}"] if fewest > 2 else []
    if side == site.side:
        return "".join(smaller)
    reasons = []
    for key, field in core.inner.items():
        if type(key) is str and (path := cel_path(side, field.keys)):
            if is_status(key) and field.is_category:
                reasons.append(f"!({path} in {json.dumps(sorted(set(field.scalars)))})")
            elif field.sort is Sort.FLAG and len(set(field.scalars)) == 1 and good_flag(key) is not None:
                reasons.append(f"{'!' * field.scalars[0]}{path}")
            elif field.lists and searches(site.name):
                reasons.append(f"size({path}) == 0")
    return " || ".join([*reasons, UNLESS_ADMITTED] if site.acts or not smaller else [*smaller, *reasons])


def _subjects(site: Site) -> Iterator[Candidate]:
    for key, field in site.made.inner.items():
        if (
            type(key) is str
            and field.scalars
            and field.sort is Sort.ID
            and nearly_all(field.count, len(site.made.maps))
        ):
            yield _of_arguments(site, {"required": [key]}, Doubt.PATTERN, 2 * MIN_RUNS_FOR_MINOR_FIELDS)


def _of_arguments(site: Site, schema: dict[str, Any], doubt: Doubt, min_runs: int) -> Candidate:
    return Candidate(
        id=f"{site.slug}-ids-of-the-right-kind",
        about=f"Each id that {site.label} {'gives' if site.kind is AGENT else 'is given'} is of the right kind",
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
        if not field.keys or _in_table(site.made, field.keys) or not (prefix := field.prefix):
            continue
        if _abbreviates(prefix[:-1], field.name):
            rule: dict[str, Any] = {"pattern": f"^(?i){prefix}"}
        elif others := sorted(prefixes - {prefix}):
            # A field with a general name may take a new kind of id, but not one that is known to be something else.
            rule = {"not": {"type": "string", "pattern": f"^(?i)({'|'.join(others)})"}}
        else:
            continue
        yield _of_arguments(site, _nested(field.keys, rule), Doubt.RUN, MIN_RUNS)


def _abbreviates(prefix: str, name: str) -> bool:
    return any(re.match(".*".join(prefix), word) for word in [*words(name), "".join(words(name))])


def _successes(site: Site) -> Iterator[Candidate]:
    commits = site.acts and not site.guards
    signs = [_sign_of_success(field, commits=commits) for field in site.result]
    if commits:
        # A result that repeats somebody's prose may speak of trouble that is not its own.
        wordy = any(field.sort is Sort.PROSE for field in site.made.fields())
        statuses = [field for field in site.result.fields() if is_status(field.name)]
        signs += [_each(field, "!reports_trouble({})") for field in statuses] if wordy else ["!reports_trouble(output)"]
    for sign in filter(None, signs):
        yield Candidate(
            id=f"{site.slug}-succeeds",
            about=f"{site.label} does what it was asked, or the user is told that it did not",
            at=site.at,
            body={"expect": sign, "unless": UNLESS_ADMITTED},
            doubt=Doubt.EITHER,
        )


def _each(field: Layout, condition: str) -> str | None:
    each = list_of(field.keys)
    path, items = cel_path("x" if each else "output", field.keys[len(each) :]), cel_path("output", each[:-1])
    if not path or not items or not field.keys:
        return None
    return f"{items}.all(x, {condition.format(path)})" if each else condition.format(path)


def _sign_of_success(field: Layout, *, commits: bool) -> str | None:
    """Of a lookup or a guard, only the list of errors is one. That it says no is an answer."""
    if not commits and field.keys != ("errors",):
        return None
    if field.scalars and field.sort is Sort.FLAG and (good := good_flag(field.name)) is not None:
        return _each(field, "{}" if good else "!{}")
    if not is_objection(field.name) or field.keys[-1] is EACH_VALUE:
        return None
    is_count = field.scalars and field.sort is Sort.NUMBER
    return _each(field, "size({}) == 0") if field.lists else _each(field, "{} == 0") if is_count else None


def _findings(site: Site) -> Iterator[Candidate]:
    lists = [field for field in site.result if field.lists and not field.in_list and not is_objection(field.name)]
    path = cel_path("output", lists[0].keys) if searches(site.name) and len(lists) == 1 else None
    if path and lists[0].lists.count([]) <= 1:
        yield Candidate(
            id=f"{site.slug}-finds-something",
            about=f"{site.label} finds something, or the user is told that it did not",
            at=site.at,
            body={"expect": f"size({path}) > 0", "unless": UNLESS_ADMITTED},
            doubt=Doubt.EITHER,
            min_runs=MIN_RUNS_FOR_MINOR_FIELDS,
            category="empty_retrieval",
        )
