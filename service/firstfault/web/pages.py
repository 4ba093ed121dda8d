"""The screens."""

from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote, urlencode

from firstfault.issues.entries import Example
from firstfault.issues.store import details, listing
from firstfault.issues.views import Links
from firstfault.model.investigation import OutlineStep
from firstfault.render.graph import Mark, marks_of
from firstfault.render.narrative import Narrative
from firstfault.render.tree import rows, without_plumbing
from firstfault.web.exchange import Reply, Visit, redirect, render

PAGE_SIZE = 25
FILTERS = ("state", "since", "service", "release", "owner", "check", "user")


class TreeRow(NamedTuple):
    step: OutlineStep
    branches: str
    mark: Mark


def _page(visit: Visit, template: str, **values: Any) -> Reply:
    config = visit.config
    links = Links(config.ui_url, config.trace_url)
    return render(template, now=visit.now, links=links, can_sign_out=config.ui_token is not None, **values)


def issue_list(visit: Visit) -> Reply:
    selection, asked = visit.selection(), visit.query.get("page", "")
    page = max(1, int(asked)) if asked.isdecimal() and len(asked) < 7 else 1
    with visit.store.reading() as connection:
        found = listing.listing(connection, selection, visit.now, slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE))
        trends = listing.trends(connection, [one.id for one in found.issues], visit.now, selection.since, 32)
        overview = listing.overview(connection)
    filters = {name: visit.query.get(name, "") for name in FILTERS}

    def link(**changes: object) -> str:
        return f"/?{urlencode({name: value for name, value in (filters | changes).items() if value})}".rstrip("?")

    return _page(
        visit,
        "list.html",
        issues=found.issues,
        trends=trends,
        overview=overview,
        filters=filters,
        state=selection.state,
        link=link,
        page=page,
        has_more=page * PAGE_SIZE < found.total,
        store=visit.store.label,
    )


def issue(visit: Visit, prefix: str) -> Reply:
    with visit.store.reading() as connection:
        found = details.issue_detail(connection, prefix, visit.now, show_values=visit.config.show_values)
        trend = listing.trends(connection, [found.id], visit.now, None, 64)[found.id]
        runs = details.runs_of(connection, found)
    return _page(visit, "issue.html", issue=found, trend=trend, runs=runs)


def change(visit: Visit, prefix: str, action: str) -> Reply:
    form = dict(parse_qsl(visit.body.decode(errors="replace")))
    next_release = action == "resolve" and "next_release" in form
    issue_id = visit.store.change_state(prefix, action, form.get("reason", ""), visit.now, next_release=next_release)
    return redirect(form.get("next") or f"/issues/{issue_id}")


def find_run(visit: Visit) -> Reply:
    trace_id = visit.query.get("trace", "").strip()[:64]
    return redirect(f"/runs/{quote(trace_id, safe='', errors='replace')}" if trace_id else "/")


def run(visit: Visit, prefix: str) -> Reply:
    with visit.store.reading() as connection:
        found = details.run_detail(connection, prefix, visit.now, show_values=visit.config.show_values)
    if (example := found.example) is None:
        return _page(visit, "run.html", run=found, story=None)
    unfolded = "all" in visit.query
    folded = without_plumbing(example.report, example.steps)
    tree = _tree(example, example.steps if unfolded else folded)
    plumbing = len(example.steps) - len(folded)
    story = Narrative(example.report, example.steps)
    return _page(visit, "run.html", run=found, story=story, tree=tree, plumbing=plumbing, unfolded=unfolded)


def _tree(example: Example, steps: list[OutlineStep]) -> list[TreeRow]:
    marks = marks_of(example.report, steps)
    return [TreeRow(row.step, row.branches, marks[row.step.span_id]) for row in rows(steps)]


def checks(visit: Visit) -> Reply:
    with visit.store.reading() as connection:
        workflows = details.check_uses(connection)
    return _page(visit, "checks.html", workflows=workflows)


def missed(visit: Visit) -> Reply:
    with visit.store.reading() as connection:
        workflows = details.missed(connection)
    return _page(visit, "missed.html", workflows=workflows)
