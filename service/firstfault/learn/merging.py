"""Put a proposal into a contract file. What its reviewers wrote, changed or deleted stays as they left it."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from firstfault.config.yamlfile import YamlFile
from firstfault.learn import ledger, writing
from firstfault.learn.candidate import Candidate
from firstfault.learn.editing import Text, end_of, keys_of
from firstfault.learn.ledger import LEARNED_KEYS, Ledger, fingerprint
from firstfault.learn.proposal import ENOUGH_RUNS, Proposal
from firstfault.learn.sampling import RUNS_FOR_EACH_TOOL, Breach

_DASH = 2

Fate = Literal["added", "updated", "removed", "rejected", "reviewed", "contradicted"]


class Change(NamedTuple):
    fate: Fate
    name: str


def add_document(text: Text, proposal: Proposal, name: str, start: list[str]) -> list[Change]:
    """At the end of the file. What was rejected for another agent is rejected for this one, which may be it renamed."""
    learned = Ledger()
    learned.marks |= dict.fromkeys(map(_name, proposal.allowed), "")
    for check in proposal.checks:
        learned.add(check)
    rejected = {check for check in proposal.checks if any(_rejects(one.data, check) for one in text.documents)}
    head = {"workflow": name, "version": 1} | ({"match": proposal.match} if proposal.match else {})
    allowed = [line for breach in proposal.allowed for line in _allowance_lines(proposal, breach, _DASH)]
    kept = [check for check in proposal.checks if check not in rejected]
    checks = [line for check in kept for line in (*writing.check_lines(check, _DASH), "")]
    lines = [
        *writing.lines_of(head, 0),
        *writing.tool_lines(proposal.effects),
        *(["", "allow:", *allowed] if allowed else []),
        *(["", "checks:", *checks] if checks else [""]),
    ]
    text.insert(len(text.lines), [*start, *lines, ledger.COMMENT, *learned.lines()])
    return [Change("rejected" if check in rejected else "added", check.id) for check in proposal.checks]


def _rejects(document: dict[str, Any], check: Candidate) -> bool:
    is_there = any(entry["id"] == check.id for entry in document.get("checks") or ())
    return not is_there and Ledger(document.get("learned", ())).learned(check.entry)


def _name(breach: Breach) -> str:
    return f"allow {' '.join(breach)}"


def _allowance(breach: Breach) -> dict[str, str]:
    return {"rule": breach.rule, breach.key: breach.name}


def _allowance_lines(proposal: Proposal, breach: Breach, dash: int) -> list[str]:
    runs = f"# The rule found this in {proposal.allowed[breach]:,} of {proposal.workflow.runs:,} runs."
    return [" " * dash + runs, *writing.item_lines(_allowance(breach), dash)]


class Merger:
    """Of one proposal into one document."""

    def __init__(self, text: Text, document: YamlFile, proposal: Proposal) -> None:
        self._text, self._data, self._proposal = text, document.data, proposal
        tree = document.tree()
        text.require_block(tree, "the file")
        self._keys, self._end = keys_of(tree), end_of(tree)
        self._ledger = Ledger(self._data.get("learned", ()))
        self._changes: list[Change] = []

    def merge(self) -> list[Change]:
        before = dict(self._ledger.marks)
        proposed = {check.id: check for check in self._ledger.under_known_ids(self._proposal.checks)}
        entries = self._data.get("checks") or []
        for entry, node in zip(entries, self._keys["checks"][1].value if entries else (), strict=True):
            self._revise(entry, node, proposed.pop(entry["id"], None))
        self._add_allowances()
        fresh = [check for check in proposed.values() if self._is_new(check.id)]
        for check in fresh:
            self._ledger.add(check)
        self._append(
            "checks", lambda dash: [line for check in fresh for line in ("", *writing.check_lines(check, dash))]
        )
        if self._ledger.marks != before:
            self._write_ledger()
            self._raise_version()
        return self._changes

    def _is_new(self, name: str) -> bool:
        self._changes.append(Change("rejected" if self._ledger.has(name) else "added", name))
        return not self._ledger.has(name)

    def _revise(self, entry: dict[str, Any], node: Any, check: Candidate | None) -> None:
        name, text = entry["id"], self._text
        if name not in self._ledger.marks or (check and fingerprint(check.entry) == fingerprint(entry)):
            return
        start, stop = text.comment_above(node.start_mark.line), end_of(node)
        spans = {
            key: (pair[0].start_mark.line, end_of(pair[1]))
            for key, pair in keys_of(node).items()
            if key in LEARNED_KEYS
        }
        # A check that can stop a release changes only by a reviewer's hand.
        is_reviewers = (
            not self._ledger.learned(entry)
            or entry.get("severity") != "warn"
            or node.flow_style
            or any(first == node.start_mark.line or text.comments(first, last) for first, last in spans.values())
        )
        learned = {key: entry[key] for key in ("id", *LEARNED_KEYS) if key in entry}
        contradicted = self._proposal.contradicts(learned)
        is_untouched = (
            entry.keys() <= {*learned, "severity", "category"}
            and not text.comments(start + 1, stop)
            and self._ledger.wrote(name, text.lines[start])
        )
        # A few runs may all be faulty, and fewer than it was learned from would only make it know less.
        runs = len(self._proposal.runs)
        is_disproved = runs >= ENOUGH_RUNS and self._proposal.is_broken(learned)
        if check and not is_reviewers and (is_disproved or runs >= self._support(start, node)):
            self._update(check, node, spans)
        elif contradicted and is_disproved and is_untouched and not is_reviewers:
            text.replace(start, stop + (text.lines[stop : stop + 1] == [""]), [])
            self._ledger.withdraw(name)
            self._changes.append(Change("removed", name))
        elif contradicted or (check and is_reviewers):
            self._changes.append(Change("contradicted" if contradicted else "reviewed", name))

    def _support(self, start: int, node: Any) -> int:
        found = writing.SUPPORT.search("\n".join(self._text.lines[start : node.start_mark.line]))
        return min(int(found[1].replace(",", "")), RUNS_FOR_EACH_TOOL) if found else 0

    def _update(self, check: Candidate, node: Any, spans: dict[str, tuple[int, int]]) -> None:
        for first, last in spans.values():
            self._text.replace(first, last, [])
        body = {key: check.entry[key] for key in LEARNED_KEYS if key in check.entry}
        self._text.insert(min(spans.values())[0], writing.lines_of(body, node.start_mark.column))
        self._ledger.update(check)
        self._changes.append(Change("updated", check.id))

    def _add_allowances(self) -> None:
        present = self._data.get("allow") or ()
        wanted = [breach for breach in self._proposal.allowed if _allowance(breach) not in present]
        fresh = [breach for breach in wanted if self._is_new(_name(breach))]
        self._ledger.marks |= dict.fromkeys(map(_name, fresh), "")
        self._append(
            "allow", lambda dash: [line for one in fresh for line in _allowance_lines(self._proposal, one, dash)]
        )

    def _append(self, key: str, lines: Callable[[int], list[str]]) -> None:
        if not lines(0):
            return
        if key not in self._keys:
            self._text.insert(self._end, ["", f"{key}:", *lines(_DASH)])
            return
        name, items = self._keys[key]
        if not items.value:
            line = name.start_mark.line
            stop = end_of(items) if self._data[key] is not None else line + 1
            self._text.replace(line, stop, [f"{key}:", *self._text.comments(line, stop), *lines(_DASH)])
            return
        self._text.require_block(items, f"'{key}'")
        self._text.insert(end_of(items), lines(items.start_mark.column))

    def _write_ledger(self) -> None:
        if "learned" in self._keys:
            name, items = self._keys["learned"]
            span = name.start_mark.line, end_of(items)
            self._text.replace(*span, self._ledger.lines(self._text.comments(*span)))
        else:
            self._text.insert(self._end, ["", ledger.COMMENT, *self._ledger.lines()])

    def _raise_version(self) -> None:
        if type(version := self._data.get("version")) is int:
            node = self._keys["version"][1]
            line, number = self._text.lines[node.start_mark.line], node.start_mark.line
            raised = f"{line[: node.start_mark.column]}{version + 1}{line[node.end_mark.column :]}"
            self._text.replace(number, number + 1, [raised])
