"""The reply is in another language than the user wrote in.

The user's language must be English, German, Spanish or Japanese, and both texts must be long enough to tell. It is
healthy if the user or the instructions speak of a language, if the user wrote in the reply's language earlier, or if
the reply only quotes. Needs the recorded prompt and reply.
"""

from collections.abc import Iterator

from firstfault.config.settings import Settings
from firstfault.model.result import OUTPUT, Check, Result
from firstfault.run.call_texts import printed
from firstfault.run.replies import final_reply, instructions_of, latest_request, request_of
from firstfault.run.run import Run
from firstfault.run.step import TOOL
from firstfault.values.languages.recognition import are_alike
from firstfault.values.speech import Speech

CHECK = Check(id="wrong_language", category="malformed_reply", recoverable=False)
UNREAD_LANGUAGE = "the reply is in a language that the rules have no words for, so what it says was not checked"
ASSUMPTION = "the user wants a reply in the language that they wrote in"
MAX_QUOTED_CHARS = 60
MIN_WORDS = 10
"""A shorter line, such as a status among ids, is no barrier to its reader."""


def apply(run: Run, settings: Settings) -> Iterator[Result]:
    reply = run.view(final_reply)
    if not reply or not (used := reply.said.language):
        return
    step = reply.step
    if not reply.said.languages:
        run.notes.append(UNREAD_LANGUAGE)
    latest = latest_request(run, step)
    if latest.language in (None, used) or not latest.languages or are_alike(latest.language, used):
        return
    if (
        reply.said.text.isascii()
        and sum(word.strip(".,:;!?").isalpha() for word in reply.said.text.split()) < MIN_WORDS
    ):
        return
    request = request_of(run, step)
    parts = [*request.text.split("\n"), *[sentence.text for sentence in latest.sentences]]
    if any(Speech(part).language == used for part in parts) or request.may_say("about_a_language"):
        return
    if not _is_told_otherwise(instructions_of(step)) and not _passes_on(run, reply.said.text):
        evidence = f"the user wrote in {latest.language}, and the reply of {step.label} is in {used}"
        yield Result(CHECK, step, OUTPUT, "fail", evidence, assumption=ASSUMPTION)


def _is_told_otherwise(instructions: Speech) -> bool:
    """To be told to answer in the user's language is no excuse."""
    if not instructions.languages:
        return True
    return instructions.may_say("about_a_language") and not instructions.may_say("users_language")


def _passes_on(run: Run, text: str) -> bool:
    return any(text[-MAX_QUOTED_CHARS:].strip() in printed(call) for call in run.all(TOOL) if not call.children)
