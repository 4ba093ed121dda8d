"""Evidence that the application records itself, with content capture off."""

import hmac
import subprocess
import sys
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstfault import record
from tests.support.sdk import KEY, PASSED, UNKNOWN, App, summary

CONTRACT = "checks: [{id: same, at: {tool: find}, expect: '%s'}]"
FAILED = ("failed", {"same": []})


def digests(*values, **options):
    app = App()
    with app.span("request") as span:
        for number, value in enumerate(values):
            record.digest(str(number), value, key=KEY, **options)
    return list(span.attributes.values())


@pytest.mark.parametrize(("sent", "expected"), [("ord_1", PASSED), ("cus_1", FAILED)])
@pytest.mark.parametrize(
    "check", ["recorded.matches", "recorded.sent == recorded.asked", "recorded.call.fields.id == recorded.asked"]
)
def test_a_contract_decides_with_no_value_on_the_wire(contract, check, sent, expected):
    app = App(content=False)
    with app.agent():
        record.digest("asked", "ord_1", key=KEY)
        with app.running("find", {}):
            record.comparison("matches", sent, "ord_1")
            record.digest("sent", sent, key=KEY)
            record.state("call", {"id": sent, "email": "ann@example.com"}, key=KEY, fields=["id"])
    assert summary(app.check(contract(CONTRACT % check))) == expected
    assert not any(secret.encode() in app.wire() for secret in (sent, "email", KEY))


def test_a_comparison_on_an_enclosing_span_does_not_speak_for_the_step(contract):
    app = App()
    with app.agent():
        record.comparison("matches", True)
        app.tool("find", {}, {})
    assert summary(app.check(contract(CONTRACT % "recorded.matches"))) == UNKNOWN


@pytest.mark.parametrize("other", [{"key": KEY[::-1]}, {"key": KEY, "scope": "session-2"}])
def test_digests_of_another_key_or_scope_are_unknown_and_not_unequal(contract, other):
    app = App()
    with app.running("find", {}, {}):
        record.digest("a", "same", key=KEY)
        record.digest("b", "same", **other)
    assert summary(app.check(contract(CONTRACT % "recorded.a == recorded.b"))) == UNKNOWN


def test_a_digest_differs_between_traces_unless_they_share_a_scope():
    assert digests("a") != digests("a")
    assert digests("a", scope="s") == digests("a", scope="s")


def test_values_that_json_calls_equal_have_one_digest():
    assert len(set(digests({"a": 5, "b": [1.5]}, {"b": (Decimal("1.50"),), "a": 5.0}))) == 1


@given(st.lists(st.text(st.characters(codec="utf-8")) | st.integers(), unique=True, max_size=5))
def test_different_values_have_different_digests(values):
    assert len(set(digests(*values))) == len(values)


def test_a_digest_is_what_the_manual_tells_other_languages_to_compute():
    scoped = hmac.digest(KEY.encode(), b"s", "sha256")
    tag, mac = (hmac.digest(scoped, text, "sha256").hex() for text in (b"", b'"ord_1"'))
    assert digests("ord_1", scope="s") == [f"hmac:{tag[:8]}:{mac[:32]}"]


def test_a_short_key_is_refused():
    with pytest.raises(ValueError, match="16 bytes"):
        record.digest("a", 1, key="secret")


def test_the_helper_works_without_an_sdk_and_loads_nothing_heavy():
    program = "import sys; from firstfault import record; record.digest('a', 1, key='k' * 16); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert {name for name in loaded if "firstfault" in name} == {
        f"firstfault{m}" for m in ("", ".record", ".conventions")
    }
    assert not {"msgspec", "google.protobuf", "opentelemetry.sdk"} & set(loaded)


@pytest.mark.parametrize(
    "form",
    [
        "expect: recorded.a != recorded.b",
        "expect: recorded.a == recorded.b",
        "expect: recorded.a != 'x'",
        "expect: recorded.a == input.id",
        "expect: '!(recorded.a in [recorded.b])'",
        "once_per: recorded.b",
    ],
)
def test_digests_that_cannot_be_compared_neither_pass_nor_fail(contract, form):
    app = App()
    with app.agent():
        for scope in ("one", "two"):
            with app.running("find", {"id": "x"}, {}):
                record.digest("a", "x", key=KEY)
                record.digest("b", "x", key=KEY, scope=scope)
    assert summary(app.check(contract(f"checks:\n- id: same\n  at: {{tool: find}}\n  {form}"))) == UNKNOWN


@pytest.mark.parametrize(("second", "expected"), [("x", PASSED), ("y", FAILED)])
def test_one_expression_may_compare_pairs_from_several_scopes(contract, second, expected):
    app = App()
    with app.agent(), app.running("find", {}, {}):
        for name, value, scope in (("a", "x", None), ("b", "x", None), ("c", "x", "s"), ("d", second, "s")):
            record.digest(name, value, key=KEY, scope=scope)
    check = "recorded.a != null && recorded.a == recorded.b && recorded.c == recorded.d"
    assert summary(app.check(contract(CONTRACT % check))) == expected


def test_a_later_equal_comparison_does_not_erase_an_unequal_one(contract):
    app = App()
    with app.agent(), app.running("find", {}, {}):
        assert [record.comparison("matches", value, 1) for value in (2, 1)] == [False, True]
    assert summary(app.check(contract(CONTRACT % "recorded.matches"))) == FAILED
