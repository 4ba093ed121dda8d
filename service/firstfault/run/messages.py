"""What a model was given and what it replied, in terms that are the same for every provider."""

from collections.abc import Sequence
from typing import Any

import msgspec

from firstfault.values.content import NOT_RECORDED, UNREAD_PART, Missing, decode_text


class Call(msgspec.Struct, gc=False):
    """One half of a tool call in a message: the request with its arguments, or the response with its result."""

    id: str
    name: str
    content: Any
    """As recorded; `decode` makes a value of it."""
    failed: bool = False


class Message(msgspec.Struct, gc=False):
    role: str
    text: str = ""
    calls: list[Call] = []
    responses: list[Call] = []
    whole: bool = True
    """False when the text was an attribute of its own, which a length limit may have cut without a trace."""
    given: Sequence[Any] = ()
    """What the model was given in parts of other kinds: a hosted tool's result, a summary, an attachment."""
    unread: bool = False
    """Whether one of those parts holds more than was recorded, or than we can read."""
    unanswered: int = 0
    """The calls of hosted tools, less their results."""
    summarises: bool = False
    """Whether it stands in for earlier messages that were dropped."""
    reasoned: bool = False
    """Whether it has reasoning in a part of its own, which accounts for output tokens that are in no text."""
    finish_reason: str = ""

    @property
    def has_attachment(self) -> bool:
        return self.unread or bool(self.given)


Messages = list[Message] | Missing


class Transcript(msgspec.Struct, gc=False):
    """A prompt both as it was recorded and as it was read, so that the next one need not be read from its start."""

    recorded: Any
    messages: list[Message]
    length: int
    """How many messages flattened attributes had numbered."""


def calls_in(messages: Messages) -> list[Call]:
    return [] if isinstance(messages, Missing) else [call for message in messages for call in message.calls]


def count_as_hosted(reply: Messages, hosted: Call) -> None:
    """Takes a call out of those that the application has to run."""
    for message in () if isinstance(reply, Missing) else reply:
        if any(call is hosted for call in message.calls):
            message.calls = [call for call in message.calls if call is not hosted]
            message.unanswered += not any(response.id == hosted.id for one in reply for response in one.responses)  # type: ignore[union-attr]


def has_unread_part(messages: Messages) -> bool:
    if isinstance(messages, Missing):
        return False
    return any(message.unread for message in messages) or sum(message.unanswered for message in messages) > 0


def last_words(reply: Messages, *, final: bool) -> Any:
    """Returns the text of a reply. An agent's reply is a transcript, of which only a closing text is `final`."""
    if isinstance(reply, Missing):
        return reply
    if final:
        reply = [message for message in reply[-1:] if message.text and not message.calls]
    if not reply:
        return NOT_RECORDED
    texts = [message.text for message in reply if message.text]
    if not texts and has_unread_part(reply):
        return UNREAD_PART
    return decode_text("\n".join(texts), whole=all(message.whole for message in reply))
