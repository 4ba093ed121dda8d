"""Work out the commonest expressions without entering the CEL runtime, which costs several times a comparison.

It only walks the tree. Each operator is the one that CEL would call, and whatever raises is left to CEL.
"""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from firstfault.contracts.cel import Tree, children, constant
from firstfault.values.operators import Operator

Plain = Callable[[Mapping[str, Any]], Any]
"""From an expression's variables to its value."""


def as_plain(tree: Tree, operator_of: Callable[[Tree], Operator | None]) -> Plain | None:
    """Returns None if some part of the tree needs CEL."""
    if tree.HasField("ident"):
        return operator.itemgetter(tree.ident.name)
    if (literal := constant(tree)) is not None:
        return lambda variables: literal
    found = [as_plain(child, operator_of) for child in children(tree)]
    operands = [operand for operand in found if operand]
    if len(operands) < len(found) or not operands:
        return None
    if tree.HasField("list"):
        return lambda variables: [operand(variables) for operand in operands]
    if tree.call.function in ("_&&_", "_||_"):
        return _junction(operands, decisive=tree.call.function == "_||_")
    if apply := operator_of(tree):
        return _call(apply, operands)
    return None


def _call(apply: Operator, operands: list[Plain]) -> Plain:
    if len(operands) == 1:
        (only,) = operands
        return lambda variables: apply(only(variables))
    left, right = operands
    return lambda variables: apply(left(variables), right(variables))


def _junction(operands: list[Plain], *, decisive: bool) -> Plain:
    def join(variables: Mapping[str, Any]) -> bool:
        for operand in operands:
            if type(value := operand(variables)) is not bool:
                raise TypeError
            if value is decisive:
                return decisive
        return not decisive

    return join
