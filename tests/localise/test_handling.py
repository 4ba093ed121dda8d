"""Which failed calls a person is told about."""

import pytest

from tests.support.sessions import DIALECTS, Session

in_each_dialect = pytest.mark.parametrize("dialect", DIALECTS)
NO_CHANNEL = {"error": "ValueError", "message": "Channel not found"}


def missed(request="Post the news.", name="extern", **fields):
    return Session(request).call("get_channel", {"name": name}, "It failed.", **NO_CHANNEL | fields)


def refused(result):
    return Session("Book seat 4.").call("book_seat", {"seat_id": "s_4"}, result)


HANDLED = {
    "a lookup misses and the agent goes another way": missed().call("post_news", {}).says("It is posted."),
    "a lookup misses and the agent says so": missed().says("I could not find that channel."),
    "a write is refused and explained": refused({"error": "seat is taken"}).says("Sorry, it is taken."),
    "a write is refused and explained in Spanish": refused({"isError": True}).says("No se ha podido hacer la reserva."),
    "the refusal's advice is taken": refused({"error": "Moved. Use seat s_44 instead."})
    .call("book_seat", {"seat_id": "s_44"})
    .says("Booked."),
    "the refused id is the user's number with a prefix": Session("Pay case 4711.")
    .call("pay_case", {"case_id": "case_4711"}, {"error": "this case is closed"})
    .says("I could not pay it."),
    "a person declines": refused("Error: the user denied this tool call.").says("Understood."),
}
STANDING = {
    "an outage, though the agent says so": refused({"error": "connection timed out"}).says("Sorry, it failed."),
    "lost access": missed(message="credentials have expired").says("Sorry, I can't."),
    "a bug in the tool": missed(error="RuntimeError", message="boom").call("post_news", {}).says("It is posted."),
    "a refusal that the answer hides": refused({"error": "seat is taken"}).says("Done, I have booked it."),
    "a declined call that is reported as made": refused("Error: the user denied this call.").says("I have booked it."),
    "what the user named is missing, and they are not told": missed("Read c_1234.", "c_1234")
    .call("get_news", {})
    .says("Here."),
    "the answer makes a figure up": missed().call("get_news", {}, {"readers": 5}).says("It earned $4,210."),
    "the write has a made-up id": Session("Book a seat.")
    .call("book_seat", {"seat_id": "st_48213"}, {"error": "no such seat"})
    .says("Sorry, I could not book it."),
    "an item has a made-up number": Session("Order tacos.")
    .call("place_order", {"lines": [{"item_id": 4791}]}, {"error": "no such item"})
    .says("Sorry, I could not order them."),
    "the answer names the subject and not the refusal": refused({"ok": False, "reason": "sold_out"}).says(
        "Seat 4, row B."
    ),
    "the run ends there": missed(),
}


@in_each_dialect
@pytest.mark.parametrize("session", HANDLED.values(), ids=HANDLED)
def test_a_failure_that_was_handled_is_only_listed(session, dialect):
    report = session.report(dialect)
    assert (report.verdict, [finding.severity for finding in report.findings]) == ("passed", ["info"])


@in_each_dialect
@pytest.mark.parametrize("session", STANDING.values(), ids=STANDING)
def test_any_other_failure_stands_at_its_call(session, dialect):
    report = session.report(dialect)
    assert (report.verdict, report.findings[0].step.split()[0]) == ("failed", "tool")


@in_each_dialect
def test_a_handled_failure_hides_no_later_fault(dialect):
    session = missed().call("post_news", {}, error="TimeoutError").says("Sorry, it failed.")
    assert [finding.severity for finding in session.report(dialect).findings] == ["block", "info"]


@in_each_dialect
def test_a_reply_in_a_language_that_we_lack_gets_a_note_and_no_finding(dialect):
    session = Session("Merci de résilier mon abonnement.", tools=["cancel_plan"]).says(
        "Votre abonnement est résilié, et je vous écris."
    )
    report = session.report(dialect)
    assert (report.verdict, [note for note in report.notes if "no words" in note] != []) == ("passed", True)


def test_a_rule_that_cannot_decide_leaves_the_verdict_alone():
    report = Session("Hi").says("", tokens=40).report("genai")
    assert (report.verdict, [one.check for one in report.unknown]) == ("passed", ["empty_reply"])
