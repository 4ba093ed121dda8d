"""What others may rely on: the schemas, old and new saved reports, and the same bytes every time."""

import gzip
import json
import os
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import jsonschema_rs
import msgspec
import pytest

from firstfault import InputError, read_reports, render_html, render_markdown
from proto.schemas import FOLDERS, MODELS, generate
from tests.support.commands import firstfault, scenario
from tests.support.corpus import CLAIMS_FOLDERS, SUPPORT_CONTRACT, SUPPORT_FOLDERS, TRACES, labelled, support_analyser

SAVED = Path(__file__).with_name("saved-by-0.1.0.json")
"""Never regenerate it: it stands for the reports that users already have."""


def validator(name):
    return jsonschema_rs.validator_for(json.loads((files("firstfault") / "schemas" / name).read_text()))


@pytest.mark.parametrize("name", MODELS)
def test_the_published_schemas_are_those_of_the_models(name):
    assert {(folder / name).read_text() for folder in FOLDERS} == {generate(MODELS[name])}, "run proto/schemas.py"


@pytest.mark.parametrize("folder", [*SUPPORT_FOLDERS, *CLAIMS_FOLDERS])
def test_real_reports_validate_and_read_back_unchanged(folder, tmp_path):
    analyser, schema = support_analyser(), validator("report.schema.json")
    reports = [make(trace) for _, trace in labelled(folder) for make in (analyser.check, analyser.investigate)]
    path = tmp_path / "reports.jsonl"
    path.write_bytes(msgspec.json.Encoder().encode_lines(reports))
    assert [error for line in path.read_bytes().splitlines() for error in schema.iter_errors(json.loads(line))] == []
    assert list(read_reports(path)) == reports


@pytest.mark.parametrize("change", [{"verdict": "fine"}, {"schema_version": "2"}, {"findings": [{}]}])
def test_the_schema_refuses_a_wrong_report(change):
    assert not validator("report.schema.json").is_valid(json.loads(SAVED.read_text()) | change)


def test_a_real_accuracy_report_validates():
    report = json.loads(firstfault("accuracy", TRACES / "maf-latest", "--format", "json").stdout)
    assert report["misses"]
    assert validator("accuracy.schema.json").is_valid(report)


def test_a_report_of_the_first_release_still_opens():
    (report,) = read_reports(SAVED)
    assert "| Duplicate calls |" in render_markdown([report])
    assert "FIRST FAULT: tool_loop" in render_html([report])


def test_unknown_fields_are_ignored_at_every_level(tmp_path):
    saved = json.loads(SAVED.read_text())
    for part in (saved, saved["findings"][0], saved["investigation"], saved["investigation"]["steps"][0]):
        part["added_later"] = {"a": 1}
    (path := tmp_path / "later.json").write_text(json.dumps(saved))
    assert list(read_reports(path)) == list(read_reports(SAVED))


def test_a_later_schema_version_is_refused_by_name(tmp_path):
    (path := tmp_path / "later.json").write_text('{"schema_version": "2", "findings": "reshaped"}')
    with pytest.raises(InputError, match=r"later.json:1: .*schema_version 2, and this release reads 1; upgrade"):
        list(read_reports(path))


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda saved: json.dumps(saved, indent=2, sort_keys=True).encode(),
        lambda saved: json.dumps([saved]).encode(),
        lambda saved: gzip.compress(json.dumps(saved).encode()),
    ],
    ids=["indented and sorted", "in an array", "gzipped"],
)
def test_a_reformatted_report_explains_the_same(tmp_path, rewrite):
    (path := tmp_path / "report").write_bytes(rewrite(json.loads(SAVED.read_text())))
    assert firstfault("explain", path).stdout == render_markdown(read_reports(SAVED))


def test_a_saved_outline_with_a_loop_of_parents_and_unknown_ids_still_renders(tmp_path):
    saved = json.loads(SAVED.read_text())
    steps = saved["investigation"]["steps"]
    steps[0]["parent_id"], steps[1]["causes"] = steps[1]["span_id"], [{"span_id": "none", "kind": "value"}]
    saved["findings"][0]["span_id"], saved["notes"], saved["investigation"]["timeline"] = "none", [""], []
    (path := tmp_path / "edited.json").write_text(json.dumps(saved))
    commands = [["show"], ["show", "--timeline"], ["explain"], ["explain", "--format", "html"]]
    assert [firstfault(*command, path).exit_code for command in commands] == [0] * 4


def test_every_process_gives_the_same_bytes(tmp_path):
    inputs = [TRACES / "maf-claims", TRACES / "turns-maf", scenario("two-faults", "strands"), scenario("tool-loop")]

    def outputs(seed):
        saved = tmp_path / f"{seed}.jsonl"
        printed = [
            subprocess.run(
                [Path(sys.executable).with_name("firstfault"), *command, *inputs, "--contracts", SUPPORT_CONTRACT],
                env=os.environ | {"PYTHONHASHSEED": seed},
                capture_output=True,
                check=True,
            ).stdout
            for command in (["explain", "--all", "--format", "html", "--save", saved], ["accuracy", "--format", "json"])
        ]
        return [*printed, saved.read_bytes()]

    assert outputs("1") == outputs("2") == outputs("3")
