"""`expect`: an expression must be true."""

from firstfault.contracts.evidence import explain
from firstfault.contracts.expression import Expression
from firstfault.contracts.forms.form import Form, Judgement, damage
from firstfault.contracts.scope import Scope
from firstfault.model.redaction import Redactor
from firstfault.values.content import Missing


class Expect(Form):
    def __init__(self, condition: Expression) -> None:
        self._condition = condition
        self.expressions = [condition]
        self.reads_input, self.reads_output = condition.reads("input"), condition.reads("output")

    def judge(self, scope: Scope, redactor: Redactor) -> Judgement:
        outcome = self._condition.test(scope)
        if outcome is True:
            return None
        if isinstance(outcome, Missing):
            return outcome
        return scope.doubt or damage(scope, self._condition.paths) or explain(self._condition, scope, redactor)
