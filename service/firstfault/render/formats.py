"""The formats that make one document of any number of reports.

Each takes the reports once, in order, and keeps only those that it shows in full. Give them reports from
`Analyser.investigate`: without an investigation there is no graph, timeline or cost.
"""

from collections.abc import Callable, Iterable

from firstfault.model.report import Draft, Report

# The renderers are imported on first use, so that a command which only lists the formats does not load Jinja.


def render_markdown(reports: Iterable[Report | Draft]) -> str:
    """The investigation of one run or, for several, their findings grouped and an example of each group."""
    from firstfault.render.markdown import render

    return render(reports)


def render_html(reports: Iterable[Report | Draft]) -> str:
    """The same as one self-contained page, with each run's causal graph."""
    from firstfault.render.html import render

    return render(reports)


FORMATS: dict[str, Callable[[Iterable[Report | Draft]], str]] = {"markdown": render_markdown, "html": render_html}
