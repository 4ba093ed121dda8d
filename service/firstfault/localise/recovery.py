"""Mark the failures that a later call made up for, and tie repeated attempts to the first.

Each check of a contract is followed on its own, so that one check's retry never depends on another check. What the
built-in rules find at a step is one event, and is followed as one.
"""

from collections.abc import Hashable
from typing import Any

from firstfault.lazy import lazy
from firstfault.localise.retries import Retries
from firstfault.localise.subjects import does_the_same_job, subject, subject_keys
from firstfault.model.result import INPUT, Check, Result
from firstfault.run.call_texts import error_text
from firstfault.run.run import Run
from firstfault.run.step import MODEL, ROUTE, SEND, SPAN, TOOL, Step
from firstfault.values.content import Missing, fingerprint
from firstfault.values.english.fields import is_per_attempt
from firstfault.values.english.prose import NOTHING_FOUND, TIMEOUT

RETRY_IS_THE_SAME = Check(id="recovery", category="telemetry_gap", decides_verdict=True)
UNCOMPARED = "a later call succeeded, but its subject cannot be compared: arguments not recorded"


def mark_recovered(run: Run, results: list[Result]) -> list[Result]:
    """Sets `recovered_by` and `repeats` on failures. Returns an unknown for each recovery that cannot be verified."""
    return _Recovery(run, results).mark()


class _Recovery:
    def __init__(self, run: Run, results: list[Result]) -> None:
        self._run = run
        self._failures: dict[Step, list[Result]] = {}
        for result in results:
            if result.outcome == "fail":
                self._failures.setdefault(result.step, []).append(result)
        self._stand_ins = {result.step: result.stand_in for result in results if result.stand_in}
        self._retries = Retries(run, results)
        self._first_attempts: dict[Hashable, Result] = {}
        self._replaced: dict[Step, Step] = {}
        """For each step that failed and was recovered, the one that took its place."""
        self._unverified: dict[tuple[Step, str], None] = {}

    def mark(self) -> list[Result]:
        for step in sorted(self._failures, key=lambda step: step.order):
            if step in self._stand_ins or self._retries.may_exist(step):
                self._mark_step(step)
        self._follow_retry_spans()
        if self._replaced:
            self._spread()
        return [Result(RETRY_IS_THE_SAME, step, INPUT, "unknown", reason) for step, reason in self._unverified]

    def _mark_step(self, step: Step) -> None:
        groups: dict[Check | None, list[Result]] = {}
        for failure in filter(self._can_be_redeemed, self._failures[step]):
            groups.setdefault(failure.check if failure.check.contract else None, []).append(failure)
        of_rules = groups.pop(None, [])
        # A call that was refused for a wrong argument is made good by the call that corrects that argument.
        corrected = None
        for failures in groups.values():
            retry = self._follow(step, failures, None)
            corrected = corrected or (retry if failures[0].boundary is INPUT else None)
        retry = self._follow(step, of_rules, corrected) if of_rules else None
        if retry and not step.succeeded:
            self._replaced[step] = retry

    def _follow(self, step: Step, failures: list[Result], otherwise: Step | None) -> Step | None:
        """Marks one group of failures, and returns the step that made up for them."""
        checks = frozenset([failure.check for failure in failures])
        keys = _keys_to_keep(step, failures, only_reads=step.only_reads)
        found = self._retries.find(step, keys, checks)
        if isinstance(found, Step) and not found.is_retry and step.is_call and _lacks_arguments(step, found):
            self._unverified[step, UNCOMPARED] = None
        retry = found if isinstance(found, Step) else self._stand_ins.get(step, otherwise)
        if retry is None and isinstance(found, Missing):
            self._leave_undecided(step, failures, found)
            return None
        if retry is None and not failures[0].check.contract and self._rests_on_a_guess(step, failures, keys, checks):
            for failure in failures:
                failure.assumption = failure.assumption or step.role.assumption(step.shown_name)
        for failure in failures:
            failure.recovered_by = retry
            self._tie_to_first_attempt(failure, keys)
        return retry

    def _leave_undecided(self, step: Step, failures: list[Result], why: Missing) -> None:
        self._unverified[step, why.reason] = None
        for failure in failures:
            failure.outcome, failure.detail = "unknown", f"{failure.detail}, but {why.reason}"

    def _rests_on_a_guess(
        self, step: Step, failures: list[Result], keys: tuple[str, ...], checks: frozenset[Check]
    ) -> bool:
        """Whether a later call would count as a retry, but for what the tool's name suggests."""
        if step.kind is not TOOL or step.only_reads or not step.role.is_guess:
            return False
        fewer = _keys_to_keep(step, failures, only_reads=True)
        return fewer != keys and isinstance(self._retries.find(step, fewer, checks), Step)

    def _tie_to_first_attempt(self, failure: Result, keys: tuple[str, ...]) -> None:
        step = failure.step
        about = fingerprint(step.input) if failure.check.contract else subject(step, keys)
        attempt = (failure.check, failure.item, step.kind, step.name, step.agent, about, failure.recovered_by)
        first = self._first_attempts.setdefault(attempt, failure)
        if first is failure:
            return
        if not does_the_same_job(first.step, step):
            self._first_attempts[attempt] = failure
        elif self._run.order.precedes(first.step, step):
            failure.repeats = first

    def _can_be_redeemed(self, failure: Result) -> bool:
        """A failed call can be repeated, and a bad result replaced. A call that went through has had its effect."""
        step, check = failure.step, failure.check
        if not check.recoverable or step.kind is ROUTE or step.kind is SEND:
            return False  # The next edge or message is a different one, however alike the spans are.
        is_forbidden = failure.boundary is INPUT and check.contract is not None
        if not step.succeeded:
            return not (is_forbidden and _may_have_gone_through(step))
        if is_forbidden:
            return False
        if step.is_call:
            return step.only_reads and step not in self._acted_on
        # After a reply that broke a contract, the next model call is the next step, not another try.
        return failure.boundary is not INPUT and (step.kind is not MODEL or check.contract is None)

    @lazy
    def _acted_on(self) -> set[Step]:
        """The calls that supplied a value to an action that was carried out. A better result comes too late."""
        actions = [step for step in self._run.all(TOOL) if step.succeeded and not step.only_reads]
        return {supplier for action in actions for supplier in self._run.origins.suppliers(action, action.input)}

    def _follow_retry_spans(self) -> None:
        """What fails in a retry span is another attempt at the step that it retries."""
        for step, spans in self._retries.declared.items():
            if step not in self._failures:
                continue
            for attempt in [inner for span in spans for inner in (span, *span.children)]:
                for failure in self._failures.get(attempt, ()):
                    if not failure.check.contract or self._can_be_redeemed(failure):
                        failure.repeats, failure.recovered_by = self._failures[step][0], self._replaced.get(step)

    def _spread(self) -> None:
        """What failed inside a retried step was retried with it. So was a wrapper that only passed an error on."""
        top_down = self._run.tree.top_down
        for step in top_down:
            if step.parent and step.parent in self._replaced:
                self._recover(step, self._replaced[step.parent])
        for step in reversed(top_down):
            if step.kind is SPAN and step.error is not None and step.parent and step.parent.error is None:
                raised = [child for child in step.children if child.error is not None]
                if raised and all(child in self._replaced for child in raised):
                    self._recover(step, self._replaced[raised[-1]])

    def _recover(self, step: Step, retry: Step) -> None:
        retry = self._replaced.setdefault(step, retry)
        for failure in self._failures.get(step, ()):
            if failure.outcome == "fail" and self._can_be_redeemed(failure):
                failure.recovered_by, failure.assumption = retry, None


