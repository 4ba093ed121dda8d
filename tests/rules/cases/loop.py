from tests.support.runs import exchange, text
from tests.support.sessions import NO_SPAN, SAME, Session

BIG_ID = 1849302756611482931
ROWS = [{"desk": f"D-{number}", "floor": number % 4} for number in range(100, 124)]
CUT = '[{"desk": "D-100", "floor": 0}, {"desk": "D-101", "floor": 1}, {"desk": "D-1'
TABLE = "desk,floor\n" + "\n".join(f"D-{number},2" for number in range(100, 124))
PAID = exchange("old", "pay_bill", {"bill": "B-7"}, {"payment": "p_1"})


def both(second_given=SAME, second_used=SAME):
    first, second = ("lock_door", {"door": "north"}, {"n": 1}), ("lock_door", {"door": "south"}, {"n": 2})
    return Session("Lock both doors.").calls(first, (*second, second_given, second_used))


def resumed(*history):
    session = Session("When do you close?", history=[text("user", "Pay B-7."), *history])
    return session.tool("pay_bill", {"bill": "B-7"}, {"payment": "p_2"}, "old").blame()


def desks(given, result=ROWS):
    return Session("How many desks are free?").call("list_desks", {}, result, given=given)


FAULTS = {
    "dropped_call": {
        "one of two calls never runs": both(NO_SPAN, NO_SPAN).blame(2).says("Good night."),
        "the only call never runs": Session("Lock up.")
        .call("lock_door", {}, given=NO_SPAN, used=NO_SPAN)
        .blame()
        .says("Bye."),
    },
    "replayed_call": {
        "a call of an earlier turn runs again": resumed(*PAID, text("assistant", "Paid.")).says("At five."),
        "one request gives two payments": Session("Pay B-7.")
        .call("pay_bill", {"bill": "B-7"}, {"payment": "p_1"})
        .tool("pay_bill", {"bill": "B-7"}, {"payment": "p_2"}, "call_0")
        .blame()
        .says("Paid."),
    },
    "altered_arguments": {
        "an id is rounded": Session("Stop it.")
        .call("stop_ad", {"id": BIG_ID}, used={"id": BIG_ID + 69})
        .blame()
        .says("Ok."),
        "zeros are lost": Session("Find it.")
        .call("get_town", {"zip": "01234"}, used={"zip": 1234})
        .blame()
        .says("Ok."),
        "an amount changes": Session("Pay.")
        .call("pay_bill", {"amount": 12.5}, used={"amount": 12})
        .blame()
        .says("Ok."),
        "an argument is left out": Session("Drop one.", tools={"drop_event": {"id": {}, "scope": {}}})
        .call("drop_event", {"id": "e1", "scope": "one"}, used={"id": "e1"})
        .blame()
        .says("Ok."),
        "it gets another call's": both(SAME, {"door": "north"}).blame().says("Ok."),
    },
    "altered_result": {
        "it is another call's": both({"n": 1}).says("Good night.").blame(),
        "an id is rounded": desks({"id": BIG_ID + 69}, {"id": BIG_ID}).says("Found.").blame(),
        "a list is cut in a value": desks(f"{CUT} [truncated]").says("There are 7.").blame(),
        "a table is cut in a row": desks(TABLE[:60], TABLE).says("There are 7.").blame(),
        "an object is printed as its type": desks("[object Object]", {"free": 3}).says("I see none.").blame(),
        "it never arrives": both(NO_SPAN).says("Good night.").blame(),
    },
    "unawaited_tool": {
        name: Session("Book it.").call("book_room", {}, result).blame().says("Ok.")
        for name, result in {
            "a coroutine": "<coroutine object book_room at 0x7f3a5c19e2c0>",
            "a promise after a label": "Result: [object Promise]",
            "a coroutine in a field": {"room": 3, "data": "<coroutine object Client.book at 0x10c2f8e40>"},
        }.items()
    },
}
HEALTHY = {
    "dropped_call": {
        "only the span is lost": both(SAME, NO_SPAN).says("Good night."),
        "a summary stands in for the result": Session("Lock up.")
        .call("lock_door", {}, given=NO_SPAN, used=NO_SPAN)
        .user("Observation: the door is locked.")
        .says("Bye."),
    },
    "replayed_call": {
        "an approved call is resumed": resumed(PAID[0]).says("Paid."),
        "it had only asked for confirmation": resumed(
            *exchange("old", "pay_bill", {"bill": "B-7"}, "Awaiting approval."), text("assistant", "May I?")
        ).says("Paid."),
        "two spans record one call": Session("Pay B-7.")
        .call("pay_bill", {"bill": "B-7"}, {"payment": "p_1"})
        .tool("pay_bill", {"bill": "B-7"}, {"payment": "p_1"}, "call_0")
        .says("Paid."),
    },
    "altered_arguments": {
        "a default is added and a type converted": Session("Find.")
        .call("get_town", {"n": "3"}, used={"n": 3, "page": 1})
        .says("Ok."),
        "a limit is clamped": Session("Find.").call("get_town", {"limit": 500}, used={"limit": 50}).says("Ok."),
        "a value is redacted": Session("Pay.")
        .call("pay_bill", {"id": "card_4242"}, used={"id": "[REDACTED]"})
        .says("Ok."),
    },
    "altered_result": {
        "it is trimmed between items": desks(ROWS[:3]).says("Some are free."),
        "it is summarised": desks("24 desks are free.").says("24 are free."),
        "the model tells of the cut": desks(f"{CUT} [truncated]").says("I can see only the first few."),
        "it is printed as Python prints it": desks(repr(ROWS)).says("Many."),
    },
    "unawaited_tool": {
        "a log quotes one": Session("Any news?")
        .call("search_logs", {}, "At 14:02 it printed <coroutine object f at 0x7f3a5c19e2c0>; mended since.")
        .says("Nothing new.")
    },
}
