"""Two agents passed a request back and forth, and neither did anything with it.

It takes `handoff_round_trips` (2) round trips in a row. A new tool call in between, or a handoff that carries
something new, is progress, so a supervisor and its worker are no loop. The finding is the first handoff.
"""

from collections.abc import Hashable, Iterator

from firstfault.config.settings import Settings
from firstfault.model.result import CONDUCT, Check, Result
from firstfault.run.run import Run
from firstfault.run.step import HANDOFF, RETRIEVAL, TOOL, Step
from firstfault.values.content import Missing, fingerprint

CHECK = Check(id="handoff_loop", category="handoff_loop", certainty=0.85, recoverable=False)


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    needed = 2 * settings.handoff_round_trips
    if len(run.all(HANDOFF)) + len([step for step in run.all(TOOL) if step.targets]) < needed:
        return
    for rally in _rallies(sorted([*run.all(HANDOFF), *run.all(TOOL), *run.all(RETRIEVAL)], key=lambda s: s.order)):
        if len(rally) >= needed:
            first = rally[0]
            evidence = (
                f"{first.sender} and {first.targets[0]} made {len(rally) // 2} round trips with no work in between"
            )
            doubt = "a lost span may hold the work that was done" if run.gaps else None
            yield Result(CHECK, first, CONDUCT, "fail", evidence, doubt=doubt)


def _rallies(steps: list[Step]) -> Iterator[list[Step]]:
    """Stretches of handoffs of which each undoes the one before."""
    rally: list[Step] = []
    done: set[Hashable] = set()
    for step in steps:
        if step.targets and step.sender:
            undoes = bool(rally) and (step.sender, step.targets) == (rally[-1].targets[0], (rally[-1].sender,))
            if not undoes or (len(rally) > 1 and _carries_news(step, rally[-2])):
                yield rally
                rally = []
            rally.append(step)
        elif step.succeeded:
            work = step if type(step.input) is Missing else (step.name, fingerprint([step.input, step.output]))
            if work not in done:
                done.add(work)
                yield rally
                rally = []
    yield rally


def _carries_news(handoff: Step, previous: Step) -> bool:
    return Missing not in (type(handoff.input), type(previous.input)) and handoff.input != previous.input
