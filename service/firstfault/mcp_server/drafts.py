"""What it takes to write a contract: the shape of the recorded runs, and what a draft finds in them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from firstfault.config.settings import Settings
from firstfault.config.yamlfile import YamlFile
from firstfault.contracts.loading import compile_contracts
from firstfault.doctor.unmatched import Unmatched
from firstfault.engine.analysis import Analyser
from firstfault.errors import InputError
from firstfault.issues.identity import cause_of, title
from firstfault.otlp.span import Trace
from firstfault.run.step import TOOL
from firstfault.values.content import Missing
from firstfault.values.english.fields import looks_like_a_field

MAX_DRAFT_CHARS = 200_000
MAX_LISTED = 50
MAX_EXAMPLES = 3
_MAX_DEPTH = 4
_TYPES = {str: "text", int: "number", float: "number", bool: "boolean"}


class Alarm(msgspec.Struct):
    """The runs in which a check of the draft was the first fault, for one cause."""

    check: str
    title: str
    evidence: str
    runs: int = 0
    examples: list[str] = []


class DraftResult(msgspec.Struct):
    runs: int
    runs_with_an_alarm: int
    checks: dict[str, Counter[str]]
    """How often each gave pass, fail and unknown."""
    alarms: list[Alarm]
    problems: list[str]


def try_draft(text: str, traces: Iterable[Trace], settings: Settings) -> DraftResult:
    """Raises ConfigError, with the line, for a draft that does not compile."""
    if len(text) > MAX_DRAFT_CHARS:
        raise InputError(f"the draft has over {MAX_DRAFT_CHARS:,} characters")
    draft = YamlFile(Path("draft.yaml"), text.encode(errors="replace"))
    for document in draft.documents():
        if isinstance(document.data, dict):  # Whether a model sees values is for the user to say, with show_values.
            document.data.pop("reveal", None)
    analyser = Analyser(contracts := compile_contracts(draft), settings)
    result, unmatched = DraftResult(0, 0, defaultdict(Counter), [], []), Unmatched(contracts)
    alarms: dict[str, Alarm] = {}
    for analysis in map(analyser.analyse, traces):
        unmatched.add(analysis)
        report = analysis.report
        found = {cause_of(report, one): one for one in (*report.findings, *report.shadow) if one.contract}
        result.runs += report.judged
        result.runs_with_an_alarm += bool(found)
        for name, outcomes in report.outcomes.items():
            result.checks[name].update(outcomes)
        for cause, finding in found.items():
            named = title(cause.check, cause.step, cause.mismatch)
            alarm = alarms.setdefault(cause.id, Alarm(cause.check, named, finding.evidence))
            alarm.runs += 1
            alarm.examples = [*alarm.examples, report.trace_id][:MAX_EXAMPLES]
    result.alarms = sorted(alarms.values(), key=lambda alarm: -alarm.runs)[:MAX_LISTED]
    result.problems = list(unmatched.problems())
    return result


def describe(traces: Iterable[Trace], analyser: Analyser) -> dict[str, Any]:
    """Returns the tools that the runs call, with the names and types of their fields, and no value."""
    calls: Counter[str] = Counter()
    fields: dict[str, Counter[str]] = defaultdict(Counter)
    context: Counter[str] = Counter()
    runs = 0
    for run in filter(None, map(analyser.read, traces)):
        runs += run.has_agent_step
        context.update(run.root.span.attributes.keys() if run.has_agent_step else ())
        for step in run.all(TOOL):
            calls[step.shown_name] += 1
            fields[step.shown_name].update({*_fields("input", step.input), *_fields("output", step.output)})
    tools = {
        name: {"calls": number, "fields": sorted(field for field, _ in fields[name].most_common(MAX_LISTED))}
        for name, number in calls.most_common(MAX_LISTED)
    }
    return {"runs": runs, "tools": tools, "context": sorted(key for key, _ in context.most_common(MAX_LISTED))}


def _fields(path: str, value: Any, depth: int = 0) -> Iterator[str]:
    if type(value) is dict and depth < _MAX_DEPTH:
        for key, inner in list(value.items())[:MAX_LISTED]:
            yield from _fields(f"{path}.{key if looks_like_a_field(key) else '*'}", inner, depth + 1)
    elif type(value) is list and depth < _MAX_DEPTH:
        for inner in value[:MAX_EXAMPLES]:
            yield from _fields(f"{path}[*]", inner, depth + 1)
    elif isinstance(value, Missing):
        yield f"{path}: {value.reason}"
    elif type(value) in _TYPES:
        yield f"{path}: {_TYPES[type(value)]}"
