"""Compile one check of a contract file: its selector, its expressions and its form."""

from collections.abc import Callable
from functools import partial
from math import inf
from typing import TypeVar

from firstfault.config.yamlfile import Location, YamlFile
from firstfault.contracts.contract import Clause
from firstfault.contracts.expression import Expression, compile_expression
from firstfault.contracts.format import FORMS, CheckEntry, Selection, listed
from firstfault.contracts.forms.expect import Expect
from firstfault.contracts.forms.falls_back_to import FallsBackTo
from firstfault.contracts.forms.form import Form
from firstfault.contracts.forms.found_in import FoundIn
from firstfault.contracts.forms.from_trusted import FromTrusted
from firstfault.contracts.forms.graded import Graded
from firstfault.contracts.forms.grounded import Grounded
from firstfault.contracts.forms.on_retry import OnRetry
from firstfault.contracts.forms.once_per import OncePer
from firstfault.contracts.forms.related import Related
from firstfault.contracts.forms.same_item import SameItem
from firstfault.contracts.forms.schema import Schema
from firstfault.contracts.forms.states import States
from firstfault.contracts.forms.within import Within
from firstfault.contracts.selector import Selector
from firstfault.contracts.source_text import parse_source
from firstfault.contracts.versions import WorkflowVersions, numbers
from firstfault.model.redaction import Redactor
from firstfault.model.result import AFTERWARDS, INPUT, OUTPUT, Boundary, Check

T = TypeVar("T")


