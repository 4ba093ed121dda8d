"""A report as OTLP spans. `proto/span_attributes.md` lists what they hold.

Nothing here depends on the time or on chance, so one trace always gives the same ids and the same bytes.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from hashlib import blake2b
from typing import Any

import msgspec
from opentelemetry.proto.trace.v1 import trace_pb2

from firstfault.model.report import Finding, Report
from firstfault.otlp import views
from firstfault.otlp.mirrors import lenient
from firstfault.otlp.span import FLAG_REMOTENESS_KNOWN, OWN_SCOPE
from firstfault.render.narrative import Narrative
from firstfault.render.wording import some, some_inline, what_failed

MAX_VALUE_CHARS = 255
"""Elasticsearch indexes no longer value."""
MAX_LISTED = 32
MAX_SUMMARY_CHARS = 2000
SUMMARY = "output.value"
"""Phoenix and Langfuse show this first when a span is opened. It is for reading, not for searching."""
HEADLINE = "_firstfault"
"""Jaeger sorts a span's attributes by key, and shows only the start of the list until it is opened."""
OWN_SCOPE_GROUP: bytes = views.ScopeGroup(
    scope=views.Scope(name=OWN_SCOPE.encode()).SerializeToString()
).SerializeToString()

WireSpan = lenient(trace_pb2.Span)
_TRACE_FLAGS = 0xFF
_DURATION_NANOS = 1000
"""Jaeger puts warnings of a negative duration and of clock skew on a span that takes no time."""
VERDICT_KEY = "verdict"
Fact = str | bool | int | tuple[str, ...] | None
Facts = dict[str, Fact]


class Exported(msgspec.Struct, frozen=True, omit_defaults=True):
    """What has been said about a trace so far. The buffer stores it, so new fields need defaults."""

    revision: int = 0
    spans: dict[str, tuple[str, str]] = {}
    """For each standing finding and for the verdict: a digest of what its span says, and the span's id."""
    faulty: dict[str, str] = {}
    """For each standing finding: the id of the faulty span."""
    final: dict[str, str] = {}
    """The id of each finding span whose evidence has been deleted, so that nothing can withdraw it."""


def keyed(findings: Iterable[Finding]) -> dict[str, Finding]:
    """Each finding under a key that names it in every revision."""
    seen: Counter[str] = Counter()
    found = {}
    for finding in findings:
        place = _digest(finding.span_id, finding.contract, finding.check, finding.item)
        seen[place] += 1  # One check can fail at both boundaries of a step.
        found[f"{place}.{seen[place]}"] = finding
    return found


def revise(
    report: Report, close_reason: str, before: Exported, original: Callable[[str], bytes], *, with_verdict: bool = True
) -> tuple[list[tuple[str, bytes]], Exported]:
    """The spans that say what changed since `before`, each with its parent's id. `original` finds a span by its id."""
    revision = before.revision + 1
    added: list[tuple[str, bytes]] = []
    standing: dict[str, tuple[str, str]] = {}

    def say(key: str, parent_id: str, name: str, facts: Facts, circumstances: Facts, finding: Finding | None) -> None:
        digest = _digest(*facts.values(), parent_id)
        earlier = before.spans.get(key)
        if earlier and earlier[0] == digest:
            standing[key] = earlier
            return
        span_id = _digest(report.trace_id, parent_id, key, revision)
        standing[key] = digest, span_id
        history: Facts = {"firstfault.revision": revision, "firstfault.supersedes": earlier and earlier[1]}
        added.append((parent_id, _span(original(parent_id), span_id, name, facts | circumstances | history, finding)))

    faulty: dict[str, str] = {}
    for rank, (key, finding) in enumerate(keyed(report.findings).items(), 1):
        faulty[key] = finding.span_id
        name = f"{finding.kind}: {finding.check}"
        circumstances: Facts = {
            "firstfault.rank": rank,
            "firstfault.key": f"{finding.span_id}/{key}",
            HEADLINE: finding.evidence,
            SUMMARY: _finding_summary(finding),
        }
        say(key, finding.span_id, name, _finding_facts(finding), circumstances, finding)

    withdrawn = tuple(span_id for key, (_, span_id) in before.spans.items() if key != VERDICT_KEY and key not in faulty)
    first = next((finding for finding in report.findings if finding.stands), None)
    finding_ids = (*before.final.values(), *[span_id for _, span_id in standing.values()])
    facts = _verdict_facts(report, first) | {"firstfault.findings": finding_ids}
    circumstances = {
        "firstfault.close_reason": close_reason,
        "firstfault.span_count": report.span_count,
        "firstfault.withdraws": withdrawn,
        "firstfault.withdrawn_keys": tuple(f"{at}/{key}" for key, at in before.faulty.items() if key not in faulty),
        "langfuse.observation.level": "WARNING" if report.verdict == "failed" else None,
        HEADLINE: f"{first.check} at {first.step}: {first.evidence}" if first else None,
        SUMMARY: _verdict_summary(report),
    }
    if with_verdict or withdrawn:
        say(VERDICT_KEY, report.root_span_id, f"verdict: {report.verdict}", facts, circumstances, None)
    elif VERDICT_KEY in before.spans:
        standing[VERDICT_KEY] = before.spans[VERDICT_KEY]
    return added, Exported(revision, standing, faulty, before.final) if added else before


