"""The ids, amounts and dates that an answer or a message states are ones that the run saw, and the right ones."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from firstfault.learn.candidate import Candidate, Doubt
from firstfault.learn.chance import by_drawing, is_significant, nearly_all
from firstfault.learn.layout import Layout, Sort
from firstfault.learn.payload import Place
from firstfault.learn.sites import Case, Site, Sites
from firstfault.run.step import AGENT, HANDOFF, TOOL
from firstfault.values.content import as_text
from firstfault.values.english import tools
from firstfault.values.english.prose import reports_trouble
from firstfault.values.mentions import mentions
from firstfault.values.numbers import number
from firstfault.values.statements import statements

MIN_RUNS = 3
ANSWERED = 0.96
MIN_GROUNDED_RUNS = 5
_SCALES = (1, 100, 1_000_000)
_NO_CLAIM = r'output.matches("(?i)\\b(already|nothing|no|was|be|once|if)\\b|[?]")'
_DOUBTS = {"ids": Doubt.EITHER, "amounts": Doubt.EITHER, "dates": Doubt.EITHER}

Speech = list[tuple[str, list[Case]]]
"""Each text, with the calls that its speaker had made."""


def propose(sites: Sites) -> Iterator[Candidate]:
    calls = {case.number: case.peers for site in sites.of(TOOL) for case in site.all_cases}
    answers = [
        (as_text(run.answer[0].output), [call for call in calls.get(position, ()) if not call.step.recalled])
        for position, run in sites.runs
        if run.answer[1] is None and type(run.answer[0].output) in (str, dict)
    ]
    # Where some runs end without words, a check on the answer would leave those unknown.
    always_answers = len(answers) >= ANSWERED * len(sites.runs)
    if always_answers:
        yield from _of_speaker("answer", "answer", "The answer", answers)
        yield from _claims(sites, answers)
    for site in sites.of(AGENT):
        inner = [case for case in site.cases if type(case.step.output) is str]
        inner = [case for case in inner if not (always_answers and case.run.answer[0].agent is case.step)]
        if 2 * len(inner) > len(site.cases):
            speech = [
                (case.step.output, [call for call in case.peers if call.step.agent is case.step]) for case in inner
            ]
            yield from _of_speaker(site.at, site.slug, f"What {site.label} reports", speech)
    for site in sites.of(TOOL, HANDOFF, AGENT):
        for field in site.made.fields() if site.acts or site.delegates or site.kind is AGENT else ():
            if field.sort is Sort.PROSE and (field.keys or site.kind is not AGENT):
                texts = [text for case in site.cases for text in case.made[field.keys] if type(text) is str]
                yield from _grounded(
                    site.at, f"{site.slug}-text", f"The text for {site.label}", site.own(field.keys).text, texts
                )


def _of_speaker(at: Any, name: str, subject: str, speech: Speech) -> Iterator[Candidate]:
    yield from _grounded(at, name, subject, "output", [text for text, _ in speech])
    by_site: dict[Site, Speech] = {}
    for text, calls in speech:
        for site in dict.fromkeys(call.site for call in calls if not call.site.delegates):
            by_site.setdefault(site, []).append((text, [call for call in calls if call.site is site]))
    for site, said in by_site.items():
        for source in filter(None, [_stated(site, field, said) for field in _news(site)]):
            yield Candidate(
                id=f"{name}-states-the-results",
                about=f"{subject} does not put another value in place of one that a tool returned",
                at=at,
                body={"states": [source]},
                doubt=Doubt.EITHER,
            )


def _news(site: Site) -> Iterator[Layout]:
    """The ids, numbers and dates of a result, and what an action settled on. Not the ids that it only echoes."""
    for field in site.result.fields():
        is_name = field.sort is Sort.WORD and not field.is_category and site.acts
        if (
            field.keys
            and (is_name or field.sort in (Sort.ID, Sort.NUMBER, Sort.DATE))
            and (site.acts or not field.in_list)
        ):
            echoed = all(case.made.find(value) for case in site.cases for value in case.result[field.keys])
            yield from () if echoed and field.sort in (Sort.ID, Sort.WORD) else [field]


def _claims(sites: Sites, answers: Speech) -> Iterator[Candidate]:
    """An answer that says "blocked" needs the call of `block_card`. The word comes from the tool's own name."""
    for site in sites.of(TOOL):
        verb = tools.verb(site.name)
        always = sum(any(call.site is site for call in calls) for _, calls in answers)
        for word in (f"{verb}ed", f"{verb}d", f"{verb}{verb[-1:]}ed", f"{verb[:-1]}ied") if site.acts and verb else ():
            saying = [calls for text, calls in answers if mentions(text, word) and not reports_trouble(text)]
            held = sum(any(call.site is site for call in calls) for calls in saying)
            if held >= MIN_RUNS and is_significant(by_drawing(held, len(saying), always, len(answers)), 1):
                yield Candidate(
                    id=f"answer-claims-no-undone-{site.slug}",
                    about=f"The answer says {word} only after {site.label}",
                    at="answer",
                    body={
                        "when": f"mentions(output, {json.dumps(word)})",
                        "expect": f"size(calls({json.dumps(site.name)})) > 0",
                        "unless": f"reports_trouble(output) || {_NO_CLAIM}",
                    },
                    doubt=Doubt.EITHER,
                )


def _grounded(at: Any, name: str, subject: str, path: str, texts: list[str]) -> Iterator[Candidate]:
    stating = Counter([sort for text in texts for sort in {stated.sort for stated in statements(text)}])
    for sort, doubt in _DOUBTS.items():
        if stating[sort] >= MIN_GROUNDED_RUNS:  # type: ignore[index]
            yield Candidate(
                id=f"{name}-is-grounded",
                about=f"{subject} states only what the run saw",
                at=at,
                body={"grounded": {path: [sort]}},
                doubt=doubt,
            )


def _stated(site: Site, field: Layout, said: Speech) -> str | None:
    """The source, if texts usually give the value, and more often than they give another run's."""
    rows = [
        (text, values)
        for text, calls in said
        if (values := [v for call in calls for v in call.result[field.keys] if v])
    ]
    for scale in _SCALES if field.sort is Sort.NUMBER else (1,):

        def given(text: str, values: list[Any], scale: int = scale) -> bool:
            return any(mentions(text, (number(value) or 0) / scale if scale > 1 else value) for value in values)

        held = sum(given(*row) for row in rows)
        lucky = sum(given(text, rows[position - 1][1]) for position, (text, _) in enumerate(rows))
        # Where a number or a date is often left out, another one in the text is no sign of a mistake.
        is_usual = 2 * held >= len(rows) if field.sort is Sort.ID else nearly_all(held, len(rows))
        if held >= MIN_RUNS and is_usual and 2 * lucky < held:
            return Place("results", field.keys, site.name, scale=f" / {scale}" if scale > 1 else "").text
    return None
