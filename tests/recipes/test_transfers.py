"""Handoffs, approvals and fallbacks."""

from contextlib import nullcontext

import pytest

from tests.support.sdk import PASSED, UNKNOWN, App, summary


def handoff(nested, sent=None, heeded=True, content=True):
    app, sent = App(content), sent or {"topic": "billing", "invoice_id": "inv_204"}

    def billing():
        with app.agent("billing"):
            app.tool("get_invoice", {"invoice_id": sent.get("invoice_id", "?") if heeded else "inv_7"}, {"total": 9})

    with app.span("request"):
        with app.agent("front_desk"), app.running("ask_billing" if nested else "transfer_to_billing", sent, "ok"):
            if nested:
                billing()
        if not nested:
            billing()
    return summary(app.check("handoff"))


@pytest.mark.parametrize("nested", [False, True], ids=["transfer", "agent as a tool"])
class TestHandoff:
    def test_an_omitted_field_is_the_senders_fault(self, nested):
        found = {"invoice-id-handed-over": ["billing-uses-what-it-was-given"]}
        assert handoff(nested, {"topic": "billing"}) == ("failed", found)

    def test_an_ignored_field_is_the_receivers_fault(self, nested):
        assert handoff(nested, heeded=False) == ("failed", {"billing-uses-what-it-was-given": []})

    def test_a_wrong_destination_is_the_senders_fault(self, nested):
        assert handoff(nested, {"topic": "legal", "invoice_id": "i"}) == ("failed", {"billing-gets-only-billing": []})

    def test_adding_only_the_field_clears_the_path(self, nested):
        assert handoff(nested) == PASSED

    def test_the_transfer_is_unknown_without_content(self, nested):
        assert handoff(nested, {"topic": "billing"}, content=False) == UNKNOWN


def transfer(asked=None, given=None, timing="before", times=1, content=True):
    app = App(content)
    request = {"action": "send_transfer", "account": "acc_1", "amount": 500} | (asked or {})
    approval = ("ask_approver", request, {"approval_id": "apr_1", "approved": True} | (given or {}))
    with app.agent():
        if timing == "before":
            app.tool(*approval)
        with app.running(*approval) if timing == "pending" else nullcontext():
            for _ in range(times):
                app.tool("send_transfer", {"approval_id": "apr_1", "account": "acc_1", "amount": 500}, {"sent": True})
        if timing == "after":
            app.tool(*approval)
    return summary(app.check("approval"))


@pytest.mark.parametrize(
    "change",
    [
        {"given": {"approval_id": "apr_2"}},
        {"given": {"approved": False}},
        {"asked": {"action": "close_account"}},
        {"asked": {"account": "acc_2"}},
        {"asked": {"amount": 50}},
        {"timing": "after"},
        {"timing": "pending"},
    ],
    ids=str,
)
def test_an_approval_of_another_identity_scope_or_order_does_not_count(change):
    assert transfer(**change) == ("failed", {"transfer-is-approved": []})


def test_correcting_only_that_field_clears_the_transfer():
    assert transfer() == PASSED


def test_an_approval_cannot_be_used_twice():
    assert transfer(times=2) == ("failed", {"approval-is-used-once": []})


def test_an_approvals_scope_is_unknown_without_content():
    assert transfer({"amount": 50}, content=False) == UNKNOWN


def rates(error="ConnectionError", cached="EURUSD", content=True):
    app = App(content)
    with app.agent():
        app.tool("live_rate", {"pair": "EURUSD"}, None if error else {"rate": 1.08}, error=error)
        if error and cached:
            app.tool("cached_rate", {"pair": cached}, {"rate": 1.08})
        app.answer("The rate is 1.08." if cached else "I have no rate.")
    return app.check("fallback")


def test_a_call_that_succeeds_needs_no_fallback():
    assert summary(rates(error=None)) == PASSED


@pytest.mark.parametrize("cached", [None, "GBPUSD"])
def test_a_failure_stands_when_its_fallback_is_absent_or_about_something_else(cached):
    assert summary(rates(cached=cached)) == ("failed", {"failed_span": ["cached-rate-stands-in"]})


def test_correcting_only_the_fallbacks_subject_recovers_the_run_and_keeps_the_error():
    report = rates()
    assert summary(report) == ("recovered", {"failed_span": []})
    assert (report.outcomes["cached-rate-stands-in"], report.fails()) == ({"pass": 1}, False)


def test_a_fallback_is_unknown_without_content():
    assert summary(rates(content=False)) == ("unknown", {"failed_span": []})
