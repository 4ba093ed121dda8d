"""A step does its job, or the user is told that it did not: signs of success, and searches that find something."""

import json
from collections.abc import Iterator

from firstfault.learn.candidate import UNLESS_ADMITTED, Candidate, Doubt
from firstfault.learn.layout import Layout, Sort
from firstfault.learn.links import cel_path, list_of
from firstfault.learn.sites import Site, Sites
from firstfault.run.step import TOOL
from firstfault.values.english.fields import good_flag, is_objection, is_status
from firstfault.values.english.prose import reports_success, reports_trouble
from firstfault.values.english.tools import searches
from firstfault.values.paths import EACH_VALUE

MIN_RUNS_TO_FIND = 12
_SUCCEEDS = "succeeds", "reports no failure, or the user is told of it"
_ENDS_WELL = "ends-well", "ends in a status that means done, or the user is told the status"


def propose(sites: Sites) -> Iterator[Candidate]:
    for site in sites.of(TOOL):
        yield from _successes(site)
        yield from () if site.acts else _findings(site)


def _successes(site: Site) -> Iterator[Candidate]:
    commits = site.acts and not site.guards
    signs = [(_sign_of_success(site.result, field, commits=commits), UNLESS_ADMITTED) for field in site.result]
    is_batch = site.effect is None and any(one.in_list for one in site.made.fields())
    statuses = {one: _usual_outcome(site, one) for one in site.result.fields() if commits or (is_batch and one.in_list)}
    has_status = any(sign and not field.in_list and is_status(field.name) for field, (sign, _) in statuses.items())
    # A result that repeats somebody's prose may speak of trouble that is not its own.
    if commits and not has_status and not any(field.sort is Sort.PROSE for field in site.made.fields()):
        signs.append(("!reports_trouble(output)", UNLESS_ADMITTED))
    signs += statuses.values()
    for sign, excuse in signs:
        if sign:
            name, says = _SUCCEEDS if excuse == UNLESS_ADMITTED else _ENDS_WELL
            yield Candidate(
                id=f"{site.slug}-{name}",
                about=f"{site.label} {says}",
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
    # In a batch, one item that ends otherwise than every item so far is seldom a new kind of success.
    if field.in_list and field.is_category and len(set(field.scalars)) == 1:
        usual = f"{{0}} == {json.dumps(field.scalars[0])}"
        told = _each(site.result, field, f"{usual} || mentions(answer, {{0}})")
        return _each(site.result, field, usual), f'{UNLESS_ADMITTED} || mentions(answer, "already") || {told}'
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
