"""Mark the failures that a later call made up for, and tie repeated attempts to the first."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import islice

from firstfault.lazy import lazy
from firstfault.localise.subjects import blamed_keys, is_lookup, subject_keys
from firstfault.model.result import INPUT, Check, Result
from firstfault.run.lineage import Lineage
from firstfault.run.run import Run
from firstfault.run.step import MODEL, RETRIEVAL, ROUTE, SEND, SPAN, TOOL, Step
from firstfault.values.content import Missing, fingerprint
from firstfault.values.mentions import mentions

MAX_CANDIDATES = 32
"""How many overlapping calls to look past for a retry."""

RETRY_IS_THE_SAME = Check(id="recovery", category="telemetry_gap", decides_verdict=True)
_URL_KEYS = ("url.full", "http.url")


def mark_recovered(run: Run, results: list[Result], stand_ins: Mapping[Step, Step]) -> list[Result]:
    """Set `recovered_by` and `repeats` on failures. Returns an unknown for each recovery that could not be verified."""
    return _Recovery(run, results).mark(stand_ins)


def failed_attempts_before(run: Run, steps: Iterable[Step]) -> dict[Step, Step]:
    """For each of `steps` that is a retry, the failed attempt just before it. `steps` are in run order."""
    # For each operation, and each way in which its failed attempts name their subject, the latest of them.
    waiting: dict[Hashable, dict[tuple[str, ...], dict[Hashable, Step]]] = {}
    attempts: dict[Step, Step] = {}
    for step in steps:
        failed = waiting.setdefault((step.kind, step.name, step.agent and step.agent.name), {})
        for keys, by_subject in islice(reversed(failed.items()), MAX_CANDIDATES):
            before = by_subject.pop(_subject(step, keys), None)
            if before and run.order.precedes(before, step):
                attempts.setdefault(step, before)
        if not step.succeeded and step.stop is None:
            keys = subject_keys(step) if _is_call(step) and type(step.input) is dict else ()
            failed.setdefault(keys, {})[_subject(step, keys)] = step
    return attempts


class _Recovery:
    def __init__(self, run: Run, results: list[Result]) -> None:
        self._run = run
        self._failures: dict[Step, list[Result]] = {}
        for result in results:
            if result.outcome == "fail":
                self._failures.setdefault(result.step, []).append(result)
        self._results = results
        self._retry_spans = _retry_spans(run)
        self._indexes: dict[Hashable, dict[Hashable, list[Step]]] = {}
        self._retries: dict[Step, Step] = {}
        """For each recovered step, the one that took its place."""

    def mark(self, stand_ins: Mapping[Step, Step]) -> list[Result]:
        unverified = []
        first_attempts: dict[Hashable, Result] = {}
        for step in sorted(self._failures, key=lambda step: step.order):
            if step not in stand_ins and not self._may_be_repeated(step):
                continue
            failures = self._failures[step]
            keys = self._subject_keys(step, failures)
            redeemable = [failure for failure in failures if _can_be_redeemed(failure)]
            if redeemable and step.succeeded and _is_call(step) and step in self._acted_on:
                redeemable = []  # A better result comes too late.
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

    def _may_be_repeated(self, step: Step) -> bool:
        """Most failed steps are the only one of their name, which spares working out their subject."""
        run = self._run
        if step.kind is MODEL or step in self._retry_spans or run.lost_calls or run.refused_calls:
            return True
        return run.named(step.kind, step.name) != [step]

    def _subject_keys(self, step: Step, failures: list[Result]) -> tuple[str, ...]:
        if not _is_call(step) or type(step.input) is not dict:
            return ()
        wrong = {
            fingerprint(value)
            for f in failures
            if f.boundary is INPUT and not f.check.judges_order
            for value in f.read_inputs
        }
        return subject_keys(step, wrong)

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
        if keys and (blamed := blamed_keys(step, keys)):
            # Those arguments were the mistake, unless the user had asked about both values.
            kept = tuple([key for key in keys if key not in blamed])
            retry = self._next(self._index(step, kept, checks).get(_subject(step, kept)), step)
            if retry and not self._both_requested(step, retry, keys):
                return retry
        return None

    @lazy
    def _acted_on(self) -> set[Step]:
        """The calls whose results supplied a value to an action that was carried out."""
        actions = [step for step in self._run.all(TOOL) if step.succeeded and not is_lookup(step)]
        if not actions:
            return set()
        lineage = Lineage(self._run)
        return {source for action in actions for source in lineage.sources(action, action.input)}

    @lazy
    def _checked(self) -> set[tuple[Check, Step]]:
        return {(result.check, result.step) for result in self._results if result.outcome == "pass"}

    def _clears(self, peer: Step, checks: frozenset[Check], *, must_pass: bool) -> bool:
        if not peer.succeeded or any(failure.check in checks for failure in self._failures.get(peer, ())):
            return False
        return not must_pass or all((check, peer) in self._checked for check in checks if check.contract)

    def _next(self, candidates: list[Step] | None, step: Step) -> Step | None:
        later = islice(self._run.order.after(candidates or (), step), MAX_CANDIDATES)
        return next((other for other, follows in later if follows is not False), None)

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
                    index.setdefault(_subject(peer, keys), []).append(peer)
        return index

    def _both_requested(self, step: Step, retry: Step, keys: tuple[str, ...]) -> bool:
        request = self._run.request(step)
        if type(retry.input) is not dict:
            return True
        changed = [key for key in keys if retry.input.get(key) != step.input[key]]
        if isinstance(request, Missing):
            return len(changed) == len(keys)  # Nothing shows that the second call has to do with the first.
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
    """A failed call can be repeated, and a bad lookup replaced. An action that was carried out has had its effect."""
    step = failure.step
    if not failure.check.recoverable or step.kind is ROUTE or step.kind is SEND:
        return False  # The next edge or message is a different one, however alike the spans are.
    if not step.succeeded:
        return True
    if failure.check.judges_order:
        return False
    if _is_call(step):
        return is_lookup(step)
    # After a reply that broke a contract, the next model call is the next step, not another try.
    return failure.boundary is not INPUT and (step.kind is not MODEL or failure.check.contract is None)
