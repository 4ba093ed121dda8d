"""The CEL runtime, with our functions, behind the few calls that expressions need."""

import operator
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import deepcopy
from decimal import Decimal
from functools import cache
from itertools import product
from typing import Any

import msgspec
from cel_expr_python import cel
from cel_expr_python.ext import ext_bindings, ext_lists, ext_math, ext_optional, ext_strings

from firstfault.errors import nearest, suggestion
from firstfault.otlp.views import view
from firstfault.values.content import leaves
from firstfault.values.dates import days_between
from firstfault.values.mentions import mentions
from firstfault.values.statements import reports_success, reports_trouble, stated

VARIABLES = ("input", "output", "step", "context", "request", "answer", "recorded", "received", "item", "that")
LOOKUPS = ("calls", "results", "failures")
ARITHMETIC = {
    "_+_": "json_add",
    "_-_": "json_subtract",
    "_*_": "json_multiply",
    "_/_": "json_divide",
    "_%_": "json_modulo",
}
"""CEL's operators refuse to mix integers and decimals, so expressions are rewritten to call these."""
MAX_SLOTS = 128
SLOTS = [f"slot_{number}" for number in range(MAX_SLOTS)]
"""The variables of a rewritten expression: one for each path that it reads."""

Tree = Any
"""An `Expr` of proto/cel_views.proto."""

_Packed = view("cel.Packed")
_T = cel.Type
_NUMBERS = (_T.INT, _T.UINT, _T.DOUBLE)
_JSON = (*_NUMBERS, _T.STRING, _T.BOOL, _T.NULL, _T.LIST, _T.MAP)
_FUNCTIONS = (
    *LOOKUPS,
    "mentions",
    "reports_success",
    "reports_trouble",
    "stated",
    "days_between",
    "sum",
    "size",
    "has",
    "matches",
    "contains",
    "startsWith",
    "endsWith",
    "exists",
    "all",
)
_ORDERINGS = ("_<_", "_<=_", "_>_", "_>=_")
_NUMERAL = re.compile(r"[-+]?\d+(?:\.\d+)?", re.ASCII)
HOLDS_NUL = "a text holds a NUL character, at which CEL would cut it short"
_NUL = re.compile(rb"(?<!\\)(?:\\\\)*\\u0000")
_PROBLEM = re.compile(r"ERROR: <input>:\d+:(\d+): (.*)")
_MIXED_NUMBERS = re.compile(
    r"found no matching overload for '[_@].*' applied to '\((?:(?:int|double|bool|dyn|list|[(), ]))+\)'"
)


def _exact(apply: Callable[[Decimal, Decimal], Decimal]) -> Callable[[Any, Any], float | int]:
    """Arithmetic on numbers as they are written, so that 0.1 + 0.2 is 0.3 and 7 / 2 is 3.5."""

    def calculate(left: float, right: float) -> float | int:
        return _plain(apply(Decimal(repr(left)), Decimal(repr(right))))

    return calculate


def _plain(number: Decimal) -> float | int:
    return int(number) if abs(number) < 2**63 and number == number.to_integral_value() else float(number)


def _sum(numbers: list[Any]) -> float | int:
    return _plain(sum([Decimal(repr(number)) for number in numbers], Decimal(0)))


def _reports_trouble(value: Any) -> bool:
    return any(type(text) is str and reports_trouble(text) for text in leaves(value))


PREDICATES: dict[str, Callable[..., bool]] = {
    "mentions": mentions,
    "reports_trouble": _reports_trouble,
    "reports_success": reports_success,
}
"""Our functions that take any JSON value."""


def _text_order(left: str, right: str) -> int:
    """Many APIs write amounts as text, and by the alphabet "9" is more than "1000"."""
    if _NUMERAL.fullmatch(left) and _NUMERAL.fullmatch(right):
        return int(Decimal(left).compare(Decimal(right)))
    return (left > right) - (left < right)


def _declare(name: str, impl: Callable[..., Any], signatures: Iterable[tuple[Any, ...]]) -> list[Any]:
    """Each signature is the parameters' types, then the result's. CEL matches none to a parameter of type DYN."""
    return [
        cel.Overload(f"{name}_{'_'.join(t.name() for t in types)}", result, types, impl=impl)
        for *types, result in signatures
    ]


