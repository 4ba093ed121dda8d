"""Applications name their fields as they like, and what is learned from them must not name their customers."""

import json
import re

import pytest
from ruamel.yaml import YAML

from firstfault import Settings
from firstfault.learn.learning import learn
from tests.learn.shop import checker, healthy, learned, refund, traces
from tests.support.runs import RunBuilder


def text_of(tmp_path, **options):
    learned(tmp_path / "refunds.yaml", [refund(seed, **options) for seed in range(30)])
    return (tmp_path / "refunds.yaml").read_text()


@pytest.mark.parametrize("key", ["order-id", "Order ID", "größe", "注文"])
def test_a_repeat_is_caught_however_the_field_is_spelled(tmp_path, key):
    text_of(tmp_path, key=key)
    report = checker(tmp_path / "refunds.yaml")(refund(99, key=key, times=2))
    assert report.findings[0].check == "issue-refund-once"


def test_a_state_or_result_that_is_no_status_stays_out_of_the_file(tmp_path):
    assert not re.search("zelda|Ohio", text_of(tmp_path, result={"result": "zelda", "state": "Ohio"}))


def test_an_attribute_key_with_an_address_in_it_stays_out_of_the_file(tmp_path):
    assert "zelda" not in text_of(tmp_path, context=lambda order: {"cart.zelda@shop.example.order": order})


def test_a_number_too_large_for_a_float_does_not_stop_learning(tmp_path):
    assert "issue-refund-once" in text_of(tmp_path, result={"serial": 10**400})


def test_yes_is_no_status_where_healthy_runs_also_say_no(tmp_path):
    runs = [refund(seed, result={"insured": "yes" if seed % 4 else "no"}) for seed in range(30)]
    learned(tmp_path / "refunds.yaml", runs)
    assert "reports_success(output.insured)" not in (tmp_path / "refunds.yaml").read_text()


def test_the_baseline_holds_no_url_and_no_rare_name(tmp_path):
    runs = [RunBuilder("Open my order") for _ in range(30)]
    for number, run in enumerate(runs):
        run.root.name = f"POST /users/user{number % 2}@shop.example/chat"
        run.call("get_order", {"order_id": f"ord_{number}0000"}, {"order_id": f"ord_{number}0000"})
        run.call(f"notify_user{number}@shop.example", {}, {"ok": True})
        run.answer("Here it is.")
    workflows = learn(lambda: traces(runs), tmp_path / "x.yaml", "", Settings()).baseline.workflows
    (steps,) = workflows.values()
    assert ("tool get_order" in steps, "@" in json.dumps([*workflows, *steps])) == (True, False)


def test_a_reader_of_yaml_1_1_finds_the_same_checks(tmp_path):
    learned(tmp_path / "shop.yaml", healthy())
    text, reader = (tmp_path / "shop.yaml").read_text(), YAML(typ="safe", pure=True)
    assert "(?i)^" in text
    assert reader.load(f"%YAML 1.1\n---\n{text}") == YAML(typ="safe", pure=True).load(text)
