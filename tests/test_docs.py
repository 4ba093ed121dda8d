"""The examples and links in the manual work."""

import re
import subprocess
import sys

import pytest

from firstfault import load_contracts
from firstfault.model.taxonomy import CATEGORIES
from firstfault.rules.registry import BUILT_IN
from tests.support.corpus import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize(
    "text", [b for page in PAGES for b in blocks(page, "yaml") if re.search("^(checks|allow):", b, re.M)]
)
def test_a_contract_example_loads(contract, text):
    (loaded,) = load_contracts(contract(text))
    assert loaded.triggers


def test_the_library_example_prints_the_finding():
    (program,) = blocks(ROOT / "docs" / "library.md", "python")
    printed = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True, check=True)
    assert printed.stdout.startswith("failed order-id-mapped request-adapter input.order_id is")


def test_every_rule_is_in_the_manual():
    page = (ROOT / "docs" / "rules.md").read_text()
    assert [rule.check.id for rule in BUILT_IN if f"| `{rule.check.id}` |" not in page] == []


def anchors(page):
    headings = re.findall("^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_within_the_repository_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_manuals_taxonomy_is_the_codes():
    page = (ROOT / "docs" / "diagnosis.md").read_text()
    rows = [f"| `{name}` | {c.layer} | `{c.severity}` | {c.weight:.2f} |" for name, c in CATEGORIES.items()]
    assert "\n".join(rows) in page
