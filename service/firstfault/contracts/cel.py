"""The CEL runtime, with our functions, behind the few calls that expressions need."""

import json
import re
import threading
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

import msgspec
from cel_expr_python import cel
from cel_expr_python.ext import ext_bindings, ext_lists, ext_math, ext_optional, ext_strings

from firstfault.errors import nearest, suggestion
from firstfault.otlp.views import view
from firstfault.values.operators import Operator
from firstfault.values.paths import Each

VARIABLES = ("input", "output", "step", "context", "request", "answer", "recorded", "received", "item", "that")
LOOKUPS = ("calls", "results", "failures")
WILDCARDS: dict[Any, Each] = {f"\0{each.value}": each for each in Each}
"""CEL has no syntax for these, so each is parsed as a key that no field has."""
MAX_SLOTS = 128
SLOTS = [f"slot_{number}" for number in range(MAX_SLOTS)]
"""The variables of a rewritten expression: one for each path that it reads."""
WRONG_TYPE = "No matching overloads"

Tree = Any
"""An `Expr` of proto/cel_views.proto."""

_Packed = view("cel.Packed")
_T = cel.Type
_SIGNATURES = {
    "mentions": (_T.DYN, _T.DYN, _T.BOOL),
    "reports_trouble": (_T.DYN, _T.BOOL),
    "reports_success": (_T.DYN, _T.BOOL),
    "days_between": (_T.STRING, _T.STRING, _T.INT),
    "stated": (_T.STRING, _T.STRING, _T.LIST),
    "sum": (_T.LIST, _T.DYN),
    **dict.fromkeys(LOOKUPS, (_T.STRING, _T.LIST)),
}
"""The parameters' types, and then the result's. These are declared only so that their use is type-checked."""
_FUNCTIONS = (*_SIGNATURES, "size", "has", "matches", "contains", "startsWith", "endsWith", "exists", "all")
_TEXT = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_WILDCARD = re.compile(rf"""\b[rR](?:"[^"]*"|'[^']*')|{_TEXT}|\.(\*|keys\(\)|entries\(\))""")
_EVERY_CALL = re.compile(rf"""\b(?:calls|results)\({_TEXT}\)(?=\.\w++(?!\()|\[["'])""")
HOLDS_NUL = "a text holds a NUL character, at which CEL would cut it short"
_NUL = re.compile(rb"(?<!\\)(?:\\\\)*\\u0000")
_PROBLEM = re.compile(r"ERROR: <input>:\d+:(\d+): (.*)")
_MIXED_NUMBERS = re.compile(
    r"found no matching overload for '[_@].*' applied to '\((?:(?:int|double|bool|dyn|list|[(), ]))+\)'"
)


_operators: list[Operator] = []
"""All that `apply` can call. Operators are shared between expressions, so the list stays short."""
_running = threading.local()


def _apply(call: list[Any]) -> Any:
    """Is the one function through which CEL calls our operators. It takes a list, which may hold any types."""
    number, named_slot, *operands = call
    if named_slot:
        operands.append(_running.variables[named_slot])
    try:
        return _operators[number](*operands)
    except TypeError:
        raise TypeError(WRONG_TYPE) from None


@cache
def _environment() -> Any:
    overloads = {name: cel.Overload(name, types[-1], types[:-1], impl=_refuse) for name, types in _SIGNATURES.items()}
    overloads["apply"] = cel.Overload("apply", _T.DYN, [_T.LIST], impl=_apply)
    return cel.NewEnv(
        variables=dict.fromkeys((*VARIABLES, *SLOTS), _T.DYN),
        functions=[cel.FunctionDecl(f"_{name}" if name == "apply" else name, [one]) for name, one in overloads.items()],
        extensions=[
            ext_strings.ExtStrings(),
            ext_math.ExtMath(),
            ext_lists.ExtLists(),
            ext_optional.ExtOptional(),
            ext_bindings.ExtBindings(),
        ],
    )


def _refuse(*_: Any) -> None:
    raise TypeError(WRONG_TYPE)


