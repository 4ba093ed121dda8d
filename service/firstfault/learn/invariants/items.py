"""Arguments that were taken from one list item, or from one call, stay together."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from firstfault.contracts.source_text import spell
from firstfault.contracts.sources import EACH_VALUE, Keys
from firstfault.learn.candidate import Candidate, Doubt
from firstfault.learn.chance import by_luck, is_significant, nearly_all, rate
from firstfault.learn.layout import Layout, Sort, related
from firstfault.learn.links import Link, cel_path, links, list_of, values_at
from firstfault.learn.payload import Place
from firstfault.learn.sites import Case, Site, Sites, slug
from firstfault.learn.vocabulary import good_flag
from firstfault.run.step import AGENT, HANDOFF, TOOL
from firstfault.run.values import Pool, is_mentioned

MIN_RUNS = 3
TRIED = 50


class Choice(NamedTuple):
    case: Case
    ours: Any
    """The arguments, or the one of their items that holds the id."""
    item: Any
    beside: list[Any]


def propose(sites: Sites) -> Iterator[Candidate]:
    for site in sites.of(TOOL, HANDOFF, AGENT):
        taken = set()
        # One id is enough to pick an item, and a real id is better than a name.
        for link in sorted(links(sites, site), key=lambda link: (link.field.sort is not Sort.ID, len(link.key))):
            group = (link.items, list_of(link.field.keys), link.field.keys if link.field.sort is Sort.ID else None)
            if group not in taken and (link.field.sort is Sort.ID or all(other[:2] != group[:2] for other in taken)):
                taken.add(group)
                yield from _of_link(site, link)


def _of_link(site: Site, link: Link) -> Iterator[Candidate]:
    each = list_of(link.field.keys)
    root, listed = ("item", cel_path(site.side, each[:-1])) if each else (site.side, "")
    if listed is None:
        return
    choices = [
        Choice(case, ours, *picked)
        for case in site.cases
        for ours in values_at(case.made.value, each)[:3]
        for value in values_at(ours, link.field.keys[len(each) :])
        if (picked := link.pick(case, value))
    ]
    thing = next((key for key in reversed(link.items.keys) if type(key) is str and key != "output"), link.place.tool)

    def candidate(more: dict[str, Any], doubt: Doubt, *, of_result: bool = False) -> Candidate:
        key = {spell("", link.key): spell(root, link.field.keys[len(each) :])}
        loop = (
            {"when": f"has({listed})", "for_each": listed}
            if each and each[:-1]
            else {"for_each": listed}
            if each
            else {}
        )
        one = f"one of the {thing}" if link.items.keys else f"one {thing} call"
        return Candidate(
            id=f"{site.slug}-{'result-' * of_result}fits-{slug(thing or 'brief')}",
            about=f"What {site.label} {'returns' if of_result else 'is given'} belongs to {one}, the one that its id names",
            at=site.at,
            body=loop | {"same_item": {"of": link.items.text, "key": key, **more}},
            doubt=doubt,
            min_runs=MIN_RUNS,
        )

    for place, field in _our_fields(site, link, each, root):
        if keys := _counterpart(link, choices, place, field, each):
            doubt = Doubt.RUN if field.sort is Sort.ID else Doubt.EITHER
            yield candidate(
                {"has": {spell("", keys): place.text}}, doubt, of_result=place.root == "output" != site.side
            )
    for keys, field in link.fields.items() if link.items.keys else ():
        if EACH_VALUE in keys:
            continue
        if site.acts and (value := _always_chosen(choices, keys, field)) is not None:
            yield candidate({"has": {spell("", keys): value}}, Doubt.EITHER)
        if (
            field.sort in (Sort.ID, Sort.WORD)
            and not field.is_category
            and not each
            and _is_named_by_user(choices, keys)
        ):
            yield candidate({"named_by": [spell("", keys)]}, Doubt.EITHER)


def _our_fields(site: Site, link: Link, each: Keys, root: str) -> Iterator[tuple[Place, Layout]]:
    for field in site.made.fields():
        if field is not link.field and field.keys[: len(each)] == each and field.sort not in (Sort.PROSE, Sort.FLAG):
            yield Place(root, field.keys[len(each) :]), field
    for field in () if each else site.result.fields():
        if (
            (field.sort in (Sort.ID, Sort.DATE) or field.is_money)
            and not field.in_list
            and not site.made.at(field.keys)
        ):
            yield Place("output", field.keys), field
    for field in site.received.fields() if link.items.keys and link.place.root == "calls" and not each else ():
        if field.sort in (Sort.ID, Sort.DATE) and not field.in_list and field.keys:
            yield Place("received", field.keys), field


def _counterpart(link: Link, choices: list[Choice], place: Place, field: Layout, each: Keys) -> Keys | None:
    """The item's field that holds the same as ours, more often than another run's item would."""
    own = place.root in ("item", link.site.side)
    rows = [
        (choice, values)
        for choice in choices
        if (values := values_at(choice.ours, place.keys) if own else choice.case.held(place))
    ]
    runs = len({choice.case.number for choice, _ in rows})
    if runs < MIN_RUNS:
        return None
    best: list[tuple[int, bool, int, Keys]] = []
    for keys, theirs in link.fields.items():
        is_related = related(keys, field.keys)
        if keys == link.key or theirs.sort is not field.sort or not (own or is_related):
            continue
        pools = [Pool(values_at(choice.item, keys)) for choice, _ in rows]
        held = sum(_holds_all(pool, values) for pool, (_, values) in zip(pools, rows, strict=True))
        if nearly_all(held, len(rows)):
            shifted = [pools[(position + len(rows) // 2) % len(rows)] for position in range(len(rows))]
            lucky = sum(_holds_all(pool, values) for pool, (_, values) in zip(shifted, rows, strict=True))
            probability = by_luck(held * runs // len(rows), runs, rate(lucky, len(rows)))
            if is_significant(probability, 1 if is_related else TRIED):
                best.append((-held, not is_related, len(keys), keys))
    best.sort(key=lambda found: found[:3])
    # With two fields that fit equally well, there is no telling which is meant.
    return best[0][3] if best and (len(best) == 1 or best[0][:2] != best[1][:2]) else None


def _holds_all(pool: Pool, values: list[Any]) -> bool:
    return all(type(value) not in (dict, list) and value in pool for value in values)


def _always_chosen(choices: list[Choice], keys: Keys, field: Layout) -> str | bool | None:
    """The flag or status that the chosen item has, although others on offer lack it."""
    if field.sort is not Sort.FLAG and not (field.is_category and len(set(field.scalars)) == 2):
        return None
    chosen = [value for choice in choices for value in values_at(choice.item, keys)]
    usual = max(chosen, key=chosen.count, default=None)
    offered = [value for choice in choices for item in choice.beside for value in values_at(item, keys)]
    if not nearly_all(chosen.count(usual), len(chosen)) or offered.count(usual) == len(offered):
        return None
    probability = by_luck(chosen.count(usual), len(chosen), rate(offered.count(usual), len(offered)))
    if good_flag(field.name) is not usual and not is_significant(probability, TRIED):
        return None
    return usual if type(usual) is bool else json.dumps(usual)


def _is_named_by_user(choices: list[Choice], keys: Keys) -> bool:
    """Whether, when the user's words name some of the items by this field, the chosen one is among those."""
    luck, held, cases = 1.0, 0, 0
    for choice in choices:
        named = [
            item
            for item in choice.beside
            if any(is_mentioned(choice.case.request, one) for one in values_at(item, keys))
        ]
        if 0 < len(named) < len(choice.beside):
            cases += 1
            if any(item is choice.item for item in named):
                held, luck = held + 1, luck * len(named) / len(choice.beside)
    return held >= MIN_RUNS and nearly_all(held, cases) and is_significant(luck * cases ** (cases - held), 1)
