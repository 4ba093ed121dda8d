"""Which findings share a cause. Ids are stored and linked to, so any change to them needs a new VERSION."""

import re
from functools import lru_cache
from hashlib import sha256

import msgspec

from firstfault.model.report import Finding, Report
from firstfault.render.terminal import printable

VERSION = "1"
ID_CHARS = 12
MAX_TEXT_CHARS = 200
_SERIAL = re.compile(r"\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b|(?=[a-f]*\d)[\da-f]{12,}|\d{4,}", re.IGNORECASE)


class Cause(msgspec.Struct, frozen=True, array_like=True):
    """What a first fault says about its issue. The owner and severity are no part of the id, so they may change."""

    id: str
    check: str
    step: str
    mismatch: str
    owner: str
    severity: str


@lru_cache(maxsize=4096)
def storable(text: str) -> str:
    """Returns a name as one short line, which any database takes and no terminal acts on."""
    return printable(text[:MAX_TEXT_CHARS])[:MAX_TEXT_CHARS]


def cause_of(report: Report, finding: Finding) -> Cause:
    step = finding.step
    if step.startswith("model "):  # Which model it was is for the contrast to say. Changing it opens no new issue.
        step = f"model call in {finding.agent}" if finding.agent else "model call"
    contract = (finding.contract or "").rpartition("@")[0]  # Without its version, so that an edit keeps the issue.
    place = report.service or "", report.workflow or "", contract
    return _cause(place, finding.check, step, finding.mismatch, finding.owner, finding.severity)


@lru_cache(maxsize=4096)
def _cause(place: tuple[str, str, str], check: str, step: str, mismatch: str, owner: str, severity: str) -> Cause:
    service, workflow, contract = place
    check, step, mismatch = storable(check), without_serials(step), storable(mismatch)
    parts = VERSION, storable(service), without_serials(workflow), storable(contract), check, step, mismatch
    issue_id = sha256("\n".join(parts).encode()).hexdigest()[:ID_CHARS]
    return Cause(issue_id, check, step, mismatch, storable(owner), severity)


@lru_cache(maxsize=4096)
def without_serials(name: str) -> str:
    """Returns a step's name without the ids in it, each of which would open an issue of its own."""
    return _SERIAL.sub("#", storable(name))


def title(check: str, step: str, mismatch: str) -> str:
    step = step.removeprefix("tool ")
    if not mismatch:
        return f"{step} failed {check}"
    return f"{step}: {mismatch}" if " " in mismatch else f"{step} failed with {mismatch}"
