"""An outside evaluator labelled a step `fail`, `failed` or `incorrect`.

It covers the evaluations that no `graded` check names. A score alone decides nothing, since only a contract knows
its threshold. A grader that failed, or whose runs disagree, is `evaluation_unknown`. A grade is never the cause of
another check's failure.
"""

from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.model.grading import UNRATED, by_label, decide, describe
from firstfault.model.redaction import Redactor
from firstfault.model.result import AFTERWARDS, GRADE_CERTAINTY, Check, Result
from firstfault.run.run import Run
from firstfault.values.content import Missing

CHECK = Check(
    id="failed_evaluation", category="failed_evaluation", certainty=GRADE_CERTAINTY, recoverable=False, graded=True
)


def review(run: Run, settings: Settings, failures: list[Result]) -> Iterator[Result]:
    for span_id, named in run.gradings.items():
        if (step := run.tree.by_span_id.get(span_id)) is None:
            continue
        for grading in named.values():
            decision = UNRATED if grading.outcome else decide(grading, by_label)
            if decision is UNRATED:
                continue
            if isinstance(decision, Missing):
                grading.outcome = "evaluation_unknown"
                yield Result(CHECK, step, AFTERWARDS, "unknown", decision.reason)
                continue
            passed, grade = decision
            grading.outcome = "pass" if passed else "fail"
            if not passed:
                yield Result(
                    CHECK, step, AFTERWARDS, "fail", describe(grade, Redactor(show_values=settings.show_values))
                )
