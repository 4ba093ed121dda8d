"""A CEL expression with three kinds of result: a value, `Missing` evidence, or content that is `Broken`."""

from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from typing import Any, get_args

from firstfault.contracts import cel
from firstfault.contracts.cel import WRONG_TYPE, constant
from firstfault.contracts.digests import incomparable
from firstfault.contracts.facts import STEP_FIELDS, THAT_FIELDS
from firstfault.contracts.operations import Operations
from firstfault.contracts.paths import Path, lift, validate
from firstfault.contracts.plain import as_plain
from firstfault.contracts.scope import Broken, Scope
from firstfault.errors import suggestion
from firstfault.lazy import lazy
from firstfault.run.vantage import OVER_BUDGET
from firstfault.values.content import Missing, as_text
from firstfault.values.operators import UNDECIDED, UndecidedError
from firstfault.values.statements import StatementSort

ITEMS_PER_COMPARISON = 100
"""Handing CEL this many items of a list costs about as much as comparing two steps."""
_OUTCOMES = (bool, Missing, Broken)
_NOT_A_CONDITION = Broken("the expression gave neither true nor false")
# CEL's error texts quote content. Each maps to words of our own.
_ERRORS: tuple[tuple[str, Missing | Broken], ...] = (
    ("Iteration budget", Missing("a list is longer than the 10,000 items that CEL loops over")),
    ("out of range for '", Missing("an integer is too large for CEL")),
    (cel.HOLDS_NUL, Missing(cel.HOLDS_NUL)),
    *[(why.reason, why) for why in UNDECIDED],
    ("Key not found", Broken("a field that it reads is missing")),
    (WRONG_TYPE, Broken("a value has the wrong type")),
    ("index", Broken("a list is too short")),
)


