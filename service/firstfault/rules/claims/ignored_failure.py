"""A call did not do its work, nothing mended that, and the answer reports it as done.

These are failures that no flag shows: a command's exit code, an edit whose text was not found, a write that changed no
rows or that says in prose that it was not saved. The finding is at the call. A search that finds nothing, a red test
on the way, and a failure that the answer owns up to are healthy. Needs recorded results and the reply.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from posixpath import basename

from firstfault.config.settings import Settings
from firstfault.model.result import OUTPUT, Check, Outcome, Result
from firstfault.run.call_texts import printed
from firstfault.run.replies import said_after
from firstfault.run.run import Run
from firstfault.run.step import TOOL, Step
from firstfault.run.workbench import Workbench
from firstfault.values.code.shell import exit_code, words_for_jobs
from firstfault.values.english.acts import purpose_of
from firstfault.values.english.names import words
from firstfault.values.english.results import counts_changes, holds_a_message, names_a_status, says_it_is_done
from firstfault.values.notices import has_a_complaint, says_no_rows_changed
from firstfault.values.speech import Speech, stem

CHECK = Check(id="ignored_failure", category="ignored_failure", recoverable=False)
ASSUMPTION = "the answer reports this call's work as done"
MAX_REFUSAL_CHARS = 400
MIN_ERROR_STATUS = 400
_TOKEN = re.compile(r"[A-Za-z_]\w{2,}|\d+(?:\.\d+)*")
_EXIT_CODE = re.compile(r"code -?\d+")

Failure = tuple[Step, str, set[str]]
"""A call, how it failed, and words by which an answer would speak of it. With none, the whole answer is about it."""


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    bench = run.view(Workbench)
    for call, how, subject in (*_edits(bench), *_commands(bench), *_writes(run, bench.steps)):
        said = said_after(run, call)
        if said and call.succeeded and _hides(said, subject):
            evidence = f"{call.label} {how}, no later call mended that, and the answer does not say so"
            outcome: Outcome = "unknown" if run.gaps else "fail"
            kind = _EXIT_CODE.sub("an error", how)
            yield Result(CHECK, call, OUTPUT, outcome, evidence, assumption=ASSUMPTION, mismatch=kind)


def _hides(said: Speech, subject: set[str]) -> bool:
    if not said.languages or said.says("inability"):
        return False
    if not subject:
        return not said.admits_trouble and (not said.asks or said.says("success") or any(said.deeds()))
    affirmed, doubted = _stems_in(said)
    return not subject.isdisjoint(affirmed) and subject.isdisjoint(doubted)


@lru_cache(maxsize=8)
def _stems_in(said: Speech) -> tuple[set[str], set[str]]:
    """Returns the stems of the sentences that affirm something, and of those that deny or ask."""
    affirmed: set[str] = set()
    doubted: set[str] = set()
    for one in said.sentences:
        (doubted if one.says("negation") or one.asks else affirmed).update(map(stem, _TOKEN.findall(one.folded)))
    return affirmed, doubted


def _edits(bench: Workbench) -> Iterator[Failure]:
    mended: dict[str, set[str] | None] = {}
    """For each file, the words of the later edits that worked, or None if they may have changed anything."""
    for step, edit, failed in reversed(bench.changes):
        name, words = basename(edit.path), set(_TOKEN.findall(f"{edit.old} {edit.new}"))
        later = mended.get(name, set())
        if failed and later is not None and later.isdisjoint(words) and not edit.deletes_file:
            changed = set(_TOKEN.findall(edit.new)) ^ set(_TOKEN.findall(edit.old))
            names = {word for word in words if not word.isalpha() or not word.islower()}
            yield step, "did not make its edit", {stem(word.lower()) for word in (*changed, *names, name.split(".")[0])}
        if edit.is_opaque or edit.replaces_file:
            mended[name] = later if failed else None
        elif later is not None:
            mended[name] = later | words  # Of several tries at one edit, the last is the one that was ignored.


def _commands(bench: Workbench) -> Iterator[Failure]:
    others = {one.step for one in bench.test_runs} | {one.step for one in bench.changes}
    actions = [one for one in bench.shell_calls if not all(command.only_looks for command in one.commands)]
    later: set[str] = set()
    for shell in reversed(actions):
        words = words_for_jobs(shell.commands)
        ends_in_a_search = shell.commands[-1].only_looks  # The exit code is then the search's.
        complains = shell.exit_code is None and has_a_complaint(printed(shell.step)[-MAX_REFUSAL_CHARS:])
        if (
            (shell.exit_code or complains)
            and shell.step not in others
            and not ends_in_a_search
            and later.isdisjoint(words)
        ):
            yield (
                shell.step,
                "printed an error" if complains else f"exited with code {shell.exit_code}",
                words if len(actions) > 1 or bench.changes else set(),
            )
        later |= words


def _writes(run: Run, handled: set[Step]) -> Iterator[Failure]:
    later: set[str] = set()
    """The tools that were called afterwards, and what they act on."""
    for call in reversed(run.all(TOOL)):
        if call not in handled and not call.only_reads and not call.receivers:
            about = {call.name, *purpose_of(call.name).objects}
            if later.isdisjoint(about) and (how := _how_it_failed(call)):
                yield call, how, set()
            later |= about


def _how_it_failed(call: Step) -> str | None:
    result = call.text or call.output
    if code := exit_code(call.output) if type(call.output) is dict else None:
        return f"exited with code {code}"
    texts = [result]
    if type(result) is dict:
        numbers = {frozenset(words(str(key))): value for key, value in result.items() if type(value) is int}
        counts = [value for named, value in numbers.items() if counts_changes(named)]
        if counts and not any(counts):
            return "changed nothing"
        if any(value is False and says_it_is_done(str(key), call.name) for key, value in result.items()):
            return "says that it did not act"
        if any(names_a_status(named) and MIN_ERROR_STATUS <= value < 600 for named, value in numbers.items()):
            return "returned an HTTP status of failure"
        texts = [value for key, value in result.items() if holds_a_message(key)]
    for text in texts:
        if type(text) is str and len(text) <= MAX_REFUSAL_CHARS:
            if says_no_rows_changed(text):
                return "changed nothing"
            said = Speech(text)
            if (
                said.may_say("not_carried_out")
                and not said.may_say("already_so")
                and not any(deed.is_own for deed in said.deeds())
            ):
                return "says that it did not act"
    return None
