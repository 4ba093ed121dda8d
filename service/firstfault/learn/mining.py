"""From the runs of one workflow to its checks: propose, try, and set aside the runs that break the pattern."""

import re
from collections.abc import Sequence

import msgspec

from firstfault.learn.candidate import Candidate, Doubt
from firstfault.learn.invariants import (
    answers,
    bounds,
    echoes,
    id_formats,
    items,
    outcomes,
    preconditions,
    provenance,
    shape,
    side_effects,
    totals,
    transfers,
    wishes,
)
from firstfault.learn.sites import Sites
from firstfault.learn.trial import Tally, Trials
from firstfault.run.run import Run

INVARIANTS = (
    *(id_formats, shape, provenance, wishes, items, transfers, preconditions, side_effects),
    *(outcomes, echoes, bounds, totals, answers),
)
"""From the most basic on. Of several checks that fail at one boundary, the first is the finding."""
MAX_FAULTY = 0.1
"""The share of runs that may be faulty."""
MAX_ROUNDS = 3
_EXCEPTIONS = {Doubt.RUN: (6, 0.05), Doubt.EITHER: (12, 0.01), Doubt.PATTERN: (100, 0.002)}
"""From how many runs on a pattern survives one exception, and the share of further ones."""

Runs = Sequence[tuple[int, Run]]
Tried = list[tuple[Candidate, Tally]]


def mine(runs: Runs, trials: Trials, *, dirty: bool = False) -> Tried:
    """The candidates that stand, each with its record on all the runs of `trials`.

    `dirty` says that the input is known to hold faulty runs. Only then is a lone exception likelier one of those than
    a rare path.
    """
    numbers = {number for number, _ in runs}
    standing = _round(runs, trials, dirty=dirty)
    suspects: set[int] = set()
    # One fault often breaks several patterns. Without its run, the weaker ones show too.
    for _ in range(MAX_ROUNDS - 1):
        broken = {number for _, record in standing for number in record.broke & numbers}
        if broken <= suspects:
            break
        suspects |= broken
        rest = [(number, run) for number, run in runs if number not in suspects]
        standing = _round(rest, trials, len(suspects), dirty=True)
    return standing


def _round(runs: Runs, trials: Trials, set_aside: int = 0, *, dirty: bool) -> Tried:
    sites = Sites(runs)
    numbers = {number for number, _ in runs}
    candidates = [candidate for invariant in INVARIANTS for candidate in invariant.propose(sites)]
    if 2 * sum(run.answer[1] is None for _, run in runs) < len(runs):
        candidates = list(map(_without_answer, candidates))
    tried = [
        (candidate, record)
        for candidate, record in zip(candidates, trials.records(candidates), strict=True)
        if _stands(candidate, record.among(numbers), dirty=dirty)
    ]
    return _within_allowance(tried, numbers, MAX_FAULTY * (len(runs) + set_aside) + 1 - set_aside)


def _without_answer(candidate: Candidate) -> Candidate:
    """Where answers are not recorded, an excuse that reads one would only turn failures into unknowns."""
    excuses = [
        part
        for part in candidate.body.get("unless", "").split(" || ")
        if part and "answer" not in re.sub(r'"[^"]+"|\.\w+', "", part)
    ]
    body = {key: value for key, value in candidate.body.items() if key != "unless"}
    return msgspec.structs.replace(candidate, body=body | ({"unless": " || ".join(excuses)} if excuses else {}))


def _stands(candidate: Candidate, record: Tally, *, dirty: bool) -> bool:
    cases = len(record.held) + len(record.broke)
    enough, share = _EXCEPTIONS[candidate.doubt if dirty or candidate.doubt is Doubt.RUN else Doubt.PATTERN]
    allowed = (cases >= enough) + int(share * cases)
    allowed = allowed if dirty else min(allowed, 1 + cases // 100)
    return len(record.held) >= candidate.min_runs and len(record.broke) + len(record.undecided) <= allowed


def _within_allowance(tried: Tried, numbers: set[int], allowance: float) -> Tried:
    """If more runs break something than can be faulty, the least certain of the broken checks go."""
    broken: set[int] = set()
    kept = set()
    for candidate, record in sorted(
        tried, key=lambda pair: (pair[0].doubt, len(pair[1].broke & numbers) / len(pair[1].held))
    ):
        together = broken | (record.broke & numbers)
        if len(together) <= max(allowance, len(broken)):
            broken = together
            kept.add(candidate)
    return [pair for pair in tried if pair[0] in kept]
