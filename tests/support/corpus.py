"""The labelled runs in tests/traces: real frameworks and their own instrumentation, with a scripted model."""

import json
from functools import cache
from pathlib import Path

from firstfault import Analyser, load_contracts, read_traces

ROOT = Path(__file__).parents[2]
TRACES = ROOT / "tests" / "traces"
SUPPORT_CONTRACT = ROOT / "config" / "contracts" / "support.yaml"
SHARED = ROOT.parent / "shared"
"""Larger and third-party data, outside the repository. A test that reads it skips when it is absent."""

CLAIMS_FOLDERS = ["maf-claims", "maf-claims-1.26"]
SETUPS = "setups"
"""The folder with one short file for each further version, instrumentation or mode of a framework."""
SUPPORT_FOLDERS = sorted(path.parent.name for path in TRACES.glob("*/duplicate-refund.jsonl.gz"))


@cache
def support_analyser():
    return Analyser(load_contracts(SUPPORT_CONTRACT))


def labelled(folder, scenario="*"):
    """Each run of a folder, as (label, trace), with its log records."""
    folder = TRACES / folder
    labels = {label["trace_id"]: label for label in map(json.loads, (folder / "labels.jsonl").read_text().splitlines())}
    files = sorted({*folder.glob(f"{scenario}.jsonl.gz"), *folder.glob(f"{scenario}.logs.jsonl.gz")})
    return [(labels[trace.trace_id], trace) for trace in read_traces(files)]


def assert_matches_label(report, label):
    assert len(report.findings) == len(label["faults"]), (label["file"], report.findings)
    for fault in label["faults"]:
        (finding,) = [f for f in report.findings if f.span_id in (fault["span_id"], *fault["also"])]
        assert (finding.recovered, finding.agent) == (fault["recovered"], fault["agent"]), label["file"]
