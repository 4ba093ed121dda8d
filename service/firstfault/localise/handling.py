"""Mark as `info` the failed calls that a person would not want to be told about.

An agent finds its way by trying things, so a lookup that misses is no fault if the agent goes on well. Nor is a write
that the tool refuses, if the agent then corrects it or says so, or a call that a person turns down. An outage stays a
finding. So does a write with a made-up id, and any failure in a run whose answer makes a claim that nothing supports.
"""

import re

from firstfault.config.settings import Settings
from firstfault.localise.findings import stands
from firstfault.localise.subjects import is_id
from firstfault.model.result import INPUT, Result
from firstfault.run.call_texts import error_text
from firstfault.run.replies import said_after, vantage_of
from firstfault.run.run import Run
from firstfault.run.step import TOOL, Step
from firstfault.values.content import Missing, keyed_leaves, leaves
from firstfault.values.english.acts import purpose_of
from firstfault.values.english.prose import BREAKDOWN, OUTAGE
from firstfault.values.mentions import mentions
from firstfault.values.speech import Speech
from firstfault.values.statements import is_distinctive

MIN_WORDS_OF_THE_ERROR = 3
"""A reply that has this many of an error's words passes it on."""
_LAST_NUMBER = re.compile(r"[_#-](\d+)$")


def mark_handled(run: Run, failures: list[Result], settings: Settings) -> None:
    """Call it once recoveries are marked. It changes only what built-in rules found."""
    standing = [failure for failure in failures if not failure.check.contract and stands(failure)]
    if any(failure.check.judges_answer for failure in standing):
        return
    at: dict[Step, list[Result]] = {}
    repeats: dict[Result, int] = {}
    for failure in standing:
        if failure.check.recoverable and failure.category != "injected_fault":
            at.setdefault(failure.step, []).append(failure)
            first = failure.repeats or failure
            repeats[first] = repeats.get(first, 0) + 1
    under_contract = {failure.step for failure in failures if failure.check.contract}
    last_success = {call.agent: call for call in run.all(TOOL) if call.succeeded}
    for call in [step for step in at if step.kind is TOOL and not step.succeeded and step not in under_contract]:
        is_stuck = any(repeats[failure.repeats or failure] > settings.loop_threshold for failure in at[call])
        # Arguments that break the tool's own schema are a defect, and one that the agent never mended.
        is_invalid = any(failure.boundary is INPUT for failure in at[call])
        if not is_stuck and not is_invalid and (how := _how_handled(run, call, last_success.get(call.agent))):
            inside = run.tree.top_down[call.enter + 1 : call.leave + 1] if not call.spanless else []
            for failure in [failure for step in (call, *inside) for failure in at.get(step, ())]:
                failure.severity, failure.assumption = "info", None
                failure.detail += f"; {how}"


def _how_handled(run: Run, call: Step, last_success: Step | None) -> str | None:
    error = Speech(error_text(call))
    said = said_after(run, call)
    if error.may_say("declined"):
        return None if said and _claims_success(said) else "a person turned the call down"
    if not said or OUTAGE.search(error.text) or BREAKDOWN.search(error.text):
        return None
    went_on = last_success is not None and last_success.order > call.order
    if went_on and _took_its_advice(run, call, error):
        return "the agent corrected the call"
    if not call.only_reads and _has_a_made_up_id(run, call):
        return None
    # An exception may be any bug. An error that a tool returns is an answer that it meant to give.
    if call.error is not None and not error.may_say("miss") and not error.may_say("not_carried_out"):
        return None
    passes_it_on = len(error.topic & said.topic) >= MIN_WORDS_OF_THE_ERROR and not _claims_this(said, call)
    claims_nothing = not call.only_reads and not said.says("success") and not any(said.deeds())
    if (
        passes_it_on
        or (claims_nothing and not said.topic.isdisjoint(Speech(error.text.replace("_", " ")).topic))
        or ((said.admits_trouble or said.asks) and not _claims_success(said))
    ):
        return "the agent told the user"
    return (
        "the agent went on by another way"
        if went_on and (error.may_say("already_so") or (call.only_reads and not _was_asked_for(run, call)))
        else None
    )


def _claims_this(said: Speech, call: Step) -> bool:
    acts = purpose_of(call.name).acts
    return call.only_reads or said.says("success") or any(deed.verb.acts & acts for deed in said.deeds())


def _claims_success(said: Speech) -> bool:
    return not said.says("inability") and any(deed.is_own for deed in said.deeds())


def _took_its_advice(run: Run, call: Step, error: Speech) -> bool:
    """Whether the tool's last call succeeded with a value that the error gave, as when a record has moved."""
    last = (run.named(TOOL, call.name) or [call])[-1]
    if not last.succeeded or last.order <= call.order or Missing in (type(last.input), type(call.input)):
        return False
    fresh = [value for value in leaves(last.input) if is_distinctive(value) and value not in leaves(call.input)]
    return any(mentions(error.text, value) for value in fresh)


def _has_a_made_up_id(run: Run, call: Step) -> bool:
    """A write that was refused over an id of the model's own making is the agent's fault, whatever it then says."""
    vantage = vantage_of(run, call)
    ids = [value for key, value in keyed_leaves(call.input) if is_id(str(key), value) and is_distinctive(str(value))]
    # The user's "case 4711" is where `case_4711` came from.
    spellings = [[one, *_LAST_NUMBER.findall(str(one))] for one in ids]
    is_unseen = any(all(run.origins.was_given(one, vantage) is False for one in ways) for ways in spellings)
    return is_unseen and not run.origins.doubt(vantage)


def _was_asked_for(run: Run, call: Step) -> bool:
    """Whether the user named what a lookup missed. They then need to hear of it."""
    values = [] if type(call.input) is Missing else filter(is_distinctive, leaves(call.input))
    return any(run.user_words.has(value, call) for value in values)