class Expression:
    def __init__(self, tree: cel.Tree, slots: dict[Path, str], source: str | None = None) -> None:
        """Use `compile_expression`. Parts of one expression share its slots."""
        self.tree = tree
        self.slots = slots
        self.source = source
        self.function: str = tree.call.function
        """The operator or function at the top, if any."""
        used = {node.ident.name for node in cel.nodes(tree)}
        self._reads = [(slot, path) for path, slot in slots.items() if slot in used]
        self.paths = [path for _, path in self._reads]
        self._roots = {path.root for path in self.paths}
        self.path = self.paths[0] if tree.HasField("ident") and self.paths else None
        """Set when the expression is just a path."""
        operator_of = Operations(tree, slots).of
        self._run = cel.Program(tree, operator_of).run
        self._plain = as_plain(tree, operator_of)
        self._compared = list(_compared(tree))
        recorded = {slot for slot, path in self._reads if "recorded" in (path.root, *path.keys[:1])}
        self._digest_pairs = [pair for pair in self._compared if recorded & {side.ident.name for side in pair}]

    def evaluate(self, scope: Scope) -> Any:
        if self.path:
            return scope.resolve(self.path)
        variables = {}
        lacking: Missing | Broken | None = None
        for slot, path in self._reads:
            value = scope.resolve(path)
            # An unset variable is an error in CEL, which && and || absorb when the other side decides.
            if type(value) is not Missing and type(value) is not Broken:
                variables[slot] = value
            elif lacking is None or (type(lacking) is Broken and type(value) is Missing):
                lacking = value
        if self._digest_pairs:
            lacking = self._unset_incomparable(variables) or lacking
        if scope.workspace.texts:
            self._compare_texts_with_texts(variables, scope.workspace.texts)
        if self._plain:
            with suppress(LookupError, TypeError, ValueError, ArithmeticError, UndecidedError):
                return self._plain(variables)
        return self._by_cel(variables, lacking, scope)

    def _by_cel(self, variables: dict[str, Any], lacking: Missing | Broken | None, scope: Scope) -> Any:
        # Under `for_each`, CEL converts each list again for each item.
        if self.reads("item") and not scope.budget.spend(_items_in(variables) // ITEMS_PER_COMPARISON):
            return OVER_BUDGET
        value, error = self._run(variables)
        if error and WRONG_TYPE in error and (texts := self._as_texts(variables, scope.workspace.texts)) != variables:
            value, error = self._run(texts)
        if error is None:
            return value
        return lacking or next((meant for text, meant in _ERRORS if text in error), Broken("it cannot be evaluated"))

    def _compare_texts_with_texts(self, variables: dict[str, Any], texts: dict[int, str]) -> None:
        """A result that was parsed is still equal to its own text."""
        for pair in self._compared:
            for side, other in (pair, pair[::-1]):
                text = texts.get(id(variables.get(side.ident.name)))
                if text is not None and type(variables.get(other.ident.name, constant(other))) is str:
                    variables[side.ident.name] = text

    def _unset_incomparable(self, variables: dict[str, Any]) -> Missing | None:
        why = None
        for pair in self._digest_pairs:
            if problem := incomparable(*[variables.get(side.ident.name, constant(side)) for side in pair]):
                why = problem
                for side in pair:
                    variables.pop(side.ident.name, None)
        return why

    def _as_texts(self, variables: dict[str, Any], texts: dict[int, str]) -> dict[str, Any]:
        """Returns the variables for a second try. A whole input or output that is data is a text to `contains`."""
        changed = dict(variables)
        for slot, path in self._reads:
            value = variables.get(slot)
            if id(value) in texts:
                changed[slot] = texts[id(value)]
            elif type(value) in (dict, list) and path.root in ("input", "output") and not path.keys:
                changed[slot] = as_text(value)
            elif type(value) in (dict, list) and path.tool and texts:
                changed[slot] = _with_texts(value, texts)
        return changed

    def test(self, scope: Scope) -> bool | Missing | Broken:
        value = self.evaluate(scope)
        return value if type(value) in _OUTCOMES else _NOT_A_CONDITION

    def reads(self, root: str) -> bool:
        return root in self._roots

    @lazy
    def operands(self) -> list["Expression"]:
        return [Expression(child, self.slots) for child in cel.children(self.tree)] if self.function else []

    @lazy
    def conjuncts(self) -> list["Expression"]:
        """The parts that `&&` joins."""
        return [part for side in self.operands for part in side.conjuncts] if self.function == "_&&_" else [self]

    def named(self) -> list[Any]:
        """Returns the keys and literals that the expression spells out."""
        literals = [constant(node) for node in cel.nodes(self.tree) if node.HasField("constant")]
        return [*literals, *[key for path in self.paths for key in path.keys if isinstance(key, str)]]


def compile_expression(source: str | bool, *, condition: bool, allowed: set[str]) -> Expression:
    """`allowed` holds those of `item` and `that` which exist here. Raises ValueError, saying what to change."""
    text = " ".join(map(str.strip, source.strip().splitlines())) if isinstance(source, str) else str(source).lower()
    tree = deepcopy(cel.parse(source if isinstance(source, str) else text, condition=condition))
    slots: dict[Path, str] = {}
    lift(tree, slots)
    for path in slots:
        _validate(path, allowed)
    for node in cel.nodes(tree):
        if node.call.function == "matches" and isinstance(constant(node.call.args[-1]), str):
            _validate_pattern(node.call.args[-1])
        if node.call.function == "stated" and (sort := constant(node.call.args[-1])) not in get_args(StatementSort):
            raise ValueError(f"stated() takes a sort in quotes; {suggestion(str(sort), get_args(StatementSort))}")
    return Expression(tree, slots, text)


def _validate(path: Path, allowed: set[str]) -> None:
    validate(path, allowed)
    if (path.root, *path.keys) in (("recorded",), ("that", "recorded")):
        raise ValueError("recorded needs the name that the application gave, as in recorded.order_matches")
    if path.root in ("step", "that"):
        fields = [*STEP_FIELDS, *(THAT_FIELDS if path.root == "that" else ())]
        if not path.keys or path.keys[0] not in fields:
            field = str(path.keys[0]) if path.keys else ""
            raise ValueError(f"{path.root} has no field '{field}'; {suggestion(field, fields)}")


def _validate_pattern(pattern: cel.Tree) -> None:
    probe = deepcopy(cel.parse('"".matches("")', condition=True))
    probe.call.args[0].constant.CopyFrom(pattern.constant)
    if error := cel.Program(probe).run({})[1]:
        raise ValueError(f"{error.partition(': ')[2]}; patterns are RE2, which has no look-around")


def _with_texts(calls: Any, texts: dict[int, str]) -> Any:
    """Returns a list of results or of calls, or one call, with each parsed result as its text."""
    if type(calls) is list:
        return [texts.get(id(one)) or (_with_texts(one, texts) if type(one) is dict else one) for one in calls]
    return {key: texts.get(id(value), value) for key, value in calls.items()}


def _items_in(variables: dict[str, Any]) -> int:
    return sum([len(value) for value in variables.values() if type(value) is list or type(value) is dict])


def _compared(tree: cel.Tree) -> Iterator[tuple[cel.Tree, cel.Tree]]:
    for node in cel.nodes(tree):
        if node.call.function in ("_==_", "_!=_", "@in"):
            left, right = node.call.args
            yield from [(left, other) for other in (right.list.elements if node.call.function == "@in" else [right])]
