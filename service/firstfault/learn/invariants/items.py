"""Arguments that were taken from one list item, or from one call, stay together. The item is one that may be chosen."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import permutations
from typing import Any, NamedTuple

from firstfault.contracts.forms.same_item import named_items
from firstfault.learn.candidate import Candidate, Doubt
from firstfault.learn.chance import by_luck, is_significant, nearly_all, rate
from firstfault.learn.layout import Layout, Sort, related
from firstfault.learn.links import Link, cel_path, links, list_of, values_at
from firstfault.learn.payload import Place
from firstfault.learn.sites import Case, Sites, slug
from firstfault.run.step import AGENT, HANDOFF, TOOL
from firstfault.values.english.fields import CONTAINERS, good_flag, is_default, is_name, is_status
from firstfault.values.english.prose import reports_trouble
from firstfault.values.numbers import number
from firstfault.values.paths import EACH_VALUE, Keys, spell
from firstfault.values.pool import Pool

MIN_RUNS = 3
MIN_RUNS_FOR_ONE_STATE = 8
TRIED = 50
MAX_PICKS_OF_A_CASE = 3
MAX_NUMBERS = 6
NAMED_BY_LUCK = 0.13
"""That a choice follows the user's words needs less proof than that two fields agree: three times of two items."""
SINGLED_OUT = 0.6
"""A field that fits a larger share of the items names none of them."""


class Choice(NamedTuple):
    case: Case
    ours: Any
    """The arguments, or the one of their items that holds the id."""
    item: Any
    beside: list[Any]


def propose(sites: Sites) -> Iterator[Candidate]:
    for site in sites.of(TOOL, HANDOFF, AGENT):
        taken = set()
        for link in sorted(links(sites, site), key=lambda link: len(link.key)):
            if (link.items, link.field.keys) not in taken and (picks := _Picks(link)).listed is not None:
                taken.add((link.items, link.field.keys))
                yield from picks.agreements()
                yield from (*picks.qualities(), *picks.names()) if link.items.keys else ()


