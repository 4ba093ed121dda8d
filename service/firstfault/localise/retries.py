"""Find the later step that took a failed one's place."""

from collections.abc import Hashable, Iterable
from itertools import islice

from firstfault.lazy import lazy
from firstfault.localise.subjects import UNKNOWN_SUBJECT, blamed_keys, does_the_same_job, subject, subject_keys
from firstfault.model.result import Check, Result
from firstfault.run.run import Run
from firstfault.run.step import MODEL, SPAN, TOOL, Step
from firstfault.values.content import Missing
from firstfault.values.mentions import mentions

MAX_CANDIDATES = 256
"""How many later calls of the same tool and subject are compared with a failed one."""
TOO_MANY_CALLS = Missing("too many calls follow to tell whether one of them made up for it")
LEFT_OUT = Missing("a span that the analysis left out may have made up for it")


def failed_attempts_before(run: Run, steps: Iterable[Step]) -> dict[Step, Step]:
    """Returns, for each of `steps` that is a retry, the failed attempt just before it. `steps` are in run order."""
    # For each operation, and each way in which its failed attempts name their subject, the latest of them.
    waiting: dict[Hashable, dict[tuple[str, ...], dict[Hashable, Step]]] = {}
    attempts: dict[Step, Step] = {}
    for step in steps:
        failed = waiting.setdefault((step.kind, step.name, step.agent and step.agent.name), {})
        for keys, by_subject in islice(reversed(failed.items()), MAX_CANDIDATES):
            before = by_subject.get(about := subject(step, keys))
            if before and does_the_same_job(before, step):
                del by_subject[about]
                if run.order.precedes(before, step):
                    attempts.setdefault(step, before)
        if not step.succeeded and step.stop is None:
            keys = subject_keys(step, only_reads=step.only_reads)
            failed.setdefault(keys, {})[subject(step, keys)] = step
    return attempts


class Retries:
    def __init__(self, run: Run, results: list[Result]) -> None:
        self._run = run
        self._results = results
        self._failed = {(result.check, result.step) for result in results if result.outcome == "fail"}
        self._indexes: dict[Hashable, dict[Hashable, list[Step]]] = {}
        self.declared = _retry_spans(run)
        """For each step, the spans that the application marked as further attempts at it."""

    def may_exist(self, step: Step) -> bool:
        """Most failed steps are the only one of their name, which spares working out their subject."""
        run = self._run
        if step.kind is MODEL or step in self.declared or run.lost_calls or run.refused_calls or run.left_out:
            return True
        return run.named(step.kind, step.name) != [step]

    def find(self, step: Step, keys: tuple[str, ...], checks: frozenset[Check]) -> Step | Missing | None:
        """Returns the first later success of the same operation on the same subject, at which `checks` held.

        It returns `Missing` if a limit kept it from looking at them all.
        """
        if declared := next((span for span in self.declared.get(step, ()) if _ended_well(span)), None):
            return declared
        if step.kind is SPAN and step.error and step.parent and step.parent.error == step.error:
            return None  # An ordinary span says little of its subject, and this error went on to end its parent.
        index = self._index(step, keys, checks)
        for about in (subject(step, keys), UNKNOWN_SUBJECT):
            if retry := self._next(index.get(about), step):
                return retry
        if keys and (blamed := blamed_keys(step, keys)):
            # Those arguments were the mistake, unless the user had asked about both values.
            kept = tuple([key for key in keys if key not in blamed])
            retry = self._next(self._index(step, kept, checks).get(subject(step, kept)), step)
            if isinstance(retry, Missing) or (retry and not self._both_requested(step, retry, keys)):
                return retry
        return LEFT_OUT if self._run.left_out and self._may_be_left_out(step) else None

    def _next(self, candidates: list[Step] | None, step: Step) -> Step | Missing | None:
        for tried, (other, follows) in enumerate(self._run.order.after(candidates or (), step)):
            if tried == MAX_CANDIDATES:
                return TOO_MANY_CALLS
            # A call that went through has no error to correct. Whether a check holds at the next one decides.
            if follows is not False and (step.succeeded or does_the_same_job(step, other)):
                return other
        return None

    def _index(self, step: Step, keys: tuple[str, ...], checks: frozenset[Check]) -> dict[Hashable, list[Step]]:
        name = None if step.kind is MODEL else step.name  # Another model may stand in.
        index = self._indexes.get((step.kind, name, keys, checks, step.succeeded))
        if index is None:
            index = self._indexes[step.kind, name, keys, checks, step.succeeded] = {}
            peers = self._run.all(MODEL) if name is None else self._run.named(step.kind, name)
            if step.kind is TOOL and self._run.lost_calls:
                peers = [peer for peer in self._run.calls_in_order() if peer.kind is TOOL and peer.name == name]
            for peer in peers:
                # A call that was refused may be retried in a form that its checks do not apply to.
                if self._clears(peer, checks, must_pass=step.succeeded):
                    index.setdefault(subject(peer, keys), []).append(peer)
        return index

    def _clears(self, peer: Step, checks: frozenset[Check], *, must_pass: bool) -> bool:
        if not peer.succeeded or any((check, peer) in self._failed for check in checks):
            return False
        return not must_pass or all((check, peer) in self._passed for check in checks if check.contract)

    @lazy
    def _passed(self) -> set[tuple[Check, Step]]:
        return {(result.check, result.step) for result in self._results if result.outcome == "pass" and result.applied}

    def _both_requested(self, step: Step, retry: Step, keys: tuple[str, ...]) -> bool:
        request = self._run.request(step)
        if type(retry.input) is not dict:
            return True
        changed = [key for key in keys if retry.input.get(key) != step.input[key]]
        if isinstance(request, Missing):
            return len(changed) == len(keys)  # Nothing shows that the second call has to do with the first.
        return any(mentions(request, step.input[key]) and mentions(request, retry.input.get(key)) for key in changed)

    def _may_be_left_out(self, step: Step) -> bool:
        """Whether a later span that was cut has the name of this step, or of a failed one around it."""
        outer: Step | None = step
        while outer and (outer is step or outer.error is not None):
            name = f"execute_tool {outer.name}" if outer.spanless else outer.span.name
            if self._last_left_out.get(name, 0) > outer.span.start:
                return True
            outer = outer.parent
        return False

    @lazy
    def _last_left_out(self) -> dict[str, int]:
        spans = sorted([span for span in self._run.left_out if not span.failed], key=lambda span: span.start)
        return {span.name: span.start for span in spans}


def _retry_spans(run: Run) -> dict[Step, list[Step]]:
    spans: dict[Step, list[Step]] = {}
    last_failed: dict[Step | None, Step] = {}
    for step in run.steps:
        if step.is_retry:
            retried = step.parent if step.parent and step.parent.error is not None else last_failed.get(step.parent)
            if retried:
                spans.setdefault(retried, []).append(step)
        elif step.error is not None:
            last_failed[step.parent] = step
    return spans


def _ended_well(retry: Step) -> bool:
    return retry.succeeded and (not retry.children or retry.children[-1].succeeded)
