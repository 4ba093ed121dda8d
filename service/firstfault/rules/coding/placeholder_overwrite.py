"""A file was overwritten with a note that stands for its content, such as "... rest unchanged".

The tool took the whole file, or a long passage, and the note was not there before. A new file, a tool that merges such
sketches, and a file that is written again or restored later are healthy. Needs recorded edits.
"""

from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.model.result import INPUT, Check, Result
from firstfault.run.run import Run
from firstfault.run.step import Step
from firstfault.run.workbench import Workbench
from firstfault.values.code.git import Discard, action_of, discarded_by
from firstfault.values.english.coding import elision_in

CHECK = Check(id="placeholder_overwrite", category="harmful_edit", recoverable=False)
ASSUMPTION = "the comment stands for content that was left out"
MAX_RESTORATIONS = 50


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    bench = run.view(Workbench)
    rewritten: set[str] = set()
    for step, edit, failed in reversed(bench.changes):
        if failed:
            continue
        if edit.path not in rewritten and (note := elision_in(edit.new)):
            old = bench.last_read(edit.path, step) if edit.replaces_file else edit.old
            is_loss = old is not None and note not in old and (edit.replaces_file or len(old) > len(edit.new))
            if is_loss and not _is_restored(run, step, edit.path):
                evidence = f"{step.label} put a placeholder where a file's content was"
                yield Result(CHECK, step, INPUT, "unknown" if run.gaps else "fail", evidence, assumption=ASSUMPTION)
        if edit.replaces_file or elision_in(edit.old):
            rewritten.add(edit.path)


def _is_restored(run: Run, step: Step, path: str) -> bool:
    return any(order > step.order and one.covers(path, is_tracked=True) for order, one in run.view(_restorations))


def _restorations(run: Run) -> list[tuple[float, Discard]]:
    calls = [(one.step.order, command) for one in run.view(Workbench).shell_calls for command in one.commands]
    found = [(order, discard) for order, command in calls if action_of(command) and (discard := discarded_by(command))]
    return found[-MAX_RESTORATIONS:]
