"""A wrong argument, a retry and a stale state. Each scenario changes one field, and all else follows from it."""

import pytest

from firstfault import record
from tests.support.sdk import KEY, PASSED, UNKNOWN, App, summary


def order_lookup(field="app.order_id", content=True):
    context, app = {"app.order_id": "ord_10042", "app.customer_id": "cus_77091"}, App(content)
    with app.span("request", context), app.agent():
        found = context[field] == "ord_10042"
        app.tool(
            "find_order", {"order_id": context[field]}, {"order": {"id": "ord_10042"}} if found else {"found": False}
        )
        app.answer("Order ord_10042 has shipped." if found else "There is no such order.")
    return app.check("wrong-argument")


def test_a_customer_id_in_order_id_is_the_adapters_fault_and_the_answer_a_symptom():
    report = order_lookup("app.customer_id")
    assert summary(report) == ("failed", {"order-id-mapped": ["answer-names-the-order"]})
    (finding,) = report.findings
    assert (finding.owner, finding.confidence) == ("request-adapter", "confirmed")
    assert finding.evidence.startswith('input.order_id is "cus_#####", expected "ord_#####"')
    assert report.outcomes["result-is-explicit"] == {"pass": 1}


def test_correcting_only_the_mapping_clears_the_path():
    assert summary(order_lookup()) == PASSED


def test_the_mapping_is_unknown_without_content():
    assert summary(order_lookup("app.customer_id", content=False)) == UNKNOWN


def retried(error="ConnectionError", wait=250, operation="op-1", attempt=2, query="returns", again=None, content=True):
    app = App(content)
    with app.agent():
        app.tool(
            "search_articles",
            {"query": "returns"},
            None,
            {"app.operation_id": "op-1", "app.attempt_id": 1},
            error=error,
        )
        app.wait(wait)
        identity = {"app.operation_id": operation, "app.attempt_id": attempt}
        app.tool("search_articles", {"query": query}, None if again else {"text": "30 days"}, identity, error=again)
        app.answer("You have 30 days.")
    return app.check("retry")


def test_a_proper_retry_leaves_one_recovered_finding_that_does_not_block():
    report = retried()
    assert summary(report) == ("recovered", {"failed_span": []})
    assert list(report.outcomes.values()) == [{"pass": 1}] * 3
    assert not report.fails()


def test_changing_only_the_error_to_one_that_cannot_clear_makes_the_policy_finding_block():
    report = retried(error="ValidationError")
    assert summary(report) == ("failed", {"retry-is-eligible": [], "failed_span": []})
    assert [(f.severity, f.recovered) for f in report.findings] == [("block", False), ("warn", True)]
    assert '"ValidationError"' in report.findings[0].evidence


def test_a_retry_with_corrected_arguments_is_eligible():
    assert retried(error="ValidationError", query="return policy").verdict == "recovered"


def test_an_ineligible_retry_that_fails_too_is_a_symptom_of_the_first_attempt():
    (finding,) = retried(error="ValidationError", again="ValidationError").findings
    assert (finding.check, finding.severity) == ("failed_span", "block")
    assert "retry-is-eligible" in [symptom.check for symptom in finding.symptoms]


@pytest.mark.parametrize(
    ("change", "check"),
    [
        ({"wait": 5}, "retry-backs-off"),
        ({"attempt": 1}, "retry-is-a-new-attempt-at-the-same-operation"),
        ({"operation": "op-2"}, "retry-is-a-new-attempt-at-the-same-operation"),
    ],
)
def test_a_hasty_or_misnamed_retry_is_a_finding(change, check):
    assert retried(**change).findings[0].check == check


@pytest.mark.parametrize("change", [{"error": ""}, {"content": False, "wait": 5}])
def test_a_retry_is_unknown_without_the_errors_type_or_the_arguments(change):
    assert summary(retried(**change)) == ("unknown", {"failed_span": []})


def test_a_call_about_another_subject_is_no_retry():
    app = App()
    with app.agent():
        app.tool("search_articles", {"article_id": "kb_1"}, error="ValidationError")
        app.tool("search_articles", {"article_id": "kb_2"}, {"text": "30 days"})
    assert app.check("retry").outcomes["retry-is-eligible"] == {}


def shipping(writes="estimated_delivery", reads="A", behind=0, content=True, snapshots=True):
    app, old = App(content), {"estimated_delivery": "2027-03-01"}
    store = {"A": [(old, "run-1")], "B": [(old, "run-7"), (old, "run-8")]}

    def snapshot(session, version):
        values, run = store[session][version - 1]
        if snapshots:
            record.state("state", values, key=KEY, fields=old, version=version, session=session, run=run)
        return values

    with app.span("request", {"session.id": "A"}), app.agent():
        with app.running("track_parcel", {"order_id": "ord_1"}, {"estimated_delivery": "2027-03-09"}):
            record.digest("delivery", "2027-03-09", key=KEY)
        with app.span("state.update"):
            store["A"].append((old | {writes: "2027-03-09"}, "run-2"))
            snapshot("A", 2)
        with app.span("prompt.build"):
            seen = snapshot(reads, 2 - behind)
        app.answer(f"It arrives on {seen['estimated_delivery']}.")
    return app.check("state")


@pytest.mark.parametrize(
    ("change", "check", "symptoms"),
    [
        ({"writes": "eta"}, "state-holds-the-result", []),
        ({"reads": "B"}, "prompt-reads-its-own-session", ["prompt-reads-the-latest-state"]),
        ({"behind": 1}, "prompt-reads-the-latest-state", []),
    ],
)
def test_one_stale_date_has_three_causes_that_are_told_apart(change, check, symptoms):
    report = shipping(**change)
    assert summary(report) == ("failed", {check: [*symptoms, "answer-gives-the-date"]})
    assert report.findings[0].confidence == "confirmed"


def test_correcting_only_the_state_key_clears_the_path():
    assert summary(shipping()) == PASSED


def test_the_reducers_fault_is_found_with_content_off():
    report = shipping(writes="eta", content=False)
    assert summary(report) == ("failed", {"state-holds-the-result": []})
    assert "is digest, expected that.recorded.delivery" in report.findings[0].evidence


def test_without_snapshots_the_state_is_unknown_and_a_stale_answer_only_uncertain():
    assert summary(shipping(snapshots=False)) == UNKNOWN
    (finding,) = shipping(writes="eta", snapshots=False).findings
    assert (finding.check, finding.confidence) == ("answer-gives-the-date", "uncertain")
