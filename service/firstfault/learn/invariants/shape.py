"""Required fields, types, the formats of ids, signs of success, and searches that are never empty."""

import json
import re
from collections.abc import Iterator
from typing import Any

from firstfault.contracts.sources import EACH_KEY, EACH_VALUE, Keys
from firstfault.learn.candidate import UNLESS_ADMITTED, Candidate, Doubt
from firstfault.learn.chance import nearly_all
from firstfault.learn.layout import Layout, Sort
from firstfault.learn.links import cel_path, links, list_of
from firstfault.learn.sites import Site, Sites
from firstfault.learn.vocabulary import acts, good_flag, is_objection, searches
from firstfault.run.content import as_text
from firstfault.run.errors_in_results import words
from firstfault.run.statements import reports_success, reports_trouble
from firstfault.run.step import AGENT, HANDOFF, TOOL
from firstfault.run.values import is_mentioned, number

MIN_RUNS = 5
MIN_RUNS_FOR_MINOR_FIELDS = 16
MIN_RUNS_TO_FIND = 12
MIN_RUNS_TO_DECIDE = 8
MAX_LOOKS = 30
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
            yield from _subjects(sites, site)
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


def _nested(layout: Layout, keys: Keys, schema: dict[str, Any]) -> dict[str, Any]:
    for depth in reversed(range(len(keys))):
        if keys[depth] is not EACH_VALUE:
            schema = {"properties": {keys[depth]: schema}}
        else:
            schema = {"items" if (outer := layout.at(keys[:depth])) and outer.lists else "additionalProperties": schema}
    return schema


def _fields(site: Site, side: str, layout: Layout, name: str, about: str) -> Iterator[Candidate]:
    is_result = side != site.side
    # A built-in rule says more about a result that reports an error.
    excuse = " || ".join(filter(None, ["step.failed" * is_result, _another_kind(site, side, layout)]))
    for parent in layout:
        for key, field in parent.inner.items() if _depth(parent) < MAX_REQUIRED_DEPTH else ():
            if type(key) is not str or not nearly_all(field.count + field.nulls, len(parent.maps)):
                continue
            matters = is_result and _is_used(site, field)
            if is_result and not matters and parent.in_list:
                continue
            typed = _type(field) if matters else None
            for rule in filter(None, [{"required": [key]}, typed and {"properties": {key: typed}}]):
                yield Candidate(
                    id=name,
                    about=about,
                    at=site.at,
                    body={"schema": {side: _nested(layout, parent.keys, rule)}}
                    | ({"unless": excuse} if excuse else {}),
                    doubt=Doubt.PATTERN if is_result and not matters else Doubt.EITHER,
                    min_runs=MIN_RUNS if matters else MIN_RUNS_FOR_MINOR_FIELDS if is_result else MIN_RUNS_TO_FIND,
                )


def _depth(layout: Layout) -> int:
    return sum(type(key) is str for key in layout.keys)


def _is_used(site: Site, field: Layout) -> bool:
    """Whether a result's field decides something, or its values turn up in later calls or in the answer."""
    if field.scalars and (field.is_outcome or field.sort is Sort.FLAG):
        return True
    if field.scalars and field.sort is Sort.NUMBER and not site.acts and len(site.cases) >= MIN_RUNS_TO_DECIDE:
        return True
    cases = site.cases[:MAX_LOOKS]
    used = 0
    for case in cases:
        values = [value for inner in field.fields() for value in case.result[inner.keys]][:MAX_LOOKS]
        answer = as_text(output) if type(output := case.run.answer[0].output) in (str, dict) else ""
        used += any(
            is_mentioned(answer, one) or any(call.made.find(one) for call in case.later) for one in values if one
        )
    return 4 * used >= len(cases)


