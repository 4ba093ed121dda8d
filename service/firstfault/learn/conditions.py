"""Find the condition under which something always holds: an amount above a limit, a flag, a category."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import permutations
from math import floor, log10
from typing import Any, NamedTuple

from firstfault.learn.chance import by_drawing, is_significant
from firstfault.learn.layout import Layout, Sort
from firstfault.learn.links import Link, cel_path, links, values_at
from firstfault.learn.payload import Place
from firstfault.learn.sites import Case, Site, Sites
from firstfault.run.step import TOOL
from firstfault.values.english.fields import demands
from firstfault.values.numbers import number
from firstfault.values.paths import spell

MIN_CASES = 3
ROUND_LIMIT = 5
_VARIABLE = re.compile(r'(?<![\w."])x(?=[.,[])')
_PLAIN_PATH = re.compile(r"\w+(?:\.\w+)+")
OBVIOUS = 1e-3
WIDEST_GUESS = 0.25
CASES_PER_EXCEPTION = 8


class Feature(NamedTuple):
    path: str
    layout: Layout
    values: dict[Case, Any]
    within: Callable[[str], str | None] = lambda condition: condition
    """Puts a condition on the path into the expression that reaches it."""


class Condition(NamedTuple):
    probability: float
    indirect: bool
    text: str
    words: str
    cases: frozenset[Case]


def features(sites: Sites, site: Site, *, besides: str = "") -> list[Feature]:
    """What is known at a site's steps that a rule could turn on. `besides` is a tool whose results are left out."""
    found = list(own_features(site))
    for place, field in [(Place("received", one.keys), one) for one in site.received.fields()]:
        if (path := cel_path("received", field.keys)) and field.keys and _is_usable(field):
            found.append(Feature(path, field, _first_values(site.cases, place)))
    for key in site.cases[0].context.value:
        place = Place("context", (key,))
        if (layout := sites.layout(site, place)) and layout.is_category:
            found.append(Feature(spell("context", (key,)), layout, _first_values(site.cases, place)))
    picks = [link for link in links(sites, site) if link.place.tool != besides and not link.field.in_list]
    for link in picks:
        found += _of_link(link)
    linked = {link.place.tool for link in picks if not link.items.keys}
    for other in sites.of(TOOL):
        if other.name not in (besides, site.name, *linked):
            found += _of_call(site, other)
        if other.acts and not other.guards and other.name not in (besides, site.name):
            called = {case: any(call.site is other for call in case.earlier) for case in site.cases}
            found.append(Feature(f"(size(calls({json.dumps(other.name)})) > 0)", Layout([True], (other.name,)), called))
    found = [feature for feature in found if len(feature.values) >= MIN_CASES]
    return [*found, *_against_limits(found)]


def _against_limits(found: list[Feature]) -> Iterator[Feature]:
    """Whether an amount is above a limit that each customer has their own of."""
    numbers = [one for one in found if one.layout.sort is Sort.NUMBER and type(one.layout.scalars[0]) is not str]
    for amount, limit in permutations(numbers, 2):
        is_limit = limit.path.startswith(("x.output", "received")) and len(set(limit.values.values())) > 1
        is_round = all(value % ROUND_LIMIT == 0 for value in map(number, limit.values.values()) if value)
        if amount.layout.is_money and is_limit and is_round and amount.within("") != limit.within(""):
            above = {
                case: (number(value) or 0) > (number(limit.values[case]) or 0)
                for case, value in amount.values.items()
                if case in limit.values
            }
            if outer := limit.within("{}"):
                text = f"({amount.path} > {_VARIABLE.sub('y', limit.path)})"
                within = partial(_nest, _VARIABLE.sub("y", outer), amount.within)
                yield Feature(text, Layout([True], (f"{amount.layout.name} and {limit.layout.name}",)), above, within)


def _nest(outer: str, inner: Callable[[str], str | None], condition: str) -> str | None:
    return (text := inner(condition)) and outer.replace("{}", text)


def own_features(site: Site) -> Iterator[Feature]:
    for field in site.made.fields():
        if (path := cel_path(site.side, field.keys)) and field.keys and _is_usable(field):
            yield Feature(path, field, _first_values(site.cases, site.own(field.keys)))


def result_features(site: Site) -> Iterator[Feature]:
    for field in site.result.fields():
        if (path := cel_path("output", field.keys)) and field.keys and (field.sort is Sort.FLAG or field.is_category):
            yield Feature(path, field, _first_values(site.cases, Place("output", field.keys)))


def _is_usable(field: Layout) -> bool:
    return field.sort in (Sort.NUMBER, Sort.FLAG) or field.is_category


def _first_values(cases: Sequence[Case], place: Place) -> dict[Case, Any]:
    return {case: values[-1] for case in cases if (values := case.held(place))}


def _of_link(link: Link) -> Iterator[Feature]:
    items = {
        case: picked[0]
        for case in link.site.cases
        for value in case.made[link.field.keys][:1]
        if (picked := link.pick(case, value))
    }
    for keys, field in link.fields.items():
        if (path := cel_path("x", keys)) and _is_usable(field):
            values = {case: found[0] for case, item in items.items() if (found := values_at(item, keys))}
            yield Feature(path, field, values, link.exists)


