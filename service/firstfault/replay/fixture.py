"""A step's boundary as a file that can be committed: its values are replaced, but keep their shape and equalities."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from firstfault.contracts.contract import Clause, Contract
from firstfault.contracts.facts import recorded
from firstfault.contracts.paths import Path
from firstfault.engine.analysis import Analysis
from firstfault.model.redaction import MAX_SHAPE_CHARS, Redactor, shape
from firstfault.model.report import SCHEMA_VERSION
from firstfault.run.run import NO_SUCH_CONTEXT, Run
from firstfault.run.step import TOOL, Step
from firstfault.values.content import MAX_COMPARED_DEPTH, Missing

_ALPHABETS = {"#": "0123456789", "a": "abcdefghijklmnopqrstuvwxyz", "A": "ABCDEFGHIJKLMNOPQRSTUVWXYZ"}


class StandIns:
    """Gives each value a numbered stand-in. The number says only in which order the values were met."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._given: dict[Any, Any] = {}
        self._used: Counter[str] = Counter()

    def replace(self, value: Any, field: str = "", depth: int = 0) -> Any:
        if type(value) is Missing or depth > MAX_COMPARED_DEPTH:
            return None
        if type(value) is dict:
            return {self._key(key): self.replace(item, key, depth + 1) for key, item in value.items()}
        if type(value) is list:
            return [self.replace(item, field, depth + 1) for item in value]
        if value is None or type(value) is bool or self._redactor.reveals([field]) or self._redactor.names(value):
            return value
        return self._stand_in(value)

    def _key(self, key: str) -> Any:
        return key if self._redactor.key(key) == key else self._stand_in(key)

    def _stand_in(self, value: Any) -> Any:
        if value not in self._given:
            is_number = type(value) in (int, float)
            pattern = "" if is_number else shape(value) if type(value) is str else "bytes"
            pattern = pattern if len(pattern) <= MAX_SHAPE_CHARS else "text"
            self._used[pattern] += 1
            number = self._used[pattern]
            self._given[value] = type(value)(number) if is_number else _numbered(pattern, number)
        return self._given[value]


def _numbered(pattern: str, number: int) -> str:
    """The number is written into the pattern's digits or, if it has none, into its letters."""
    if pattern in ("text", "bytes"):
        return f"{pattern} {number}"
    chars = list(pattern.replace("#", "0"))
    for position in reversed(range(len(pattern))):
        if pattern[position] in ("#" if "#" in pattern else "aA"):
            alphabet = _ALPHABETS[pattern[position]]
            number, digit = divmod(number, len(alphabet))
            chars[position] = alphabet[digit]
    return "".join(chars) + (f"~{number}" if number else "")


def context_of(step: Step) -> dict[str, Any]:
    """The attributes that `context` can see at a step."""
    context: dict[str, Any] = {}
    holder: Step | None = step
    while holder:
        context = dict(holder.span.attributes) | context
        holder = holder.parent
    return dict(step.span.source.resource) | context


def fixture(
    analysis: Analysis, run: Run, step: Step, contracts: Sequence[Contract], *, show_values: bool
) -> dict[str, Any]:
    """Of the context and the recorded values, it holds only what the checks at this step read."""
    report, span_id = analysis.report, step.span.span_id
    applied = [contract for contract in contracts if contract.label in report.contracts]
    here = [c for one in applied for c in one.live_clauses if (c.at.matches(step) if c.at else step is run.answer[0])]
    paths = [path for clause in here for expression in clause.expressions for path in expression.paths]
    context = {key: run.context(step, key) for key in _first_keys(paths, "context")}
    sides = {
        "input": step.input,
        "output": step.output,
        "context": {key: value for key, value in context.items() if value is not NO_SUCH_CONTEXT},
        "recorded": {name: recorded(run, step, name) for name in _first_keys(paths, "recorded")},
    }
    reveal = [field for contract in applied for field in contract.reveal]
    stand_ins = StandIns(Redactor(reveal, _named(step, here), show_values=show_values))
    return {
        "schema_version": SCHEMA_VERSION,
        "trace_id": report.trace_id,
        "span_id": span_id,
        "step": step.label,
        "redacted": not show_values,
        **{side: stand_ins.replace(value) for side, value in sides.items()},
        "missing": {side: value.reason for side, value in sides.items() if isinstance(value, Missing)},
        "error": step.error,
        "findings": [finding for finding in report.findings if finding.span_id == span_id],
        "unknown": [unknown for unknown in report.unknown if unknown.span_id == span_id],
        "contracts": report.contracts,
        "versions": report.versions,
    }


def _first_keys(paths: list[Path], root: str) -> list[str]:
    return [str(path.keys[0]) for path in paths if path.root == root]


def _named(step: Step, clauses: list[Clause]) -> list[Any]:
    """What the checks spell out, and the names of a tool's arguments."""
    arguments = step.input if step.kind is TOOL and type(step.input) is dict else ()
    return [*[name for name in arguments if name.isidentifier()], *[name for c in clauses for name in c.redactor.named]]
