"""`graded`: an outside evaluator must have passed the step."""

from collections.abc import Iterator

from firstfault.contracts.expression import Expression
from firstfault.contracts.format import Criteria, listed
from firstfault.contracts.forms.form import Form, Judgement
from firstfault.contracts.scope import Broken, Scope
from firstfault.contracts.workspace import Workspace
from firstfault.model.grading import by_label, decide, describe
from firstfault.model.redaction import Redactor
from firstfault.run.grades import Grade, Grading
from firstfault.run.run import Run
from firstfault.run.step import Step
from firstfault.values.content import Missing

NEEDS_REVIEW = Missing("needs review: the grader's reference is not the version that the run saw")
NO_REFERENCE = Missing("evaluation_unknown: the reference's version cannot be compared with the run's")


class Graded(Form):
    category = "failed_evaluation"

    def __init__(self, criteria: Criteria, reference: Expression | None, *, of_answer: bool) -> None:
        self._criteria, self._reference, self._of_answer = criteria, reference, of_answer
        self._labels = [label.lower() for label in listed(criteria.labels)]
        self.expressions = [reference] if reference else []

    def concerns(self, workspace: Workspace, step: Step) -> bool:
        """Nobody need grade a step that raised."""
        return (step.error is None and step.stop is None) or self._grading(workspace.run, step) is not None

    def judge(self, scope: Scope, redactor: Redactor) -> Judgement:
        grading = self._grading(scope.run, scope.step)
        if grading is None:
            return Missing(f"evaluation_unknown: no result of {self._criteria.by} is recorded")
        decision = decide(grading, self._passes)
        if not isinstance(decision, Missing):
            decision = self._disputed(scope, decision[1]) or decision
        if isinstance(decision, Missing):
            grading.outcome = grading.outcome or ("needs_review" if decision is NEEDS_REVIEW else "evaluation_unknown")
            return decision
        passed, grade = decision
        grading.outcome = (grading.outcome or "pass") if passed else "fail"
        return None if passed else f"{describe(grade, redactor)}, expected {self._wanted()}"

    def _grading(self, run: Run, step: Step) -> Grading | None:
        graded = (run.gradings.get(other.span.span_id, {}).get(self._criteria.by) for other in self._same(run, step))
        return next(filter(None, graded), None)

    def _same(self, run: Run, step: Step) -> Iterator[Step]:
        """The spans on which a grade of this step's output may have been put."""
        yield from (step, *step.twins)
        if step.speaker:
            yield step.speaker
        if self._of_answer:
            yield from filter(None, (step.agent, run.root))

    def _passes(self, grade: Grade) -> bool | None:
        low, high = self._criteria.at_least, self._criteria.at_most
        tests = [grade.label.lower() in self._labels if grade.label else None] if self._labels else []
        if low is not None or high is not None:
            score = grade.score
            tests.append(None if score is None else (low is None or score >= low) and (high is None or score <= high))
        if not tests:
            return by_label(grade)
        return False if False in tests else None if None in tests else True

    def _disputed(self, scope: Scope, grade: Grade) -> Missing | None:
        if self._reference is None or grade.reviewer is not None:
            return None
        seen = self._reference.evaluate(scope)
        if isinstance(seen, Missing | Broken) or not grade.reference_version:
            return NO_REFERENCE
        return None if str(seen) == grade.reference_version else NEEDS_REVIEW

    def _wanted(self) -> str:
        bounds = {"at least": self._criteria.at_least, "at most": self._criteria.at_most}
        wanted = [" or ".join(self._labels), *[f"{name} {n:g}" for name, n in bounds.items() if n is not None]]
        return " and ".join(filter(None, wanted)) or "pass"