class _Picks:
    """The items that one argument picked, over all runs."""

    def __init__(self, link: Link) -> None:
        self._link, self._site = link, link.site
        each = list_of(link.field.keys)
        self._several = each == link.field.keys
        """Whether the argument is a plain list of ids."""
        self._each = () if self._several else each
        self._root = "item" if self._each else link.site.side
        self.listed = cel_path(link.site.side, each[:-1]) if self._each else ""
        self._choices = [
            Choice(case, ours, *picked)
            for case in link.site.cases
            for ours in values_at(case.made.value, self._each)[:MAX_PICKS_OF_A_CASE]
            for value in values_at(ours, self._inside(link.field))[:MAX_PICKS_OF_A_CASE]
            if (picked := link.pick(case, value))
        ]

    def _inside(self, field: Layout) -> Keys:
        return field.keys[len(self._each) :]

    def _candidate(self, more: dict[str, Any], doubt: Doubt = Doubt.EITHER, *, of_result: bool = False) -> Candidate:
        link, site = self._link, self._site
        names = [key for key in link.items.keys if type(key) is str and key not in CONTAINERS]
        thing = names[-1] if names else link.place.tool or "brief"
        key = {spell("", link.key): spell(self._root, self._inside(link.field))}
        loop = {"when": f"has({self.listed})"} if self._each[:-1] else {}
        loop |= {"for_each": self.listed} if self.listed else {}
        one = f"{'item' if link.items.keys else 'call'} of {thing}"
        return Candidate(
            id=f"{site.slug}-{'result-' * of_result}fits-{slug(thing)}",
            about=f"What {site.label} {'returns' if of_result else 'is given'} fits the {one} that it names",
            at=site.at,
            body=loop | {"same_item": {"of": link.items.text, "key": key, **more}},
            doubt=doubt,
        )

    def agreements(self) -> Iterator[Candidate]:
        for place, field in () if self._several else self._our_fields():
            if keys := self._counterpart(place, field):
                doubt = Doubt.RUN if field.sort is Sort.ID else Doubt.EITHER
                of_result = place.root == "output" and self._site.side == "input"
                yield self._candidate({"has": {spell("", keys): place.text}}, doubt, of_result=of_result)

    def _our_fields(self) -> Iterator[tuple[Place, Layout]]:
        site, link, each = self._site, self._link, self._each
        for field in site.made.fields():
            is_plain = field.sort not in (Sort.PROSE, Sort.FLAG)
            if field is not link.field and field.keys[: len(each)] == each and is_plain:
                yield Place(self._root, self._inside(field)), field
        others = [] if each else [("output", site.result)]
        others += [("received", site.received)] if others and link.items.keys and link.place.root == "calls" else []
        for root, layout in others:
            for field in layout.fields():
                is_distinct = field.sort in (Sort.ID, Sort.DATE) or field.is_money
                is_briefed = root == "received" and field.sort in (Sort.NUMBER, Sort.WORD)
                if field.keys and (is_briefed or (is_distinct and not field.in_list)) and not site.made.at(field.keys):
                    yield Place(root, field.keys), field

    def _counterpart(self, place: Place, field: Layout) -> Keys | None:
        """The item's field that holds the same as ours, more often than another run's item would."""
        own = place.root == self._root
        rows = [
            (choice, values)
            for choice in self._choices
            if (values := values_at(choice.ours, place.keys) if own else choice.case.held(place))
        ]
        runs = len({choice.case.number for choice, _ in rows})
        best: list[tuple[int, bool, Keys]] = []
        for keys, theirs in self._link.fields.items() if runs >= MIN_RUNS else ():
            is_related = related(keys, field.keys)
            if keys == self._link.key or theirs.sort is not field.sort or not (own or is_related):
                continue
            pools = [Pool(values_at(choice.item, keys)) for choice, _ in rows]
            held, lucky = (
                sum(_holds_all(pools[row - shift], values) for row, (_, values) in enumerate(rows))
                for shift in (0, len(rows) // 2)
            )
            probability = by_luck(held * runs // len(rows), runs, rate(lucky, len(rows)))
            if nearly_all(held, len(rows)) and is_significant(probability, 1 if is_related else TRIED):
                best.append((-held, not is_related, keys))
        best.sort(key=lambda found: found[:2])
        # With two fields that fit equally well, there is no telling which is meant.
        return best[0][2] if best and (len(best) == 1 or best[0][:2] != best[1][:2]) else None

    def qualities(self) -> Iterator[Candidate]:
        site = self._site
        commits = site.acts or site.delegates
        for keys, field in self._link.fields.items():
            if EACH_VALUE in keys:
                continue
            name = spell("", keys)
            if commits and field.sort is Sort.FLAG and (flag := self._always_chosen(keys, field)) is not None:
                yield self._candidate({"has": {name: flag}})
            if field.sort is Sort.NUMBER and (ratio := self._ratio(keys)):
                yield self._candidate({"has": {name: ratio}})
            if field.is_category and field.is_outcome and (shunned := self._never_chosen(keys)):
                yield Candidate(
                    id=f"{site.slug}-picks-by-{slug(field.name)}",
                    about=f"{site.label} is not given an item whose {field.name} rules it out",
                    at=site.at,
                    body={"expect": f"!{shunned}"},
                    doubt=Doubt.EITHER,
                )

    def names(self) -> Iterator[Candidate]:
        """When the user's words single out some of the items, the chosen one is among those."""
        sure, likely = [], []
        # Judged one by one, each item of a whole list would have to be named.
        for keys, field in () if self._each else self._link.fields.items():
            is_count = field.sort is Sort.NUMBER and not field.is_money and type(field.scalars[0]) is not str
            if EACH_VALUE not in keys and field.sort is not Sort.FLAG and not is_status(field.name) and not is_count:
                held, cases, luck = self._follow_the_user([keys])
                if 3 * held > 2 * cases and luck <= SINGLED_OUT**held:
                    likely.append(keys)
                    sure += [keys] if held == cases else []
        # The user may name one item by one field and another by a second, so that neither holds alone.
        trials = [(fields, *self._follow_the_user(fields)) for fields in (likely, sure)]
        for fields, held, cases, luck in sorted(trials, key=lambda trial: trial[2] - trial[1]):
            is_shown = held >= MIN_RUNS and nearly_all(held, cases) and luck * cases ** (cases - held) <= NAMED_BY_LUCK
            if is_shown or (held == cases > 0 and any(is_name(str(keys[-1])) for keys in fields)):
                yield self._candidate({"named_by": [spell("", keys) for keys in fields]})
                return

    def _chosen(self, keys: Keys) -> list[Any]:
        return [value for choice in self._choices for value in values_at(choice.item, keys)]

    def _offered(self, keys: Keys) -> list[Any]:
        return [value for choice in self._choices for item in choice.beside for value in values_at(item, keys)]

    def _ratio(self, keys: Keys) -> str | None:
        """A total that is a count times the item's own rate, such as its price."""
        fields = [
            one for one in self._site.made.fields() if one.sort is Sort.NUMBER and list_of(one.keys) == self._each
        ]
        for whole, count in permutations(map(self._inside, fields[:MAX_NUMBERS]), 2):
            rows = [
                [*values_at(c.ours, whole), *values_at(c.ours, count), *values_at(c.item, keys)] for c in self._choices
            ]
            numbers = [[number(value) or 0 for value in row] for row in rows if len(row) == 3]
            rates = [rate for total, times, rate in numbers if total and abs(total - times * rate) < 1e-6]
            if nearly_all(len(rates), len(rows)) and len(set(rates)) > 1 and len(rates) > MIN_RUNS:
                return f"{spell(self._root, whole)} / {spell(self._root, count)}"
        return None

    def _always_chosen(self, keys: Keys, field: Layout) -> bool | None:
        """The flag that the chosen item has, although others on offer lack it."""
        chosen, offered = self._chosen(keys), self._offered(keys)
        usual = 2 * chosen.count(True) > len(chosen)
        if not nearly_all(chosen.count(usual), len(chosen)) or offered.count(usual) == len(offered):
            return None
        probability = by_luck(chosen.count(usual), len(chosen), rate(offered.count(usual), len(offered)))
        is_rule = is_significant(probability, TRIED) and not is_default(field.name)
        return usual if is_rule or good_flag(field.name) is usual else None

    def _never_chosen(self, keys: Keys) -> str | None:
        """In CEL, that the item has a status which was often on offer and never taken."""
        chosen, offered = self._chosen(keys), Counter(self._offered(keys))
        # If all that were taken are in one state, that state is the likely reason.
        is_rule = len(set(chosen)) == 1 and len(chosen) >= MIN_RUNS_FOR_ONE_STATE
        shunned = sorted(
            word
            for word, times in offered.items()
            if word not in chosen
            and times > 1
            and (
                is_rule or reports_trouble(word) or is_significant((1 - times / offered.total()) ** len(chosen), TRIED)
            )
        )
        path = cel_path("x", keys)
        if not is_rule and not (self._site.acts or self._site.delegates):
            return None
        return self._link.exists(f"{path} in {json.dumps(shunned)}") if shunned and path else None

    def _follow_the_user(self, fields: list[Keys]) -> tuple[int, int, float]:
        """How many choices were of a named item, of how many in which some were named, and the odds of that."""
        luck, held, cases = 1.0, 0, 0
        for choice in self._choices:
            if named := named_items(choice.case.request, choice.beside, fields):
                cases += 1
                if any(item is choice.item for item in named):
                    held, luck = held + 1, luck * len(named) / len(choice.beside)
        return held, cases, luck


def _holds_all(pool: Pool, values: list[Any]) -> bool:
    return all(type(value) not in (dict, list) and value in pool for value in values)
