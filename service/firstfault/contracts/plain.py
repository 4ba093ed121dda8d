"""Decide the commonest conditions without entering the CEL runtime, which costs ten times a comparison.

Only what Python's operators and CEL agree on is decided here. For any other value, a plain condition raises
`UndecidedError`, and CEL has the word.
"""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from firstfault.contracts.cel import ARITHMETIC, PREDICATES, Tree, children
from firstfault.contracts.paths import constant
from firstfault.values.dates import days_between
from firstfault.values.statements import stated

Plain = Callable[[Mapping[str, Any]], Any]
"""From an expression's variables to its value."""

_EXACT = 2**53
"""Past this, CEL compares an integer with a decimal after rounding it."""
_EQUALITIES = {"_==_": operator.eq, "_!=_": operator.ne}
_ORDERINGS = {"_<_": operator.lt, "_<=_": operator.le, "_>_": operator.gt, "_>=_": operator.ge}
_OF_TEXTS: dict[str, Callable[..., Any]] = {
    ARITHMETIC["_+_"]: operator.add,
    "contains": operator.contains,
    "startsWith": str.startswith,
    "endsWith": str.endswith,
    "days_between": days_between,
    "stated": stated,
}


class UndecidedError(KeyError):
    """A KeyError, as a variable that is not set raises one too."""


def as_plain(tree: Tree) -> Plain | None:
    """None if some part of the tree always needs CEL."""
    if tree.HasField("ident"):
        return operator.itemgetter(tree.ident.name)
    if (literal := constant(tree)) is not None:
        return lambda variables: literal
    function = tree.call.function
    if function == "@in" and (texts := _listed_texts(tree.call.args[1])) and (item := as_plain(tree.call.args[0])):
        return _of_texts(texts.__contains__, [item])
    operands = [plain for child in children(tree) if (plain := as_plain(child))]
    if len(operands) < len(list(children(tree))):
        return None
    if function in _EQUALITIES or function in _ORDERINGS:
        return _comparison(function, *operands)
    if function in ("_&&_", "_||_"):
        return _junction(operands, decisive=function == "_||_")
    if function == "!_":
        return _negation(*operands)
    if function == "size":
        return _size(*operands)
    if function in _OF_TEXTS:
        return _of_texts(_OF_TEXTS[function], operands)
    return _predicate(PREDICATES[function], operands) if function in PREDICATES else None


def _comparison(function: str, left: Plain, right: Plain) -> Plain:
    holds = (_EQUALITIES | _ORDERINGS)[function]
    others = (str, bool) if function in _EQUALITIES else ()

    def compare(variables: Mapping[str, Any]) -> Any:
        one, other = left(variables), right(variables)
        if type(one) is type(other) and type(one) in others:
            return holds(one, other)
        if type(one) in (int, float) and type(other) in (int, float) and abs(one) + abs(other) < _EXACT:
            return holds(one, other)
        raise UndecidedError

    return compare


def _junction(operands: list[Plain], *, decisive: bool) -> Plain:
    def join(variables: Mapping[str, Any]) -> bool:
        for operand in operands:
            if type(value := operand(variables)) is not bool:
                raise UndecidedError
            if value is decisive:
                return decisive
        return not decisive

    return join


def _negation(operand: Plain) -> Plain:
    def negate(variables: Mapping[str, Any]) -> bool:
        if type(value := operand(variables)) is not bool:
            raise UndecidedError
        return not value

    return negate


def _size(operand: Plain) -> Plain:
    def size(variables: Mapping[str, Any]) -> int:
        if type(value := operand(variables)) not in (list, dict):
            raise UndecidedError
        return len(value)

    return size


def _listed_texts(tree: Tree) -> frozenset[Any] | None:
    items = [constant(item) for item in tree.list.elements]
    return frozenset(items) if all(type(item) is str for item in items) else None


def _of_texts(function: Callable[..., Any], operands: list[Plain]) -> Plain:
    def call(variables: Mapping[str, Any]) -> Any:
        texts = []
        for operand in operands:
            if type(text := operand(variables)) is not str:
                raise UndecidedError
            texts.append(text)
        try:
            return function(*texts)
        except ValueError:
            raise UndecidedError from None

    return call


def _predicate(function: Callable[..., bool], operands: list[Plain]) -> Plain:
    """CEL would copy the arguments, and then call the same function."""
    return lambda variables: function(*[operand(variables) for operand in operands])