def marks(report: Report) -> dict[str, bytes]:
    """For `hold` mode: by span id, the bytes that add its findings as events, and to the root the verdict."""
    suffixes = {report.root_span_id: WireSpan.FromString(_attribute("firstfault.verdict", report.verdict))}
    for finding in report.findings:
        _add_evaluation(suffixes.setdefault(finding.span_id, WireSpan()), finding, _finding_facts(finding))
    return {span_id: suffix.SerializeToString() for span_id, suffix in suffixes.items()}


def marked(span: bytes, mark: bytes) -> bytes:
    """Bytes appended to a serialised span add to its attributes and events, and leave the rest as it was."""
    original, suffix = WireSpan.FromString(span), WireSpan.FromString(mark)
    for event in suffix.events:
        event.time_unix_nano = original.end_time_unix_nano
    if suffix.attributes and any(pair.key == suffix.attributes[0].key for pair in original.attributes):
        suffix.ClearField("attributes")  # Keys must be unique, and another instance has been here.
    return span + bytes(suffix.SerializeToString())


def _finding_facts(finding: Finding) -> Facts:
    return {
        "firstfault.check": finding.check,
        "firstfault.span_id": finding.span_id,
        "firstfault.item": finding.item,
        "firstfault.step": finding.step,
        "firstfault.agent": finding.agent,
        "firstfault.agent_id": finding.agent_id,
        "firstfault.owner": finding.owner,
        "firstfault.category": finding.category,
        "firstfault.confidence": finding.confidence,
        "firstfault.recovered": finding.recovered,
        "firstfault.severity": finding.severity,
        "firstfault.evidence": finding.evidence,
        "firstfault.next_step": finding.next_step,
        "firstfault.contract": finding.contract,
        "firstfault.check_version": finding.check_version,
        "firstfault.policy": finding.policy,
        "firstfault.symptoms": _some(f"{s.check} at {s.span_id}" for s in finding.symptoms),
        "firstfault.unverified": _some(f"{u.check} at {u.span_id}: {u.reason}" for u in finding.unverified),
    }


def _verdict_facts(report: Report, first: Finding | None) -> Facts:
    return {
        "firstfault.verdict": report.verdict,
        "firstfault.complete": report.complete,
        "firstfault.first_check": first.check if first else None,
        "firstfault.first_owner": first.owner if first else None,
        "firstfault.execution": report.status.execution,
        "firstfault.behaviour": report.status.behaviour,
        "firstfault.workflow": report.status.workflow,
        "firstfault.blocked": _some(report.blocked),
        "firstfault.shadow": _some(f"{f.check} at {f.span_id}: {f.evidence}" for f in report.shadow),
        "firstfault.evaluations": _some(
            dict.fromkeys(f"{e.name} at {e.span_id}: {e.outcome}" for e in report.evaluations)
        ),
        "firstfault.unknown": _some(f"{u.check} at {u.span_id}: {u.reason}" for u in report.unknown),
        "firstfault.not_applied": _some(f"{check}: {reason}" for check, reason in report.not_applied.items()),
        "firstfault.gaps": _some(f"{gap.span_id}: {gap.reason}" for gap in report.gaps),
        "firstfault.anomalies": _some(
            f"{a.step}: {a.metric} {a.value:g}, usually {a.median:g}" for a in report.anomalies
        ),
        "firstfault.guardrails": _some(report.guardrails.values()),
        "firstfault.notes": _some(report.notes),
        "firstfault.conventions": report.conventions,
        "firstfault.contracts": report.contracts,
    }


def _finding_summary(finding: Finding) -> str:
    return _paragraphs(what_failed(finding), _details(finding))


