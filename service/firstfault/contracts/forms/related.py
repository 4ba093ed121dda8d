"""`preceded_by` and `followed_by`: another step must come before, or after, and fit a condition."""

from collections.abc import Hashable, Iterator

import msgspec

from firstfault.contracts.evidence import explain
from firstfault.contracts.expression import Expression
from firstfault.contracts.forms.form import Form, Judgement, damage
from firstfault.contracts.paths import Path
from firstfault.contracts.scope import Broken, Scope
from firstfault.contracts.selector import Selector
from firstfault.model.redaction import Redactor
from firstfault.run.history import EARLIER
from firstfault.run.run import EARLIER_TURNS
from firstfault.run.step import TOOL, Step
from firstfault.run.vantage import OVER_BUDGET, UNRESOLVED_ORDER
from firstfault.values.content import Missing, holds_redaction
from firstfault.values.equality import identity
from firstfault.values.index import FEW

STILL_RUNNING = Missing("the run was paused or cancelled before it could follow")
NOT_SEEN_TO_RUN = Missing("the call was asked for, but neither its span nor its result is recorded")
MAX_NEIGHBOURS = 8
"""How many of the nearest candidates a failure is taken to have read."""


class _Candidates(msgspec.Struct):
    """Successful steps in run order, indexed by the equalities in `where` so that a check need not try them all."""

    all: list[Step]
    by_key: dict[Hashable, list[Step]] = {}
    undecided: list[Step] = []


class Related(Form):
    category = "ordering_violation"

    def __init__(self, selector: Selector, where: Expression | None, *, earlier: bool, nearest: bool) -> None:
        self._selector, self._where, self._earlier, self._only_nearest = selector, where, earlier, nearest
        self.selectors = [selector]
        self.expressions = [where] if where else []
        self.reads_output = bool(where and where.reads("output"))
        joins = list(filter(None, map(_join, where.conjuncts))) if where and not nearest else []
        self._theirs, self._ours = [theirs for theirs, _ in joins], [ours for _, ours in joins]

    def judge(self, scope: Scope, redactor: Redactor) -> Judgement:
        undecided: Missing | None = None
        for that, in_order in self._nearest_first(scope):
            if not scope.budget.spend():
                return OVER_BUDGET
            fits = self._fits(scope, that) if in_order is not False else False
            if fits is True and in_order:
                self._found(scope, that, certain=True)
                return None
            if fits is True or isinstance(fits, Missing):
                self._found(scope, that, certain=False)
                undecided = undecided or (fits if isinstance(fits, Missing) else UNRESOLVED_ORDER)
            if self._only_nearest and in_order:
                return undecided or scope.run.doubt_about_absence(earlier_turns=False) or self._failure(scope, redactor)
        if not self._earlier and (scope.run.paused or scope.run.cancelled):
            return STILL_RUNNING
        undecided = undecided or scope.run.doubt_about_absence(earlier_turns=self._earlier)
        if self._earlier and scope.run.history.evident and not self._would_be_recalled(scope):
            return undecided or EARLIER_TURNS
        return undecided or self._failure(scope, redactor)

    def _would_be_recalled(self, scope: Scope) -> bool:
        """A prompt recalls its own agent's tool calls, but no other step, and nothing that a sub-agent did."""
        run, names = scope.run, self._selector.names
        if list(self._selector.kinds) != [TOOL] or names is None:
            return False
        if any(name in names for name in run.offered_tools(scope.step) or ()):
            return True
        # A sub-agent answers in text.
        return not any(type(call.recorded_output) is str and call.succeeded for call in run.history.calls)

    def _found(self, scope: Scope, that: Step, *, certain: bool) -> None:
        if certain and self._earlier and that.order != EARLIER:
            scope.read_steps.append(that)

    def _fits(self, scope: Scope, that: Step) -> bool | Missing | Broken:
        if that.recalled and that.order != EARLIER and type(that.output) is Missing:
            return NOT_SEEN_TO_RUN
        if self._where is None:
            return True
        scope.that = that
        fits = self._where.test(scope)
        return fits if fits is True or isinstance(fits, Missing) else damage(scope, self._where.paths) or fits

    def _nearest_first(self, scope: Scope, *, indexed: bool = True) -> Iterator[tuple[Step, bool | None]]:
        order = scope.run.order
        walk = order.before if self._earlier else order.after
        # The history is parsed only if this trace does not settle the matter.
        for recalled in (False, True) if self._earlier and TOOL in self._selector.kinds else (False,):
            candidates = self._candidates(scope, recalled=recalled)
            key = _key(self._ours, scope) if indexed and candidates.by_key else None
            lists = [candidates.all] if key is None else [candidates.by_key.get(key, []), candidates.undecided]
            for steps in lists:
                yield from walk(steps, scope.step)

    def _candidates(self, scope: Scope, *, recalled: bool) -> _Candidates:
        return scope.workspace.kept((self, recalled), lambda: self._indexed(scope, recalled=recalled))

    def _indexed(self, scope: Scope, *, recalled: bool) -> _Candidates:
        selector = self._selector
        steps = filter(selector.matches, scope.run.history.calls) if recalled else scope.workspace.select(selector)
        candidates = _Candidates([step for step in steps if step.succeeded])
        if self._theirs and len(candidates.all) > FEW:
            for that in candidates.all:
                key = _key(self._theirs, scope.apart(that=that))
                (candidates.undecided if key is None else candidates.by_key.setdefault(key, [])).append(that)
        return candidates

    def _failure(self, scope: Scope, redactor: Redactor) -> str:
        side = "earlier" if self._earlier else "later"
        nearest = _first_in_order(self._nearest_first(scope)) or _first_in_order(
            self._nearest_first(scope, indexed=False)
        )
        nearest = nearest[:1] if self._only_nearest else nearest
        if self._earlier:
            scope.read_steps += [that for that in nearest if that.order != EARLIER]
        else:
            # If it was tried, and failed or had a wrong argument, that is the cause.
            scope.read_steps += _first_in_order(
                scope.run.order.after(scope.workspace.select(self._selector), scope.step)
            )
        if not nearest or self._where is None:
            scope.mismatch = f"no {side} {self._selector.text} succeeded"
            return scope.mismatch
        scope.that = nearest[0]
        why = explain(self._where, scope, redactor)
        if self._only_nearest:
            return f"in the nearest {side} {self._selector.text}, {why}"
        return f"no {side} {self._selector.text} fits; in the nearest, {why}"


def _first_in_order(candidates: Iterator[tuple[Step, bool | None]]) -> list[Step]:
    return [that for (that, in_order), _ in zip(candidates, range(MAX_NEIGHBOURS), strict=False) if in_order]


def _join(part: Expression) -> tuple[Expression, Expression] | None:
    """Returns the two sides of an equality between `that` alone and anything else."""
    if part.function == "_==_" and not any(path.is_many for path in part.paths):
        for theirs, ours in (part.operands, part.operands[::-1]):
            if theirs.paths and all(map(_is_theirs_alone, theirs.paths)) and not ours.reads("that"):
                return theirs, ours
    return None


def _is_theirs_alone(path: Path) -> bool:
    return path.root == "that" and path.keys not in (("gap_ms",), ("output",))


def _key(sides: list[Expression], scope: Scope) -> Hashable | None:
    values = [side.evaluate(scope) for side in sides]
    return None if Missing in map(type, values) or holds_redaction(values) else identity(values, any_moment=True)
