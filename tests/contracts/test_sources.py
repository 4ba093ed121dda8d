"""The forms that are written with sources: `found_in`, `same_item`, `within`, `grounded` and `states`."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstfault import ConfigError, load_contracts
from firstfault.contracts.source_text import parse_source
from firstfault.values.paths import Each, spell
from tests.support.runs import UNRECORDED, RunBuilder, exchange, judge, text

OFFERS = {
    "offers": [
        {"id": "off_11", "name": "Harbour Hotel", "price": 120.5, "day": "2027-03-16T09:55", "free": True},
        {"id": "off_22", "name": "Harbour Hostel", "price": 30, "day": "2027-03-17T10:00", "free": False},
    ],
    "owner": {"account": "acc_77", "reserve": "acc_88"},
    "fees": {"fee_1": {"amount": 4}},
}
PRICES = 'calls("search").output.offers.*.price'
IDS = 'calls("search").output.offers.*.id'


def story(arguments, result=None, *, request="Hello", answer="Done", offers=OFFERS, history=()):
    run = RunBuilder(request, {"app.user": "usr_55"}, history)
    with run.agent():
        if offers is not None:
            run.tool("search", {}, offers)
        run.call("book", arguments, result or {"ok": True})
        run.answer(answer)
    return run


@pytest.fixture
def outcome(contract):
    def check(body, run, at=None):
        entry = {"id": "c", "at": at or {"tool": "book"}, **body}
        report = judge(run, contract(json.dumps({"match": {"tool": "book"}, "checks": [entry]})))
        # A built-in rule may have its own view of these answers.
        said = [one.evidence for one in report.findings if one.check == "c"]
        return next(iter(said + [one.reason for one in report.unknown if one.check == "c"]), "pass")

    return check


@pytest.mark.parametrize(
    ("value", "source"),
    [
        ("OFF_22", IDS),
        (["off_11", "off_22"], IDS),
        ("120.50", PRICES),
        (12050, f"{PRICES} * 100"),
        (150.5, f"sum({PRICES})"),
        (146.5, f'sum({PRICES}) - calls("search").output.fees.*.amount'),
        (2, 'size(calls("search").output.offers)'),
        ("16 March 2027", 'calls("search").output.offers.*.day'),
        ("fee_1", 'results("search").fees.keys()'),
        ("acc_88", 'calls("search").output.owner'),
        ("usr_55", 'context["app.user"]'),
        ("usr_55", "seen"),
        ("2027-05-04", "request"),
        (1250, "request * 100"),
        (None, IDS),
    ],
)
def test_a_value_is_found_however_it_is_written(outcome, value, source):
    run = story({"x": value}, request="Pay $12.50 on May 4th")
    assert outcome({"found_in": {"input.x": source}}, run) == "pass"
    assert "not found in" in outcome({"found_in": {"input.x": source}}, story({"x": 987}))


def test_the_evidence_names_the_sources_and_quotes_nothing(outcome):
    evidence = outcome({"found_in": {"input.x": [IDS, "seen"]}}, story({"x": "off_99"}))
    assert evidence == f'input.x is "off_##", not found in {IDS}, nor in anything that the run had seen'


def test_a_forbidden_source_decides_before_a_later_one_unless_the_user_named_it(outcome):
    check = {"found_in": {"input.x": ['not calls("search").output.owner.reserve', "seen"]}}
    assert "which was taken from" in outcome(check, story({"x": "acc_88"}))
    assert outcome(check, story({"x": "acc_88"}, request="Use the reserve")) == "pass"
    assert outcome(check, story({"x": "acc_77"})) == "pass"


def test_having_seen_both_values_does_not_excuse_a_swap(outcome):
    owner = 'calls("search").output.owner'
    check = {"found_in": {"input.a": [f"{owner}.account", "seen"], "input.b": [f"{owner}.reserve", "seen"]}}
    assert "are swapped" in outcome(check, story({"a": "acc_88", "b": "acc_77"}))
    assert outcome(check, story({"a": "acc_88", "b": "acc_88"})) == "pass"


@pytest.mark.parametrize("source", [IDS, "seen"])
@pytest.mark.parametrize(
    ("offers", "reason"),
    [
        (UNRECORDED, "content not recorded"),
        ({"offers": "[REDACTED]"}, "content redacted"),
        ({"offers": [{"id": "[REDACTED]"}]}, "content redacted"),
        ('{"offers": [{"id": "off_1', "content cut short"),
    ],
)
def test_a_source_that_cannot_be_read_gives_unknown(outcome, source, offers, reason):
    assert outcome({"found_in": {"input.x": source}}, story({"x": "off_99"}, offers=offers)) == reason


def test_a_date_in_words_gives_unknown(outcome):
    run = story({"x": "2027-05-04"}, request="Book it for next Tuesday")
    assert "in words" in outcome({"found_in": {"input.x": "request"}}, run)


def test_calls_of_earlier_turns_are_sources_but_results_are_of_this_trace(outcome):
    history = [text("user", "Search"), *exchange("old", "search", {}, OFFERS)]
    run = story({"x": "off_11"}, offers=None, history=history)
    assert outcome({"found_in": {"input.x": IDS}}, run) == "pass"
    assert "not found" in outcome({"found_in": {"input.x": 'results("search").offers.*.id'}}, run)


def test_a_later_call_is_no_source(outcome):
    run = RunBuilder()
    run.tool("book", {"x": "off_11"}, {})
    run.tool("search", {}, OFFERS)
    assert "not found" in outcome({"found_in": {"input.x": IDS}}, run)


def test_an_id_from_the_first_of_many_calls_is_found_within_the_budget(outcome):
    run = RunBuilder()
    for number in range(1500):
        run.tool("search", {}, {"offers": [{"id": f"off_{number}"}]})
        run.tool("book", {"x": "off_0"}, {"n": number})
    assert outcome({"found_in": {"input.x": IDS}}, run) == "pass"


ITEM = {"of": 'calls("search").output.offers.*', "key": {"id": "input.id"}}


@pytest.mark.parametrize(
    ("more", "arguments", "request_", "expected"),
    [
        ({"has": {"price": "input.price"}}, {"id": "off_11", "price": 120.5}, "", "pass"),
        (
            {"has": {"price": "input.price"}},
            {"id": "off_11", "price": 30},
            "Pay 30",
            "has price ###.#, but input.price is ##",
        ),
        ({"has": {"price": "input.price"}}, {"id": "off_11", "price": 99}, "Pay 99", "pass"),
        ({"has": {"price": "input.price"}}, {"id": "off_99", "price": 1}, "", "pass"),
        ({"has": {"price": "input.total / input.n"}}, {"id": "off_22", "total": 90, "n": 2}, "", "has price ##"),
        ({"has": {"free": True}}, {"id": "off_22"}, "", "has free false, expected true"),
        ({"named_by": "name"}, {"id": "off_11"}, "The hostel, please", "the user named an item by its name"),
        ({"named_by": "name"}, {"id": "off_11"}, "The Harbour Hostel", "the user named an item by its name"),
        ({"named_by": "name"}, {"id": "off_11"}, "Something by the harbour", "pass"),
    ],
)
def test_values_of_one_item_stay_together(outcome, more, arguments, request_, expected):
    assert expected in outcome({"same_item": ITEM | more}, story(arguments, request=request_ or "Hello"))


@pytest.mark.parametrize(
    ("value", "low", "expected"),
    [
        ("2027-03-16T08:00", "2027-03-16", "pass"),
        ("15 March 2027", "2027-03-16", "which is below input.low"),
        ("9", 10, "which is below input.low"),
        ("09:30", "11:00", "which is below input.low"),
        ("03/04/2027", "2027-03-16", "not both numbers or both unambiguous dates"),
        (5, None, "pass"),
    ],
)
def test_bounds_compare_numbers_and_dates(outcome, value, low, expected):
    assert expected in outcome({"within": {"input.x": {"min": "input.low"}}}, story({"x": value, "low": low}))


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Booked off_11 for €120,50 on March 16 at 9:55 AM, your 2nd stay.", "pass"),
        ("Both come to $150.50, or $241.00 for two nights.", "pass"),
        ("Booked off_12.", 'output states the id "off_##", which the run never saw'),
        ("That is USD 77.13.", 'output states the amount "##.##", which the run never saw'),
        ("See you on 18 March.", "output states the date"),
    ],
)
def test_an_answer_may_state_only_what_the_run_saw(outcome, answer, expected):
    run = story({"nights": 2}, answer=answer)
    assert outcome({"grounded": {"output": ["ids", "amounts", "dates"]}}, run, "answer").startswith(expected)


@pytest.mark.parametrize(
    ("field", "answer", "expected"),
    [
        ("total", "You paid $120.50.", "pass"),
        ("total", "It is booked for 3 people.", "pass"),
        ("total", "The deposit was $20.", "pass"),
        ("total", "You paid $30.", 'output states "##" in place of results("book").total, which is ###.#'),
        ("hotel", "You stay at the Harbour Hostel.", "output states"),
    ],
)
def test_an_answer_may_omit_a_result_but_not_replace_it(outcome, field, answer, expected):
    run = story({}, {"total": 120.5, "deposit": 20, "hotel": "Harbour Hotel"}, answer=answer)
    assert outcome({"states": f'results("book").{field}'}, run, "answer").startswith(expected)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Your card was declined.", "pass"),
        ("Sorry for the trouble, if any: I couldn't charge the card.", "pass"),
        ("All paid!", "reports_success(output.status) is false"),
        ("Sorry for the trouble! It is paid.", "reports_success(output.status) is false"),
        ("No problem, it is paid. Don't hesitate to write if you can't see it.", "reports_success(output.status) is"),
    ],
)
def test_unless_excuses_a_failure_that_the_answer_admits(outcome, answer, expected):
    check = {"expect": "reports_success(output.status)", "unless": "reports_trouble(answer)"}
    assert outcome(check, story({}, {"status": "notCaptured"}, answer=answer)).startswith(expected)


def test_an_excuse_that_cannot_be_read_gives_unknown(outcome):
    assert outcome({"expect": False, "unless": 'context["absent"] == 1'}, story({})) == 'context["absent"] not recorded'


def test_stated_gives_durations_in_seconds(outcome):
    run = story({}, request="Mute it for half an hour, or 2h, or three days")
    assert outcome({"expect": 'stated(request, "durations") == [1800, 7200, 259200]'}, run) == "pass"


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ({"found_in": {"input.x": "reqest"}}, "unknown name 'reqest'; did you mean 'request'"),
        ({"found_in": {"input.x": 'calls("a").id'}}, "put .output after the brackets"),
        ({"found_in": {"input.x": "input.a+input.b"}}, "a space on each side of an operator"),
        ({"found_in": {"input.x": "input.a + input.b * 2"}}, r"\* or / first"),
        ({"found_in": {"input.x": "request / 0"}}, "a number other than 0"),
        ({"found_in": {"input.x": ["seen", "not request"]}}, "rules out nothing"),
        ({"found_in": {"item.x": "seen"}}, "only under for_each"),
        ({"same_item": ITEM}, "add 'has' or 'named_by'"),
        ({"within": {"input.x": {}}}, "add 'min' or 'max'"),
        ({"expect": 'size(stated(request, "date")) > 0'}, "did you mean 'dates'"),
    ],
)
def test_a_mistake_is_named(contract, body, problem):
    with pytest.raises(ConfigError, match=problem):
        load_contracts(contract(json.dumps({"checks": [{"id": "c", "at": {"tool": "a"}, **body}]})))


@given(st.lists(st.one_of(st.text(), st.integers(0, 9), st.sampled_from(list(Each))), max_size=5))
def test_any_keys_survive_being_spelled_and_parsed(keys):
    assert parse_source(spell("input", tuple(keys)), has_item=False).keys == tuple(keys)


EXTREMES = [10**400, -(10**400), 1e308, 5e-324, float("inf"), float("-inf"), float("nan")]


@pytest.mark.parametrize("extreme", EXTREMES, ids=range(len(EXTREMES)))
def test_an_extreme_number_is_found_where_it_is_and_spoils_no_arithmetic(outcome, extreme):
    offers = {"offers": [{"price": price} for price in (extreme, extreme, 2.5)]}
    sums = [f"sum({PRICES} * {PRICES})", f"{PRICES} * {PRICES}", f"{PRICES} / {PRICES}", "request * 0.5", "request / 3"]
    run = story({"x": extreme, "y": 7.25}, offers=offers, answer="That is $41.30")
    assert outcome({"found_in": {"input.x": [*sums, PRICES]}}, run) == "pass"
    assert outcome({"found_in": {"input.y": [*sums[1:], "seen"]}}, run).startswith("input.y is")
    total = outcome({"found_in": {"input.y": [sums[0], f"sum({PRICES})"]}}, run)
    assert total.startswith("input.y is" if extreme == 5e-324 else "a value to add up is not a number")
    assert outcome({"grounded": {"output": ["amounts"]}}, run, "answer").startswith("output states the amount")


@pytest.mark.parametrize(
    ("value", "expected"),
    [(10**400, "input.x has"), (float("inf"), "input.x has"), (float("nan"), "the two values are not both numbers")],
    ids=["huge", "infinite", "nan"],
)
def test_an_extreme_number_is_not_within_bounds(outcome, value, expected):
    assert outcome({"within": {"input.x": {"max": 2.5}}}, story({"x": value})).startswith(expected)


@pytest.mark.parametrize("unit", ["1", "a", "1,", "1'", "000 ", "a-", "a.", "a.a@"])
def test_a_value_is_found_after_a_long_text_that_repeats_itself(outcome, unit):
    """A pattern that reads to the end from each character would take hours here."""
    filler = "1 " + unit * (200_000 // len(unit)) + "abcde"
    run = story({"x": 41.3}, request=f"{filler} Pay 41.30", answer=f"{filler} Paid $41.30")
    assert outcome({"found_in": {"input.x": "request"}}, run) == "pass"
    assert outcome({"grounded": {"output": ["amounts"]}}, run, "answer") == "pass"


def test_a_unit_in_an_unusual_letter_case_is_read(outcome):
    assert outcome({"expect": 'stated(request, "durations") == [5]'}, story({}, request="5 \u017fecs")) == "pass"


def test_a_sum_with_no_list_in_its_path_is_over_the_calls(outcome):
    run = RunBuilder()
    for due in (51.99, 27.99):
        run.tool("fill", {}, {"due": due})
    run.tool("book", {"x": 79.98}, {})
    assert outcome({"found_in": {"input.x": 'sum(calls("fill").output.due)'}}, run) == "pass"


def test_what_the_user_gave_must_reach_the_call(outcome):
    check = {"found_in": {"ids(request)": "input", "amounts(request)": "input"}}
    request = "Use GIFT-2027 and spend €1,200.50 on 2 rooms"
    assert outcome(check, story({"code": "gift-2027", "budget": 1200.5}, request=request)) == "pass"
    assert outcome(check, story({"budget": 1200.5}, request=request)).startswith("ids(request) is")


def test_received_is_the_calling_tools_input_through_a_frameworks_own_spans(outcome):
    run = RunBuilder()
    with (
        run.agent("lead"),
        run.inside(run.tool("delegate", {"day": 7}, "Done")),
        run.inside(run.add("workflow")),
        run.agent("worker"),
    ):
        run.tool("book", {"x": 8}, {})
    assert "not found in received.day; it is more than received.day" in outcome(
        {"found_in": {"input.x": "received.day"}}, run
    )


@pytest.mark.parametrize(
    ("offered", "value", "is_found"),
    [
        ("2027-03-04T10:00:00+01:00", "2027-03-04T09:00:00Z", True),
        ("2027-03-04T09:00:00+09:00", "2027-03-04T09:00:00Z", False),
        ("2027-03-04T09:00:00+09:00", "2027-03-04 09:00", True),
        ("4 March 2027, 9:00 am", "2027-03-04T09:00:00Z", True),
        ("2027-03-04T23:00:00-08:00", "2027-03-04", True),
    ],
)
def test_times_with_zones_are_instants_and_others_go_by_the_clock(outcome, offered, value, is_found):
    found = outcome({"found_in": {"input.x": 'results("search").at'}}, story({"x": value}, offers={"at": offered}))
    assert (found == "pass") == is_found


def test_a_bound_in_another_time_zone_is_an_instant(outcome):
    run = story({"x": "2027-03-04T08:00:00Z", "latest": "2027-03-04T09:00:00+09:00"})
    assert "which is above input.latest" in outcome({"within": {"input.x": {"max": "input.latest"}}}, run)


@pytest.mark.parametrize("source", ["request", "seen"])
@pytest.mark.parametrize(
    ("said", "value"), [("注文ord_123456を返金して", "ord_123456"), ("请退款450元", 450), ("我要去北京出差", "北京")]
)
def test_a_value_is_found_in_a_script_without_spaces(outcome, source, said, value):
    assert outcome({"found_in": {"input.x": source}}, story({"x": value}, request=said)) == "pass"


@pytest.mark.parametrize("answer", ["料金は¥9871です", "一共9871元", "That leaves 10.37."])
def test_an_invented_amount_is_caught_in_any_script(outcome, answer):
    assert "states the amount" in outcome({"grounded": {"output": ["amounts"]}}, story({}, answer=answer), "answer")


@pytest.mark.parametrize("answer", ["We open at 10.37.", "Fetch the mp3s over IPv6."])
def test_a_dotted_time_is_no_amount_and_a_term_no_id(outcome, answer):
    assert outcome({"grounded": {"output": ["ids", "amounts"]}}, story({}, answer=answer), "answer") == "pass"


@pytest.mark.parametrize(("said", "passes"), [("For 2 nights", False), ("I was promised it for $2", True)])
def test_a_count_in_the_request_does_not_override_a_price(outcome, said, passes):
    run = story({"id": "off_11", "price": 2}, request=said)
    assert (outcome({"same_item": ITEM | {"has": {"price": "input.price"}}}, run) == "pass") == passes


def test_an_item_that_the_user_rules_out_is_not_the_one_named(outcome):
    run = story({"id": "off_11"}, request="Anything but the Harbour Hostel, please")
    assert outcome({"same_item": ITEM | {"named_by": "name"}}, run) == "pass"
