import json

import networkx as nx
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from firstfault import CheckRecord, GraphError, audit
from firstfault.cli.main import main
from firstfault.localise.frontier import locate


def record(name, outcome, *needs):
    return CheckRecord(
        check_id=name, span_id=f"s-{name}", outcome=outcome, depends_on=needs, owner="team", evidence="seen"
    )


def summary(*records):
    return [(found.check_id, found.confidence, found.symptoms) for found in audit(records)]


def test_failures_downstream_of_a_failure_are_its_symptoms_even_through_a_pass():
    chain = record("a", "fail"), record("b", "pass", "a"), record("c", "fail", "b")
    assert summary(*chain) == [("a", "confirmed", ("c",))]


def test_independent_failures_are_both_findings_and_share_a_symptom():
    records = record("z", "fail"), record("y", "fail"), record("end", "fail", "y", "z")
    assert summary(*records) == [("y", "confirmed", ("end",)), ("z", "confirmed", ("end",))]


def test_an_unknown_ancestor_at_any_distance_makes_a_finding_uncertain():
    assert summary(record("a", "unknown"), record("b", "pass", "a"), record("c", "fail", "b")) == [
        ("c", "uncertain", ())
    ]


def test_a_failed_attempt_stays_on_the_frontier_when_its_retry_passes():
    assert summary(record("try", "fail"), record("retry", "pass", "try")) == [("try", "confirmed", ())]


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([record("a", "pass"), record("a", "fail")], "duplicate check id: a"),
        ([record("a", "ok")], "a has unsupported outcome: ok"),
        ([record("a", "fail", "gone")], "a has missing dependencies: gone"),
        ([record("a", "pass", "b"), record("b", "pass", "a")], "dependency cycle"),
        ([record("a", "unknown", "a")], "dependency cycle at a"),
    ],
)
def test_an_invalid_graph_is_rejected(records, message):
    with pytest.raises(GraphError, match=message):
        audit(records)


def test_a_chain_of_200000_checks_has_one_finding():
    records = [record("0", "fail")] + [record(str(n), "fail", str(n - 1)) for n in range(1, 200_000)]
    (found,) = audit(reversed(records))
    assert (found.check_id, len(found.symptoms)) == ("0", 199_999)


def test_a_recovered_failure_explains_other_recovered_failures_but_hides_no_standing_one():
    states = {"first": "recovered", "second": "recovered", "later": "fail"}
    needs = {"first": [], "second": ["first"], "later": ["second"]}
    found = locate(states, needs.get, states.get, pytest.fail)
    assert [(f.node, f.symptoms) for f in found] == [("first", ["second"]), ("later", [])]


@st.composite
def graphs(draw, acyclic):
    names = draw(st.permutations([f"c{n}" for n in range(draw(st.integers(1, 14)))]))
    records = []
    for position, name in enumerate(names):
        pool = names[:position] if acyclic else names
        needs = draw(st.lists(st.sampled_from(pool), max_size=3 if acyclic else 1)) if pool else []
        records.append(record(name, draw(st.sampled_from(["pass", "fail", "unknown"])), *needs))
    return draw(st.permutations(records))


def reference_graph(records):
    return nx.DiGraph({r.check_id: r.depends_on for r in records}).reverse()


@given(graphs(acyclic=True))
def test_the_frontier_equals_the_one_that_networkx_gives(records):
    graph = reference_graph(records)
    outcome = {r.check_id: r.outcome for r in records}
    expected = []
    for name in sorted(outcome):
        above = {outcome[ancestor] for ancestor in nx.ancestors(graph, name)}
        if outcome[name] == "fail" and "fail" not in above:
            symptoms = tuple(sorted(n for n in nx.descendants(graph, name) if outcome[n] == "fail"))
            expected.append((name, "uncertain" if "unknown" in above else "confirmed", symptoms))
    assert summary(*records) == expected


@given(graphs(acyclic=False))
def test_a_graph_is_rejected_exactly_when_networkx_finds_a_cycle(records):
    try:
        audit(records)
        rejected = False
    except GraphError:
        rejected = True
    assert rejected != nx.is_directed_acyclic_graph(reference_graph(records))


def test_audit_prints_each_file_and_goes_on_after_a_bad_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    row = {"check_id": "mapped", "span_id": 7, "outcome": "fail", "owner": "adapter", "evidence": "wrong\nkind"}
    (tmp_path / "failed.json").write_text(json.dumps([row]), encoding="utf-8-sig")
    (tmp_path / "bad.json").write_text(json.dumps([row | {"depends_on": ["absent"]}]))
    (tmp_path / "clean.json").write_text(json.dumps([row | {"outcome": "pass"}]))
    result = CliRunner().invoke(main, ["audit", "failed.json", "bad.json", "clean.json"])
    assert result.stdout.splitlines() == [
        "TRACE failed.json",
        "FRONTIER confirmed check=mapped span=7 owner=adapter",
        "evidence=wrong\\nkind",
        "TRACE clean.json",
        "FRONTIER none",
    ]
    assert (result.exit_code, result.stderr) == (2, "firstfault: bad.json: mapped has missing dependencies: absent\n")


def test_audit_rejects_a_slip_in_depends_on(tmp_path):
    row = {"check_id": "a", "span_id": "s", "outcome": "fail", "owner": "o", "evidence": "e", "dependsOn": ["b"]}
    (path := tmp_path / "checks.json").write_text(json.dumps([row]))
    assert "did you mean 'depends_on'?" in CliRunner().invoke(main, ["audit", str(path)]).stderr
