"""A contract file, compiled, and how its checks are run on the steps that they select."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from firstfault.contracts.expression import Expression
from firstfault.contracts.facts import ended_after_cancel
from firstfault.contracts.forms.form import Form, Judgement
from firstfault.contracts.policy import PolicyRule
from firstfault.contracts.scope import Broken, Scope, Trial
from firstfault.contracts.selector import Selector
from firstfault.contracts.versions import WorkflowVersions
from firstfault.model.redaction import Redactor
from firstfault.model.result import Boundary, Check, Result
from firstfault.run.history import EARLIER
from firstfault.run.run import Run
from firstfault.run.step import TOOL, Step
from firstfault.values.content import Missing, fingerprint

LOST_SPAN = Missing("the call has no span")
CUT_OFF = Missing("the run was cancelled before its answer was finished")
_SHOW_VALUES = Redactor(show_values=True)


class Clause(msgspec.Struct, kw_only=True):
    """One form of one check, at one boundary. A check with a schema for both sides has two."""

    check: Check
    at: Selector | None
    """None stands for the answer."""
    form: Form
    boundary: Boundary
    when: Expression | None
    unless: Expression | None
    for_each: Expression | None
    item_key: Expression | None
    redactor: Redactor
    needs_success: bool
    needs_output: bool
    concerns: Callable[[Trial, Step], bool] | None
    """For a form that is about only some of the selected steps."""
    too_old: Callable[[Run, Step], Missing | None] | None
    """For a check that needs a certain version of the workflow."""

    @property
    def expressions(self) -> list[Expression]:
        return [*filter(None, (self.when, self.unless, self.for_each)), *self.form.expressions]

    def evaluate(self, trial: Trial, results: list[Result], *, show_values: bool) -> None:
        steps, no_output = (trial.select(self.at), None) if self.at else _answer(trial.run)
        if self.concerns:
            steps = [step for step in steps if self.concerns(trial, step)]
        if not steps:
            return
        redactor = _SHOW_VALUES if show_values else self.redactor
        trial.comparisons = trial.allowance
        if self.form.keeps_count and self.at and TOOL in self.at.kinds and trial.run.history.calls:
            steps = [*filter(self.at.matches, trial.run.history.calls), *steps]
        judge = self._at_each_item if self.for_each else self._at_item
        for step in steps:
            if (self.needs_success and not step.succeeded) or (
                self.needs_output and (step.error is not None or step.stop)
            ):
                continue
            if self.too_old and step.order != EARLIER and (old := self.too_old(trial.run, step)):
                results.append(Result(self.check, step, self.boundary, "unknown", old.reason))
            elif not step.spanless or not step.recalled:
                scope = Scope(trial, step, self.boundary)
                if not self.at:
                    scope.of_answer, scope.no_output = True, no_output if step is steps[-1] else None
                judge(scope, redactor, results)
            else:
                if self.form.keeps_count:
                    judge(Scope(trial, step, self.boundary), redactor, [])
                if step.order != EARLIER:
                    results.append(Result(self.check, step, self.boundary, "unknown", LOST_SPAN.reason))

    def _at_each_item(self, scope: Scope, redactor: Redactor, results: list[Result]) -> None:
        assert self.for_each
        # A `when` that does not read the item guards the list as well.
        if self.when and not self.when.reads("item") and (applies := self._applies(scope)) is not True:
            results += [self._result(scope, applies, None)] if applies else []
            return
        items = self.for_each.evaluate(scope)
        if type(items) is not list:
            results.append(self._result(scope, self._not_a_list(items, redactor), None))
            return
        # For a plain list of calls, each item depends on its own call alone.
        origins = scope.read_steps
        own = len(origins) == len(items) and self.for_each.path is not None
        for position, item in enumerate(items):
            read = origins[position : position + 1] if own else origins[-MAX_SHARED_READS:]
            inputs = [item] if self.for_each.reads("input") else []
            inner = Scope(scope.trial, scope.step, scope.boundary, scope.no_output, item, None, read, inputs)
            inner.of_answer = scope.of_answer
            self._at_item(inner, redactor, results, position)

    def _not_a_list(self, items: Any, redactor: Redactor) -> Judgement:
        if isinstance(items, Missing):
            return items
        if isinstance(items, Broken):
            return items.reason
        return f"{self.check.for_each} is {redactor.show(items)}, expected a list"

    def _applies(self, scope: Scope) -> bool | Missing:
        applies = self.when.test(scope) if self.when else True
        if isinstance(applies, Broken):
            return Missing(f"`when` cannot be decided: {applies.reason}")
        return (scope.doubt or applies) if applies is True else applies

    def _at_item(self, scope: Scope, redactor: Redactor, results: list[Result], position: int | None = None) -> None:
        applies = self._applies(scope) if self.when else True
        if applies is not False:
            judgement = self.form.judge(scope, redactor) if applies is True else applies
            if judgement is not None and self.unless:
                judgement = _unless(self.unless, scope, judgement)
            results.append(self._result(scope, judgement, position))

    def _result(self, scope: Scope, judgement: Judgement, item: int | None) -> Result:
        result = Result(self.check, scope.step, self.boundary, "pass", "", item, scope.read_steps, scope.read_inputs)
        if scope.stand_in:
            result.stand_in = scope.stand_in
        if self.item_key and item is not None and type(key := self.item_key.evaluate(scope)) not in (Missing, Broken):
            result.item_key = fingerprint(key)
        if judgement is None:
            return result
        if isinstance(judgement, Missing):
            result.outcome, result.detail = "unknown", judgement.reason
        else:
            result.outcome, result.detail = "fail", judgement
            if scope.of_answer and scope.step is not scope.trial.run.answer[0]:
                result.doubt = "the agent was invoked again, so this answer may have been a draft"
        return result


def _unless(excuse: Expression, scope: Scope, judgement: Judgement) -> Judgement:
    """What the excuse reads explains nothing about the failure, so it has a scope of its own."""
    apart = msgspec.structs.replace(scope, read_steps=[], read_inputs=[], doubt=None)
    excused = excuse.test(apart)
    if isinstance(excused, Missing):
        return excused
    return None if excused is True else apart.doubt or judgement


def _answer(run: Run) -> tuple[list[Step], Missing | None]:
    step, no_output = run.answer
    cut_off = run.stopped and ended_after_cancel(run, step) is True
    return [*run.earlier_answers, step], no_output or (CUT_OFF if cut_off else None)


MAX_SHARED_READS = 16
"""When items cannot be traced to their calls, each depends on this many of the latest."""


class Contract(msgspec.Struct, kw_only=True):
    """One contract file. Get these from `load_contracts`."""

    label: str
    """`workflow@version`."""
    fallback_owner: str | None
    triggers: Sequence[Selector]
    """The file applies to a run in which one of these finds a step."""
    allowances: Sequence[tuple[str, Selector]]
    live_clauses: Sequence[Clause]
    shadow_clauses: Sequence[Clause]
    cancel_events: frozenset[str]
    reveal: Sequence[str]
    policy: Sequence[PolicyRule]
    require_complete: bool
    in_shadow: bool
    """Whether the whole file is in shadow mode, and so may change no verdict."""
    versions: WorkflowVersions

    @property
    def workflow(self) -> str:
        return self.label.rpartition("@")[0]

    @property
    def clauses(self) -> list[Clause]:
        return [*self.live_clauses, *self.shadow_clauses]

    def version_mismatch(self, trial: Trial) -> Missing | None:
        """For a run that the file applies to."""
        step = next(step for selector in self.triggers for step in trial.select(selector))
        return self.versions.mismatch(trial.run, step)

    def applies(self, trial: Trial) -> bool:
        return any(map(trial.select, self.triggers))

    def allows(self, rule: str, step: Step) -> bool:
        return any(rule == allowed and selector.matches(step) for allowed, selector in self.allowances)
