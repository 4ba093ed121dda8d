"""Follow a conversation from one model call into the next: what the next prompt should bring, and whether it does."""

from firstfault.run.messages import Message, calls_in
from firstfault.run.run import Run
from firstfault.run.step import Request, Step
from firstfault.values.content import NOT_RECORDED, Missing, decode


def lacks_result(request: Request) -> bool:
    """Whether the next prompt surely has no result for a call. A prompt that may hold it in another form does not."""
    reader = request.model.next_model
    if reader is None or request.response() or isinstance(reader.prompt, Missing):
        return False
    span = reader.span
    if span.dropped_attributes or span.dropped_events:
        return False
    news = reader.news
    given = [response for message in news for response in message.responses]
    asked = calls_in(request.model.reply)
    ids = {call.id for call in asked}
    # Results that cannot be told apart by their ids can still be counted.
    if len(given) >= len(asked) and (len(ids) < len(asked) or not {response.id for response in given} <= ids):
        return False
    # Some frameworks give a result as a user's message, and a summary may stand in for it.
    if (
        any(one.role != "assistant" and (one.text or one.has_attachment) for one in news)
        or not reader.extends_last_prompt
    ):
        return any(response.id in ids for response in given)
    return bool(news) and not any(message.summarises for message in news)


def messages_of(model: Step) -> list[Message]:
    return [] if isinstance(model.prompt, Missing) else model.prompt


def is_users(message: Message) -> bool:
    """Whether a message has something from the user. Some providers give tool results the user's role too."""
    return message.role == "user" and bool(message.text or message.has_attachment)


def holds_last_reply(model: Step) -> bool:
    """Whether a prompt has the reply of the model call before it, and so carries that conversation on."""
    reply = model.previous_model.reply if model.previous_model else NOT_RECORDED
    if isinstance(reply, Missing) or not reply:
        return False
    names, text = [call.name for call in calls_in(reply)], reply[-1].text
    said = [message for message in model.news if message.role == "assistant"]
    if names:
        return [call.name for call in calls_in(said)][-len(names) :] == names
    return bool(text) and any(message.text == text for message in said)


def is_surely_paired(run: Run, request: Request) -> bool:
    """Whether a difference between a request and its span cannot be that of a wrong pairing."""
    call, reader = request.step, request.model.next_model
    if request.has_unique_id:
        return True
    if not call or not reader or run.gaps or not run.tree.one_clock or call.order > reader.order:
        return False
    namesakes = [one for one in calls_in(request.model.reply) if one.name == call.name]
    return len(namesakes) == 1 or decode(request.call.content) == call.input
