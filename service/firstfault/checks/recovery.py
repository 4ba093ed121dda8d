"""Mark the failures that a later call made up for, and tie repeated attempts to the first."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import islice

from firstfault.checks.result import INPUT, Check, Result
from firstfault.checks.subjects import subject_keys
from firstfault.run.content import Missing, fingerprint, leaves
from firstfault.run.errors_in_results import only_reads, rejects_the_argument
from firstfault.run.run import Run
from firstfault.run.step import MODEL, RETRIEVAL, ROUTE, SEND, SPAN, TOOL, Step
from firstfault.run.wording import mentions

MAX_CANDIDATES = 32
"""How many overlapping calls to look past for a retry."""

RETRY_IS_THE_SAME = Check(id="recovery", category="telemetry_gap", decides_verdict=True)
_URL_KEYS = ("url.full", "http.url")


def mark_recovered(run: Run, results: list[Result], stand_ins: Mapping[Step, Step]) -> list[Result]:
    """Set `recovered_by` and `repeats` on failures. Returns an unknown for each recovery that could not be verified."""
    return _Recovery(run, results).mark(stand_ins)


def failed_attempts_before(run: Run, steps: Iterable[Step]) -> dict[Step, Step]:
    """For each of `steps` that is a retry, the failed attempt just before it. `steps` are in run order."""
    latest: dict[Hashable, Step] = {}
    attempts = {}
    for step in steps:
        keys = subject_keys(step.name, step.input, ()) if _is_call(step) and type(step.input) is dict else ()
        operation = (step.kind, step.name, step.agent and step.agent.name, keys, _subject(step, keys))
        before = latest.get(operation)
        if before and not before.succeeded and before.stop is None and run.order.precedes(before, step):
            attempts[step] = before
        latest[operation] = step
    return attempts


class _Recovery:
    def __init__(self, run: Run, results: list[Result]) -> None:
        self._run = run
        self._failures: dict[Step, list[Result]] = {}
        for result in results:
            if result.outcome == "fail":
                self._failures.setdefault(result.step, []).append(result)
        self._retry_spans = _retry_spans(run)
        self._indexes: dict[Hashable, dict[Hashable, list[Step]]] = {}
        self._retries: dict[Step, Step] = {}
        """For each recovered step, the one that took its place."""

    def mark(self, stand_ins: Mapping[Step, Step]) -> list[Result]:
        unverified = []
        first_attempts: dict[Hashable, Result] = {}
        for step in sorted(self._failures, key=lambda step: step.order):
            failures = self._failures[step]
            keys = self._subject_keys(step, failures)
            redeemable = [failure for failure in failures if _can_be_redeemed(failure)]
            retry = self._retry(step, keys, frozenset(f.check for f in redeemable)) if redeemable else None
            if retry and not retry.is_retry and _is_call(step) and Missing in (type(step.input), type(retry.input)):
                reason = "a later call succeeded, but its subject cannot be compared: arguments not recorded"
                unverified.append(Result(RETRY_IS_THE_SAME, step, INPUT, "unknown", reason))
            retry = retry or stand_ins.get(step)
            for failure in redeemable:
                failure.recovered_by = retry
                subject = _subject(step, keys) if failure.check.contract is None else fingerprint(step.input)
                attempt = (failure.check, failure.item, step.kind, step.name, step.agent, subject, retry)
                first = first_attempts.setdefault(attempt, failure)
                if first is not failure and self._run.order.precedes(first.step, step):
                    failure.repeats = first
            if retry:
                self._retries[step] = retry
        self._follow_retry_spans()
        if self._retries:
            self._spread()
        return unverified

    def _subject_keys(self, step: Step, failures: list[Result]) -> tuple[str, ...]:
        if not _is_call(step) or type(step.input) is not dict:
            return ()
        wrong = {
            fingerprint(value)
            for f in failures
            if f.boundary is INPUT and not f.check.judges_order
            for value in f.read_inputs
        }
        return subject_keys(step.name, step.input, wrong)

    def _retry(self, step: Step, keys: tuple[str, ...], checks: frozenset[Check]) -> Step | None:
        """The first later success of the same operation on the same subject, at which none of `checks` failed."""
        if declared := next((span for span in self._retry_spans.get(step, ()) if _ended_well(span)), None):
            return declared
        if step.kind is SPAN and step.error and step.parent and step.parent.error == step.error:
            return None  # An ordinary span says little of its subject, and this error went on to end its parent.
        index = self._index(step, keys, checks)
        for subject in (_subject(step, keys), _UNKNOWN_SUBJECT):
            if retry := self._next(index.get(subject), step):
                return retry
        if keys and _was_rejected(step):
            # The id itself was the mistake, unless the user had asked about both.
            retry = self._next(self._index(step, (), checks).get(()), step)
            if retry and not self._both_requested(step, retry, keys):
                return retry
        return None

    def _next(self, candidates: list[Step] | None, step: Step) -> Step | None:
        later = islice(self._run.order.after(candidates or (), step), MAX_CANDIDATES)
        return next((other for other, follows in later if follows is not False), None)

    def _index(self, step: Step, keys: tuple[str, ...], checks: frozenset[Check]) -> dict[Hashable, list[Step]]:
        name = None if step.kind is MODEL else step.name  # Another model may stand in.
        index = self._indexes.get((step.kind, name, keys, checks))
        if index is None:
            index = self._indexes[step.kind, name, keys, checks] = {}
            peers = self._run.all(MODEL) if name is None else self._run.named(step.kind, name)
            if step.kind is TOOL and self._run.lost_calls:
                peers = [peer for peer in self._run.calls_in_order() if peer.kind is TOOL and peer.name == name]
            for peer in peers:
                if peer.succeeded and not any(failure.check in checks for failure in self._failures.get(peer, ())):
                    index.setdefault(_subject(peer, keys), []).append(peer)
        return index

    def _both_requested(self, step: Step, retry: Step, keys: tuple[str, ...]) -> bool:
        request = self._run.request(step)
        if isinstance(request, Missing) or type(retry.input) is not dict:
            return True  # Nothing shows that the second call corrects the first.
        changed = [key for key in keys if retry.input.get(key) != step.input[key]]
        return any(mentions(request, step.input[key]) and mentions(request, retry.input.get(key)) for key in changed)

    def _follow_retry_spans(self) -> None:
        """What fails in a retry span is another attempt at the step that it retries."""
        for step, spans in self._retry_spans.items():
            first = next(iter(self._failures.get(step, ())), None)
            for attempt in [inner for span in spans for inner in (span, *span.children)] if first else ():
                for failure in self._failures.get(attempt, ()):
                    failure.repeats, failure.recovered_by = first, self._retries.get(step)

    def _spread(self) -> None:
        """What failed inside a retried step was retried with it. So was a wrapper that only passed an error on."""
        top_down = self._run.tree.top_down
        for step in top_down:
            if step.parent in self._retries and step.parent:
                self._recover(step, self._retries[step.parent])
        for step in reversed(top_down):
            if step.kind is SPAN and step.error is not None and step.parent and step.parent.error is None:
                raised = [child for child in step.children if child.error is not None]
                if raised and all(child in self._retries for child in raised):
                    self._recover(step, self._retries[raised[-1]])

    def _recover(self, step: Step, retry: Step) -> None:
        retry = self._retries.setdefault(step, retry)
        for failure in filter(_can_be_redeemed, self._failures.get(step, ())):
            failure.recovered_by = retry


def _retry_spans(run: Run) -> dict[Step, list[Step]]:
    """For each step, the spans that the application marked as further attempts at it."""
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


_UNKNOWN_SUBJECT = object()


def _is_call(step: Step) -> bool:
    return step.kind is TOOL or step.kind is RETRIEVAL


def _subject(step: Step, keys: tuple[str, ...]) -> Hashable:
    if _is_call(step):
        if keys and type(step.input) is not dict:
            return _UNKNOWN_SUBJECT
        return tuple([fingerprint(step.input.get(key)) for key in keys])
    if step.kind is MODEL:
        return step.agent or step.parent
    return step.parent, fingerprint(step.input), *[step.span.attributes.text(key) for key in _URL_KEYS]


def _can_be_redeemed(failure: Result) -> bool:
    """A bad result can be replaced. A bad request that was carried out has had its effect."""
    step = failure.step
    if not failure.check.recoverable or step.kind is ROUTE or step.kind is SEND:
        return False  # The next edge or message is a different one, however alike the spans are.
    if not step.succeeded:
        return True
    if failure.boundary is not INPUT:
        # After a reply that broke a contract, the next model call is the next step, not another try.
        return step.kind is not MODEL or failure.check.contract is None
    return step.kind is RETRIEVAL or (step.kind is TOOL and only_reads(step.name))


def _was_rejected(step: Step) -> bool:
    if step.succeeded:
        return False
    said = [
        step.error,
        step.span.status_message,
        *[event.attributes.get("exception.message") for event in step.span.events],
    ]
    return any(type(text) is str and rejects_the_argument(text) for text in (*said, *leaves(step.output)))
