"""The application says that the task failed, and nothing else explains it.

It reads `task_success: false` from a root span or the resource. The finding is at the answer, but is only a place
to start: the run counts as unattributed.
"""

from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.localise.findings import stands
from firstfault.model.result import AFTERWARDS, Check, Result
from firstfault.run.run import Run

CHECK = Check(id="incomplete_task", category="incomplete_task", certainty=0.4)


def review(run: Run, settings: Settings, failures: list[Result]) -> Iterator[Result]:
    if run.task_failed and not any(map(stands, failures)):
        evidence = "the application marked the task as failed, and no other check did"
        doubt = "a lost span may explain it" if run.gaps else None
        yield Result(CHECK, run.answer[0], AFTERWARDS, "fail", evidence, doubt=doubt)
