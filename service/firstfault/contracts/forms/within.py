"""`within`: each value of a field must lie between bounds that the run gives. Dates count in any format."""

from collections.abc import Mapping
from typing import Any

from firstfault.contracts.format import Bounds
from firstfault.contracts.forms.form import Judgement, NotApplied, SourceForm, combined, shown
from firstfault.contracts.mismatch import mismatch
from firstfault.contracts.scope import Scope
from firstfault.contracts.source_text import Parse
from firstfault.contracts.sources import Constant, Source
from firstfault.model.redaction import Redactor
from firstfault.run.vantage import OVER_BUDGET
from firstfault.values.content import Missing, holds_redaction
from firstfault.values.equality import NO_ORDER, compare
from firstfault.values.index import FEW
from firstfault.values.numbers import number


class Within(SourceForm):
    def __init__(self, fields: Mapping[str, Bounds], parse: Parse) -> None:
        self._limits = [
            _Limit(parse(field), parse(str(bound)), beyond)
            for field, bounds in fields.items()
            for bound, beyond in ((bounds.min, -1), (bounds.max, 1))
            if bound is not None
        ]
        if any(bounds.min is None and bounds.max is None for bounds in fields.values()):
            raise ValueError("it checks nothing; add 'min' or 'max'")
        super().__init__([source for limit in self._limits for source in (limit.field, limit.bound)])

    def judge(self, scope: Scope, redactor: Redactor) -> Judgement:
        return combined(limit.judge(scope, redactor) for limit in self._limits)


class _Limit:
    def __init__(self, field: Source, bound: Source, beyond: int) -> None:
        """`beyond` is what `compare` gives for a value on the wrong side."""
        self.field, self.bound, self._beyond = field, bound, beyond

    def judge(self, scope: Scope, redactor: Redactor) -> Judgement:
        values = self.field.values(scope)
        if isinstance(values, Missing):
            return values
        if not values:
            return NotApplied(f"{self.field.text} has no value")
        return combined(self._judge_value(value, scope, redactor) for value in values)

    def _judge_value(self, value: Any, scope: Scope, redactor: Redactor) -> Judgement:
        """Of several bounds, one is enough."""
        broken: list[Any] = []
        unknown: Missing | None = None
        tried = 0
        for step, limits in self.bound.groups(scope):
            if isinstance(limits, Missing):
                return limits
            scope.note_read(step)
            for limit in limits:
                if (tried := tried + 1) > FEW and not scope.budget.spend():
                    return OVER_BUDGET
                order = compare(value, limit)
                if order == self._beyond:
                    broken.append(limit)
                elif type(order) is int:
                    return None
                elif order is None and number(limit) is not None and not holds_redaction(value):
                    return f"{self.field.text} has {shown(self.field, value, redactor)}, expected a number"
                else:
                    unknown = NO_ORDER
        if unknown or scope.doubt:
            return unknown or scope.doubt
        if not broken:
            return NotApplied(f"{self.bound.text} has no value")
        ours, theirs = shown(self.field, value, redactor), shown(self.bound, broken[0], redactor)
        side = "below" if self._beyond < 0 else "above"
        relation = mismatch(value, broken, self.bound.origin, scope, redactor, with_origin=False)
        text = self.bound.text
        scope.mismatch = f"{self.field.text} is {relation.kind or f'{side} its bound'}"
        bound = text.removesuffix(".0") if isinstance(self.bound, Constant) else f"{text} ({theirs})"
        return f"{self.field.text} has {ours}, which is {side} {bound}{relation.words}"
