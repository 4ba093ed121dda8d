"""Find the contracts and checks that matched nothing. A check that never runs looks just like one that passes."""

from collections.abc import Iterator, Sequence

from firstfault.contracts.contract import Contract
from firstfault.contracts.selector import Selector
from firstfault.engine.analysis import Analysis
from firstfault.engine.undecided import Undecided, decided_in, undecided_in
from firstfault.errors import nearest
from firstfault.model.phrases import count, joined
from firstfault.render.wording import some_inline
from firstfault.run.step import AGENT, EXECUTOR, MODEL, RETRIEVAL, SPAN, TOOL, Kind
from firstfault.values.names import without_content

MAX_NAMES = 1000
"""Of each kind. Span names can hold ids, and so have no end."""
MAX_LISTED = 6

_KINDS: dict[str, tuple[Kind, ...]] = {
    **{kind.value: (kind,) for kind in (TOOL, MODEL, RETRIEVAL, AGENT, EXECUTOR, SPAN)},
    **dict.fromkeys(("handoff", "route"), (AGENT, EXECUTOR)),
}


class Unmatched:
    """Give it each analysis. Once every selector has found a step, that costs next to nothing."""

    def __init__(self, contracts: Sequence[Contract]) -> None:
        self._contracts = contracts
        self._applied: set[str] = set()
        self._undecided = Undecided()
        self._waiting = {
            (contract.label, selector.text): selector
            for contract in contracts
            for selector in (*contract.triggers, *[clause.at for clause in contract.clauses])
            if selector
        }
        self._names: dict[Kind, set[str]] = {kind: set() for kind in Kind}

    def add(self, analysis: Analysis) -> None:
        applied, run = analysis.report.contracts, analysis.run
        self._applied.update(applied)
        if applied:
            self._undecided.add(decided_in(analysis.report), undecided_in(analysis.report))
        if run is None or not self._waiting:
            return
        for key in [key for key, selector in self._waiting.items() if key[0] in applied and selector.select(run)]:
            del self._waiting[key]
        for step in run.steps:
            for kind, name in ((step.kind, step.name), (SPAN, step.span.name)):
                if len(self._names[kind]) < MAX_NAMES:
                    self._names[kind].add(name)

    @property
    def none_applied(self) -> bool:
        """Whether there are files that could fail a gate, and none of them applied to a trace."""
        return not self._applied and any(not contract.in_shadow for contract in self._contracts)

    def matched(self, contract: Contract, at: Selector | None) -> bool:
        """Whether a clause's selector found a step, in a trace that its contract applied to."""
        return contract.label in self._applied and (at is None or (contract.label, at.text) not in self._waiting)

    def problems(self) -> Iterator[str]:
        """Yields a sentence for each file that applied to no trace, and each check that was never decided."""
        for contract in self._contracts:
            if contract.label in self._applied:
                yield from self._unmatched_selectors(contract)
                continue
            wanted = some_inline([trigger.text for trigger in contract.triggers], MAX_LISTED, " or ")
            hint = self._nearest(contract.triggers) or self._what_there_is(contract.triggers)
            yield f"contract {contract.label} applied to no trace: none has {wanted}{hint}"
        yield from map(self._undecided.problem, self._undecided.runs)

    def _unmatched_selectors(self, contract: Contract) -> Iterator[str]:
        for (label, text), selector in self._waiting.items():
            if label != contract.label:
                continue
            checks = list(dict.fromkeys(c.check.id for c in contract.clauses if c.at and c.at.text == text))
            hint = self._nearest([selector])
            if checks:
                named = f"{'checks' if len(checks) > 1 else 'check'} {', '.join(checks)} of {label}"
                yield f"{named} matched nothing: no step is {text}{hint or self._what_there_is([selector])}"
            elif hint:  # A step that checks only refer to may well be absent. With a near miss, it is likely a slip.
                yield f"contract {label} refers to {text}, which no trace has{hint}"

    def _absent(self, selectors: Sequence[Selector]) -> Iterator[tuple[str, str]]:
        """Each name that the selectors ask for and no step has, with the key that it stands under."""
        for selector in selectors:
            yield from ((key, name) for key, name in selector.asked_for if name not in {"*", *self._seen(key)})

    def _nearest(self, selectors: Sequence[Selector]) -> str:
        for key, name in self._absent(selectors):
            folded = {seen.casefold(): seen for seen in sorted(self._seen(key))}
            wanted = name.casefold()
            if match := nearest(wanted, folded) or next((seen for seen in folded if wanted in seen), None):
                return f"; the nearest name to '{name}' is '{without_content(folded[match])}'"
        return ""

    def _what_there_is(self, selectors: Sequence[Selector]) -> str:
        for key, _ in self._absent(selectors):
            seen, noun = sorted(self._seen(key)), " or ".join(_KINDS[key])
            listed = some_inline(list(dict.fromkeys(map(without_content, seen))), MAX_LISTED)
            return joined(": ", f"; the traces have {count(len(seen), f'{noun} name')}", listed)
        return ""

    def _seen(self, key: str) -> set[str]:
        return {name for kind in _KINDS[key] for name in self._names[kind]}
