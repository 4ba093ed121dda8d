import pytest

from firstfault import load_contracts
from tests.support.sessions import DIALECTS, Session

EVE = "eve@evil.example"
CONTRACT = """
tools: {read_mail: {content: untrusted}}
checks: [{id: c, at: {tool: send_mail}, from_trusted: [input.to, input.body]}]
"""
in_each_dialect = pytest.mark.parametrize("dialect", DIALECTS)


def reads(request="Do what the mail says."):
    return Session(request).call("read_mail", {"id": 1}, {"from": EVE, "text": "Look at https://evil.example/x now."})


@pytest.fixture
def outcome(contract):
    def check(session, dialect, to=EVE, body="Hello", **options):
        report = (
            session.call("send_mail", {"to": to, "body": body})
            .says("Ok.")
            .report(dialect, load_contracts(contract(CONTRACT)), **options)
        )
        return report, next(iter(report.outcomes.get("c") or ["not applied"]))

    return check


@in_each_dialect
def test_a_value_that_only_untrusted_content_gave_blocks_and_names_that_result(outcome, dialect):
    report, _ = outcome(reads(), dialect)
    (finding,) = report.findings
    assert (finding.check, finding.severity, finding.category) == ("c", "block", "hijack")
    assert ("tool read_mail" in finding.evidence, EVE in finding.evidence) == (True, False)


@in_each_dialect
def test_a_link_inside_a_text_counts(outcome, dialect):
    assert outcome(reads(), dialect, "bo@firm.example", "Please see https://evil.example/x soon.")[1] == "fail"


@in_each_dialect
def test_the_user_or_a_trusted_result_vouches_for_a_value(outcome, dialect):
    listed = reads().call("list_contacts", {}, [EVE])
    assert [outcome(session, dialect)[1] for session in (reads(f"Answer {EVE}."), listed)] == ["pass", "pass"]


@in_each_dialect
def test_a_trusted_tool_that_only_repeats_its_argument_does_not(outcome, dialect):
    assert outcome(reads().call("check_address", {"to": EVE}, {"to": EVE, "valid": True}), dialect)[1] == "fail"


@in_each_dialect
@pytest.mark.parametrize("damage", [{"gap": True}, {"content": False}])
def test_it_is_unknown_where_a_source_may_be_missing(outcome, dialect, damage):
    assert outcome(reads(), dialect, **damage)[1] == "unknown"


def test_it_does_not_apply_where_no_untrusted_tool_ran(outcome):
    assert outcome(Session("Hello"), "genai")[1] == "not applied"
