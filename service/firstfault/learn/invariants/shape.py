"""Results and handoffs have their usual fields, and the fields that matter keep their types."""

import json
from collections.abc import Iterator
from typing import Any

from firstfault.learn.candidate import UNLESS_ADMITTED, Candidate, Doubt
from firstfault.learn.chance import nearly_all
from firstfault.learn.layout import Layout, Sort
from firstfault.learn.links import cel_path
from firstfault.learn.sites import Site, Sites
from firstfault.run.step import AGENT, HANDOFF, TOOL
from firstfault.values.content import as_text
from firstfault.values.english.fields import good_flag
from firstfault.values.english.tools import searches
from firstfault.values.mentions import mentions
from firstfault.values.numbers import number
from firstfault.values.paths import EACH_KEY

MIN_RUNS = 5
MIN_RUNS_FOR_MINOR_FIELDS = 16
MIN_RUNS_FOR_HANDOFFS = 12
MIN_RUNS_TO_DECIDE = 8
MAX_LOOKS = 30
MAX_REQUIRED_DEPTH = 4
STILL_THE_SAME_KIND = 0.6
"""With a smaller share of its usual fields, a result is another kind of reply, such as "not found"."""


def propose(sites: Sites) -> Iterator[Candidate]:
    for site in sites.of(TOOL, HANDOFF, AGENT):
        if site.delegates or site.kind is AGENT:
            about = f"What {site.label} passes on has all its fields"
            yield from _fields(site, site.side, site.made, f"{site.slug}-is-complete", about)
        if site.kind is TOOL:
            about = f"The result of {site.label} has its usual fields and types"
            yield from _fields(site, "output", site.result, f"{site.slug}-result-shape", about)


def _fields(site: Site, side: str, layout: Layout, name: str, about: str) -> Iterator[Candidate]:
    is_result = side != site.side
    # A built-in rule says more about a result that reports an error.
    excuse = " || ".join(filter(None, ["step.failed" if is_result else "", _another_kind(site, side, layout)]))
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
                    body={"schema": {side: layout.schema(parent.keys, rule)}} | ({"unless": excuse} if excuse else {}),
                    doubt=Doubt.PATTERN if is_result and not matters else Doubt.EITHER,
                    min_runs=MIN_RUNS if matters else MIN_RUNS_FOR_MINOR_FIELDS if is_result else MIN_RUNS_FOR_HANDOFFS,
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
        used += any(mentions(answer, one) or any(call.made.find(one) for call in case.later) for one in values if one)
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
    if side == "input":
        return "".join(smaller)
    smaller = [f"({one} && {UNLESS_ADMITTED})" for one in smaller if site.kind is TOOL] or smaller
    reasons = []
    for key, field in core.inner.items():
        if type(key) is str and (path := cel_path(side, field.keys)):
            if field.is_outcome and field.is_category:
                reasons.append(f"!({path} in {json.dumps(sorted(set(field.scalars)))})")
            elif field.sort is Sort.FLAG and len(set(field.scalars)) == 1 and good_flag(key) is not None:
                reasons.append(f"{'!' * field.scalars[0]}{path}")
            elif field.lists and searches(site.name):
                reasons.append(f"size({path}) == 0")
    return " || ".join(
        [*reasons, UNLESS_ADMITTED] if site.acts or (not smaller and site.kind is TOOL) else [*smaller, *reasons]
    )
