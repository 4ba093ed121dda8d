"""The reply has the same text twice, or goes round in a circle.

Either all of it is there again, as when a stream's pieces and its final message are both kept, or one sentence comes
five times in a row. It is healthy if the user asked for a repeat. Needs the recorded reply.
"""

from collections.abc import Iterator
from itertools import groupby

from firstfault.config.settings import Settings
from firstfault.model.result import OUTPUT, Check, Result
from firstfault.run.replies import final_reply, request_of
from firstfault.run.run import Run
from firstfault.run.step import MODEL
from firstfault.values.speech import Speech

CHECK = Check(id="repeated_reply", category="malformed_reply", recoverable=False)
MIN_CHARS = 16
TIMES_IN_A_ROW = 5


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    reply = run.view(final_reply)
    if not reply or not (_is_doubled(reply.said.text) or _goes_in_circles(reply.said)):
        return
    request = request_of(run, reply.step)
    # Where something around the model made the copy, no request explains it.
    if reply.step.kind is not MODEL or (request.languages and not request.may_say("about_repeating")):
        yield Result(CHECK, reply.step, OUTPUT, "fail", f"the reply of {reply.step.label} repeats itself")


def _is_doubled(text: str) -> bool:
    """A text is made of copies of its start if it shows again inside two of itself."""
    joined = "".join(text.split())
    period = (joined * 2).find(joined, 1)
    return MIN_CHARS <= period < len(joined) and not joined.startswith("|")


def _goes_in_circles(said: Speech) -> bool:
    if len(said.text) < MIN_CHARS * TIMES_IN_A_ROW or "```" in said.text:
        return False
    runs = groupby([sentence.text.strip() for sentence in said.sentences])
    return any(len(text) >= MIN_CHARS and "|" not in text and len([*same]) >= TIMES_IN_A_ROW for text, same in runs)
