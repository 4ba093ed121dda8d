"""Reports as one self-contained page. It has no script, and its policy forbids every request."""

from collections.abc import Iterable
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from firstfault.report import graph
from firstfault.report.amounts import milliseconds
from firstfault.report.digest import Draft, digest, verdict_of
from firstfault.report.model import Report
from firstfault.report.narrative import Narrative
from firstfault.report.redaction import count
from firstfault.report.terminal import printable

MAX_GROUPS = 500


def render(reports: Iterable[Report | Draft]) -> str:
    found = digest(reports)
    return _page().render(
        digest=found,
        groups=found.groups[:MAX_GROUPS],
        stories=[Narrative(report) for report in found.in_full],
        anchors={report.trace_id: f"run-{number}" for number, report in enumerate(found.in_full, 1)},
    )


def _as_text(value: object) -> object:
    """Escaping stops markup, but not a character that reverses the text after it."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _page() -> Template:
    environment = Environment(
        loader=PackageLoader("firstfault.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(layout=graph, count=count, milliseconds=milliseconds, verdict_of=verdict_of)
    return environment.get_template("page.html")
