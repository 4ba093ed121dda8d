"""A contract file, compiled, and how its checks are run on the steps that they select."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from firstfault.contracts.expression import Expression
from firstfault.contracts.facts import ended_after_cancel
from firstfault.contracts.forms.form import Form, Judgement, NotApplied
from firstfault.contracts.misspellings import misspelling
from firstfault.contracts.policy import PolicyRule
from firstfault.contracts.scope import Broken, Scope
from firstfault.contracts.selector import Selector
from firstfault.contracts.versions import WorkflowVersions
from firstfault.contracts.workspace import Workspace
from firstfault.model.redaction import Redactor
from firstfault.model.result import INPUT, Boundary, Check, Result
from firstfault.run.history import EARLIER
from firstfault.run.roles import Declarations
from firstfault.run.run import Run
from firstfault.run.step import TOOL, Step
from firstfault.run.vantage import Budget
from firstfault.values.content import Missing
from firstfault.values.equality import identity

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
    concerns: Callable[[Workspace, Step], bool] | None
    """For a form that is about only some of the selected steps."""
    too_old: Callable[[Run, Step], Missing | None] | None
    """For a check that needs a certain version of the workflow."""

    @property
    def expressions(self) -> list[Expression]:
        return [*filter(None, (self.when, self.unless, self.for_each)), *self.form.expressions]

    def evaluate(self, workspace: Workspace, results: list[Result], *, show_values: bool) -> None:
        run = workspace.run
        steps, no_output = (workspace.select(self.at), None) if self.at else _answer(run)
        if self.concerns:
            steps = [step for step in steps if self.concerns(workspace, step)]
        if not steps:
            return
        redactor = _SHOW_VALUES if show_values else self.redactor
        if self.form.keeps_count and self.at and TOOL in self.at.kinds and run.history.calls:
            steps = [*filter(self.at.matches, run.history.calls), *steps]
        judge = self._at_each_item if self.for_each else self._at_item
        budget, one_tool = Budget.of(run), self.at is not None and self.at.is_one_tool
        for step in filter(self._has_what_it_needs, steps):
            if self.too_old and step.order != EARLIER and (old := self.too_old(run, step)):
                results.append(Result(self.check, step, self.boundary, "unknown", old.reason))
                continue
            scope = Scope(run, step, self.boundary is INPUT, budget, workspace=workspace, one_tool=one_tool)
            if not self.at:
                scope.of_answer, scope.no_output = True, no_output if step is steps[-1] else None
            if not step.recalled:
                judge(scope, redactor, results)
                continue
            if self.form.keeps_count:
                judge(scope, redactor, [])
            if step.order != EARLIER:
                results.append(Result(self.check, step, self.boundary, "unknown", LOST_SPAN.reason))

    def _has_what_it_needs(self, step: Step) -> bool:
        if self.needs_success and not step.succeeded:
            return False
        return not self.needs_output or (step.error is None and not step.stop)

    def _at_each_item(self, scope: Scope, redactor: Redactor, results: list[Result]) -> None:
        assert self.for_each
        # A `when` that does not read the item guards the list as well.
        if self.when and not self.when.reads("item") and (applies := self._applies(scope)) is not True:
            if applies:
                results.append(self._result(scope, applies, None))
            return
        items = self.for_each.evaluate(scope)
        if type(items) is not list:
            results.append(self._result(scope, self._not_a_list(items, redactor), None))
            return
        if not items:
            scope.workspace.idle[self.check] = f"{self.check.for_each} is empty"
            if slip := misspelling(scope):
                results.append(self._result(scope, slip, None))
        # For a plain list of calls, each item depends on its own call alone.
        origins, path = scope.read_steps, self.for_each.path
        own = len(origins) == len(items) and path is not None and not path.each_call
        for position, item in enumerate(items):
            read = origins[position : position + 1] if own else origins[-MAX_SHARED_READS:]
            inputs = [item] if self.for_each.reads("input") else []
            inner = scope.apart(item=item, read_steps=read, read_inputs=inputs, doubt=None)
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
        if applies is False:
            scope.workspace.idle[self.check] = "`when` is false"
            return misspelling(scope) or False
        return (scope.doubt or applies) if applies is True else applies

    def _at_item(self, scope: Scope, redactor: Redactor, results: list[Result], position: int | None = None) -> None:
        applies = self._applies(scope) if self.when else True
        if applies is False:
            return
        judgement = self.form.judge(scope, redactor) if applies is True else applies
        if scope.absences and not isinstance(judgement, str | Missing):
            judgement = misspelling(scope) or judgement
        if self.unless and isinstance(judgement, str | Missing):
            judgement = _unless(self.unless, scope, judgement)
        results.append(self._result(scope, judgement, position))

    def _result(self, scope: Scope, judgement: Judgement, item: int | None) -> Result:
        result = Result(self.check, scope.step, self.boundary, "pass", "", item, scope.read_steps, scope.read_inputs)
        if scope.stand_in:
            result.stand_in = scope.stand_in
        if self.item_key and item is not None and type(key := self.item_key.evaluate(scope)) not in (Missing, Broken):
            result.item_key = identity(key)
        if judgement is None:
            return result
        if isinstance(judgement, NotApplied):
            result.applied, scope.workspace.idle[self.check] = False, judgement.reason
        elif isinstance(judgement, Missing):
            result.outcome, result.detail = "unknown", judgement.reason
        else:
            result.outcome, result.detail, result.mismatch = "fail", judgement, scope.mismatch
            if scope.of_answer and scope.step is not scope.run.answer[0]:
                result.doubt = "the agent was invoked again, so this answer may have been a draft"
        return result


def _unless(excuse: Expression, scope: Scope, judgement: Judgement) -> Judgement:
    """What the excuse reads explains nothing about the failure, so it has a scope of its own."""
    apart = scope.apart(doubt=None)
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
    tools: Declarations
    as_if_live: "Contract | None" = None
    """The same file without shadow mode, if it has any."""

    @property
    def workflow(self) -> str:
        return self.label.rpartition("@")[0]

    @property
    def clauses(self) -> list[Clause]:
        return [*self.live_clauses, *self.shadow_clauses]

    def version_mismatch(self, workspace: Workspace) -> Missing | None:
        """For a run that the file applies to."""
        step = next(step for selector in self.triggers for step in workspace.select(selector))
        return self.versions.mismatch(workspace.run, step)

    def applies(self, workspace: Workspace) -> bool:
        return any(map(workspace.select, self.triggers))

    def allows(self, rule: str, step: Step) -> bool:
        return any(rule == allowed and selector.matches(step) for allowed, selector in self.allowances)