def parse(source: str, *, condition: bool) -> Tree:
    """Returns the syntax tree of a well-typed expression. Raises ValueError, saying what is wrong and what to try."""
    # For the check of types, a wildcard is any one item, and a field of every call is that of the first.
    checked = _EVERY_CALL.sub(r"\g<0>[0]", _WILDCARD.sub(lambda found: "[0]" if found[1] else found[0], source))
    try:
        result = _environment().compile(checked).return_type()
    except RuntimeError as error:
        problems = _PROBLEM.findall(str(error)) or [("1", str(error))]
        for column, problem in problems:
            if not _MIXED_NUMBERS.fullmatch(problem) or not ("int" in problem and "double" in problem):
                raise ValueError(_advise(checked, int(column), problem)) from error
    else:
        if condition and result not in (_T.BOOL, _T.DYN):
            raise ValueError(f"it gives {result.name().lower()}, not true or false; compare it with something")
    keyed = _WILDCARD.sub(lambda found: f"[{json.dumps(chr(0) + found[1])}]" if found[1] else found[0], source)
    return _Packed.FromString(_environment().compile(keyed, disable_check=True).serialize()).parsed.expr


def _advise(source: str, column: int, problem: str) -> str:
    if undeclared := re.match(r"undeclared reference to '(\w+)", problem):
        name = undeclared[1]
        if re.search(rf"\b{name}\s*\(", source):
            return f"unknown function '{name}'; {suggestion(name, _FUNCTIONS)}"
        return f"unknown name '{name}'; " + (suggestion(name, VARIABLES) if nearest(name, VARIABLES) else _NAME_ADVICE)
    if not (odd := source[column - 1 : column]).isascii():
        advice = f"replace the {unicodedata.name(odd, 'character').lower()}; outside quotes, only ASCII is allowed"
    elif re.search(r"[^=!<>]=[^=]", source):
        advice = "compare with '==', not '='"
    elif re.search(r"\b(?:and|or|not)\b", source):
        advice = "CEL writes and, or and not as &&, || and !"
    else:
        advice = "check the brackets and the operands' types"
    return f"{problem} (column {column}); {advice}"


_NAME_ADVICE = f"put text in quotes, and read values from one of: {', '.join(VARIABLES)}"


def children(tree: Tree) -> Iterator[Tree]:
    match tree.WhichOneof("kind"):
        case "select":
            yield tree.select.operand
        case "call":
            yield from [tree.call.target] if tree.call.HasField("target") else ()
            yield from tree.call.args
        case "list":
            yield from tree.list.elements
        case "struct":
            yield from [part for entry in tree.struct.entries for part in (entry.key, entry.value)]
        case "loop":
            yield from (tree.loop.range, tree.loop.initial, tree.loop.condition, tree.loop.step, tree.loop.result)


def nodes(tree: Tree) -> Iterator[Tree]:
    stack = [tree]
    while stack:
        node = stack.pop()
        yield node
        stack += children(node)


def constant(tree: Tree) -> str | int | float | bool | None:
    """Returns a literal's value; None for null and for what is no literal."""
    kind = tree.constant.WhichOneof("kind")
    return None if kind in (None, "null_value", "bytes_value") else getattr(tree.constant, kind)


def _call_through_apply(node: Tree, operator: Operator) -> None:
    if operator not in _operators:
        _operators.append(operator)
    operands = list(children(node))
    # CEL would copy a list for each test of membership in it. So a list that is a variable is passed by its name.
    named = operands.pop().ident.name if node.call.function == "@in" and operands[-1].ident.name in SLOTS else ""
    call = type(node)(id=node.id, call={"function": "_apply"})
    elements = call.call.args.add().list.elements
    elements.add().constant.int_value = _operators.index(operator)
    elements.add().constant.string_value = named
    elements.extend(operands)
    node.CopyFrom(call)


class Program:
    def __init__(self, tree: Tree, operator_of: Callable[[Tree], Operator | None] = lambda node: None) -> None:
        """`operator_of` gives the operator of ours, if any, that a node stands for."""
        packed = _Packed(type_url="type.googleapis.com/cel.expr.ParsedExpr")
        packed.parsed.expr.CopyFrom(tree)
        # Inner nodes go first, since a rewritten node holds copies of its operands.
        for node, operator in reversed([(node, operator_of(node)) for node in nodes(packed.parsed.expr)]):
            if operator:
                _call_through_apply(node, operator)
        self._eval = _environment().deserialize(packed.SerializeToString()).eval

    def run(self, variables: Mapping[str, Any]) -> tuple[Any, str | None]:
        """Returns the value, or else CEL's error text. That text may quote content: classify it, and never show it."""
        try:
            if b"\\u0000" in (text := msgspec.json.encode(variables)) and _NUL.search(text):
                return None, HOLDS_NUL
            _running.variables = variables
            result = self._eval(None, variables)
        except RuntimeError as error:
            return None, str(error)
        finally:
            _running.variables = None
        value = result.plain_value()
        return (None, value) if type(value) is str and result.type() == _T.ERROR else (value, None)