class ClauseCompiler:
    def __init__(self, source: YamlFile, reveal: list[str], versions: WorkflowVersions) -> None:
        self._source = source
        self._reveal = reveal
        self._versions = versions
        self._selectors: dict[str, Selector] = {}
        """Checks share them, so that each selects once in a run."""

    def compile(self, number: int, entry: CheckEntry, check: Check) -> list[Clause]:
        where: Location = ["checks", number]
        at = self.selector([*where, "at"], entry.at) if isinstance(entry.at, Selection) else None
        names = {"item"} if entry.for_each else set()
        when = self._optional([*where, "when"], entry.when, names)
        unless = self._optional([*where, "unless"], entry.unless, names)
        for_each = self._optional([*where, "for_each"], entry.for_each, set(), condition=False)
        if entry.item_key and not for_each:
            raise self._source.error([*where, "item_key"], "item_key names the items of a list; add for_each")
        item_key = self._optional([*where, "item_key"], entry.item_key, names, condition=False)
        if entry.since and numbers(entry.since) is None:
            raise self._source.error([*where, "since"], "'since' must start with a number, as in \"2.4\"")
        modifiers = [expression for expression in (when, for_each) if expression]
        clauses = []
        for form in self._forms(where, entry, at, names):
            check.category = check.category or form.category
            check.reads_input |= form.reads_input
            reads_output = at is None or form.reads_output or any(e.reads("output") for e in modifiers)
            named = [name for expression in (*modifiers, *form.expressions) for name in expression.named()]
            boundary = self._boundary(where, entry, reads_output=reads_output)
            if entry.boundary is None and type(form) is Expect and _is_about_time(form.expressions[0]):
                boundary = Boundary.CONDUCT  # A slow step spoils no value, so it must not explain a wrong one.
            clauses.append(
                Clause(
                    check=check,
                    at=at,
                    form=form,
                    boundary=boundary,
                    when=when,
                    unless=unless,
                    for_each=for_each,
                    item_key=item_key,
                    redactor=Redactor(self._reveal, [*named, *form.literals], fields=form.fields),
                    needs_success=entry.once_per is not None or entry.followed_by is not None,
                    needs_output=boundary is OUTPUT or (reads_output and boundary is not AFTERWARDS),
                    too_old=partial(self._versions.too_old, since=entry.since) if entry.since else None,
                    concerns=getattr(form, "concerns", None),
                )
            )
        return clauses

    def _boundary(self, where: Location, entry: CheckEntry, *, reads_output: bool) -> Boundary:
        if entry.boundary == "apart":
            return Boundary.APART
        natural = (
            AFTERWARDS
            if entry.followed_by or entry.falls_back_to or entry.graded
            else OUTPUT
            if reads_output
            else INPUT
        )
        chosen = Boundary[entry.boundary.upper()] if entry.boundary else natural
        if chosen < natural:
            problem = f"'{entry.id}' looks past its step's {entry.boundary}, so it cannot sit there; remove 'boundary'"
            raise self._source.error([*where, "boundary"], problem)
        return chosen

    def _forms(self, where: Location, entry: CheckEntry, at: Selector | None, names: set[str]) -> list[Form]:
        given = [key for key in FORMS if getattr(entry, key) is not None]
        if len(given) != 1:
            problem = f"has both '{given[0]}' and '{given[1]}'; make two checks of it" if given else "checks nothing"
            advice = "" if given else f"; add one of: {', '.join(FORMS)}"
            raise self._source.error(where, f"'{entry.id}' {problem}{advice}")
        where = [*where, given[0]]
        if form := self._source_form(where, entry, names):
            return [form]
        if entry.expect is not None:
            return [Expect(self._expression(where, entry.expect, names))]
        if entry.schema is not None:
            sides = [(side, getattr(entry.schema, side)) for side in ("input", "output") if getattr(entry.schema, side)]
            if not sides or entry.for_each:
                problem = "a schema cannot see 'item'; use its 'items' keyword" if sides else "add 'input' or 'output'"
                raise self._source.error(where, f"schema: {problem}")
            return [self.attempt([*where, side], partial(Schema, side, schema)) for side, schema in sides]
        if entry.on_retry is not None:
            if at is None:
                raise self._source.error(where, "an answer is never retried; select a tool, a model or a span")
            return [OnRetry(at, self._expression(where, entry.on_retry, names | {"that"}))]
        if criteria := entry.graded:
            low, high = criteria.at_least, criteria.at_most
            if not (-inf if low is None else low) <= (inf if high is None else high):
                raise self._source.error(where, "no score can pass; at_least must be a number no larger than at_most")
            reference = self._optional(
                [*where, "reference_version"], criteria.reference_version, names, condition=False
            )
            return [Graded(criteria, reference, of_answer=at is None)]
        if related := entry.preceded_by or entry.followed_by or entry.falls_back_to:
            condition = self._optional([*where, "where"], related.where, names | {"that"})
            other = self.selector(where, related)
            if entry.falls_back_to:
                return [FallsBackTo(other, condition, nearest=related.nearest)]
            return [Related(other, condition, earlier=entry.preceded_by is not None, nearest=related.nearest)]
        return [OncePer([self._expression(where, key, names, condition=False) for key in listed(entry.once_per)])]

    def _source_form(self, where: Location, entry: CheckEntry, names: set[str]) -> Form | None:
        """The forms that are written with sources, and not with expressions."""
        parse = partial(parse_source, has_item="item" in names)
        if entry.found_in:
            return self.attempt(where, partial(FoundIn, entry.found_in, parse))
        if entry.same_item:
            return self.attempt(where, partial(SameItem, entry.same_item, parse))
        if entry.within:
            return self.attempt(where, partial(Within, entry.within, parse))
        if entry.from_trusted:
            return self.attempt(where, partial(FromTrusted, listed(entry.from_trusted), parse))
        if entry.grounded:
            return self.attempt(where, partial(Grounded, entry.grounded, parse))
        return self.attempt(where, partial(States, listed(entry.states), parse)) if entry.states else None

    def selector(self, where: Location, selection: Selection) -> Selector:
        selector = self.attempt(where, partial(Selector, selection))
        if selector.selects_everything:
            raise self._source.error(where, f"'{where[-1]}' names no step; add a key such as tool, agent or span")
        return self._selectors.setdefault(selector.text, selector)

    def _expression(
        self, where: Location, source: str | bool, names: set[str], *, condition: bool = True
    ) -> Expression:
        return self.attempt(where, partial(compile_expression, source, condition=condition, allowed=names))

    def _optional(
        self, where: Location, source: str | bool | None, names: set[str], *, condition: bool = True
    ) -> Expression | None:
        return None if source is None else self._expression(where, source, names, condition=condition)

    def attempt(self, where: Location, build: Callable[[], T]) -> T:
        """Gives a ValueError from `build` its file and line."""
        try:
            return build()
        except ValueError as error:
            key = next(part for part in reversed(where) if isinstance(part, str))
            raise self._source.error(where, f"in '{key}': {error}") from error


def _is_about_time(condition: Expression) -> bool:
    read = [path for path in condition.paths if path.root != "context"]
    return bool(read) and all(path.root == "step" and path.keys == ("duration_ms",) for path in read)
