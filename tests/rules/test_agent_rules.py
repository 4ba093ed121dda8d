"""The rules that read what an agent said and did. Their cases are in `cases/`, and each runs in two dialects."""

import pytest

from firstfault import Analyser
from firstfault.rules.registry import BUILT_IN
from tests.rules.cases import FAULTS, HEALTHY
from tests.support.sessions import DIALECTS

ABOUT_ABSENCE = """
    call_as_text destroyed_work false_test_claim foreign_memory ignored_failure misspelt_literal missing_filter
    partial_as_whole phantom_change placeholder_overwrite replayed_call reversed_ranking unbacked_claim unfounded_figure
    unretrieved_citation weakened_test wrong_period
""".split()
"""A lost span could show each of these to be no fault."""
in_each_dialect = pytest.mark.parametrize("dialect", DIALECTS)


def each(table, rules=None):
    cases = [
        pytest.param(rule, one, id=f"{rule}: {name}") for rule in rules or table for name, one in table[rule].items()
    ]
    return pytest.mark.parametrize(("rule", "session"), cases)


def standing(report):
    return [(finding.check, finding.span_id) for finding in report.findings if finding.stands]


def test_every_rule_in_a_group_has_failing_and_healthy_cases():
    grouped = {rule.check.id for rule in BUILT_IN if rule.apply and rule.apply.__module__.count(".") > 2}
    assert grouped == set(FAULTS) == set(HEALTHY)


@in_each_dialect
@each(FAULTS)
def test_a_fault_is_the_only_finding_and_is_at_its_step(rule, session, dialect):
    trace, blamed = session.record(dialect)
    assert standing(Analyser().check(trace)) == [(rule, blamed)]


@in_each_dialect
@each(HEALTHY)
def test_a_healthy_twin_has_no_finding(rule, session, dialect):
    report = session.report(dialect)
    assert (report.findings, [one for one in report.unknown if one.check == rule]) == ((), [])


@in_each_dialect
@each(FAULTS)
def test_without_content_a_fault_is_unknown(rule, session, dialect):
    report = session.report(dialect, content=False)
    assert (report.verdict, report.findings) == ("unknown", ())


@in_each_dialect
@each(FAULTS, ABOUT_ABSENCE)
def test_where_a_lost_span_could_excuse_it_a_fault_is_listed_as_unknown(rule, session, dialect):
    report = session.report(dialect, gap=True)
    assert (standing(report), rule in [one.check for one in report.unknown]) == ([], True)


@each(FAULTS)
def test_evidence_quotes_no_value_and_a_finding_that_assumes_something_does_not_block(rule, session):
    (finding,) = [finding for finding in session.report("genai").findings if finding.stands]
    words = finding.evidence.replace(finding.span_id, "").split("(span ")[0]
    assert not any(mark in words for mark in ("@", "://", "$", "€", '"', ".py"))
    assert "assumed: " not in finding.evidence or finding.severity == "warn"


@pytest.mark.parametrize(
    "rule",
    """
    altered_arguments altered_result false_test_claim forbidden_action ignored_failure lost_input missing_filter
    phantom_change unretrieved_citation weakened_test wrong_period
    """.split(),
)
def test_different_ways_to_break_a_rule_have_different_mismatches_without_numbers(rule):
    reports = [session.report("genai") for session in FAULTS[rule].values()]
    kinds = {finding.mismatch for report in reports for finding in report.findings if finding.stands}
    assert len(kinds) > 1
    assert all(kind and not any(map(str.isdigit, kind)) for kind in kinds)
