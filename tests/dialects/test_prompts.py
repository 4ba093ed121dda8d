"""A prompt that is read from where the last one ended is the same as one that is read whole."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firstfault import Analyser
from firstfault.dialects import messages
from firstfault.run.step import MODEL
from tests.support.corpus import SUPPORT_FOLDERS, labelled
from tests.support.sessions import DIALECTS, Session

MOVES = {
    "call": lambda session: session.call("get_n", {"n": len(session.prompt)}, {"n": 1}),
    "chat": lambda session: session.says("Yes, [1],").user("Go on"),
    "forget": lambda session: session.then(lambda one: one.prompt.pop(0) if len(one.prompt) > 1 else None),
    "amend": lambda session: session.then(lambda one: one.prompt[-1]["parts"].append({"type": "text", "content": "!"})),
}


def prompts(trace, order):
    models = Analyser().read(trace).all(MODEL)
    return {model.span.span_id: model.prompt for model in order(models)}


@pytest.mark.parametrize("dialect", DIALECTS)
@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(sorted(MOVES)), max_size=14))
def test_the_order_of_reading_changes_no_prompt(dialect, moves):
    session = Session("Hello")
    for move in moves:
        MOVES[move](session)
    trace, _ = session.says("Bye").record(dialect)
    assert prompts(trace, list) == prompts(trace, reversed)


@pytest.mark.parametrize("folder", SUPPORT_FOLDERS)
def test_the_order_of_reading_changes_no_prompt_of_a_real_framework(folder):
    for _, trace in labelled(folder, "healthy-test"):
        assert prompts(trace, list) == prompts(trace, reversed)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_message_of_a_long_history_is_parsed_once(dialect, monkeypatch):
    session, parsed = Session("Hello"), []
    for _ in range(40):
        MOVES["call"](session)
    read_message = messages._read_message
    monkeypatch.setattr(messages, "_read_message", lambda *given: parsed.append(1) or read_message(*given))
    assert Analyser().check(session.says("Bye").record(dialect)[0]).verdict == "passed"
    # Each call is in a reply and in a prompt, and so is its result in a prompt.
    assert len(parsed) <= 3 * 40 + 5
