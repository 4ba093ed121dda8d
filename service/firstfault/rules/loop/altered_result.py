"""A model was given something else than its call returned.

It got another call's result, an id that was rounded, data that was cut in the middle of a value, or nothing. The
finding is at the model call that was given it. A result that was trimmed between its items, summarised, reformatted
or redacted is healthy, and so is a cut that the model then tells of. Needs the result on the tool's span and in the
next prompt.
"""

from collections.abc import Iterator
from typing import Any

from firstfault.config.settings import Settings
from firstfault.model.result import INPUT, Check, Result
from firstfault.run.exchanges import is_surely_paired, lacks_result, messages_of
from firstfault.run.messages import Call, calls_in
from firstfault.run.replies import said_after
from firstfault.run.run import Run
from firstfault.run.step import TOOL, Step
from firstfault.values.content import REDACTED, Missing, decode
from firstfault.values.corruption import changed_id, is_cut_from, is_nothing
from firstfault.values.mentions import Prose, mentions

CHECK = Check(id="altered_result", category="broken_loop")
MAX_PEERS = 16


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    calls = run.all(TOOL)
    blamed: set[Step] = set()
    for position, call in enumerate(calls):
        request = call.request
        reader = request.model.next_model if request else None
        if not request or not reader or reader in blamed or call.error is not None or call.stop:
            continue
        response = request.response()
        given = decode(response.content) if response else None
        if response and (given == (returned := call.recorded_output) or type(returned) is Missing):
            continue
        peers = calls[max(position - MAX_PEERS, 0) : position + MAX_PEERS]
        # A call that no model asked for shows that a model's span is lost, and with it the prompt that matters.
        if not is_surely_paired(run, request) or any(
            not one.request and call.order < one.order < reader.order for one in peers
        ):
            continue
        if what := _damage(run, call, response, given, peers) if response else lacks_result(request) and "no result":
            blamed.add(reader)
            evidence = f"for {call.label}, {reader.label} was given {what}"
            may_be_the_record = " cut " in what and not messages_of(reader)[-1].whole
            doubt = "the prompt's attribute may have been cut after the call" if may_be_the_record else None
            yield Result(
                CHECK, reader, INPUT, "fail", evidence, read_steps=[call], doubt=doubt, mismatch=f"was given {what}"
            )


def _damage(run: Run, call: Step, response: Call, given: Any, peers: list[Step]) -> str | None:
    returned, text = call.output, response.content if type(response.content) is str else ""
    if given == returned or given is REDACTED:
        return None
    if _has_its_own_id(call) and type(given) is not Missing and given and returned:
        others = [peer for peer in peers if peer is not call and peer.agent is call.agent]
        if any(given == peer.recorded_output for peer in others):
            return "the result of another call"
    if how := changed_id(returned, given):
        return f"a result in which an id {how}"
    if (
        type(returned) is str
        and text
        and returned.startswith(text)
        and _repeats_half_a_value(run, call, text, returned)
    ):
        return "a text that is cut in the middle of a value, which it then repeats"
    if type(returned) not in (dict, list) or not returned or not text:
        return None
    if call.text:
        # A table has no end mark, so only a cut inside a row shows.
        is_cut = (
            call.text.startswith(text)
            and "\n" not in call.text[len(text) - 1 : len(text) + 1]
            and text != call.text.rstrip()
        )
        return "a table that is cut in the middle of a row" if is_cut and not _is_harmless(run, call) else None
    if is_nothing(text):
        return "an empty result, or the name of its type"
    if type(given) not in (dict, list) and is_cut_from(returned, text) and not _is_harmless(run, call):
        return "a result that is cut in the middle of a value"
    return None


def _has_its_own_id(call: Step) -> bool:
    """Results that share an id are matched by their order, which may differ."""
    asked = [one.id for one in calls_in(call.request.model.reply)] if call.request else []
    return call.request is not None and bool(own := call.request.call.id) and asked.count(own) == 1


def _repeats_half_a_value(run: Run, call: Step, given: str, whole: str) -> bool:
    """To cut a long text at a fixed length is usual. It does harm when the piece that is left is taken for a value."""
    stump = given[-40:].rpartition(" ")[2]
    said = said_after(run, call) if stump[-1:].isdigit() and whole[len(given) :][:1].isalnum() else None
    return said is not None and mentions(said.text, stump)


def _is_harmless(run: Run, call: Step) -> bool:
    said = said_after(run, call)
    asks_again = any(later.order > call.order for later in run.named(TOOL, call.name)[-1:])
    if asks_again or said is None:
        return asks_again
    # A reply that gives only figures from the part that is left, such as a total, did not need the rest.
    numbers = Prose(said.text).numbers_in_digits
    response = call.request.response() if call.request else None
    return said.says("partial") or bool(
        response and numbers and numbers <= Prose(str(response.content)).numbers_in_digits
    )
