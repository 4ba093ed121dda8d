"""Say why an expression did not hold, naming both sides of the comparison and quoting neither."""

import json
from functools import lru_cache
from typing import Any

from firstfault.contracts.cel import constant
from firstfault.contracts.expression import Expression
from firstfault.contracts.mismatch import Mismatch, mismatch
from firstfault.contracts.operations import SYMBOLS
from firstfault.contracts.paths import Path
from firstfault.contracts.scope import Broken, Scope
from firstfault.model.redaction import Redactor
from firstfault.values.content import Missing
from firstfault.values.operators import ARITHMETIC
from firstfault.values.relations import slip_between
from firstfault.values.statements import stated

_EXPECTED = {"_==_": "", "_!=_": "not ", "_<_": "< ", "_<=_": "<= ", "_>_": "> ", "_>=_": ">= ", "@in": "one of "}
_INFIX = SYMBOLS | {"_&&_": "&&", "_||_": "||"}
_MAX_VALUES = 4
_NO_CONTENT = (("error",), ("gap_ms",))


def explain(expression: Expression, scope: Scope, redactor: Redactor) -> str:
    """Returns the evidence for an expression that gave false, or met broken content."""
    outcomes = ((part, part.test(scope)) for part in expression.conjuncts)
    part, outcome = next(((p, o) for p, o in outcomes if o is False or type(o) is Broken), (expression, False))
    text = _text(part) or expression.source
    scope.mismatch = Mismatch().of(str(part.paths[0])) if part.paths else ""
    if isinstance(outcome, Broken):
        if absent := next((path for path in part.paths if type(scope.resolve(path)) is Broken), None):
            scope.mismatch = f"{absent} is absent"
            return outcome.reason
        return f"{text}: {outcome.reason}{_values(part, scope, redactor)}"
    if part.path:
        scope.mismatch = f"{_without_has(part)} is absent" if part.path.presence else f"{text} is false"
        return f"{_without_has(part)} is missing" if part.path.presence else f"{text} is false, expected true"
    if part.function == "!_" and (negated := part.operands[0].path) and not negated.presence:
        return f"{negated} is true, expected false"
    if len(part.operands) == 2 and all(map(_text, part.operands)):
        left, right = part.operands
        if part.function in _EXPECTED:
            return _comparison(part.function, left, right, scope, redactor)
        if part.function == "mentions":
            return f"{_text(left)} does not mention {_text(right)}{_unmentioned(left, right, scope, redactor)}"
    return f"{text} is false{_values(part, scope, redactor)}"


def show(expression: Expression, value: Any, redactor: Redactor, field: str = "") -> str:
    """A size says nothing of content, and what is computed from revealed fields and literals is revealed."""
    revealed = expression.function == "size" or all(_revealed(path, redactor) for path in expression.paths)
    return redactor.show(value, revealed=revealed, field=field)


def _revealed(path: Path, redactor: Redactor) -> bool:
    if path.function == "size":
        return True
    return (path.root in ("step", "that") and path.keys in _NO_CONTENT) or redactor.reveals(path.keys)


def _without_has(part: Expression) -> str:
    return str(part.path).removeprefix("has(").removesuffix(")")


def _comparison(function: str, left: Expression, right: Expression, scope: Scope, redactor: Redactor) -> str:
    if not left.paths and function in ("_==_", "_!=_"):
        left, right = right, left
    actual, expected = left.evaluate(scope), right.evaluate(scope)
    is_many = type(expected) is list and right.path is not None and right.path.is_many
    theirs = show(right, expected[0] if is_many and len(expected) == 1 else expected, redactor)
    if not left.paths:
        return f"{show(left, actual, redactor)} is not {_EXPECTED[function]}{_text(right)}, which is {theirs}"
    if is_many and not expected:
        return f"{_text(left)} is {show(left, actual, redactor)}, and {right.path} has no value"
    relation = Mismatch()
    if function != "_!=_" and left.function != "size" and right.paths:
        candidates = expected if type(expected) is list else [expected]
        is_copy = function in ("_==_", "@in")
        origin, own = right.path or str(_text(right)), left.path.name if left.path else ""
        relation = mismatch(actual, candidates, origin, scope, redactor, own=own, with_origin=is_copy)
    scope.mismatch = relation.of(str(_text(left)))
    ours = show(left, actual, redactor, relation.field)
    named = str(_text(right)) if theirs == ours else f"{theirs} from {_text(right)}"
    wanted = named if right.paths else theirs
    return f"{_text(left)} is {ours}, expected {_EXPECTED[function]}{wanted}{relation.words}"


def _unmentioned(text: Expression, part: Expression, scope: Scope, redactor: Redactor) -> str:
    if not part.paths:
        return ""
    said, value = text.evaluate(scope), part.evaluate(scope)
    amounts = stated(said, "amounts") if type(said) is str and not redactor.names(value) else []
    slip = next(filter(None, (slip_between(amount, value) for amount in amounts)), None)
    scope.mismatch = f"{_text(text)} {f'states {slip}' if slip else 'does not mention'} {_text(part)}"
    return f", which is {show(part, value, redactor)}" + (f"; it states {slip} that" if slip else "")


def _values(part: Expression, scope: Scope, redactor: Redactor) -> str:
    read = [(path, scope.resolve(path)) for path in part.paths[:_MAX_VALUES]]
    shown = [
        f"{path} is {redactor.show(value, revealed=_revealed(path, redactor))}"
        for path, value in read
        if type(value) is not Missing and type(value) is not Broken
    ]
    return f": {', '.join(shown)}" if shown else ""


@lru_cache(maxsize=4096)
def _text(part: Expression) -> str | None:
    """A part of an expression as it was written. None if it holds a macro, which the parser has expanded."""
    if part.path:
        return str(part.path)
    tree = part.tree
    if tree.HasField("constant"):
        return json.dumps(constant(tree), ensure_ascii=False)
    if tree.HasField("list") and all(item.HasField("constant") for item in tree.list.elements):
        return json.dumps([constant(item) for item in tree.list.elements], ensure_ascii=False)
    texts = [_text(operand) for operand in part.operands]
    if not texts or None in texts:
        return part.source
    operands = [f"({t})" if _needs_brackets(o, part) else str(t) for o, t in zip(part.operands, texts, strict=True)]
    if part.function in _INFIX:
        return f" {_INFIX[part.function]} ".join(operands)
    if part.function in ("!_", "-_"):
        return part.function[0] + operands[0]
    if not part.function.isidentifier():
        return part.source
    if tree.call.HasField("target"):
        return f"{operands[0]}.{part.function}({', '.join(operands[1:])})"
    return f"{part.function}({', '.join(map(str, texts))})"


def _needs_brackets(operand: Expression, whole: Expression) -> bool:
    if SYMBOLS.get(operand.function) in ARITHMETIC and whole.function in _EXPECTED:
        return False
    return operand.function in _INFIX and not (operand.function in _EXPECTED and whole.function in ("_&&_", "_||_"))
