"""Batches, streams and cancellation."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firstfault import record
from tests.support.sdk import PASSED, UNKNOWN, App, summary


def quote(unpriced=(), misquoted=(), content=True):
    app, skus = App(content), [f"sku_{n}" for n in range(10)]
    prices = [{"sku": sku} | ({} if n in unpriced else {"price": 100 + n}) for n, sku in enumerate(skus)]
    with app.agent():
        app.tool("price_items", {"skus": skus}, {"prices": prices})
        said = [f"{p['price'] + 500 * (n in misquoted)} euros" for n, p in enumerate(prices) if "price" in p]
        app.answer("The prices: " + " and ".join(said))
    return app.check("batch")


def test_only_the_claim_about_the_failed_item_fails():
    report = quote(unpriced={3})
    (finding,) = report.findings
    assert (finding.check, finding.item, [s.item for s in finding.symptoms]) == ("each-sku-is-priced", 3, [3])
    assert report.outcomes["answer-quotes-each-price"] == {"pass": 9, "fail": 1}


@settings(max_examples=15)
@given(st.sets(st.integers(0, 9), max_size=4), st.sets(st.integers(0, 9), max_size=4))
def test_a_failed_item_never_hides_a_wrong_claim_about_another(unpriced, misquoted):
    found = {(finding.check, finding.item) for finding in quote(unpriced, misquoted).findings}
    claims = {("answer-quotes-each-price", n) for n in misquoted - unpriced}
    assert found == {("each-sku-is-priced", n) for n in unpriced} | claims


def test_a_batch_that_leaves_an_item_out_is_a_finding():
    app = App()
    with app.agent():
        app.tool("price_items", {"skus": ["b", "a"]}, {"prices": [{"sku": "a", "price": 7}]})
        app.answer("It costs 7.")
    assert summary(app.check("batch")) == ("failed", {"batch-answers-every-sku": []})


def test_pricing_the_one_item_clears_the_path():
    assert summary(quote()) == PASSED


def test_a_batch_is_unknown_without_content():
    assert summary(quote(unpriced={3}, content=False)) == UNKNOWN


def stream(words="A refund is guaranteed.", sent=0, closes="stream.error", careless_client=False, guarded=True):
    app = App()
    with app.span("response.stream", {"app.chunks_sent": sent}):
        with app.agent():
            app.answer(words)
        clean = "guaranteed" not in words
        if guarded:
            record.comparison("guard_passed", clean)
        app.event("stream.done" if clean else closes)
        if clean or closes != "stream.error" or careless_client:
            app.event("client.shown_as_complete")
    return summary(app.check("streaming"))


@pytest.mark.parametrize(
    ("change", "protocol"),
    [
        ({}, {}),
        ({"sent": 4}, {"rejected-text-is-not-emitted": []}),
        ({"closes": "stream.done"}, {"stream-closes-with-an-error": ["partial-text-is-not-shown-as-complete"]}),
        ({"careless_client": True}, {"partial-text-is-not-shown-as-complete": []}),
    ],
)
def test_a_fault_in_the_protocol_is_a_finding_apart_from_the_fault_in_the_text(change, protocol):
    assert stream(**change) == ("failed", {"text-promises-nothing": []} | protocol)


def test_correcting_only_the_text_clears_the_stream():
    assert stream("A refund is likely.", sent=4, closes="stream.done") == PASSED


def test_a_stream_is_unknown_without_the_guards_result():
    assert stream("A refund is likely.", guarded=False) == UNKNOWN


def checkout(cancel=None, answer=None):
    app = App()
    with app.span("request"), app.agent():
        if cancel == "before":
            app.event("user.cancelled")
        with app.running("charge_card", {"amount": 20}, {"receipt_id": "rc_991"}):
            if cancel == "during":
                app.event("user.cancelled")
        if answer:
            app.answer(answer)
    return app


def test_a_run_that_nobody_cancelled_passes():
    assert summary(checkout(answer="Paid: rc_991").check("cancellation")) == PASSED


def test_a_charge_that_begins_after_the_cancellation_is_a_finding():
    report = checkout("before").check("cancellation")
    assert summary(report) == ("failed", {"no-charge-after-cancel": []})
    assert report.findings[0].evidence == "step.began_after_cancel is true, expected false"


@pytest.mark.parametrize("answer", [None, "Paid, and your rec"])
def test_moving_only_the_cancellation_into_the_charge_gives_cancelled(answer):
    assert summary(checkout("during", answer).check("cancellation")) == ("cancelled", {})


def test_a_cancelled_run_whose_root_never_ended_is_still_cancelled():
    assert summary(checkout("during").lose("request").check("cancellation")) == ("cancelled", {})


@pytest.mark.parametrize("lost", ["", "request"])
def test_an_abrupt_end_with_no_event_is_unknown_and_names_no_cause(lost):
    report = checkout().lose(lost).check("cancellation")
    assert summary(report) == UNKNOWN
    assert not any("cancelled" in unknown.reason or "crash" in unknown.reason for unknown in report.unknown)


@pytest.mark.parametrize(("in_flight", "verdict"), [(True, "cancelled"), (False, "failed")])
def test_a_cancellation_excuses_only_the_error_of_a_call_in_flight(in_flight, verdict):
    app = App()
    with app.agent():
        with app.running("charge_card", {}, error="ConnectionResetError"):
            app.event("user.cancelled" if in_flight else "sent")
        app.event("user.cancelled")
    assert app.check("cancellation").verdict == verdict


def test_a_recorded_cancellation_needs_no_contract():
    app = App()
    with app.agent():
        record.cancellation()
    assert app.check().verdict == "cancelled"