def _keys_to_keep(step: Step, failures: list[Result], *, only_reads: bool) -> tuple[str, ...]:
    check = failures[0].check
    went_through = step.is_call and step.succeeded and type(step.input) is dict
    if went_through and check.contract and (check.reads_input or not _is_empty(step.output)):
        # The agent may have asked for, or got, what it should not have. Only the same question can replace that.
        return tuple([key for key in sorted(step.input) if not is_per_attempt(key)])
    rejected = [failure for failure in failures if failure.boundary is INPUT and not failure.check.judges_order]
    wrong = {fingerprint(value) for failure in rejected for value in failure.read_inputs}
    return subject_keys(step, wrong, only_reads=only_reads)


def _is_empty(result: Any) -> bool:
    """Whether a lookup found nothing. Its result may still repeat the question, or have a status."""
    if type(result) is dict:
        lists = [value for value in result.values() if type(value) is list]
        maps = [value for value in result.values() if type(value) is dict]
        if lists or maps:
            return not any(lists) if lists else all(map(_is_empty, maps))
        return not any(result.values()) or result.get("found") is False
    return NOTHING_FOUND.fullmatch(result) is not None if type(result) is str and result else not result


def _may_have_gone_through(call: Step) -> bool:
    """A write that timed out may have been carried out all the same."""
    return call.kind is TOOL and not call.only_reads and TIMEOUT.search(error_text(call)) is not None


def _lacks_arguments(*calls: Step) -> bool:
    return any(type(call.input) is Missing for call in calls)
