"""An agent kept making the same call and getting the same result.

It takes `loop_threshold` (3) successful calls with equal arguments and equal results, in one agent invocation, with
nothing new learned in between. The finding is the first repeat. Polling is healthy: if the same call later returns
something else, the wait was worth it. Needs recorded arguments and results.
"""

from collections import Counter
from collections.abc import Hashable, Iterator

from firstfault.checks.result import OUTPUT, Check, Result
from firstfault.run.content import Missing, fingerprint, holds_redaction
from firstfault.run.run import Run
from firstfault.run.step import TOOL, Step
from firstfault.settings import Settings

CHECK = Check(id="tool_loop", category="tool_loop", severity="warn", recoverable=False)


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    tools = run.all(TOOL)
    threshold = settings.loop_threshold
    if len(tools) < threshold or max(Counter([step.name for step in tools]).values()) < threshold:
        return
    by_agent: dict[Step | None, list[Step]] = {}
    for step in tools:
        if step.succeeded:
            by_agent.setdefault(step.agent, []).append(step)
    for calls in by_agent.values():
        for repeats in _repeats(calls, threshold):
            first = repeats[0]
            if not holds_redaction([first.input, first.output]):
                evidence = f"{first.label} ran {len(repeats)} times with the same arguments and the same result"
                doubt = "a lost span may hold a different result" if run.gaps or _may_end_unseen(calls, first) else None
                yield Result(CHECK, repeats[1], OUTPUT, "fail", evidence, doubt=doubt)


def _repeats(calls: list[Step], threshold: int) -> Iterator[list[Step]]:
    """Groups of identical calls that lasted to the end, in the sense that the answer never changed."""
    seen: set[Hashable] = set()
    streaks: dict[Hashable, list[Step]] = {}
    loops: dict[Hashable, list[Step]] = {}
    for step in calls:
        question = (step.name, fingerprint(step.input))
        unrecorded = Missing in (type(step.input), type(step.output))
        exchange = step if unrecorded else (question, fingerprint(step.output))
        if exchange not in seen:
            seen.add(exchange)
            streaks.clear()
            loops.pop(question, None)
        streak = streaks.setdefault(exchange, [])
        streak.append(step)
        if len(streak) == threshold:
            loops.setdefault(question, streak)
    yield from loops.values()


def _may_end_unseen(calls: list[Step], first: Step) -> bool:
    last = calls[-1]
    return last.name == first.name and type(last.input) is Missing
