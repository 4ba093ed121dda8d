"""The paths that a contract reads, such as `input.order.id`, and lifting them out of an expression's syntax tree.

We look each path up ourselves and hand CEL only the value. That tells a field missing from recorded content
(a failure) from content that was not recorded (unknown), and spares CEL from converting whole payloads.
Sources are parsed into the same paths, so one path means the same in both.
"""

import json
from functools import cached_property, lru_cache

import msgspec
from msgspec.structs import replace

from firstfault.contracts.cel import LOOKUPS, MAX_SLOTS, SLOTS, VARIABLES, WILDCARDS, Tree, children, constant
from firstfault.values.paths import EACH_VALUE, Key, Keys, Projection, has_wildcard, last_name, spell

_OF_TEXT = frozenset(
    """
    charAt contains endsWith indexOf lastIndexOf lowerAscii matches mentions replace reports_trouble split startsWith
    stated string substring trim upperAscii
    """.split()
)
"""Functions whose first operand is a text."""


class Path(msgspec.Struct, frozen=True, cache_hash=True, dict=True):
    root: str
    keys: Keys = ()
    """After `calls` or `results`, the first is the position of a call, or `EACH_VALUE` for every call."""
    tool: str | None = None
    """The argument of `calls`, `results` or `failures`."""
    presence: bool = False
    """Whether the expression asks if the path exists, not for its value."""
    as_text: bool = False
    """Whether a result that was parsed from YAML, CSV or a table is wanted as its text."""
    function: str = ""
    factor: Keys | None = None
    """These two are as in a `Projection`."""

    def __str__(self) -> str:
        text = self._spelled(self.keys)
        if self.factor is not None:
            text += f" * {self._spelled(self.factor)}"
        function = "has" if self.presence else self.function
        return f"{function}({text})" if function else text

    def _spelled(self, keys: Keys) -> str:
        root = self.root if self.tool is None else f"{self.root}({json.dumps(self.tool)})"
        return spell(root, keys[1:] if self.each_call else keys)

    @property
    def name(self) -> str:
        return last_name(self.keys)

    @cached_property
    def is_single(self) -> bool:
        """Whether it leads to one value, as it stands."""
        return not self.function and not has_wildcard(self.keys)

    @cached_property
    def each_call(self) -> bool:
        return self.tool is not None and self.keys[:1] == (EACH_VALUE,)

    @property
    def is_total(self) -> bool:
        """Whether it is one sum. A sum over a list in each call is one for each call."""
        return self.function == "sum" and not (self.each_call and has_wildcard(self.keys[1:]))

    @property
    def is_many(self) -> bool:
        return has_wildcard(self.keys) and not self.is_total

    def child(self, key: Key) -> "Path":
        """A field straight after `calls("tool")` is that field of every call."""
        every_call = self.root in ("calls", "results") and not self.keys and type(key) is not int
        return replace(self, keys=(EACH_VALUE, key) if every_call else (*self.keys, key))


@lru_cache(maxsize=4096)
def projection(path: Path, skipped: int) -> Projection:
    """Returns what is left to read of a path after its first keys. For a call, it starts at `input` or `output`."""
    start = ("output",) if path.root == "results" and skipped else ()
    factor = None if path.factor is None else (*start, *path.factor[skipped:])
    return Projection((*start, *path.keys[skipped:]), path.function, factor)


def applied(function: str, path: Path, factor: Path | None = None) -> Path:
    """Returns the path that a function such as `sum` makes of one, or of a product. Raises ValueError."""
    if factor is None:
        return replace(path, function=function)
    starts = {(one.root, one.tool, one.keys[:1] if one.tool or one.root == "context" else ()) for one in (path, factor)}
    if function != "sum" or len(starts) > 1:
        raise ValueError("only sum() takes a product, and only of two fields of the same items")
    return replace(path, function=function, factor=factor.keys)


def validate(path: Path, allowed: set[str]) -> None:
    """`allowed` holds those of `item` and `that` which exist here. Raises ValueError, saying what to change."""
    if path.root == "item" and "item" not in allowed:
        raise ValueError("'item' exists only under for_each; add for_each to the check")
    if path.root == "that" and "that" not in allowed:
        raise ValueError(
            "'that' exists only in the 'where' of preceded_by, followed_by or falls_back_to, and in on_retry"
        )
    if path.root == "context" and not (path.keys and isinstance(path.keys[0], str)):
        raise ValueError('context needs a key in quotes, as in context["app.user_id"]')
    if path.root == "calls" and path.keys[1:] and path.keys[1] not in ("input", "output") and not path.presence:
        raise ValueError(f"'{path}': a call has only input and output; put .output after the brackets")
    if path.presence and path.is_many:
        raise ValueError(f"'{path}': has() asks about one value, and this path may have many; use exists()")


def lift(tree: Tree, slots: dict[Path, str], bound: frozenset[str] = frozenset(), *, as_text: bool = False) -> None:
    """Rewrites `tree` in place, with a slot for each path. Raises ValueError for what cannot be read."""
    if path := _as_path(tree, bound):
        path = replace(path, as_text=True) if as_text else path
        if path not in slots and len(slots) == MAX_SLOTS:
            raise ValueError(f"it reads more than {MAX_SLOTS} values; split it into several checks")
        tree.ident.name = slots.setdefault(path, SLOTS[min(len(slots), MAX_SLOTS - 1)])
        return
    function = tree.call.function
    if function in LOOKUPS:
        raise ValueError(f'{function}() takes a tool\'s name in quotes, as in {function}("lookup")')
    if constant(tree) in WILDCARDS:
        raise ValueError("`.*`, `.keys()` and `.entries()` follow only a path; inside a macro, use another macro")
    inner = bound | {tree.loop.variable, tree.loop.second_variable, tree.loop.accumulator}
    for position, child in enumerate(children(tree)):
        in_loop = tree.HasField("loop") and position > 1
        lift(child, slots, inner if in_loop else bound, as_text=position == 0 and function in _OF_TEXT)


def _as_path(tree: Tree, bound: frozenset[str]) -> Path | None:
    kind = tree.WhichOneof("kind")
    if kind == "ident":
        return Path(tree.ident.name) if tree.ident.name in VARIABLES and tree.ident.name not in bound else None
    if kind == "select":
        return _extended(_as_path(tree.select.operand, bound), tree.select.field, presence=tree.select.test_only)
    function, operands = tree.call.function, list(children(tree))
    if function in LOOKUPS and len(operands) == 1 and isinstance(tool := constant(operands[0]), str):
        return Path(function, tool=tool)
    if function == "_[_]" and isinstance(key := constant(operands[1]), str | int):
        return _extended(_as_path(operands[0], bound), WILDCARDS.get(key, key))
    if function == "@in" and isinstance(key := constant(operands[0]), str):
        container = _as_path(operands[1], bound)
        return _extended(container, key, presence=True) if container == Path("context") else None
    return _reduced(function, operands[0], bound) if function in ("sum", "size") else None


def _reduced(function: str, operand: Tree, bound: frozenset[str]) -> Path | None:
    """Over a path with many values, `sum` and `size` are read as they are in a source."""
    is_product = function == "sum" and operand.call.function == "_*_"
    found = [_as_path(part, bound) for part in (operand.call.args if is_product else [operand])]
    paths = [path for path in found if path and path.is_many and not path.function]
    return applied(function, *paths) if len(paths) == len(found) else None


def _extended(path: Path | None, key: Key, *, presence: bool = False) -> Path | None:
    if path is None or path.presence or path.function:
        return None
    return replace(path.child(key), presence=presence)
