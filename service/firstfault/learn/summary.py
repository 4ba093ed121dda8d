"""Tell the reviewer what was learned, what changed, and which runs broke the pattern."""

from collections.abc import Iterator

from firstfault.learn.learning import Lesson
from firstfault.learn.merging import Fate
from firstfault.learn.proposal import ENOUGH_RUNS
from firstfault.model.phrases import count
from firstfault.render.wording import some

MAX_OUTLIERS = 20
_FATES: dict[Fate, str] = {
    "added": "added",
    "updated": "updated",
    "removed": "removed, since these runs contradict it",
    "contradicted": "kept, though these runs contradict it",
    "reviewed": "kept as you left it, though these runs suggest another form",
    "rejected": "left out, since you deleted it",
}


def summary(lesson: Lesson, *, first_time: bool, all_outliers: bool) -> Iterator[str]:
    proposal, workflow = lesson.proposal, lesson.proposal.workflow
    allowances = f" and {count(len(proposal.allowed), 'allowance')}" if proposal.allowed else ""
    yield f"{proposal.name}: {count(len(proposal.checks), 'check')}{allowances} from {count(workflow.runs, 'run')}"
    if workflow.left_out:
        yield f"  left out: {', '.join([f'{runs:,} {reason}' for reason, runs in workflow.left_out.items()])}"
    if len(proposal.runs) < ENOUGH_RUNS:
        yield f"  too few runs: under {ENOUGH_RUNS} healthy ones, much is not learned, and what is may be an accident"
    if estimate := lesson.estimate:
        share, bound = estimate.alarms / estimate.runs, max(estimate.at_most, 0.001)
        yield (
            f"  expected false alarms: {share:.1%} of runs like these, and likely under {bound:.1%} "
            f"({estimate.alarms} of {count(estimate.runs, 'run')} that learning had not seen)"
        )
    if not first_time:
        for fate, words in _FATES.items():
            yield from [f"  {change.name}: {words}" for change in lesson.changes if change.fate == fate]
        yield from [] if lesson.changes else ["  no check changed"]
    yield from _outliers(lesson, all_outliers=all_outliers)


def _outliers(lesson: Lesson, *, all_outliers: bool) -> Iterator[str]:
    if outliers := lesson.outliers:
        share = f"{len(outliers) / lesson.checked:.1%}"
        yield f"  {count(len(outliers), 'run')} ({share}) broke the pattern. Any that is healthy is a false alarm too:"
        shown = outliers if all_outliers else outliers[:MAX_OUTLIERS]
        yield from [f"    {outlier.trace_id}  {', '.join(some(outlier.checks))}" for outlier in shown]
        if len(shown) < len(outliers):
            yield f"    and {len(outliers) - len(shown):,} more; --all-outliers lists them"
