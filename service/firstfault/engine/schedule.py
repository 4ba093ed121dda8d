"""Run every check on one run: the rules, the contracts, and then the rules that review the others' failures."""

from firstfault.config.budget import AnalysisGuard
from firstfault.config.settings import Settings
from firstfault.contracts.contract import Contract
from firstfault.contracts.scope import Trial
from firstfault.localise.recovery import mark_recovered
from firstfault.model.result import INPUT, Check, Result
from firstfault.rules.rule import Rule
from firstfault.run.run import Run
from firstfault.run.step import TOOL

_NO_TIME = "the time limit was reached"


class Evaluation:
    def __init__(self, run: Run, settings: Settings, guard: AnalysisGuard) -> None:
        self._run = run
        self._settings = settings
        self._guard = guard if guard.budget.max_seconds else None
        self._results: list[Result] = []
        self.skipped = 0
        """How many checks there was no time for."""

    def results(self, trial: Trial, contracts: list[Contract], rules: list[Rule]) -> list[Result]:
        run, settings, results = self._run, self._settings, self._results
        for contract in contracts:
            if contract.cancel_events:
                run.look_for_cancellation(run.steps, contract.cancel_events)
        for rule in rules:
            if rule.apply and (self._guard is None or self._has_time(rule.check)):
                results += rule.apply(run, settings)
        if results:
            results[:] = _not_allowed(results, contracts)
        # Rules go first, because an invalid call explains a missing span that contracts would take for a gap.
        if run.lost_calls and (refused := {r.step for r in results if r.outcome == "fail" and r.step.recalled}):
            run.count_as_refused(refused)
            trial.forget_selections()
        checked = self._check(trial, contracts)
        failures = _failed(results) if results else []
        if broken := _failed(checked):
            checked = self._without_wrappers(checked, len(broken), contracts)
            failures += _failed(checked)
        results += checked
        if failures:
            results += mark_recovered(run, results, {r.step: r.stand_in for r in results if r.stand_in})
        for rule in rules:
            if rule.review and (found := [*rule.review(run, settings, failures)]):
                found = _not_allowed(found, contracts)
                failures += found
                results += found
        return results

    def in_shadow(self, contracts: list[Contract]) -> list[Result]:
        """Call it last, so that nothing live can depend on it. It takes only the time that is left."""
        trial = Trial(self._run)
        results: list[Result] = []
        for clause in [clause for contract in contracts for clause in contract.shadow_clauses]:
            if self._guard is None or not self._guard.out_of_time:
                clause.evaluate(trial, results, show_values=self._settings.show_values)
        if failures := _failed(results):
            mark_recovered(self._run, failures, {})
        return results

    def _check(self, trial: Trial, contracts: list[Contract]) -> list[Result]:
        results: list[Result] = []
        select, show_values = trial.select, self._settings.show_values
        for contract in contracts:
            for clause in contract.live_clauses:
                if (self._guard is None or self._has_time(clause.check)) and (not clause.at or select(clause.at)):
                    clause.evaluate(trial, results, show_values=show_values)
        return results

    def _without_wrappers(self, results: list[Result], failed: int, contracts: list[Contract]) -> list[Result]:
        """Before blaming a result, see whether the checks only failed on some framework's wrapper around it."""
        wrapped = [(step, step.output, inner) for step in self._run.all(TOOL) if (inner := step.unwrapped_output())]
        if not wrapped:
            return results
        for step, _, inner in wrapped:
            step.replace_output(inner)
        again = self._check(Trial(self._run), contracts)
        if len(_failed(again)) < failed:
            self._run.notes.append("tool results were read from inside a wrapper, as the model was given them")
            return again
        for step, outer, _ in wrapped:
            step.replace_output(outer)
        return results

    def _has_time(self, check: Check) -> bool:
        if self._guard and self._guard.out_of_time:
            self.skipped += 1
            self._results.append(Result(check, self._run.root, INPUT, "unknown", _NO_TIME))
            return False
        return True


def _not_allowed(found: list[Result], contracts: list[Contract]) -> list[Result]:
    for contract in contracts:
        if contract.allowances:
            found = [r for r in found if r.detail is _NO_TIME or not contract.allows(r.check.id, r.step)]
    return found


def _failed(results: list[Result]) -> list[Result]:
    return [result for result in results if result.outcome == "fail"]
