"""Whatever text a trace holds, no rule raises, and none reads it again from each of its characters."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firstfault.values.code.edits import paths_in
from tests.rules.cases import coding, sql
from tests.support.sessions import Session

UNITS = [
    *"1a. -@/(\n[{<'\"`*#|万",
    "1,",
    "1.",
    "a.",
    "a-",
    "a ",
    "a_",
    "and ",
    "i ",
    "test ",
    "a@",
    "www.",
    "\n ",
    "-- a",
]
PIECES = [
    *UNITS,
    "$",
    "%",
    "Q1 2025",
    "31.02.2026",
    "1e999",
    "9" * 400,
    "send ",
    "git ",
    "rm ",
    "<<E\n",
    "*** Add File: ",
]
PIECES += ["SELECT a FROM b ", "ORDER BY 9 LIMIT 1", "not ", "してください", "\x00", "sed -i", "-C", "İ", "²"]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
values = st.recursive(
    texts | st.integers() | st.floats() | st.none() | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)


def sessions(text, value):
    """Yields a run for each kind of agent, with the text and the value in every place that a rule reads."""
    asked = f"{text} Top sales over $5 in Q1 2025?"
    yield (
        Session(asked, text, tools=["cancel_plan"])
        .call("get_page", {"url": text}, value, given=text)
        .call("pay_bill", {"amount": value, "note": text}, value, used={"amount": 1})
        .says(f"{text} I have sent $41.30 [1].")
    )
    yield (
        coding.red(text)
        .shell(text, text, 1)
        .edit(text, text, text, text)
        .edit("test_a.py", text, text)
        .call("bash", value, value)
        .shell("git status", text)
        .says(f"{text} All tests pass.")
    )
    yield (
        sql.asks(asked, f"a = '{text}'", [value], text)
        .call("run_sql", {"q": f"SELECT {text} FROM a"}, value)
        .says(text)
    )


def errors_in(session):
    return [(one.check, one.reason) for one in session.report("genai").unknown if "raised" in one.reason]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(texts, values)
def test_no_rule_raises(text, value):
    assert [error for session in sessions(text, value) for error in errors_in(session)] == []


@pytest.mark.slow
@pytest.mark.parametrize("unit", UNITS)
def test_a_long_text_that_repeats_itself_gives_a_report(unit):
    """A pattern that reads to the end from each character would take hours here."""
    text = unit * (100_000 // len(unit))
    assert [error for session in sessions(text, text) for error in errors_in(session)] == []


@pytest.mark.parametrize("unit", ["a", "a-", "a.", "a/", "./"])
def test_paths_are_found_after_a_long_word(unit):
    """The rules cut a request short, so only a direct call would take minutes if each character began a search."""
    assert paths_in(f"{unit * 100_000}_ src/a.py docs/")[-2:] == ["src/a.py", "docs/"]
