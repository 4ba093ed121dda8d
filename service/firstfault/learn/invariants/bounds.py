"""A search's results lie within its range, and an action stays within a limit that a lookup gave."""

from collections.abc import Iterator
from itertools import permutations

from firstfault.learn.candidate import UNLESS_ADMITTED, Candidate, Doubt
from firstfault.learn.chance import by_luck, is_significant, nearly_all, rate
from firstfault.learn.layout import Layout, Sort, related
from firstfault.learn.payload import Place
from firstfault.learn.sites import Site, Sites
from firstfault.run.step import TOOL
from firstfault.values.english.fields import bound
from firstfault.values.equality import compare

MIN_RUNS = 4
TRIED = 5


def propose(sites: Sites) -> Iterator[Candidate]:
    for site in sites.of(TOOL):
        yield from _in_order(site)
        if not site.acts:
            yield from _ranges(site)
        elif not site.guards:
            for other in sites.of(TOOL):
                yield from () if other.acts else _limits(site, other)


def _in_order(site: Site) -> Iterator[Candidate]:
    """A period does not end before it begins."""
    fields = [field for field in site.made.fields() if field.sort in (Sort.DATE, Sort.NUMBER) and not field.in_list]
    for first, last in permutations(fields, 2):
        is_named = first.sort is last.sort and (bound(first.name), bound(last.name)) == ("min", "max")
        ours, theirs = site.own(first.keys), site.own(last.keys)
        if (is_named or first.sort is last.sort is Sort.DATE) and _keeps(site, ours, "max", theirs, by_name=True):
            yield Candidate(
                id=f"{site.slug}-range-in-order",
                about=f"The range that {site.label} is given does not end before it begins",
                at=site.at,
                body={"within": {ours.text: {"max": theirs.text}}},
                doubt=Doubt.RUN if is_named else Doubt.EITHER,
                min_runs=MIN_RUNS if is_named else 2 * MIN_RUNS,
            )


def _ranges(site: Site) -> Iterator[Candidate]:
    for limit in site.made.fields():
        if limit.in_list or not (side := bound(limit.name)):
            continue
        for field in site.result.fields():
            alike = field.sort is limit.sort is Sort.DATE or (field.is_money and limit.is_money)
            ours, theirs = Place("output", field.keys), Place("input", limit.keys)
            if field.in_list and alike and _keeps(site, ours, side, theirs):
                yield Candidate(
                    id=f"{site.slug}-result-in-range",
                    about=f"What {site.label} finds lies in the range that was asked for",
                    at=site.at,
                    body={"within": {ours.text: {side: theirs.text}}, "unless": UNLESS_ADMITTED},
                    doubt=Doubt.EITHER,
                    min_runs=MIN_RUNS,
                    category="state_error",
                )


def _limits(site: Site, other: Site) -> Iterator[Candidate]:
    for limit in filter(_is_ceiling, other.result.fields()):
        for field in site.made.fields():
            alike = (field.is_money and limit.is_money) or _are_counts(field, limit)
            ours, theirs = site.own(field.keys), Place("calls", ("output", *limit.keys), other.name)
            if alike and not field.in_list and _keeps(site, ours, "max", theirs, by_name=True):
                yield Candidate(
                    id=f"{site.slug}-within-{other.slug}",
                    about=f"{site.label} stays within the limit that {other.label} gave",
                    at=site.at,
                    body={"within": {ours.text: {"max": theirs.text}}},
                    doubt=Doubt.EITHER,
                    min_runs=2 * MIN_RUNS,
                )


def _is_ceiling(field: Layout) -> bool:
    return field.sort is Sort.NUMBER and any(type(key) is str and bound(key) == "max" for key in field.keys[-2:])


def _are_counts(field: Layout, limit: Layout) -> bool:
    is_count = field.sort is Sort.NUMBER and not field.is_money and not limit.is_money
    return is_count and (related(field.keys, limit.keys) or field.name.lower() in ("qty", "quantity"))


def _keeps(site: Site, ours: Place, side: str, theirs: Place, *, by_name: bool = False) -> bool:
    """`by_name` is for a limit so far above the values that another run's would do as well."""
    rows = [(values, limits) for case in site.cases if (values := case.held(ours)) and (limits := case.held(theirs))]
    beyond = -1 if side == "min" else 1

    def count(shift: int) -> int:
        return sum(
            all(any(compare(value, limit) in (0, -beyond) for limit in rows[row - shift][1]) for value in values)
            for row, (values, _) in enumerate(rows)
        )

    if len(rows) < MIN_RUNS or not nearly_all(held := count(0), len(rows)):
        return False
    return by_name or is_significant(
        by_luck(held, len(rows), rate(count(len(rows) // 3) + count(2 * len(rows) // 3), 2 * len(rows))), TRIED
    )
