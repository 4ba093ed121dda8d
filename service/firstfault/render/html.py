"""Reports as one self-contained page. It has no script, and its policy forbids every request."""

from collections.abc import Iterable
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from firstfault.model.phrases import count
from firstfault.model.report import Draft, Report
from firstfault.render import graph
from firstfault.render.amounts import milliseconds
from firstfault.render.digest import digest, verdict_of
from firstfault.render.narrative import Narrative
from firstfault.render.terminal import printable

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


def templates_of(package: str) -> Environment:
    """Returns a package's templates, in which every value stays text."""
    return Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


@cache
def _page() -> Template:
    environment = templates_of("firstfault.render")
    environment.globals.update(layout=graph, count=count, milliseconds=milliseconds, verdict_of=verdict_of)
    return environment.get_template("page.html")