@cache
def _environment() -> Any:
    time, span = _T.TIMESTAMP, _T.DURATION
    not_numbers = {
        "_+_": [(t, t, t) for t in (_T.STRING, _T.BYTES, _T.LIST, span)] + [(time, span, time), (span, time, time)],
        "_-_": [(time, time, span), (time, span, time), (span, span, span)],
    }
    overloads = {
        "mentions": _declare("mentions", mentions, product(_JSON, _JSON, [_T.BOOL])),
        "reports_trouble": _declare("reports_trouble", _reports_trouble, product(_JSON, [_T.BOOL])),
        "reports_success": _declare("reports_success", reports_success, product(_JSON, [_T.BOOL])),
        "days_between": _declare("days_between", days_between, [(_T.STRING, _T.STRING, _T.INT)]),
        "stated": _declare("stated", stated, [(_T.STRING, _T.STRING, _T.LIST)]),
        "sum": _declare("sum", _sum, [(_T.LIST, _T.DYN)]),
        "text_order": _declare("text_order", _text_order, [(_T.STRING, _T.STRING, _T.INT)]),
        # These are rewritten away, and declared only so that their use is type-checked.
        **{name: _declare(name, list, [(_T.STRING, _T.LIST)]) for name in LOOKUPS},
    }
    operators = (operator.add, operator.sub, operator.mul, operator.truediv, operator.mod)
    for (symbol, name), apply in zip(ARITHMETIC.items(), operators, strict=True):
        overloads[name] = _declare(name, _exact(apply), product(_NUMBERS, _NUMBERS, [_T.DYN]))
        overloads[name] += _declare(name, apply, not_numbers.get(symbol, ()))
    return cel.NewEnv(
        variables=dict.fromkeys((*VARIABLES, *SLOTS), _T.DYN),
        functions=[cel.FunctionDecl(name, declared) for name, declared in overloads.items()],
        extensions=[
            ext_strings.ExtStrings(),
            ext_math.ExtMath(),
            ext_lists.ExtLists(),
            ext_optional.ExtOptional(),
            ext_bindings.ExtBindings(),
        ],
    )


def parse(source: str, *, condition: bool) -> Tree:
    """The syntax tree of a well-typed expression. Raises ValueError, saying what is wrong and what to try."""
    try:
        result = _environment().compile(source).return_type()
    except RuntimeError as error:
        problems = _PROBLEM.findall(str(error)) or [("1", str(error))]
        for column, problem in problems:
            if not _MIXED_NUMBERS.fullmatch(problem) or not ("int" in problem and "double" in problem):
                raise ValueError(_advise(source, int(column), problem)) from error
    else:
        if condition and result not in (_T.BOOL, _T.DYN):
            raise ValueError(f"it gives {result.name().lower()}, not true or false; compare it with something")
    return _Packed.FromString(_environment().compile(source, disable_check=True).serialize()).parsed.expr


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


def _order_numerals_by_value(tree: Tree) -> None:
    for node in [node for node in nodes(tree) if node.call.function in _ORDERINGS]:
        if all(map(_may_be_text, node.call.args)):
            rewritten = deepcopy(_ordering(node.call.function.strip("_")))
            sides = dict(zip(SLOTS, node.call.args, strict=False))
            for side in [part for part in nodes(rewritten) if part.ident.name in sides]:
                side.CopyFrom(sides[side.ident.name])
            node.CopyFrom(rewritten)


def _may_be_text(side: Tree) -> bool:
    """A field or a literal. The rewrite repeats each side, which a computed one would make costly."""
    return all(
        part.HasField("ident") or part.HasField("select") or part.call.function == "_[_]" or part.HasField("constant")
        for part in nodes(side)
    ) and (not side.HasField("constant") or side.constant.HasField("string_value"))


@cache
def _ordering(symbol: str) -> Tree:
    both_text = "type(slot_0) == type('') && type(slot_1) == type('')"
    return parse(f"{both_text} ? text_order(slot_0, slot_1) {symbol} 0 : slot_0 {symbol} slot_1", condition=True)


class Program:
    def __init__(self, tree: Tree) -> None:
        packed = _Packed(type_url="type.googleapis.com/cel.expr.ParsedExpr")
        packed.parsed.expr.CopyFrom(tree)
        _order_numerals_by_value(packed.parsed.expr)
        self._eval = _environment().deserialize(packed.SerializeToString()).eval

    def run(self, variables: Mapping[str, Any]) -> tuple[Any, str | None]:
        """The value, or else CEL's error text. That text may quote content: classify it, and never show it."""
        try:
            if b"\\u0000" in (text := msgspec.json.encode(variables)) and _NUL.search(text):
                return None, HOLDS_NUL
            result = self._eval(None, variables)
        except RuntimeError as error:
            return None, str(error)
        value = result.plain_value()
        return (None, value) if type(value) is str and result.type() == _T.ERROR else (value, None)
