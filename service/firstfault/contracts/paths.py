"""Lift the paths that an expression reads, such as `input.order.id`, out of its syntax tree.

We look each path up ourselves and hand CEL only the value. That tells a field missing from recorded content
(a failure) from content that was not recorded (unknown), and spares CEL from converting whole payloads.
"""

import json

import msgspec

from firstfault.contracts.cel import ARITHMETIC, LOOKUPS, MAX_SLOTS, SLOTS, VARIABLES, Tree, children
from firstfault.model.redaction import path_text


class Path(msgspec.Struct, frozen=True):
    root: str
    keys: tuple[str | int, ...] = ()
    tool: str | None = None
    """The argument of `calls`, `results` or `failures`."""
    presence: bool = False
    """Whether the expression asks if the path exists, not for its value."""

    def __str__(self) -> str:
        text = path_text(self.root if self.tool is None else f"{self.root}({json.dumps(self.tool)})", self.keys)
        return f"has({text})" if self.presence else text


def constant(tree: Tree) -> str | int | float | bool | None:
    """A literal's value; None for null and for what is no literal."""
    kind = tree.constant.WhichOneof("kind")
    return None if kind in (None, "null_value", "bytes_value") else getattr(tree.constant, kind)


def lift(tree: Tree, slots: dict[Path, str], bound: frozenset[str] = frozenset()) -> None:
    """Rewrite `tree` in place, adding a slot for each path. Raises ValueError for what cannot be read."""
    if path := _as_path(tree, bound):
        if path not in slots and len(slots) == MAX_SLOTS:
            raise ValueError(f"it reads more than {MAX_SLOTS} values; split it into several checks")
        tree.ident.name = slots.setdefault(path, SLOTS[min(len(slots), MAX_SLOTS - 1)])
        return
    call = tree.call
    if call.function in LOOKUPS:
        raise ValueError(f'{call.function}() takes a tool\'s name in quotes, as in {call.function}("lookup")')
    # The macros `map` and `filter` add to a list of their own, which CEL does faster.
    if call.function in ARITHMETIC and not call.args[0].ident.name.startswith("@"):
        call.function = ARITHMETIC[call.function]
    inner = bound | {tree.loop.variable, tree.loop.second_variable, tree.loop.accumulator}
    for position, child in enumerate(children(tree)):
        lift(child, slots, inner if tree.HasField("loop") and position > 1 else bound)


def _as_path(tree: Tree, bound: frozenset[str]) -> Path | None:
    kind = tree.WhichOneof("kind")
    if kind == "ident":
        return Path(tree.ident.name) if tree.ident.name in VARIABLES and tree.ident.name not in bound else None
    if kind == "select":
        return _extended(_as_path(tree.select.operand, bound), tree.select.field, presence=tree.select.test_only)
    function, arguments = tree.call.function, tree.call.args
    if function in LOOKUPS and len(arguments) == 1 and isinstance(tool := constant(arguments[0]), str):
        return Path(function, tool=tool)
    if function == "_[_]" and isinstance(key := constant(arguments[1]), str | int):
        return _extended(_as_path(arguments[0], bound), key)
    if function == "@in" and isinstance(key := constant(arguments[0]), str):
        container = _as_path(arguments[1], bound)
        return _extended(container, key, presence=True) if container == Path("context") else None
    return None


def _extended(path: Path | None, key: str | int, *, presence: bool = False) -> Path | None:
    if path is None or path.presence:
        return None
    return Path(path.root, (*path.keys, key), path.tool, presence)
