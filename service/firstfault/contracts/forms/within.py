"""`within`: each value of a field must lie between bounds that the run gives. Dates count in any format."""

from collections.abc import Mapping

from firstfault.contracts.format import Bounds
from firstfault.contracts.forms.form import Judgement, SourceForm, shown
from firstfault.contracts.scope import Scope
from firstfault.contracts.source_text import Parse
from firstfault.model.redaction import Redactor
from firstfault.values.content import Missing
from firstfault.values.equality import compare

MAX_BOUNDS = 200
NO_ORDER = Missing("the two values are not both numbers or both unambiguous dates")


class Within(SourceForm):
    def __init__(self, fields: Mapping[str, Bounds], parse: Parse) -> None:
        self._limits = [
            (parse(field), parse(str(bound)), beyond)
            for field, bounds in fields.items()
            for bound, beyond in ((bounds.min, -1), (bounds.max, 1))
            if bound is not None
        ]
        if any(bounds.min is None and bounds.max is None for bounds in fields.values()):
            raise ValueError("it checks nothing; add 'min' or 'max'")
        super().__init__([source for field, bound, _ in self._limits for source in (field, bound)])

    def judge(self, scope: Scope, redactor: Redactor) -> Judgement:
        unknown: Missing | None = None
        for field, bound, beyond in self._limits:
            values = field.values(scope)
            limits = bound.values(scope) if values else []
            if isinstance(values, Missing) or isinstance(limits, Missing):
                unknown = unknown or (values if isinstance(values, Missing) else limits)  # type: ignore[assignment]
                continue
            for value in values if limits else ():
                orders = {compare(value, limit) for limit in limits[:MAX_BOUNDS]}
                if orders == {beyond} and len(limits) <= MAX_BOUNDS:
                    side = "below" if beyond < 0 else "above"
                    ours, theirs = shown(field, value, redactor), shown(bound, limits[0], redactor)
                    return scope.doubt or f"{field.text} has {ours}, which is {side} {bound.text} ({theirs})"
                unknown = unknown or (NO_ORDER if orders <= {beyond, None} else None)
        return unknown
