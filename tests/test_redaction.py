"""No report quotes content, unless it is asked to."""

import msgspec
import pytest
from click import unstyle
from hypothesis import given
from hypothesis import strategies as st

from firstfault import Analyser, Settings, load_contracts
from firstfault.model.redaction import shape
from firstfault.render.text import render
from firstfault.values.names import without_content
from tests.support.commands import firstfault, write_runs
from tests.support.runs import RunBuilder

WORD, KEY, NUMBER = "zebrafish", "walruskey", 86420135
CONTENT = {"id": WORD, "n": NUMBER, KEY: {KEY: [WORD, NUMBER + 0.5]}, "list": [WORD, {KEY: NUMBER}]}
PRYING = """
    checks:
      - {id: a, at: {tool: pay}, expect: 'input.id == context["user"] + "x"'}
      - {id: b, at: {tool: pay}, expect: input.n * 2 < 0}
      - {id: c, at: {tool: pay}, expect: int(input.id) > 0}
      - {id: d, at: {tool: pay}, expect: "input[input.id] == 1"}
      - {id: e, at: {tool: pay}, expect: "input.all(key, key == 'x')"}
      - {id: f, at: {tool: pay}, for_each: input.list, expect: item == 1}
      - {id: g, at: {tool: pay}, for_each: input.id, expect: true}
      - {id: h, at: {tool: pay}, schema: {input: {additionalProperties: false}}}
      - {id: i, at: {tool: pay}, schema: {input: {propertyNames: {maxLength: 4}}}}
      - id: j
        at: {tool: pay}
        schema: {input: {properties: {id: {}, n: {}, list: {}}, additionalProperties: {type: string}}}
      - {id: k, at: {tool: pay}, once_per: [input.id, input.n, input]}
      - {id: l, at: {tool: pay}, preceded_by: {tool: pay, where: that.output.n > input.n}}
      - {id: m, at: {tool: pay}, when: input.id > 1, expect: true}
      - {id: n, at: {span: request}, expect: "mentions(request, context['user'] + 'x')"}
      - {id: o, at: {tool: raise}, falls_back_to: {tool: pay, where: that.output.n > input.n}}
      - {id: p, at: {tool: pay}, preceded_by: {tool: pay, nearest: true, where: that.output.id != input.id}}
      - {id: q, at: {tool: pay}, for_each: input.list, item_key: item, expect: item == 1}
      - {id: r, at: {tool: [raise, hint]}, expect: "step.error == 'x'"}
"""


def outputs(path, **settings):
    run = RunBuilder(f"I am {WORD}", {"user": WORD})
    run.ask(WORD, CONTENT)
    for _ in range(3):
        run.tool("pay", CONTENT, CONTENT)
    run.tool("raise", CONTENT, error="KeyError", message=f"{WORD}: {NUMBER}")
    run.tool("hint", CONTENT, error="", message=WORD)
    run.tool("report", CONTENT, {"error": WORD})
    run.answer(WORD)
    for contract in [None, *load_contracts(path)]:
        for clause in contract.clauses if contract else [None]:
            alone = [msgspec.structs.replace(contract, live_clauses=[clause])] if contract else []
            analysis = Analyser(alone, Settings(**settings)).analyse(run.trace())
            assert not clause or set(analysis.report.outcomes[clause.check.id]) - {"pass"}
            yield msgspec.json.encode(analysis.report).decode() + unstyle(render(analysis.report, analysis.run))


def test_no_string_number_or_key_of_the_content_reaches_a_report(contract):
    for output in outputs(contract(PRYING)):
        assert [secret for secret in (WORD, KEY, str(NUMBER), str(NUMBER * 2)) if secret in output] == []


def test_reveal_shows_only_the_fields_that_it_names(contract):
    text = "".join(outputs(contract("    reveal: [n]" + PRYING)))
    assert (str(NUMBER) in text, WORD in text) == (True, False)


def test_show_values_shows_the_content(contract):
    assert all(WORD in output for output in outputs(contract(PRYING), show_values=True))


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        ("ord_16531", "ord_#####"),
        ("INV-20a", "INV-##a"),
        ("john_1985", "aaaa_####"),
        ("ann_85", "aaa_##"),
        ("BOB-42", "AAA-##"),
        ("mia_li_3668", "aaa_aa_####"),
        ("ann_lee", "aaa_aaa"),
        ("Zoë@x.io", "Aaa@a.aa"),
        ("🙂\x1b", "??"),
    ],
)
def test_a_string_shows_as_its_character_classes_and_an_ids_prefix(value, shown):
    assert shape(value) == shown


@given(st.text())
def test_a_shape_keeps_the_length_and_past_the_prefix_no_letter_or_digit(value):
    shown = shape(value)
    assert len(shown) == len(value)
    assert set(shown[5:]) <= set("aA#? _-.,:/@")


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("GET /users/jane@x.com?token=s3cret", "GET /users/…"),
        ("POST https://ann:pw@api.shop.com/v1/orders/77?key=k", "POST https://api.shop.com/v1/orders/…"),
        ("send mail to jane@x.com", "send mail to …"),
        ("SELECT * FROM users WHERE name = 'Jane Doe'", "SELECT * FROM users WHERE name =…"),
        ("tools/call lookup", "tools/call lookup"),
        ("chat openai/gpt-4o", "chat openai/gpt-4o"),
    ],
)
def test_a_span_name_shows_without_its_urls_addresses_and_queries(name, shown):
    assert without_content(name) == shown


@pytest.mark.parametrize(
    "command",
    [
        *[("check", "--format", style) for style in ("text", "json", "markdown", "html", "junit")],
        *[("show",), ("show", "--span", "0000000000000003"), ("explain",), ("doctor",)],
    ],
    ids=" ".join,
)
def test_no_command_shows_content_from_a_span_name_or_an_error_type(tmp_path, command):
    run = RunBuilder()
    with run.agent(), run.inside(run.add("GET /users/jane@x.com?t=Zyxw", {"error.type": "No user Zyxw"}, failed=True)):
        run.tool("mail", {"to": "zyxw_1985"}, {"ok": False})
    result = firstfault(command[0], write_runs(tmp_path / "runs.jsonl", run), *command[1:])
    assert result.stdout
    assert not any(secret in result.output.lower() for secret in ("zyxw", "jane"))
