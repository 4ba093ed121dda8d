"""Which of our operators each node of an expression stands for.

CEL's own operators refuse to mix integers and decimals, and know nothing of numbers in text or of dates. So wherever
an expression compares or calculates, it gets the operator of `values/operators.py`, as a source does.
"""

from collections.abc import Mapping

from firstfault.contracts.cel import Tree, children, nodes
from firstfault.contracts.paths import Path
from firstfault.values.operators import (
    ARITHMETIC,
    COMPARISONS,
    FUNCTIONS,
    Operator,
    Side,
    concatenate,
    from_the_end,
    over_many,
)

SYMBOLS = {f"_{symbol}_": symbol for symbol in (*COMPARISONS, *ARITHMETIC)} | {"@in": "in"}
"""By CEL's name for each."""
_MAKE_OPTIONALS = {"_?._", "_[?_]", "of", "ofNonZeroValue", "none", "optional.of", "optional.none", "first", "last"}
_OPEN_OPTIONALS = {"orValue", "value", "hasValue", "unwrapOpt", "size"}

_MAKE_TIMES = {"timestamp", "duration"}


class Operations:
    def __init__(self, whole: Tree, slots: Mapping[Path, str]) -> None:
        self._paths = {slot: path for path, slot in slots.items()}
        functions = {node.call.function for node in nodes(whole)}
        self._has_optionals = not functions.isdisjoint(_MAKE_OPTIONALS)
        self._has_times = not functions.isdisjoint(_MAKE_TIMES)

    def of(self, node: Tree) -> Operator | None:
        """Returns None for a node that is left to CEL."""
        name = SYMBOLS.get(node.call.function, node.call.function)
        operator = COMPARISONS.get(name) or ARITHMETIC.get(name) or FUNCTIONS.get(name)
        operands = list(children(node))
        if name == "_[_]" and operands[1].constant.int_value < 0:
            operator = from_the_end
        # A macro adds to a list of its own, which CEL does faster. And the runtime crashes if Python gets an optional.
        if operator is None or operands[0].ident.name.startswith("@") or any(map(self._may_be_optional, operands)):
            return None
        if name in ("+", "-") and any(map(self._may_be_a_time, operands)):
            return None  # Python cannot hand a timestamp or a duration back to CEL.
        if name == "+" and _is_text(node):
            return concatenate
        sides = [self._side(operand) for operand in operands] if node.call.function in SYMBOLS else []
        return over_many(name, *sides) if any(side is not Side.ONE for side in sides) else operator

    def _side(self, node: Tree) -> Side:
        if (path := self._paths.get(node.ident.name)) and path.is_many:
            return Side.CALLS if path.each_call else Side.ITEMS
        if SYMBOLS.get(node.call.function) in ARITHMETIC:
            return max(map(self._side, node.call.args))
        return Side.ONE

    def _may_be_a_time(self, node: Tree) -> bool:
        function = node.call.function
        if not self._has_times or function.startswith("get"):  # As `getHours` does, those return numbers.
            return False
        return function in _MAKE_TIMES or self._is_bound(node) or any(map(self._may_be_a_time, children(node)))

    def _is_bound(self, node: Tree) -> bool:
        """Whether it is a variable of a macro, which may hold anything."""
        return bool(node.HasField("ident")) and node.ident.name not in self._paths

    def _may_be_optional(self, node: Tree) -> bool:
        if not self._has_optionals or node.call.function in _OPEN_OPTIONALS or node.select.test_only:
            return False
        is_made_here = self._is_bound(node) or node.call.function in _MAKE_OPTIONALS
        return is_made_here or any(map(self._may_be_optional, children(node)))


def _is_text(node: Tree) -> bool:
    """Whether an operand is text as it is written, so that `"1" + input.code` joins where two fields would add up."""
    if node.call.function == "_+_":
        return any(map(_is_text, node.call.args))
    return bool(node.constant.HasField("string_value") or node.call.function == "string")
