"""What an alert says, for Slack and for a webhook. It names the issue, and never holds evidence."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from firstfault.issues.views import Issue, Links
from firstfault.issues.wording import many, reach
from firstfault.model.phrases import joined

MAX_IN_SLACK = 10
MAX_IN_WEBHOOK = 100
_HEADINGS = {"new": "New issue", "regressed": "Regressed", "spiking": "Spiking"}


class Alert(NamedTuple):
    kind: str
    time: datetime
    note: str
    issue: Issue


def webhook_body(alerts: Sequence[Alert], links: Links, *, is_digest: bool) -> bytes:
    def event(alert: Alert) -> dict[str, Any]:
        data = {"issue": alert.issue, "note": alert.note, "url": links.page(f"issues/{alert.issue.id}")}
        return {"type": f"issue.{alert.kind}", "timestamp": alert.time, "data": data}

    if not is_digest:
        return msgspec.json.encode(event(alerts[0]))
    data = {"count": len(alerts), "events": [*map(event, _worst(alerts)[:MAX_IN_WEBHOOK])], "url": links.page()}
    return msgspec.json.encode({"type": "issue.digest", "timestamp": max(one.time for one in alerts), "data": data})


def slack_body(alerts: Sequence[Alert], links: Links, *, is_digest: bool) -> bytes:
    """Names from traces go only into plain-text blocks, in which Slack acts on no mention, link or markup."""
    if is_digest:
        kinds = ", ".join(f"{number} {kind}" for kind, number in Counter(one.kind for one in alerts).items())
        headline = f"{many(len(alerts), 'alert')}: {kinds}"
        parts = [f"{_headline(one)}\n{_facts(one)}" for one in _worst(alerts)[:MAX_IN_SLACK]]
        parts += [f"and {len(alerts) - MAX_IN_SLACK:,} more"] if len(alerts) > MAX_IN_SLACK else []
        targets = {"Open the list": links.page()}
    else:
        issue, headline, parts = alerts[0].issue, _headline(alerts[0]), [_facts(alerts[0])]
        example = links.trace(issue.examples[0]) if issue.examples else None
        targets = {"Open the issue": links.page(f"issues/{issue.id}"), "See a trace": example}
    blocks: list[dict[str, Any]] = [
        {"type": "section", "text": {"type": "plain_text", "text": _escaped(part)[:3000], "emoji": False}}
        for part in (headline, *parts)
    ]
    if line := " · ".join(f"<{_escaped(url).replace('|', '%7C')}|{name}>" for name, url in targets.items() if url):
        blocks.append({"type": "context", "elements": [{"type": "mrkdwn", "text": line, "verbatim": True}]})
    quiet = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
    return msgspec.json.encode({"text": _escaped(headline), "blocks": blocks, **quiet})


def _worst(alerts: Sequence[Alert]) -> list[Alert]:
    return sorted(alerts, key=lambda alert: (alert.issue.severity != "block", -alert.issue.runs))


def _headline(alert: Alert) -> str:
    return f"{_HEADINGS[alert.kind]}: {alert.issue.title}"


def _facts(alert: Alert) -> str:
    issue = alert.issue
    place = f"{issue.check} in {joined(' / ', issue.service, issue.workflow)}, owner {issue.owner}, issue {issue.id}"
    return joined("\n", joined("; ", alert.note, reach(issue)), place)


def _escaped(text: str) -> str:
    """Returns the text with Slack's three control characters written as it asks."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
