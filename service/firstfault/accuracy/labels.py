"""What is known to have gone wrong in a run: from a label file, or from marks on the run's own spans."""

import msgspec

from firstfault.model.taxonomy import CATEGORIES
from firstfault.rules.injected_fault import is_injected
from firstfault.run.run import Run

LABEL_FILE = "labels.jsonl"
ATTRIBUTES = "attributes"
CHAOS_MARKERS = "chaos markers"

_SPAN, _AGENT, _CATEGORY = "expected_faulty_span_id", "expected_faulty_agent", "expected_category"


class Fault(msgspec.Struct, frozen=True, kw_only=True):
    span_id: str | None
    also: tuple[str, ...] = ()
    """Other spans of the same event."""
    agent: str | None = None
    category: str | None = None
    kind: str | None = None
    """Free text. It stands for the category if it is the name of one."""
    recovered: bool = False
    silent: bool = False
    """Whether the run has no span with an error status."""

    @property
    def spans(self) -> tuple[str, ...]:
        return tuple(span_id.lower() for span_id in (self.span_id, *self.also) if span_id)

    @property
    def expected_category(self) -> str | None:
        return self.category or (self.kind if self.kind in CATEGORIES else None)


class Label(msgspec.Struct, frozen=True, kw_only=True):
    trace_id: str
    faults: tuple[Fault, ...]
    """The run's independent first faults; none for a healthy run."""
    scenario: str = ""
    file: str = ""
    content: bool = True
    """Whether content was recorded."""
    incomplete: bool = False
    """Whether spans were dropped."""

    @property
    def decisive(self) -> list[Fault]:
        """A recovered fault is the right answer only in a run that has no other."""
        return [fault for fault in self.faults if not fault.recovered] or list(self.faults)


def label_within(run: Run) -> tuple[Label, str] | None:
    """The label that a run carries, and its source. A run with no marks is unlabelled, and not known to be healthy."""
    trace_id = run.root.span.trace_id
    expected: dict[str, str] = {}
    resources = {step.span.source.process: step.span.source.resource for step in run.steps}
    for attributes in (*[step.span.attributes for step in run.tree.top_down], *resources.values()):
        for key in attributes:
            if (name := key.rpartition(".")[2]) in (_SPAN, _AGENT, _CATEGORY):  # Exporters add a namespace.
                expected.setdefault(name, str(attributes[key]))
    if _SPAN in expected:
        fault = Fault(span_id=expected[_SPAN], agent=expected.get(_AGENT), category=expected.get(_CATEGORY))
        return Label(trace_id=trace_id, faults=(fault,)), ATTRIBUTES
    faults = tuple(
        Fault(
            span_id=step.span.span_id,
            agent=expected.get(_AGENT, owner.name if (owner := step.agent or step.executor) else None),
            category=expected.get(_CATEGORY, "injected_fault"),
        )
        for step in run.steps
        if is_injected(step)
    )
    return (Label(trace_id=trace_id, faults=faults), CHAOS_MARKERS) if faults else None
