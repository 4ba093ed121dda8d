"""Pick the steps that a check is about."""

from collections.abc import Sequence

from firstfault.contracts.format import Ends, Selection, listed
from firstfault.otlp.patterns import Names, SpanPattern
from firstfault.run.run import Run
from firstfault.run.step import AGENT, EXECUTOR, HANDOFF, MODEL, RETRIEVAL, ROUTE, SEND, TOOL, Delivery, Kind, Step

_CALLS = {"tool": TOOL, "model": MODEL, "retrieval": RETRIEVAL}
_TRANSFERS = {"handoff": (HANDOFF, SEND, TOOL), "route": (ROUTE,)}


def _names(value: str | list[str] | None) -> Names | None:
    return Names(listed(value)) if value else None


class Selector:
    """Beside a call or a transfer, `agent` and `executor` say whose it must be. Alone, they select those steps."""

    def __init__(self, selection: Selection) -> None:
        """Raises ValueError if the selection names two kinds of step."""
        chosen = [key for key in (*_CALLS, *_TRANSFERS) if getattr(selection, key) is not None]
        if len(chosen) > 1:
            raise ValueError(f"a step cannot be both '{chosen[0]}' and '{chosen[1]}'; keep one of them")
        self._agent, self._executor = _names(selection.agent), _names(selection.executor)
        self._span = None
        if selection.span or selection.attributes:
            self._span = SpanPattern(listed(selection.span), selection.attributes)
        self.kinds: Sequence[Kind] = ()
        self.names: Names | None = None
        self._ends: tuple[Names | None, Names | None] | None = None
        if chosen and chosen[0] in _CALLS:
            self.kinds, self.names = [_CALLS[chosen[0]]], _names(getattr(selection, chosen[0]))
        elif chosen:
            ends: Ends = getattr(selection, chosen[0])
            self.kinds, self._ends = _TRANSFERS[chosen[0]], (_names(ends.sender), _names(ends.to))
        elif self._span is None:
            self.kinds = [AGENT] if self._agent else [EXECUTOR] if self._executor else []
        self.selects_everything = not self.kinds and self._span is None
        self._only_name = None
        if self.names and self.names.literal and not (self._agent or self._executor or self._span):
            self._only_name = self.names.patterns[0] if len(self.names.patterns) == 1 else None
        self.is_one_tool = self.kinds == [TOOL] and bool(
            self.names and self.names.literal and len(self.names.patterns) == 1
        )
        self.text = _describe(selection)
        self.asked_for = _asked_for(selection)
        """Each name as it was written, with the key that it stands under."""

    def markers(self) -> list[str]:
        """Texts by which to know an ordinary span that this selects. Agent steps are known by their dialects."""
        return self._span.markers() if self._span and not self.kinds else []

    def select(self, run: Run) -> list[Step]:
        """The matching steps in run order, with the calls whose spans were lost."""
        if self._only_name and not run.lost_calls:
            return run.named(self.kinds[0], self._only_name)
        pool = [step for kind in self.kinds for step in run.all(kind)] if self.kinds else run.steps
        return sorted(filter(self.matches, [*pool, *run.lost_calls]), key=lambda step: step.order)

    def matches(self, step: Step) -> bool:
        if self.kinds and step.kind not in self.kinds:
            return False
        if self._span and (step.spanless or not self._span.matches(step.span)):
            return False
        if self.names and step.name not in self.names:
            return False
        if self._ends and not _is_transfer(step, *self._ends):
            return False
        return _is_one_of(step.agent, self._agent) and _is_one_of(step.executor, self._executor)


def _is_one_of(step: Step | None, names: Names | None) -> bool:
    return names is None or (step is not None and (step.name in names or (bool(step.id) and step.id in names)))


def _is_party(step: Step | None, names: Names) -> bool:
    """An executor is also known by the agent that it runs."""
    return step is not None and (_is_one_of(step, names) or (step.kind is EXECUTOR and _is_one_of(step.speaker, names)))


def _is_transfer(step: Step, senders: Names | None, receivers: Names | None) -> bool:
    if step.kind is ROUTE and step.delivery is not Delivery.DELIVERED:
        return False
    if step.kind is TOOL and not step.targets:
        return False
    if (
        senders
        and step.sender not in senders
        and not _is_party(step.agent if step.kind is not SEND else step.executor, senders)
    ):
        return False
    if receivers is None:
        return True
    return any(name in receivers for name in step.targets) or any(_is_party(r, receivers) for r in step.receivers)


def _asked_for(selection: Selection) -> list[tuple[str, str]]:
    asked = []
    for key in Selection.__struct_fields__:
        value = getattr(selection, key)
        if not isinstance(value, dict):
            names = [*listed(value.sender), *listed(value.to)] if isinstance(value, Ends) else listed(value)
            asked += [(key, name) for name in names]
    return asked


def _describe(selection: Selection) -> str:
    parts = []
    for key in Selection.__struct_fields__:
        value = getattr(selection, key)
        if isinstance(value, Ends):
            parts.append(f"{key} {'|'.join(listed(value.sender)) or '*'} -> {'|'.join(listed(value.to)) or '*'}")
        elif isinstance(value, dict):
            parts += [f"{name}={wanted}" for name, wanted in value.items()]
        elif value:
            parts.append(f"{key} {'|'.join(listed(value))}")
    return ", ".join(parts)