def _type(field: Layout) -> dict[str, Any] | None:
    if field.scalars and field.sort is Sort.NUMBER:
        if all(type(value) is str and number(value) is not None for value in field.scalars):
            return {"type": ["string", "null"], "pattern": "^[-+]?[0-9.]+$"}
        return None if any(type(value) is str for value in field.scalars) else {"type": ["number", "null"]}
    if field.maps and not (field.nulls or field.scalars or field.lists) and len(field.keys) == 1:
        return {"type": "object"} if field.name == "data" else None
    is_table = EACH_KEY in field.inner
    if not field.scalars and bool(field.lists) != bool(field.maps) and (field.lists or is_table):
        return {"type": ["object" if is_table else "array", "null"]}
    return None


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
            if field.is_outcome and field.is_category:
                reasons.append(f"!({path} in {json.dumps(sorted(set(field.scalars)))})")
            elif field.sort is Sort.FLAG and len(set(field.scalars)) == 1 and good_flag(key) is not None:
                reasons.append(f"{'!' * field.scalars[0]}{path}")
            elif field.lists and searches(site.name):
                reasons.append(f"size({path}) == 0")
    return " || ".join([*reasons, UNLESS_ADMITTED] if site.acts or not smaller else [*smaller, *reasons])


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
            needed = MIN_RUNS_TO_FIND if field in tokens else MIN_RUNS_FOR_MINOR_FIELDS
            yield _of_arguments(site, {"required": [key]}, Doubt.PATTERN, needed)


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
        if not field.keys or EACH_KEY in field.keys or not (prefix := field.prefix):
            continue
        # An id that must be the one in the brief needs no check of its looks.
        if all(case.received.find(value) for case in site.cases for value in case.made[field.keys]):
            continue
        if _abbreviates(prefix[:-1], field.name):
            rule: dict[str, Any] = {"pattern": f"^(?i){prefix}"}
        elif others := sorted(prefixes - {prefix}):
            # A field with a general name may take a new kind of id, but not one that is known to be something else.
            rule = {"not": {"type": "string", "pattern": f"^(?i)({'|'.join(others)})"}}
        else:
            continue
        yield _of_arguments(site, _nested(site.made, field.keys, rule), Doubt.RUN, MIN_RUNS)


def _abbreviates(prefix: str, name: str) -> bool:
    return any(re.match(".*".join(prefix), word) for word in [*words(name), "".join(words(name))])


def _successes(site: Site) -> Iterator[Candidate]:
    commits = site.acts and not site.guards
    signs = [(_sign_of_success(site.result, field, commits=commits), UNLESS_ADMITTED) for field in site.result]
    # A result that repeats somebody's prose may speak of trouble that is not its own.
    if commits and not any(field.sort is Sort.PROSE for field in site.made.fields()):
        signs.append(("!reports_trouble(output)", UNLESS_ADMITTED))
    for field in site.result.fields():
        is_batch = field.in_list and acts(site.name) is None and any(one.in_list for one in site.made.fields())
        if commits or is_batch:
            signs.append(_usual_outcome(site, field))
    for sign, excuse in signs:
        if sign:
            yield Candidate(
                id=f"{site.slug}-{'succeeds' if excuse == UNLESS_ADMITTED else 'ends-well'}",
                about=f"{site.label} does what it was asked, or the user is told that it did not",
                at=site.at,
                body={"expect": sign, "unless": excuse},
                doubt=Doubt.EITHER,
            )


def _usual_outcome(site: Site, field: Layout) -> tuple[str | None, str]:
    """A status that no run has shown is fine if it sounds like success, or if the answer gives it."""
    if (
        field.in_list
        and set(field.scalars) == {True}
        and field.name.lower().endswith(("ed", "ok", "sent", "done", "paid"))
    ):
        return _each(site.result, field, "{0}"), UNLESS_ADMITTED
    if not field.is_outcome or all(case.made.find(one) for case in site.cases for one in case.result[field.keys]):
        return None, ""
    others = sorted({word for word in field.scalars if not reports_success(word) and not reports_trouble(str(word))})
    if others and not field.is_category:
        return _each(site.result, field, "!reports_trouble({0})"), UNLESS_ADMITTED
    sign = f"(reports_success({{0}}) || {{0}} in {json.dumps(others)})" if others else "reports_success({0})"
    told = "reports_success({0}) || mentions(answer, {0})" if field.in_list else "mentions(answer, {0})"
    return _each(site.result, field, sign), f"{UNLESS_ADMITTED} || {_each(site.result, field, told)}"


def _each(result: Layout, field: Layout, condition: str) -> str | None:
    """In CEL, that the condition holds of the field, in every item if it has several."""
    each = list_of(field.keys)
    items, holder = cel_path("output", each[:-1]), result.at(each[:-1])
    root = "output" if not each else "x" if holder and holder.lists else f"{items}[x]"
    path = cel_path(root, field.keys[len(each) :])
    if not path or not items or not field.keys:
        return None
    return f"{items}.all(x, {condition.format(path)})" if each else condition.format(path)


def _sign_of_success(result: Layout, field: Layout, *, commits: bool) -> str | None:
    """Of a lookup or a guard, only the list of errors is one. That it says no is an answer."""
    if not commits and field.keys != ("errors",):
        return None
    if field.scalars and field.sort is Sort.FLAG and (good := good_flag(field.name)) is not None:
        return _each(result, field, "{}" if good else "!{}")
    if not is_objection(field.name) or field.keys[-1] is EACH_VALUE:
        return None
    is_count = field.scalars and field.sort is Sort.NUMBER
    return (
        _each(result, field, "size({}) == 0") if field.lists else _each(result, field, "{} == 0") if is_count else None
    )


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
            min_runs=MIN_RUNS_TO_FIND,
            category="empty_retrieval",
        )
