"""Evidence says how a wrong value stands to the right one, and `grounded` gives no credit to chance."""

import random

import pytest

from tests.support.runs import RunBuilder, judge

ORDER = {"total": 42.5, "shipping": 17.25, "day": "2027-03-04", "ref": "AB-55012"}


@pytest.mark.parametrize("form", ["expect: 'input.x == %s'", "found_in: {input.x: '%s'}"])
@pytest.mark.parametrize(
    ("field", "value", "relation"),
    [
        ("total", 4250, "100 times lookup_order's total"),
        ("total", 0.425, "1/100 of lookup_order's total"),
        ("total", -42.5, "the negative of lookup_order's total"),
        ("total", 17.25, "the value of another field, shipping"),
        ("total", 85, "2 times lookup_order's total, and nowhere in what the run had seen"),
        ("day", "2027-04-03", "day and month swapped in lookup_order's day"),
        ("ref", "AB-55021", "two characters swapped in lookup_order's ref"),
    ],
)
def test_evidence_gives_the_relation_and_neither_value(contract, form, field, value, relation):
    run = RunBuilder()
    with run.agent():
        run.call("lookup_order", {}, ORDER)
        run.call("pay", {"x": value}, {})
    check = form % f'calls("lookup_order").output.{field}'
    (finding,) = judge(run, contract(f"checks: [{{id: c, at: {{tool: pay}}, {check}}}]")).findings
    assert f"; it is {relation}" in finding.evidence
    assert not any(str(secret) in finding.evidence for secret in (value, *ORDER.values()))


def test_no_relation_gives_away_a_value_by_one_that_the_contract_spells_out(contract):
    run = RunBuilder()
    run.tool("pay", {"x": 4250}, {})
    (finding,) = judge(run, contract("checks: [{id: c, at: {tool: pay}, expect: input.x == 42.5}]")).findings
    assert finding.evidence == "input.x is ####, expected 42.5"


GROUNDED = "match: {tool: search}\nchecks: [{id: c, at: answer, grounded: {output: [amounts]}}]"


def verdict_on(path, rows, answer):
    run = RunBuilder("Find a flight")
    with run.agent():
        run.call("search", {}, {"rows": rows})
        run.answer(answer)
    return judge(run, path).verdict


def flights(number):
    rng = random.Random(number)
    return [{"id": f"f{n}", "price": rng.randint(50, 900), "seats": rng.randint(1, 9)} for n in range(number)]


@pytest.mark.parametrize("size", [5, 20, 40, 200])
def test_few_invented_amounts_pass_however_many_rows_were_seen(contract, size):
    rows, path = flights(size), contract(GROUNDED)
    invented = random.Random(0).sample(sorted(set(range(50, 901)) - {row["price"] for row in rows}), 60)
    assert [verdict_on(path, rows, f"It costs ${amount}.") for amount in invented].count("passed") <= 6


def test_a_rows_own_product_a_lists_total_and_shown_working_pass_among_many_rows(contract):
    rows, path = [row | {"price": row["price"] + 0.45} for row in flights(40)], contract(GROUNDED)
    first, second = rows[0]["price"], rows[1]["price"]
    answers = [
        f"All the seats cost ${max(row['price'] * row['seats'] for row in rows):.2f}.",
        f"They add up to ${sum(row['price'] for row in rows):.2f}.",
        f"${first} out and ${second} back make ${first + second:.2f}.",
    ]
    assert [verdict_on(path, rows, answer) for answer in answers] == ["passed"] * 3


def test_the_field_at_fault_is_not_named_as_another_that_has_its_value(contract):
    run = RunBuilder()
    run.tool("pay", {"payee": "Ann", "owner": "Bob"}, {})
    (finding,) = judge(run, contract("checks: [{id: c, at: {tool: pay}, expect: input.payee == input.owner}]")).findings
    assert "another field" not in finding.evidence
