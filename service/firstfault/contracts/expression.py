"""A CEL expression with three kinds of result: a value, `Missing` evidence, or content that is `Broken`."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any, get_args

from firstfault.contracts import cel
from firstfault.contracts.digests import incomparable
from firstfault.contracts.facts import STEP_FIELDS, THAT_FIELDS
from firstfault.contracts.paths import Path, constant, lift
from firstfault.contracts.plain import as_plain
from firstfault.contracts.scope import OVER_BUDGET, Broken, Scope
from firstfault.errors import suggestion
from firstfault.lazy import lazy
from firstfault.values.content import Missing, as_text, fingerprint
from firstfault.values.statements import Sort

ITEMS_PER_COMPARISON = 100
"""Handing CEL this many items of a list costs about as much as comparing two steps."""
_WRONG_TYPE = "No matching overloads"
_OUTCOMES = (bool, Missing, Broken)
_NOT_A_CONDITION = Broken("the expression gave neither true nor false")
# CEL's error texts quote content. Each maps to words of our own.
_ERRORS: tuple[tuple[str, Missing | Broken], ...] = (
    ("Iteration budget", Missing("a list is longer than the 10,000 items that CEL loops over")),
    ("out of range for '", Missing("an integer is too large for CEL")),
    (cel.HOLDS_NUL, Missing(cel.HOLDS_NUL)),
    ("Key not found", Broken("a field that it reads is missing")),
    (_WRONG_TYPE, Broken("a value has the wrong type")),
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
        self._run = cel.Program(tree).run
        self._plain = as_plain(tree)
        # Under `for_each`, CEL would convert the whole list again for each item.
        self._per_item = self.reads("item")
        sides = [o.path for o in self.operands if o.path] if self.function == "@in" and self._per_item else []
        self._membership = sides if len(sides) == 2 else []
        recorded = {slot for slot, path in self._reads if "recorded" in (path.root, *path.keys[:1])}
        self._digest_pairs = [pair for pair in _compared(tree) if recorded & {side.ident.name for side in pair}]

    def evaluate(self, scope: Scope) -> Any:
        if self.path:
            return scope.resolve(self.path)
        if self._membership and _is_member(scope, *self._membership):
            return True
        variables = {}
        lacking: Missing | Broken | None = None
        for slot, path in self._reads:
            value = scope.resolve(path)
            if type(value) is Missing or type(value) is Broken:
                # An unset variable is an error in CEL, which && and || absorb when the other side decides.
                lacking = lacking if type(lacking) is Missing or (lacking and type(value) is Broken) else value
            else:
                variables[slot] = value
        if self._digest_pairs:
            lacking = self._unset_incomparable(variables) or lacking
        if self._plain:
            try:
                return self._plain(variables)
            except KeyError:
                pass
        if self._per_item and not _affordable(scope, variables):
            return OVER_BUDGET
        value, error = self._run(variables)
        if error and _WRONG_TYPE in error and (texts := self._as_text(variables)):
            value, error = self._run(variables | texts)
        if error is None:
            return value
        return lacking or next((meant for text, meant in _ERRORS if text in error), Broken("it cannot be evaluated"))

    def _unset_incomparable(self, variables: dict[str, Any]) -> Missing | None:
        why = None
        for pair in self._digest_pairs:
            if problem := incomparable(*[variables.get(side.ident.name, constant(side)) for side in pair]):
                why = problem
                for side in pair:
                    variables.pop(side.ident.name, None)
        return why

    def _as_text(self, variables: dict[str, Any]) -> dict[str, str]:
        """A whole input or output that happens to be JSON is still a text, to `contains` and `matches`."""
        whole = [slot for slot, path in self._reads if path.root in ("input", "output") and not path.keys]
        return {slot: as_text(variables[slot]) for slot in whole if type(variables.get(slot)) in (dict, list)}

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
        """The keys and literals that the expression spells out."""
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
        if node.call.function == "stated" and (sort := constant(node.call.args[-1])) not in get_args(Sort):
            raise ValueError(f"stated() takes a sort in quotes; {suggestion(str(sort), get_args(Sort))}")
    return Expression(tree, slots, text)


def _validate(path: Path, allowed: set[str]) -> None:
    if path.root == "item" and "item" not in allowed:
        raise ValueError("'item' exists only under for_each; add for_each to the check")
    if path.root == "that" and "that" not in allowed:
        raise ValueError(
            "'that' exists only in the 'where' of preceded_by, followed_by or falls_back_to, and in on_retry"
        )
    if path.root == "context" and not path.keys:
        raise ValueError('context needs a key in quotes, as in context["app.user_id"]')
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


def _is_member(scope: Scope, item: Path, container: Path) -> bool:
    items = scope.resolve(container)
    if type(items) is not list or container.tool:  # A list of calls is built anew each time.
        return False
    key = (_is_member, id(items))
    if key not in scope.trial.memo:
        scope.trial.memo[key] = items, set(map(fingerprint, items))  # Holding the list keeps its id unique.
    return fingerprint(scope.resolve(item)) in scope.trial.memo[key][1]


def _affordable(scope: Scope, variables: dict[str, Any]) -> bool:
    size = sum([len(value) for value in variables.values() if type(value) is list or type(value) is dict])
    scope.trial.comparisons -= size // ITEMS_PER_COMPARISON
    return scope.trial.comparisons >= 0


def _compared(tree: cel.Tree) -> Iterator[tuple[cel.Tree, cel.Tree]]:
    for node in cel.nodes(tree):
        if node.call.function in ("_==_", "_!=_", "@in"):
            left, right = node.call.args
            yield from [(left, other) for other in (right.list.elements if node.call.function == "@in" else [right])]
