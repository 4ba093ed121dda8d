"""Put a proposal into a contract file. What its reviewers wrote, changed or deleted stays as they left it."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from firstfault.contracts.format import FORMS
from firstfault.learn import writing
from firstfault.learn.candidate import Candidate
from firstfault.learn.editing import Text, end_of, keys_of
from firstfault.learn.proposal import Proposal
from firstfault.learn.sampling import RUNS_FOR_EACH_TOOL, Breach
from firstfault.yamlfile import YamlFile

_LEARNED_KEYS = ("at", "when", "for_each", *FORMS, "unless", "depends_on")
"""The other keys of a check are its reviewer's."""
_DASH = 2
_WITHDRAWN = "withdrawn"
"""In place of a fingerprint: `learn` removed the check, and may propose it again."""

Fate = Literal["added", "updated", "removed", "rejected", "reviewed", "contradicted"]


class Change(NamedTuple):
    fate: Fate
    name: str


def new_document(proposal: Proposal, name: str) -> list[str]:
    head = {"workflow": name, "version": 1} | ({"match": proposal.match} if proposal.match else {})
    allowed = [line for breach in proposal.allowed for line in _allowance_lines(proposal, breach, _DASH)]
    checks = [line for check in proposal.checks for line in (*writing.check_lines(check, _DASH), "")]
    ledger = {_name(breach): "" for breach in proposal.allowed}
    ledger |= {check.id: _fingerprint(check.entry) for check in proposal.checks}
    return [
        *writing.lines_of(head, 0),
        *(["", "allow:", *allowed] if allowed else []),
        *(["", "checks:", *checks] if checks else [""]),
        writing.LEDGER_COMMENT,
        *_ledger_lines(ledger),
    ]


def _name(breach: Breach) -> str:
    return f"allow {' '.join(breach)}"


def _allowance(breach: Breach) -> dict[str, str]:
    return {"rule": breach.rule, breach.key: breach.name}


def _allowance_lines(proposal: Proposal, breach: Breach, dash: int) -> list[str]:
    runs = f"# The rule found this in {proposal.allowed[breach]:,} of {proposal.workflow.runs:,} runs."
    return [" " * dash + runs, *writing.item_lines(_allowance(breach), dash)]


def _fingerprint(entry: dict[str, Any]) -> str:
    return writing.fingerprint({key: entry[key] for key in _LEARNED_KEYS if key in entry})


def _ledger_lines(ledger: dict[str, str]) -> list[str]:
    return writing.ledger_lines([f"{name}={mark}" for name, mark in ledger.items()])


class Merger:
    """Of one proposal into one document."""

    def __init__(self, text: Text, document: YamlFile, proposal: Proposal) -> None:
        self._text, self._data, self._proposal = text, document.data, proposal
        tree = document.tree()
        text.require_block(tree, "the file")
        self._keys, self._end = keys_of(tree), end_of(tree)
        self._ledger: dict[str, str] = dict(entry.rpartition("=")[::2] for entry in self._data.get("learned", ()))
        self._changes: list[Change] = []

    def merge(self) -> list[Change]:
        before = dict(self._ledger)
        proposed = {check.id: check for check in self._proposal.checks}
        entries = self._data.get("checks", [])
        for entry, node in zip(entries, self._keys["checks"][1].value if entries else (), strict=True):
            self._revise(entry, node, proposed.pop(entry["id"], None))
        self._add_allowances()
        fresh = [check for check in proposed.values() if self._is_new(check.id, _fingerprint(check.entry))]
        self._append(
            "checks", lambda dash: [line for check in fresh for line in ("", *writing.check_lines(check, dash))]
        )
        if self._ledger != before:
            self._write_ledger()
            self._raise_version()
        return self._changes

    def _is_new(self, name: str, mark: str) -> bool:
        is_new = self._ledger.get(name, _WITHDRAWN) == _WITHDRAWN
        self._ledger[name] = mark if is_new else self._ledger[name]
        self._changes.append(Change("added" if is_new else "rejected", name))
        return is_new

    def _revise(self, entry: dict[str, Any], node: Any, check: Candidate | None) -> None:
        name, text = entry["id"], self._text
        if name not in self._ledger or (check and _fingerprint(check.entry) == _fingerprint(entry)):
            return
        start, stop = text.comment_above(node.start_mark.line), end_of(node)
        spans = {
            key: (pair[0].start_mark.line, end_of(pair[1]))
            for key, pair in keys_of(node).items()
            if key in _LEARNED_KEYS
        }
        # A check that can stop a release changes only by a reviewer's hand.
        is_reviewers = (
            self._ledger[name] != _fingerprint(entry)
            or entry.get("severity") != "warn"
            or node.flow_style
            or any(first == node.start_mark.line or text.has_comment(first, last) for first, last in spans.values())
        )
        learned = {key: entry[key] for key in ("id", *_LEARNED_KEYS) if key in entry}
        contradicted = self._proposal.contradicts(learned)
        is_untouched = entry.keys() <= {*learned, "severity", "category"} and not text.has_comment(start + 1, stop)
        if check and not is_reviewers:
            # Fewer runs than it was learned from would only make it know less.
            if self._proposal.is_broken(learned) or len(self._proposal.runs) >= self._support(start, node):
                self._update(check, node, spans)
        elif contradicted and is_untouched and not is_reviewers:
            text.replace(start, stop + (text.lines[stop : stop + 1] == [""]), [])
            self._ledger[name] = _WITHDRAWN
            self._changes.append(Change("removed", name))
        elif contradicted or check:
            self._changes.append(Change("contradicted" if contradicted else "reviewed", name))

    def _support(self, start: int, node: Any) -> int:
        found = writing.SUPPORT.search("\n".join(self._text.lines[start : node.start_mark.line]))
        return min(int(found[1].replace(",", "")), RUNS_FOR_EACH_TOOL) if found else 0

    def _update(self, check: Candidate, node: Any, spans: dict[str, tuple[int, int]]) -> None:
        for first, last in spans.values():
            self._text.replace(first, last, [])
        body = {key: check.entry[key] for key in _LEARNED_KEYS if key in check.entry}
        self._text.insert(min(spans.values())[0], writing.lines_of(body, node.start_mark.column))
        self._ledger[check.id] = _fingerprint(check.entry)
        self._changes.append(Change("updated", check.id))

    def _add_allowances(self) -> None:
        wanted = [breach for breach in self._proposal.allowed if _allowance(breach) not in self._data.get("allow", ())]
        fresh = [breach for breach in wanted if self._is_new(_name(breach), "")]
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
        self._text.require_block(items, f"'{key}'")
        if items.value:
            self._text.insert(end_of(items), lines(items.start_mark.column))
        else:
            self._text.replace(name.start_mark.line, end_of(items), [f"{key}:", *lines(_DASH)])

    def _write_ledger(self) -> None:
        if "learned" in self._keys:
            name, items = self._keys["learned"]
            self._text.replace(name.start_mark.line, end_of(items), _ledger_lines(self._ledger))
        else:
            self._text.insert(self._end, ["", writing.LEDGER_COMMENT, *_ledger_lines(self._ledger)])

    def _raise_version(self) -> None:
        if type(version := self._data.get("version")) is int:
            node = self._keys["version"][1]
            line, number = self._text.lines[node.start_mark.line], node.start_mark.line
            raised = f"{line[: node.start_mark.column]}{version + 1}{line[node.end_mark.column :]}"
            self._text.replace(number, number + 1, [raised])
