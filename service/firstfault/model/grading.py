"""Decide what the grades at a step amount to, and put them in the report."""

import re
from collections.abc import Callable, Iterator

from firstfault.model.redaction import Redactor
from firstfault.model.report import Evaluation, Override
from firstfault.run.grades import Grade, Grading
from firstfault.run.run import Run
from firstfault.values.content import Missing

GRADER_FAILED = Missing("evaluation_unknown: the grader failed")
RUNS_DISAGREE = Missing("evaluation_unknown: runs of the grader disagree")
UNRATED = Missing("evaluation_unknown: the grade has no score or label that decides")
UNCLEAR_REVIEW = Missing("evaluation_unknown: the reviewer's grade has no score or label that decides")
MAX_NAME_CHARS = 200

_LABELS = dict.fromkeys(("pass", "passed", "correct"), True) | dict.fromkeys(("fail", "failed", "incorrect"), False)
_REVIEW_LABELS = {"approved": True, "accepted": True, "rejected": False}
_IDENTIFIER = re.compile(r"[\w.:/+-]{1,64}", re.ASCII)


def by_label(grade: Grade) -> bool | None:
    return _LABELS.get(grade.label.lower())


def decide(grading: Grading, passes: Callable[[Grade], bool | None]) -> tuple[bool, Grade] | Missing:
    """Whether the step passed, and by which grade. A person outranks the grader, and a rerun replaces a crash."""
    if person := grading.override:
        for passed in (by_label(person), passes(person), _REVIEW_LABELS.get(person.label.lower())):
            if passed is not None:
                return passed, person
        if person.label or person.score is not None:
            return UNCLEAR_REVIEW
    runs = [grade for grade in grading.runs if not grade.failed]
    if grading.runs and not runs:
        return GRADER_FAILED
    said = {passed: grade for grade in runs if (passed := passes(grade)) is not None}
    return RUNS_DISAGREE if len(said) > 1 else next(iter(said.items()), UNRATED)


def describe(grade: Grade, redactor: Redactor) -> str:
    given = [_identifier(grade.label, "label", redactor), None if grade.score is None else f"{grade.score:g}"]
    versions = {"grader": grade.grader_version, "rubric": grade.rubric, "reference": grade.reference_version}
    basis = ", ".join(f"{name} {_identifier(text, name, redactor)}" for name, text in versions.items() if text)
    who = "" if grade.reviewer is None else "a reviewer of "
    told = f"{who}{grade.name[:MAX_NAME_CHARS]} gave {', '.join(filter(None, given))}"
    return f"{told} ({basis})" if basis else told


def evaluations(run: Run, redactor: Redactor) -> Iterator[Evaluation]:
    """One for each run of a grader, so that runs which disagree are all kept."""
    for grading in [grading for named in run.gradings.values() for grading in named.values()]:
        override = None
        if person := grading.override:
            override = Override(
                score=person.score,
                label=_identifier(person.label, "label", redactor),
                reviewer=_free_text(person.reviewer, "reviewer", redactor),
                reason=_free_text(person.explanation, "reason", redactor),
            )
        for grade in grading.runs or [Grade(name=grading.name)]:
            yield Evaluation(
                name=grading.name[:MAX_NAME_CHARS],
                span_id=grading.span_id,
                outcome=grading.outcome or "unrated",
                score=grade.score,
                label=_identifier(grade.label, "label", redactor),
                explanation=_free_text(grade.explanation, "explanation", redactor),
                grader_version=_identifier(grade.grader_version, "grader", redactor),
                rubric=_identifier(grade.rubric, "rubric", redactor),
                reference_id=_identifier(grade.reference_id, "reference", redactor),
                reference_version=_identifier(grade.reference_version, "reference", redactor),
                override=override,
            )


def _identifier(text: str, field: str, redactor: Redactor) -> str | None:
    return text if _IDENTIFIER.fullmatch(text) else _free_text(text, field, redactor)


def _free_text(text: str | None, field: str, redactor: Redactor) -> str | None:
    """Graders and reviewers quote what they judge."""
    if not text:
        return None
    return text if redactor.reveals([field]) else f"withheld: {len(text)} characters"
