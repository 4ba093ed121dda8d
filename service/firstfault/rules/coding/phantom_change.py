"""A coding agent reports a change that it never made.

The answer says that it added or changed something, and names a file that no edit touched, or a function that is in no
edit and in nothing that the run saw. With a command that may have changed any file, it is `unknown`. Needs recorded
arguments, results and the reply.
"""

import re
from collections.abc import Iterator
from posixpath import normpath

from firstfault.config.settings import Settings
from firstfault.model.result import OUTPUT, Check, Outcome, Result
from firstfault.run.replies import spoken_answer
from firstfault.run.run import Run
from firstfault.run.step import TOOL
from firstfault.run.workbench import Workbench
from firstfault.values.code.runners import is_test_file
from firstfault.values.content import Missing, leaves
from firstfault.values.english.names import vocabulary
from firstfault.values.languages.language import WORD, Act
from firstfault.values.speech import Speech, without_code

CHECK = Check(id="phantom_change", category="unsupported_claim", judges_answer=True, recoverable=False)
ASSUMPTION = "the reply reports a change that this agent made"
_CHANGES = Act.CREATE | Act.CHANGE
_NAME = re.compile(r"`([A-Za-z]\w*(?:_|[a-z][A-Z])\w+)(?:\(\))?`")
_FILE = re.compile(
    r"(?<![\w/.-])[\w./-]*\w\.(?:[cmt]?[jt]sx?|py|go|rs|java|kt|rb|php|cs|cpp|md|rst|toml|ya?ml|json|sql)\b"
)
_LEAVES_FILES_ALONE = vocabulary("git mkdir mypy rm tsc")


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    bench = run.view(Workbench)
    if not bench.changes or not (answer := run.view(spoken_answer)):
        return
    step = answer.step
    for sentence in answer.said.sentences:
        if (what := _not_made(run, bench, sentence.text)) and _reports_a_change(sentence):
            evidence = f"the reply of {step.label} reports {what}"
            is_open = (
                run.doubt_about_absence(earlier_turns=True) or run.history.calls or _may_change_any_file(run, bench)
            )
            outcome: Outcome = "unknown" if is_open else "fail"
            yield Result(CHECK, step, OUTPUT, outcome, evidence, assumption=ASSUMPTION, mismatch=f"reports {what}")
            return


def _reports_a_change(sentence: Speech) -> bool:
    prose = Speech(without_code(_FILE.sub(" ", sentence.text)), sentence)
    deeds = [deed for deed in prose.deeds() if deed.verb.acts & _CHANGES]
    opening = WORD.findall(prose.folded)[:1]
    return any(
        deed.is_own or any(opening[0] in one.verbs and one.verbs[opening[0]] == deed.verb for one in prose.languages)
        for deed in deeds
    )


def _not_made(run: Run, bench: Workbench, text: str) -> str | None:
    if not all(name in run.view(_all_text) for name in _NAME.findall(text)):
        return "adding or changing a name that is in no edit and in no result"
    files = _FILE.findall(text)
    # A failed edit is the better finding, and `ignored_failure` has it.
    if files and not any(bench.changes_to(normpath(file)) for file in files):
        is_about_tests = all(map(is_test_file, files)) and "fail" in text
        return None if is_about_tests else "a change to a file that no edit touched"
    return None


def _all_text(run: Run) -> str:
    sides = [side for call in run.all(TOOL) for side in (call.input, call.output) if type(side) is not Missing]
    return "\n".join([leaf for leaf in leaves(sides) if type(leaf) is str])


def _may_change_any_file(run: Run, bench: Workbench) -> bool:
    known = {one.step for one in bench.changes} | {one.step for one in bench.test_runs}
    commands = [command for one in bench.shell_calls if one.step not in known for command in one.commands]
    if any(not command.only_looks and command.program not in _LEAVES_FILES_ALONE for command in commands):
        return True
    known |= bench.steps
    return any(
        call.role.effect == "write" and call not in known and "todo" not in call.name.lower() for call in run.all(TOOL)
    )