def _of_call(site: Site, other: Site) -> Iterator[Feature]:
    for field in other.result.fields():
        if (path := cel_path("x.output", field.keys)) and field.keys and _is_usable(field):
            values = _first_values(site.cases, Place("calls", ("output", *field.keys), other.name))
            yield Feature(path, field, values, lambda text: f"calls({json.dumps(other.name)}).exists(x, {text})")


def best_condition(holds: Mapping[Case, bool], known: Sequence[Feature]) -> Condition | None:
    """The one that chance explains least, if it cannot. Where it is false, the thing may hold or not."""
    holding, tried, found = sum(holds.values()), 0, []
    for feature in known:
        values = {case: value for case, value in feature.values.items() if case in holds}
        tried += len(set(values.values())) > 1
        for text, cases in _regions(feature, values, holds):
            held = sum(holds[case] for case in cases)
            if (
                len({case.number for case in cases}) < MIN_CASES
                or len(cases) - held > len(cases) // CASES_PER_EXCEPTION
            ):
                continue
            if feature.layout.nulls:
                text = f"{feature.path} != null && {text}"
            if len(values) < len(holds) and _PLAIN_PATH.fullmatch(feature.path):
                text = f"has({feature.path}) && {text}"
            if whole := feature.within(text):
                probability = by_drawing(held, len(cases), holding, len(holds))
                # Two conditions need few runs: an amount above zero, and a flag such as `approval_required`.
                is_free = (
                    feature.layout.is_money and text.endswith(" > 0") and held == len(cases) == holding < len(holds)
                )
                is_said = (
                    text.endswith(feature.path) and f"!{feature.path}" not in text and demands(feature.layout.name)
                )
                is_obvious = is_free or (is_said and held == len(cases))
                probability = min(probability, OBVIOUS) if is_obvious else probability
                found.append(Condition(probability, whole != text, whole, feature.layout.name, frozenset(cases)))
    best = min(found, key=lambda condition: condition[:3], default=None)
    return best if best and is_significant(best.probability, tried) else None


def any_condition(holds: Mapping[Case, bool], known: Sequence[Feature]) -> Condition | None:
    """The best condition, or a second one: approval may be needed for large amounts, and for new payees too."""
    first = best_condition(holds, known)
    rest = {case: held for case, held in holds.items() if first and case not in first.cases}
    second = best_condition(rest, known) if any(rest.values()) else None
    if first and second:
        text, words = f"{first.text} || {second.text}", f"{first.words} or {second.words}"
        return first._replace(text=text, words=words, cases=first.cases | second.cases)
    return first


def _regions(feature: Feature, values: dict[Case, Any], holds: Mapping[Case, bool]) -> Iterator[tuple[str, list[Case]]]:
    path, layout = feature.path, feature.layout
    if layout.sort is Sort.FLAG:
        yield path, [case for case, value in values.items() if value is True]
        yield f"!{path}", [case for case, value in values.items() if value is False]
    elif layout.sort is Sort.NUMBER:
        amounts = {case: amount for case, value in values.items() if (amount := number(value)) is not None}
        side = f"double({path})" if any(type(value) is str for value in values.values()) else path
        yield f"{side} == 0", [case for case, amount in amounts.items() if amount == 0]
        for sign, direction in ((">", 1), ("<", -1)):
            signed = {case: direction * amount for case, amount in amounts.items()}
            for limit in _limits(signed, holds):
                beyond = [case for case in signed if signed[case] > limit]
                # A few zeros say nothing of small amounts.
                if direction > 0 or len({signed[case] for case in beyond}) >= MIN_CASES:
                    yield f"{side} {sign} {direction * limit + 0}", beyond
    else:
        groups: dict[Any, list[Case]] = {}
        for case, value in values.items():
            groups.setdefault(value, []).append(case)
        pure = sorted(
            word
            for word, cases in groups.items()
            if len(cases) > 1 and sum(not holds[case] for case in cases) <= len(cases) // CASES_PER_EXCEPTION
        )
        text = f"{path} == {json.dumps(pure[0])}" if len(pure) == 1 else f"{path} in {json.dumps(pure)}"
        yield text, [case for word in pure for case in groups[word]]


def _limits(amounts: dict[Case, float], holds: Mapping[Case, bool]) -> Iterator[float]:
    """Just above each of the largest exceptions. All but the last of those would then be faults."""
    exceptions = sorted({amount for case, amount in amounts.items() if not holds[case]}, reverse=True)
    for low in exceptions[: 1 + len(amounts) // CASES_PER_EXCEPTION]:
        if higher := [amount for amount in amounts.values() if amount > low]:
            yield roundest(low, min(higher))


def roundest(low: float, high: float) -> float:
    """From `low` up to just below `high`. Policies name round numbers, and a round number is nobody's amount."""
    if low == 0 or low < 0 < high:
        return 0
    # In a wide gap the true limit may be anywhere, and one that is too low raises false alarms.
    low = max(low, high - WIDEST_GUESS * abs(high or low))
    for exponent in range(floor(log10(max(abs(low), abs(high)))) + 1, -7, -1):
        for step in (10**exponent, 10**exponent / 2):
            limit = round(-(-high // step) * step - step, 6)
            if low <= limit < high:
                return int(limit) if limit == int(limit) else limit
    return low
