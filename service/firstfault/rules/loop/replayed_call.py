"""A call that a model asked for once was carried out twice.

Its id, tool and arguments are those of a call that had already succeeded, in this trace or in an earlier turn. Reads
may be repeated, and so may a call that failed or that waited for approval. Two spans with one id and one result are
one call. Needs recorded arguments, and prompts for earlier turns.
"""

from collections.abc import Iterator
from typing import Any

from firstfault.config.settings import Settings
from firstfault.model.result import INPUT, Check, Result
from firstfault.run.errors_in_results import sign_of_error
from firstfault.run.messages import Call
from firstfault.run.run import Run
from firstfault.run.step import TOOL, Step
from firstfault.values.content import Missing, as_text, decode, fingerprint
from firstfault.values.notices import may_be_waiting

CHECK = Check(id="replayed_call", category="duplicate_side_effect", recoverable=False)


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    unasked = [call for call in run.all(TOOL) if call.request is None]
    if not unasked or not run.first_models:
        return
    first_runs: dict[Any, Step] = {}
    for call in run.all(TOOL):
        if call.succeeded and type(call.input) is not Missing:
            first_runs.setdefault(_identity(call.id, call.name, call.input), call)
    answered = _answered_in_earlier_turns(run)
    for call in unasked:
        if not call.succeeded or call.only_reads or type(call.input) is Missing:
            continue
        identity = _identity(call.id, call.name, call.input)
        first = first_runs[identity]
        if (call.id and identity in answered) or _repeats(run, first, call):
            when = "in an earlier turn" if identity in answered else "before"
            evidence = f"{call.label} ran again a call that had been answered {when}, and no model asked again"
            guess = call.role.assumption(call.shown_name) if call.role.is_guess else None
            # With a model's span lost, the provider may have used the id twice.
            yield Result(CHECK, call, INPUT, "unknown" if run.gaps else "fail", evidence, assumption=guess)


def _repeats(run: Run, first: Step, call: Step) -> bool:
    if first is call or not run.order.precedes(first, call) or not _was_done(first.output):
        return False
    if call.id and call.id != call.name:
        return True
    # With no id, it must follow the call that was asked for, before the model's next turn, and have its own result.
    reader = first.request.model.next_model if first.request else None
    return (
        reader is not None and call.order < reader.order and call.agent is first.agent and call.output != first.output
    )


def _identity(call_id: str, name: str, arguments: Any) -> Any:
    return call_id, name, fingerprint(arguments)


def _was_done(result: Any) -> bool:
    return type(result) is not Missing and not sign_of_error(result) and not may_be_waiting(as_text(result))


def _answered_in_earlier_turns(run: Run) -> set[Any]:
    """Returns the calls after whose results the model went on. A result that ends the prompt is this trace's own."""
    prompt = run.first_models[0].prompt
    answered: set[Any] = set()
    asked: dict[str, Call] = {}
    done: list[Call] = []
    for message in () if isinstance(prompt, Missing) else prompt:
        if message.role == "assistant":
            answered.update([_identity(call.id, call.name, decode(call.content)) for call in done])
            done = []
        asked |= {call.id: call for call in message.calls}
        results = [one for one in message.responses if one.id in asked and not one.failed]
        done += [asked[one.id] for one in results if _was_done(decode(one.content))]
    return answered
