"""An agent says that it did something, and no call did it.

It reads "I have sent", "has been booked" and the like in each agent's last words. The agent must have been offered a
tool for that, and no call that succeeded, in this turn or an earlier one, may fit it. A state that a lookup found is
healthy. With gaps in the trace or in its history it is `unknown`. Needs recorded replies and tool
definitions.
"""

from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.model.result import OUTPUT, Check, Result
from firstfault.run.exchanges import messages_of
from firstfault.run.messages import has_unread_part
from firstfault.run.replies import Reply, last_words, request_of, vantage_of
from firstfault.run.run import Run
from firstfault.run.step import TOOL, Step
from firstfault.run.workbench import Workbench
from firstfault.values.content import Missing, as_text
from firstfault.values.english.acts import Purpose, purpose_of
from firstfault.values.english.names import words
from firstfault.values.english.tools import effect_of
from firstfault.values.languages.english import ENGLISH
from firstfault.values.languages.language import Act
from firstfault.values.names import without_content
from firstfault.values.speech import Deed, Speech, acts_of, stem

CHECK = Check(id="unbacked_claim", category="unsupported_claim", judges_answer=True, recoverable=False)
ASSUMPTION = "the reply reports an action of this agent"
_WRITTEN_IN_A_REPLY = Act.CREATE | Act.CHANGE
"""An agent can add, create or update a text by writing it in its answer."""


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    if run.view(Workbench).changes:
        return  # `phantom_change` knows these runs better.
    for reply in run.view(last_words):
        deeds = [deed for deed in reply.said.deeds() if deed.verb.acts & ~(Act.VISIT | Act.RUN)]
        if deeds and (tool := _tool_not_called(run, reply, deeds)):
            evidence = f"the reply of {reply.step.label} reports what {tool} would do, and no call did that"
            doubt = run.doubt_about_absence(earlier_turns=True) or has_unread_part(reply.step.reply)
            yield Result(CHECK, reply.step, OUTPUT, "unknown" if doubt else "fail", evidence, assumption=ASSUMPTION)


def _tool_not_called(run: Run, reply: Reply, deeds: list[Deed]) -> str | None:
    step = reply.step
    offered = [
        name for name in run.offered_tools(step) or step.reader.offered_tools(step) or () if effect_of(name) != "read"
    ]
    if not offered:
        return None
    calls = [call for call, _ in vantage_of(run, step).earlier(run.all(TOOL))] + run.lost_calls + run.history.calls
    # A call that failed is a finding of its own. A sub-agent has done only what the calls inside it did.
    actions = [call for call in calls if not call.only_reads and not call.receivers]
    purposes = [purpose_of(name) for name in {call.name for call in actions}]
    if any(purpose.acts & Act.RUN for purpose in purposes):
        return None
    # A call whose name says nothing may have done anything, except what another tool is named for.
    is_unclear = any(not purpose.acts for purpose in purposes)
    request = request_of(run, step)
    asked = acts_of([verb for sentence in request.sentences for verb in sentence.wanted])
    for deed in deeds:
        acts = deed.verb.acts
        if any(purpose.acts & acts or _is_about(deed, purpose) for purpose in purposes):
            continue
        # What "was sent" may have been sent by anyone at any time, unless the user has just asked for it.
        if not deed.is_own and (reply.said.says("inability") or reply.said.asks or not asked & acts):
            continue
        fitting = [name for name in offered if deed.verb.word in words(name) and _is_about(deed, purpose_of(name))]
        if not is_unclear:
            fitting += [name for name in offered if _fits(deed, purpose_of(name), asked)]
        if fitting and not _was_reported(step, deed, calls):
            return without_content(fitting[0])
    return None


def _is_about(deed: Deed, purpose: Purpose) -> bool:
    return not deed.clause.topic.isdisjoint(map(stem, purpose.objects))


def _fits(deed: Deed, purpose: Purpose, asked: Act) -> bool:
    if not purpose.acts & deed.verb.acts:
        return False
    # A tool's name is in English, so only an English sentence can be seen to be about it.
    if _is_about(deed, purpose) or deed.verb.word not in ENGLISH.verbs:
        return True
    if deed.verb.acts & _WRITTEN_IN_A_REPLY or deed.verb.word == "remove":
        return deed.verb.word == purpose.verb and bool(asked & purpose.acts)
    return True


def _was_reported(step: Step, deed: Deed, calls: list[Step]) -> bool:
    """Whether a result, or a reply of an earlier turn, had already said that it was done."""
    earlier = [message.text for message in messages_of(step) if message.role == "assistant" and not message.calls]
    results = [as_text(call.output) for call in calls if type(call.output) is not Missing and not call.receivers]
    said = Speech(" ".join([*earlier, *results]).replace("_", " "), in_any_language=True)
    return any(verb.is_done and verb.acts & deed.verb.acts for verb in said.verbs)
