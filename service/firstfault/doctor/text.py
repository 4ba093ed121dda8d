"""A survey, for a person at a terminal."""

from collections import Counter
from collections.abc import Iterator

from click import style

from firstfault.contracts.outcomes import OutcomeNames
from firstfault.doctor.survey import Survey
from firstfault.model.phrases import count, joined
from firstfault.render.terminal import printable
from firstfault.render.wording import sentence, some, some_inline
from firstfault.run.roles import Role
from firstfault.run.step import SPAN, Kind
from firstfault.values.content import CUT_SHORT, DROPPED, NOT_RECORDED, OBJECT_TEXT, REDACTED, UNNAMED

MAX_LISTED = 12
MAX_NAME_CHARS = 80
MAX_TOOLS = 100

_CONVENTIONS = {
    "genai": "GenAI conventions v1.37 or later",
    "genai-v1.36": "GenAI conventions v1.36 or earlier",
}
_BASES = {
    "declared": "as declared",
    "annotation": "by its MCP annotations",
    "http": "by the methods of its HTTP requests",
    "receipt": "by the receipts that it returns",
    "name": "a guess from its name",
}
_REMEDIES = {
    CUT_SHORT.reason: "raise or unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT and OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT",
    DROPPED.reason: "raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT and OTEL_SPAN_EVENT_COUNT_LIMIT",
    OBJECT_TEXT.reason: "have tools return dicts, lists or JSON text",
    UNNAMED.reason: "pass tool arguments by keyword",
}
_MISSING_PARENT = (
    "Missing parents: name every file of the trace. If the parent is in a service that sends "
    "its spans elsewhere, and the producer sets no span flags, set `assume_remote_parents: true`."
)
_NO_STEPS = "No span follows a known convention. The `steps` setting maps your own spans to tools, agents and models."


def render(survey: Survey) -> str:
    """It has colour codes: print it with `click.echo`."""
    sections = {
        "Instrumentation": _instrumentation(survey),
        "Steps": _steps(survey),
        "Tool roles": _roles(survey),
        "Content": _content(survey),
        "Gaps": _gaps(survey),
        "Contracts": _contracts(survey),
        "To record more": _advice(survey),
    }
    lines = [f"{count(survey.traces, 'trace')}, {count(survey.spans, 'span')}; {survey.judged} can be judged"]
    for title, rows in sections.items():
        if listed := [f"  {printable(row)}" for row in rows]:
            lines += ["", style(title, bold=True), *listed]
    return "\n".join(lines)


def _columns(rows: list[tuple[str, str]]) -> Iterator[str]:
    width = max((len(name) for name, _ in rows), default=0)
    return (f"{name:<{width}}  {text}" for name, text in rows)


def _tally(counts: Counter[str]) -> str:
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return some_inline([f"{name[:MAX_NAME_CHARS]} ({number})" for name, number in ranked], MAX_LISTED)


def _instrumentation(survey: Survey) -> Iterator[str]:
    rows = []
    for (producer, scope), conventions in sorted(survey.instrumentation.items()):
        read_as = ", ".join(_CONVENTIONS.get(name, name) for name in sorted(conventions)) or "GenAI conventions"
        rows.append((producer, f"{read_as}; scope {scope[:MAX_NAME_CHARS] or 'not named'}"))
    return _columns(rows or [("none", "that firstfault knows")])


def _steps(survey: Survey) -> Iterator[str]:
    found = [kind for kind in Kind if survey.steps.get(kind)]
    return _columns([("other spans" if kind is SPAN else kind.value, _tally(survey.steps[kind])) for kind in found])


def _roles(survey: Survey) -> Iterator[str]:
    usual = {name: roles.most_common(1)[0][0] for name, roles in sorted(survey.roles.items())}
    yield from some(list(_columns([(name[:MAX_NAME_CHARS], _role(role)) for name, role in usual.items()])), MAX_TOOLS)
    if any(role.is_guess for role in usual.values()):
        yield "A finding that rests on a guess only warns. Declare roles under `tools` in a contract file."


def _role(role: Role) -> str:
    effect = f"{role.effect}s, {_BASES[role.basis]}" if role.effect else "not known"
    return joined("; ", effect, f"its content is {role.content}" if role.content else "")


def _content(survey: Survey) -> Iterator[str]:
    rows = []
    for sort, reasons in sorted(survey.content.items()):
        missing = _tally(Counter({reason: number for reason, number in reasons.items() if reason}))
        rows.append((sort, joined("; ", f"{reasons[None]} of {reasons.total()} recorded", missing)))
    return _columns(rows)


def _gaps(survey: Survey) -> Iterator[str]:
    rows = [(count(number, "trace"), f"at some span: {reason}") for reason, number in sorted(survey.gaps.items())]
    return _columns(rows) if rows else iter(["none"])


def _contracts(survey: Survey) -> Iterator[str]:
    if not survey.contracts:
        yield "none given, so only the built-in rules apply; name some with --contracts"
    names = OutcomeNames(survey.contracts).of
    matched = [
        (names[contract.label, clause.check.id], clause.check.id)
        for contract in survey.contracts
        for clause in contract.clauses
        if survey.unmatched.matched(contract, clause.at)
    ]
    rows = [(name, _outcomes(survey, name, check)) for name, check in dict.fromkeys(matched)]
    yield from _columns(rows)
    yield from survey.unmatched.problems()


def _outcomes(survey: Survey, name: str, check: str) -> str:
    outcomes, why = survey.outcomes[name], _tally(survey.undecided[check])
    said = ", ".join(f"{outcomes[outcome]} {outcome}" for outcome in ("pass", "fail", "unknown") if outcomes[outcome])
    idle = f"did not apply in {count(survey.not_applied[name], 'trace')}" if survey.not_applied[name] else ""
    return joined("; ", joined(": ", said, why), idle) or "had nothing to judge: its steps failed"


def _advice(survey: Survey) -> Iterator[str]:
    if not survey.instrumentation:
        yield _NO_STEPS
    switched_off = survey.lacking[NOT_RECORDED.reason] | survey.lacking[REDACTED.reason]
    for producer in sorted(switched_off):
        yield f"{producer.name}: {producer.switch}."
    for reason, remedy in _REMEDIES.items():
        if survey.lacking[reason]:
            yield sentence(f"{reason}: {remedy}")
    if any("parent" in reason for reason in survey.gaps):
        yield _MISSING_PARENT
