"""An agent says that it did something, and no call did it.

It reads "I have sent", "has been booked" and the like in each agent's last words. The agent must have been offered a
tool for that, and no call that succeeded, in this turn or an earlier one, may fit it. A state that a lookup found is
healthy. With gaps in the trace or in its history it is `unknown`. Needs recorded replies and tool
definitions.
"""

from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.model.result import OUTPUT, Check, Outcome, Result
from firstfault.run.exchanges import messages_of
from firstfault.run.messages import has_unread_part
from firstfault.run.replies import Reply, last_words, latest_request, vantage_of
from firstfault.run.run import Run
from firstfault.run.step import TOOL, Step
from firstfault.run.vantage import Budget
from firstfault.run.workbench import Workbench
from firstfault.values.content import Missing, as_text
from firstfault.values.english.acts import Purpose, purpose_of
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
        if tool := _tool_not_called(run, reply):
            evidence = f"the reply of {reply.step.label} reports what {tool} would do, and no call did that"
            has_doubt = run.doubt_about_absence(earlier_turns=True) or run.view(Budget.of).left < 0
            outcome: Outcome = "unknown" if has_doubt or has_unread_part(reply.step.reply) else "fail"
            yield Result(CHECK, reply.step, OUTPUT, outcome, evidence, assumption=ASSUMPTION)


def _tool_not_called(run: Run, reply: Reply) -> str | None:
    step = reply.step
    offered = step.reader.offered_tools(step) or run.offered_tools(step) or ()
    if not (writers := [name for name in offered if effect_of(name) != "read"]):
        return None
    calls = [call for call, _ in vantage_of(run, step).earlier(run.all(TOOL))] + run.lost_calls + run.history.calls
    # A call that failed is a finding of its own. A sub-agent has done only what the calls inside it did.
    done = [purpose_of(name) for name in {call.name for call in calls if not call.only_reads and not call.receivers}]
    unused = {name: purpose for name in writers if (purpose := purpose_of(name)).acts and purpose not in done}
    if not unused or any(purpose.acts & Act.RUN for purpose in done):
        return None
    for deed in reply.said.deeds():
        if any(purpose.acts & deed.verb.acts or _is_about(deed, purpose) for purpose in done):
            continue
        asked = acts_of([verb for sentence in latest_request(run, step).sentences for verb in sentence.wanted])
        # What "was sent" may have been sent by anyone at any time, unless the user has just asked for it.
        if not deed.is_own and (reply.said.says("inability") or reply.said.asks or not asked & deed.verb.acts):
            continue
        fitting = [name for name, one in unused.items() if deed.verb.word == one.verb and _is_about(deed, one)]
        # A call whose name says nothing may have done anything, except what another tool is named for.
        if all(purpose.acts for purpose in done):
            fitting += [name for name, purpose in unused.items() if _fits(deed, purpose, asked)]
        if fitting and not _was_reported(step, deed, calls):
            return without_content(fitting[0])
    return None


def _is_about(deed: Deed, purpose: Purpose) -> bool:
    return not deed.clause.topic.isdisjoint(map(stem, purpose.objects))


def _fits(deed: Deed, purpose: Purpose, asked: Act) -> bool:
    if not purpose.acts & deed.verb.acts & ~Act.RUN:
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
