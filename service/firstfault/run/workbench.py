"""What a coding agent did: its commands, edits and test runs. Each is known by what it takes and returns."""

import shlex
from posixpath import basename
from typing import NamedTuple

from firstfault.lazy import lazy
from firstfault.run.call_texts import error_text, printed, programs_of
from firstfault.run.run import Run
from firstfault.run.step import TOOL, Step
from firstfault.values.code import runners
from firstfault.values.code.edits import Edit, edits_by, edits_in, is_refusal, path_in, same_file
from firstfault.values.code.shell import Command, commands, exit_code, without_documents
from firstfault.values.content import Missing, leaves
from firstfault.values.english import tools
from firstfault.values.english.names import stems

_OVERWRITING_VERBS = ("create", "overwrite", "put", "save", "write")


class ShellCall(NamedTuple):
    step: Step
    commands: tuple[Command, ...]
    exit_code: int | None

    @property
    def failed(self) -> bool:
        return bool(self.exit_code) or not self.step.succeeded


class Change(NamedTuple):
    step: Step
    edit: Edit
    failed: bool


class TestRun(NamedTuple):
    step: Step
    selection: list[str]
    """Empty if all the tests ran."""
    outcome: runners.Outcome | None
    """None if the result does not show it."""


class Workbench:
    """All of its lists are in run order."""

    def __init__(self, run: Run) -> None:
        self.shell_calls: list[ShellCall] = []
        self.changes: list[Change] = []
        self.test_runs: list[TestRun] = []
        self._reads: dict[str, list[tuple[str, Step]]] = {}
        for call in run.all(TOOL):
            if call.stop is None and type(call.input) is not Missing:
                self._add(call)
        self.steps = {one.step for one in self.shell_calls} | {one.step for one in self.changes}

    def changes_to(self, path: str) -> list[Change]:
        return [one for one in self._changes_by_name.get(basename(path), ()) if same_file(one.edit.path, path)]

    @lazy
    def _changes_by_name(self) -> dict[str, list[Change]]:
        named: dict[str, list[Change]] = {}
        for change in self.changes:
            named.setdefault(basename(change.edit.path), []).append(change)
        return named

    def last_read(self, path: str, before: Step) -> str | None:
        """Returns a file's text as the agent last saw it."""
        reads = reversed(self._reads.get(basename(path), ()))
        return next(
            (printed(call) for read, call in reads if call.order < before.order and same_file(read, path)), None
        )

    def _add(self, call: Step) -> None:
        if line := _command_line(call):
            self._add_shell_call(call, line)
        elif edits := edits_in(call.input, overwrites=tools.verb(call.name) in _OVERWRITING_VERBS):
            failed = not call.succeeded or bool(exit_code(call.output)) or is_refusal(printed(call))
            self.changes += [Change(call, edit, failed) for edit in edits if not call.only_reads]
        elif "test" in stems(call.name) and runners.looks_like_a_report(printed(call)):
            picked = [value for value in leaves(call.input) if type(value) is str and "/" in value]
            self.test_runs.append(TestRun(call, picked, runners.outcome(printed(call), exit_code(call.output))))
        elif (path := path_in(call.input)) and call.succeeded:
            self._note_read(path, call)

    def _add_shell_call(self, call: Step, line: str) -> None:
        output = printed(call) or error_text(call)
        code = exit_code(call.output)
        shell = ShellCall(call, commands(without_documents(line)), exit_code(output) if code is None else code)
        self.shell_calls.append(shell)
        is_alone = len(shell.commands) <= 1
        self.changes += [Change(call, edit, is_alone and shell.failed) for edit in edits_by(line)]
        selections = [picked for picked in map(runners.selection, shell.commands) if picked is not None]
        only_looks = all(command.only_looks for command in shell.commands)
        if selections or (not only_looks and runners.looks_like_a_report(output)):
            picked = min(selections, key=len, default=[])
            self.test_runs.append(TestRun(call, picked, runners.outcome(output, shell.exit_code)))
        elif is_alone and shell.commands and shell.commands[0].program == "cat":
            for path in shell.commands[0].operands[:1]:
                self._note_read(path, call)

    def _note_read(self, path: str, call: Step) -> None:
        self._reads.setdefault(basename(path), []).append((path, call))


def _command_line(call: Step) -> str | None:
    arguments = call.input
    # An editor may call its action `command`, but it also takes a file.
    if not tools.is_shell(call.name) and (type(arguments) is not dict or not any(map(tools.is_shell, arguments))):
        return None
    if path_in(arguments) and not tools.is_shell(call.name):
        return None
    for key, line in programs_of(call).items():
        if tools.takes_a_command(call.name, key):
            listed = arguments[key] if type(arguments) is dict else line
            if type(listed) is not list:
                return line
            return str(listed[-1]) if listed[1:2] in (["-c"], ["-lc"]) else shlex.join(map(str, listed))
    return None
