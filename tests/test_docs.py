"""The examples and links in the manual work."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from firstfault import load_contracts
from firstfault.model.taxonomy import CATEGORIES
from firstfault.rules.registry import BUILT_IN
from tests.pipeline.conftest import command  # noqa: F401
from tests.pipeline.harness.backend import eventually
from tests.pipeline.harness.services import clean_environment
from tests.support.corpus import ROOT

DOCS = ROOT / "docs"
MANUAL = sorted(DOCS.rglob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("proto/*.md"), ROOT / "benchmarks/README.md", *MANUAL]
SERVE = "uv run firstfault serve "


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "text", [b for page in PAGES for b in blocks(page, "yaml") if re.search("^(checks|allow|tools):", b, re.M)]
)
def test_a_contract_example_loads(contract, text):
    (loaded,) = load_contracts(contract(text))
    assert loaded.triggers


def run_in_shell(script, **variables):
    """Returns what the script printed. `uv run` is dropped, since the tests already run in that environment."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = clean_environment(PATH=path, PYTHONUTF8="1", **variables)
    done = subprocess.run(
        ["sh", "-c", script.replace("uv run ", "")], env=environment, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def not_printed(shown, printed):
    """Returns the lines of an excerpt that the output lacks, or has in another order."""
    rest = iter(printed.splitlines())
    return [line for line in shown.splitlines() if line and line not in rest]


def test_the_tutorial_prints_what_it_shows(command, tmp_path, monkeypatch):  # noqa: F811
    for folder in ("service", "examples"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)
    page = (DOCS / "start" / "tutorial.md").read_text("utf-8")
    service, printed, variables = None, "", {}
    for language, block in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if language == "yaml":  # Its first line names the file.
            Path(block.splitlines()[0].removeprefix("# ")).write_text(block)
        elif block.startswith(SERVE):  # It gets free ports, and does not wait six seconds.
            service = command(*shlex.split(block.removeprefix(SERVE)), "--settle", "0").ready()
            variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{service.addresses['grpc']}"}
        elif language == "sh":
            printed = run_in_shell(block, **variables)
        elif service:
            eventually(lambda lines=service.stdout: "Not established" in "".join(lines))
            assert not_printed(block, "".join(service.stdout)) == []
        else:
            assert not_printed(block, printed) == [], printed
    assert service.stop() == 0


def test_the_readmes_sample_is_what_is_printed_for_the_demos_run():
    (shown,) = blocks(ROOT / "README.md", "text")
    demo = shlex.quote(str(ROOT / "service" / "firstfault" / "demo"))
    check = f"firstfault check {demo}/swapped-results.json.gz --fail-on never"
    assert not_printed(shown, run_in_shell(check)) == []


def test_the_library_example_prints_the_finding():
    program = blocks(DOCS / "reference" / "library.md", "python")[0]
    printed = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True, check=True)
    assert printed.stdout.startswith("failed order-id-mapped request-adapter input.order_id is")


def test_every_rule_is_in_the_manual():
    page = (DOCS / "reference" / "rules.md").read_text("utf-8")
    assert [rule.check.id for rule in BUILT_IN if f"| `{rule.check.id}` |" not in page.split("## Categories")[0]] == []


def test_the_manuals_taxonomy_is_the_codes():
    page = (DOCS / "reference" / "rules.md").read_text("utf-8")
    rows = [f"| `{name}` | {c.layer} | `{c.severity}` | {c.weight:.2f} |" for name, c in CATEGORIES.items()]
    assert "\n".join(rows) in page


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page for page in MANUAL if f"]({page.relative_to(ROOT).as_posix()})" not in readme] == []


def anchors(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    headings = re.findall("^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_link_within_the_repository_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