def _verdict_summary(report: Report) -> str:
    story = Narrative(report)
    if story.cause:
        return _paragraphs(f"{story.title}: {story.summary}", _details(story.cause))
    reasons = [*report.blocked, *[gap.reason for gap in report.gaps], *[u.reason for u in report.unknown]]
    return _paragraphs(story.summary, {"Not established": some_inline(list(dict.fromkeys(reasons)), 3, "; ")})


def _details(finding: Finding) -> dict[str, str]:
    return {
        "Evidence": finding.evidence,
        "Owner": finding.owner,
        "Symptoms": some_inline(list(dict.fromkeys(symptom.check for symptom in finding.symptoms)), 5),
        "Uncertain, as these are undecided": some_inline(list(dict.fromkeys(u.check for u in finding.unverified)), 5),
        "Next step": finding.next_step,
    }


def _paragraphs(opening: str, details: dict[str, str]) -> str:
    return "\n\n".join([opening, *[f"{name}: {text}" for name, text in details.items() if text]])


def _some(lines: Iterable[str]) -> tuple[str, ...]:
    return tuple(some(listed, MAX_LISTED)) if (listed := list(lines)) else ()


def _span(parent_bytes: bytes, span_id: str, name: str, facts: Facts, finding: Finding | None) -> bytes:
    parent = WireSpan.FromString(parent_bytes)
    time = parent.end_time_unix_nano or parent.start_time_unix_nano
    flags = parent.flags & _TRACE_FLAGS | FLAG_REMOTENESS_KNOWN
    facts = facts | {"openinference.span.kind": "EVALUATOR"}
    if finding:
        facts |= {
            "langfuse.observation.level": None if finding.kind == "info" else "WARNING",
            "langfuse.observation.metadata.owner": finding.owner,  # Langfuse can filter on no other attribute.
            "evaluations.0.evaluation.name": finding.check,
            "evaluations.0.evaluation.label": _label(finding),
            "evaluations.0.evaluation.explanation": finding.evidence,
            "evaluations.0.evaluation.annotator_kind": "CODE",
        }
    span = WireSpan(
        trace_id=parent.trace_id,
        span_id=bytes.fromhex(span_id),
        parent_span_id=parent.span_id,
        trace_state=parent.trace_state,
        flags=flags,
        name=_text(name),
        kind=trace_pb2.Span.SPAN_KIND_INTERNAL,
        start_time_unix_nano=min(time, max(time - _DURATION_NANOS, parent.start_time_unix_nano)),
        end_time_unix_nano=time,
    )
    if finding:
        span.links.add(trace_id=parent.trace_id, span_id=parent.span_id, flags=flags)
        _add_evaluation(span, finding, {}).time_unix_nano = time
    attributes = [_attribute(key, value) for key, value in facts.items() if value is not None and value != ()]
    return b"".join([span.SerializeToString(), *attributes])


@lru_cache(maxsize=4096, typed=True)
def _attribute(key: str, value: Fact) -> bytes:
    """The bytes that add one attribute to a span. Most are the same for trace after trace."""
    span = WireSpan()
    _set(span.attributes.add(key=key.encode()).value, value, MAX_SUMMARY_CHARS if key == SUMMARY else MAX_VALUE_CHARS)
    return bytes(span.SerializeToString())


def _label(finding: Finding) -> str:
    return "fail" if finding.stands else finding.kind


def _add_evaluation(span: Any, finding: Finding, more: Facts) -> Any:
    """Returns the event."""
    event = span.events.add(name=b"gen_ai.evaluation.result")
    result: Facts = {"gen_ai.evaluation.name": finding.check, "gen_ai.evaluation.score.label": _label(finding)}
    add = event.attributes.add
    for key, value in (result | more).items():
        if value is not None and value != ():
            _set(add(key=key.encode()).value, value)
    add(key=b"gen_ai.evaluation.explanation").value.string_value = finding.evidence.encode(errors="replace")
    return event


def _set(wire: Any, value: Any, limit: int = MAX_VALUE_CHARS) -> None:
    if type(value) is str:
        wire.string_value = _text(value, limit)
    elif type(value) is tuple:
        for item in value:
            _set(wire.array_value.values.add(), item)
    elif type(value) is bool:
        wire.bool_value = value
    else:
        wire.int_value = value


def _text(text: str, limit: int = MAX_VALUE_CHARS) -> bytes:
    return (text if len(text) <= limit else f"{text[: limit - 1]}…").encode(errors="replace")


def _digest(*parts: object) -> str:
    return blake2b(ascii(parts).encode(), digest_size=8).hexdigest()
