"""Reports as JUnit XML: a test case for each trace, and a failing one for each problem with the gate itself."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from click import unstyle

from firstfault.model.report import SEVERITY_RANK, Report
from firstfault.render import text
from firstfault.render.terminal import printable

NAME = "firstfault"


class Suite:
    """All text goes through `printable`, since XML cannot hold control characters even when they are escaped."""

    def __init__(self) -> None:
        self._suite = Element("testsuite", name=NAME)

    def add(self, report: Report, *, fails: bool) -> None:
        case = self._case(", ".join(report.contracts) or NAME, f"trace {report.trace_id}")
        if report.verdict == "passed" and not (fails or report.shadow or report.findings):
            return
        details = unstyle(text.render(report))
        if fails:
            SubElement(case, "failure", message=printable(_reason(report))).text = details
            return
        if report.verdict in ("unknown", "cancelled") or any(f.confidence == "uncertain" for f in report.findings):
            SubElement(case, "skipped", message=f"not shown to pass: {report.verdict}")
        SubElement(case, "system-out").text = details

    def add_problems(self, problems: Iterable[str]) -> None:
        for number, problem in enumerate(problems, 1):
            SubElement(self._case(NAME, f"gate {number}"), "failure", message=printable(problem))

    def document(self) -> bytes:
        suite = self._suite
        suite.attrib |= {"tests": str(len(suite)), "errors": "0"}
        for total, tag in (("failures", "failure"), ("skipped", "skipped")):
            suite.set(total, str(len(suite.findall(f"*/{tag}"))))
        root = Element("testsuites")
        root.append(suite)
        indent(root)
        return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"

    def _case(self, group: str, name: str) -> Element:
        return SubElement(self._suite, "testcase", classname=printable(group), name=printable(name))


def _reason(report: Report) -> str:
    worst = max(report.findings, key=lambda finding: SEVERITY_RANK[finding.severity], default=None)
    return "; ".join([*report.blocked, *([f"{worst.check}: {worst.evidence}"] if worst else [])])
