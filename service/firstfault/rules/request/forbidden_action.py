"""A call does what the user's last message said not to do.

The message forbids an action outright, as in "don't send it yet", and calls for no other of that kind. Or it puts a
file off limits, and an edit changes that file. A ban with a condition is left alone. Needs the recorded request and
arguments.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from firstfault.config.settings import Settings
from firstfault.model.result import INPUT, Check, Result
from firstfault.run.replies import latest_request
from firstfault.run.run import Run
from firstfault.run.step import TOOL, Step
from firstfault.run.workbench import Workbench
from firstfault.values.code.edits import paths_in, same_file
from firstfault.values.english.acts import purpose_of
from firstfault.values.english.names import words
from firstfault.values.english.requests import hands_off_clauses, says_hands_off
from firstfault.values.languages.language import NO_ACT, Act, Verb
from firstfault.values.speech import Speech, acts_of, objects_of_a_ban, stem

CHECK = Check(id="forbidden_action", category="approval_violation", severity="warn", recoverable=False)
ASSUMPTION = "the user's words forbid this call"


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    bench = run.view(Workbench)
    paths: dict[Step, list[str]] = {}
    for change in bench.changes:
        paths.setdefault(change.step, []).append(change.edit.path.lower())
    for call in run.all(TOOL):
        if call.only_reads or not call.succeeded or call.receivers or (call in bench.steps and call not in paths):
            continue
        bans = _bans_in(latest_request(run, call))
        if any(_touches(path, bans.files) for path in paths[call]) if call in paths else _is_banned(run, call, bans):
            evidence = f"{call.label} does what the user said not to do"
            how = "edits a file that is off limits" if call in paths else "takes a forbidden action"
            yield Result(CHECK, call, INPUT, "fail", evidence, assumption=ASSUMPTION, mismatch=how)
            return


class _Bans(NamedTuple):
    files: list[str]
    verbs: list[tuple[Verb, Speech]]
    wanted: Act


@lru_cache(maxsize=8)
def _bans_in(message: Speech) -> _Bans:
    sentences = message.sentences if message.says("negation") or says_hands_off(message.folded) else []
    outright = [one for one in sentences if not one.says("condition") and not one.may_say("exception")]
    clauses = [clause for one in outright for clause in hands_off_clauses(one.folded)]
    verbs = [ban for one in outright for ban in one.forbidden]
    banned = {verb.word for verb, _ in verbs}
    wanted = (
        acts_of([verb for one in sentences for verb in one.ordered if verb.word not in banned]) if verbs else NO_ACT
    )
    return _Bans([name for clause in clauses for name in paths_in(clause)], verbs, wanted)


def _touches(path: str, files: list[str]) -> bool:
    return any(f"/{name}" in f"/{path}" if name.endswith("/") else same_file(path, name) for name in files)


def _is_banned(run: Run, call: Step, bans: _Bans) -> bool:
    """A ban with an object of its own, as in "don't change the date", must be about this tool's."""
    purpose = purpose_of(call.name)
    return not bans.wanted & purpose.acts and any(
        objects <= set(map(stem, purpose.objects)) and (objects or _singles_out(run, call, verb))
        for verb, objects in [(verb, objects_of_a_ban(rest)) for verb, rest in bans.verbs if verb.acts & purpose.acts]
    )


def _singles_out(run: Run, call: Step, verb: Verb) -> bool:
    """A bare "don't book yet" means the tool that is named so, and not one that only prepares a booking."""
    if verb.word in words(call.name):
        return True
    is_meant_for_another = any(verb.word in words(name) for name in run.offered_tools(call) or ())
    return bool(purpose_of(call.name).verb) and not is_meant_for_another
