"""An agent kept making the same call and getting the same result.

It takes `loop_threshold` (3) successful calls with equal arguments and equal results, in one agent invocation, with
nothing new learned or said by the user in between. A command's timings and addresses do not count, nor do calls that
were asked for together, or that the user asked to have repeated. The finding is the first repeat. Polling is healthy:
if the same call later returns something else, the wait was worth it. Needs recorded arguments and results. With
arguments alone, it gives an uncertain finding at the first call, and only in a run that failed.
"""

import re
from collections.abc import Hashable, Iterator

from firstfault.config.settings import Settings
from firstfault.model.result import CONDUCT, Check, Result
from firstfault.run.call_texts import printed, programs_of
from firstfault.run.replies import request_of
from firstfault.run.run import Run
from firstfault.run.step import TOOL, Step
from firstfault.values.code.shell import commands
from firstfault.values.content import Missing, fingerprint, holds_redaction
from firstfault.values.english.tools import is_shell

CHECK = Check(id="tool_loop", category="tool_loop", certainty=0.9, recoverable=False, version=2)
_NOISE = re.compile(r"\b\d+(?:\.\d+)? ?m?s\b|\b\d\d:\d\d:\d\d\b|\b0x[\da-f]{6,}")


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    tools = run.all(TOOL)
    threshold = settings.loop_threshold
    if len(tools) - len({step.name for step in tools}) < threshold - 1:
        return  # No tool was called that often.
    by_turn: dict[Hashable, list[Step]] = {}
    for step in tools:
        if step.succeeded:
            by_turn.setdefault((step.agent, _turn_of(run, step)), []).append(step)
    run_failed = run.task_failed or run.root.error is not None
    for calls in by_turn.values():
        for repeats in repeated_calls(calls, threshold, blind=run_failed):
            first = repeats[0]
            if holds_redaction([first.input, first.output]) or _were_asked_for_together(repeats):
                continue
            if request_of(run, first).says("about_repeating") or _sleeps(first):
                continue
            evidence = f"{first.label} ran {len(repeats)} times with the same arguments"
            if type(first.output) is Missing:
                yield Result(
                    CHECK, first, CONDUCT, "fail", evidence, doubt="the results are not recorded, and may differ"
                )
            else:
                doubt = "a lost span may hold a different result" if run.gaps else None
                yield Result(CHECK, repeats[1], CONDUCT, "fail", f"{evidence} and the same result", doubt=doubt)


def _turn_of(run: Run, call: Step) -> int:
    return run.user_words.turns_by(call) if call.request else 0


def _were_asked_for_together(calls: list[Step]) -> bool:
    return len({call.request.model if call.request else call for call in calls}) == 1


def _sleeps(call: Step) -> bool:
    """A command that sleeps is polling, though another may see the wait end."""
    return any(one.program == "sleep" for line in programs_of(call).values() for one in commands(line))


def _gist(call: Step) -> Hashable:
    is_command = type(call.output) is not Missing and is_shell(call.name)
    return _NOISE.sub("", printed(call)) if is_command else fingerprint(call.output)


def repeated_calls(calls: list[Step], threshold: int, *, blind: bool) -> Iterator[list[Step]]:
    """Groups of identical calls whose answer never changed. `blind` takes unrecorded results to be equal."""
    seen: set[Hashable] = set()
    asked: set[Hashable] = set()  # Since something new was last learned.
    streaks: dict[Hashable, list[Step]] = {}
    loops: dict[Hashable, list[Step]] = {}
    for step in calls:
        question = (step.name, fingerprint(step.input))
        unrecorded = type(step.input) is Missing or (type(step.output) is Missing and not blind)
        exchange = step if unrecorded else (question, _gist(step))
        if exchange not in seen:
            seen.add(exchange)
            if question in asked:  # The wait is over. What repeated during it, such as a sleep, was part of it.
                for repeated in asked:
                    loops.pop(repeated, None)
            loops.pop(question, None)
            streaks.clear()
            asked.clear()
        asked.add(question)
        streak = streaks.setdefault(exchange, [])
        streak.append(step)
        if len(streak) == threshold:
            loops.setdefault(question, streak)
    yield from loops.values()
