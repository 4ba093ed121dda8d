"""Run every check on one run: the rules, the contracts, and then the rules that review the others' failures."""

from firstfault.config.budget import AnalysisGuard
from firstfault.config.settings import Settings
from firstfault.contracts.contract import Contract
from firstfault.contracts.workspace import Workspace
from firstfault.localise.handling import mark_handled
from firstfault.localise.recovery import mark_recovered
from firstfault.model.result import INPUT, OUTPUT, Check, Result
from firstfault.rules.rule import Rule

_NO_TIME = "the time limit was reached"


class Schedule:
    def __init__(self, workspace: Workspace, settings: Settings, guard: AnalysisGuard) -> None:
        self._workspace = workspace
        self._settings = settings
        self._guard = guard if guard.budget.max_seconds else None
        self._results: list[Result] = []
        self.skipped = 0
        """How many checks there was no time for."""

    def results(self, contracts: list[Contract], rules: list[Rule]) -> list[Result]:
        run, settings, results = self._workspace.run, self._settings, self._results
        for contract in contracts:
            if contract.cancel_events:
                run.look_for_cancellation(run.steps, contract.cancel_events)
        if declarations := [contract.tools for contract in contracts if contract.tools.entries]:
            run.declare(declarations)
        self._apply_rules(contracts, rules)
        self._apply_contracts(contracts)
        if failures := _failed(results):
            results += mark_recovered(run, results)
            failures = _failed(failures)
            mark_handled(run, failures, settings)
        for rule in rules:
            if rule.review and (found := [*rule.review(run, settings, failures)]):
                found = _not_allowed(found, contracts)
                failures += found
                results += found
        return results

    def _apply_rules(self, contracts: list[Contract], rules: list[Rule]) -> None:
        run, results = self._workspace.run, self._results
        for rule in rules:
            if rule.apply and (self._guard is None or self._has_time(rule.check)):
                try:
                    results += rule.apply(run, self._settings)
                except Exception as error:
                    # A fault in one rule must not cost the whole report. The error's text may quote content.
                    results.append(
                        Result(rule.check, run.root, OUTPUT, "unknown", f"the rule raised {type(error).__name__}")
                    )
        if results:
            results[:] = _not_allowed(results, contracts)
        # Rules go first, because an invalid call explains a missing span that contracts would take for a gap.
        if run.lost_calls and (refused := {r.step for r in results if r.outcome == "fail" and r.step.recalled}):
            run.count_as_refused(refused)
            self._workspace.forget_selections()

    def _apply_contracts(self, contracts: list[Contract]) -> None:
        workspace, show_values = self._workspace, self._settings.show_values
        for contract in contracts:
            for clause in contract.live_clauses:
                has_time = self._guard is None or self._has_time(clause.check)
                if has_time and (not clause.at or workspace.select(clause.at)):
                    clause.evaluate(workspace, self._results, show_values=show_values)

    def _has_time(self, check: Check) -> bool:
        if self._guard and self._guard.out_of_time:
            self.skipped += 1
            self._results.append(Result(check, self._workspace.run.root, INPUT, "unknown", _NO_TIME))
            return False
        return True


def _not_allowed(found: list[Result], contracts: list[Contract]) -> list[Result]:
    for contract in contracts:
        if contract.allowances:
            found = [r for r in found if r.detail is _NO_TIME or not contract.allows(r.check.id, r.step)]
    return found


def _failed(results: list[Result]) -> list[Result]:
    return [result for result in results if result.outcome == "fail"]
