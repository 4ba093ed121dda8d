"""`on_retry`: what must be true of a call that repeats a failed one."""

from firstfault.contracts.expression import Expression
from firstfault.contracts.forms.expect import Expect
from firstfault.contracts.forms.form import Judgement
from firstfault.contracts.scope import Scope
from firstfault.contracts.selector import Selector
from firstfault.contracts.workspace import Workspace
from firstfault.localise.retries import failed_attempts_before
from firstfault.model.redaction import Redactor
from firstfault.run.step import Step
from firstfault.values.content import Missing

MAY_BE_NO_RETRY = Missing("it may be no retry, but a call about something else: arguments not recorded")


class OnRetry(Expect):
    category = "retry_violation"

    def __init__(self, at: Selector, condition: Expression) -> None:
        super().__init__(condition)
        self._at = at

    def concerns(self, workspace: Workspace, step: Step) -> bool:
        return step in self._attempts(workspace)

    def judge(self, scope: Scope, redactor: Redactor) -> Judgement:
        step = scope.step
        that = scope.that = self._attempts(scope.workspace)[step]
        scope.read_steps.append(that)
        judgement = super().judge(scope, redactor)
        if isinstance(judgement, str) and step.is_call and type(step.input) is Missing:
            return MAY_BE_NO_RETRY
        return judgement

    def _attempts(self, workspace: Workspace) -> dict[Step, Step]:
        return workspace.kept(self, lambda: failed_attempts_before(workspace.run, workspace.select(self._at)))
