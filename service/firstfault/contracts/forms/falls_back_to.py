"""`falls_back_to`: when a step fails, another must stand in for it. The failure then counts as recovered."""

from firstfault.contracts.expression import Expression
from firstfault.contracts.forms.related import Related
from firstfault.contracts.scope import Scope
from firstfault.contracts.selector import Selector
from firstfault.contracts.workspace import Workspace
from firstfault.run.step import Step


class FallsBackTo(Related):
    category = "retry_violation"

    def __init__(self, selector: Selector, where: Expression | None, *, nearest: bool) -> None:
        super().__init__(selector, where, earlier=False, nearest=nearest)

    def concerns(self, workspace: Workspace, step: Step) -> bool:
        return not step.succeeded and step.stop is None

    def _found(self, scope: Scope, that: Step, *, certain: bool) -> None:
        """A stand-in that cannot be verified counts too, as a retry does; the check is unknown then."""
        if certain or scope.stand_in is None:
            scope.stand_in = that
