"""Reports as Markdown, for a ticket or a pull request. Text from a trace stays text, on GitHub too."""

import re
from collections.abc import Iterable, Iterator, Sequence

from click import unstyle

from firstfault.model.phrases import count
from firstfault.model.report import Draft, Report
from firstfault.render import text
from firstfault.render.amounts import milliseconds
from firstfault.render.digest import Digest, Group, digest, verdict_of
from firstfault.render.narrative import Narrative, Section
from firstfault.render.terminal import printable

MAX_GROUPS = 100
MAX_IN_FULL = 10
"""GitHub takes 65,536 characters in a comment."""

# Inline markup, and what GitHub turns into a link, an emoji or a formula. Inside a word, _ and # are plain.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~]|\A#|#\Z|\$(?=.*\$)|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.IGNORECASE)
_STARTS_A_LIST = re.compile(r"\A(\d+(?=[.)](?: |\Z))|(?=[-+]))")
_MENTION = re.compile(r"@(?=[\d.-]*[^\W\d])")


def render(reports: Iterable[Report | Draft]) -> str:
    found = digest(reports)
    blocks = _run(found.in_full[0], "#") if found.runs == 1 else _many(found)
    return "\n\n".join(blocks) + "\n"


def escape(words: str) -> str:
    escaped = _STARTS_A_LIST.sub(r"\1\\", _MARKUP.sub(r"\\\g<0>", printable(words).strip()))
    return _MENTION.sub("@&#8288;", escaped)  # No escape stops a mention or an email link, but a word joiner does.


def _fenced(lines: Iterable[str]) -> str:
    body = "\n".join(lines)
    fence = "`" * max([3, *[len(ticks) + 1 for ticks in re.findall("`+", body)]])
    return f"{fence}text\n{body}\n{fence}"


def _table(headings: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    """The cells are Markdown already."""
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows))


def _section(section: Section, level: str) -> Iterator[str]:
    if section.rows:
        yield f"{level} {section.title}"
        if section.headings:
            yield _table(section.headings, [map(escape, row) for row in section.rows])
        else:
            yield "\n".join(f"- {escape(row[0])}" for row in section.rows)


def _run(report: Report, level: str) -> Iterator[str]:
    story, inner = Narrative(report), f"{level}#"
    yield f"{level} {verdict_of(report).capitalize()}: trace {escape(report.trace_id)}"
    yield escape(story.summary)
    if cause := story.cause:
        yield f"{inner} {story.title}: {escape(cause.check)}"
        yield _fenced([printable(cause.evidence)])
        yield "\n".join(f"- **{name}:** {escape('; '.join(values))}" for name, values in story.facts(cause))
        if report.investigation:
            yield _fenced(unstyle(line)[2:] for line in text.tree(report, report.investigation.steps))
    yield from _section(story.contributing, inner)
    if report.investigation:
        events = story.key_events
        yield f"{inner} Key events"
        rows = [
            (milliseconds(e.offset_ms), "**CAUSE**" if e.cause else e.kind.replace("_", " "), escape(e.text))
            for e in events
        ]
        yield _table(("At", "Event", "What"), rows)
        if left_out := len(report.investigation.timeline) + report.investigation.events_omitted - len(events):
            yield f"Not listed: {count(left_out, 'event')}. `firstfault show --timeline` lists more."
    for section in story.closing_sections:
        yield from _section(section, inner)


def _many(found: Digest) -> Iterator[str]:
    yield f"# {found.headline}"
    if found.runs:
        yield ", ".join(f"{number:,} {verdict}" for verdict, number in found.tally) + "."
    rows = [_group(group) for group in found.groups[:MAX_GROUPS]]
    headings = ("Check", "Owner", "Severity", "Runs", "Unrecovered", "Where", "For example")
    yield from _section(Section("Findings by check and owner", rows, headings), "##")
    if len(found.groups) > MAX_GROUPS:
        yield f"Not listed: {count(len(found.groups) - MAX_GROUPS, 'smaller group')}."
    yield from _section(Section("Not established", [(line,) for line in found.undecided]), "##")
    if shown := [report for report in found.in_full if report.verdict != "passed" and report.judged][:MAX_IN_FULL]:
        yield f"Shown in full below: {count(len(shown), 'run')}. `firstfault explain --trace ID` gives any other."
        for report in shown:
            yield from _run(report, "##")


def _group(group: Group) -> list[str]:
    runs = [f"{len(group.runs):,}", f"{group.unrecovered:,}"]
    example = f"{group.example.evidence} (trace {group.example_trace})"
    return [group.check, group.owner, group.severity, *runs, ", ".join(group.places), example]
