"""Merge the spans that record one event twice, as a framework and a provider's instrumentation both do."""

from firstfault.run.step import AGENT, MODEL, SPAN, TOOL, Step
from firstfault.run.tree import Tree
from firstfault.values.content import Missing

_MERGED_KINDS = (TOOL, MODEL, AGENT)


def merge_twins(tree: Tree) -> None:
    """Leave one step for each event. The other spans stay in the tree as plain spans."""
    nested: dict[Step, list[Step]] = {}
    nearest: dict[Step | None, Step | None] = {None: None}
    scopes = set()
    for step in tree.top_down:
        outer = nearest[step.parent]
        if step.kind is SPAN:
            nearest[step] = None if step.is_retry else outer
            continue
        nearest[step] = step
        scopes.add(step.span.source.scope)
        if outer and outer.kind is step.kind and _same_event(outer, step):
            nested.setdefault(outer, []).append(step)
    for outer, inner in reversed(nested.items()):
        if len(inner) == 1:
            _merge(outer, inner[0])
        elif outer.kind is MODEL:
            outer.kind = SPAN  # It wraps several attempts, and those are the model calls.
        else:
            for twin in inner:
                _merge(outer, twin, with_error=twin is inner[-1])
    if len(scopes) > 1:
        _merge_siblings(tree)
    _merge_copies(tree)


def _same_event(outer: Step, inner: Step) -> bool:
    if outer.kind not in _MERGED_KINDS:
        return False
    if outer.kind is MODEL or (outer.id and outer.id == inner.id and outer.kind is TOOL):
        return True
    if outer.name != inner.name:
        return False
    # A tool that calls itself does so with other arguments.
    return outer.kind is AGENT or outer.input == inner.input or Missing in (type(outer.input), type(inner.input))


def _merge_siblings(tree: Tree) -> None:
    """Two instrumentations that do not see each other's context put their spans side by side."""
    latest: dict[tuple[str, str], Step] = {}
    for step in tree.steps:
        if step.kind is not TOOL and step.kind is not MODEL:
            continue
        keys = [(step.kind, step.id)] if step.id else []
        keys.append((step.kind, f" {step.name if step.kind is TOOL else ''}"))
        first = next((other for key in keys if (other := latest.get(key)) and _side_by_side(other, step)), None)
        if first:
            _merge(first, step)
        else:
            latest.update(dict.fromkeys(keys, step))


def _merge_copies(tree: Tree) -> None:
    """Spans with one call id and one outcome, between the same two model calls, record one call."""
    since_model: dict[str, Step] | None = None
    for step in tree.steps:
        if step.kind is MODEL:
            since_model = {}
        elif step.kind is TOOL and since_model is not None and step.id and step.id != step.name:
            first = since_model.setdefault(step.id, step)
            if first is not step and _is_copy(first, step):
                _merge(first, step)


def _is_copy(first: Step, second: Step) -> bool:
    if first.name != second.name or first.error is not None or second.error is not None or first.stop or second.stop:
        return False
    # The readers are asked directly, since a step keeps what it has read, and has yet to be paired with its request.
    pairs = [(first.reader.input(first), second.reader.input(second))]
    pairs.append((first.reader.output(first), second.reader.output(second)))
    return all(ours == theirs or Missing in (type(ours), type(theirs)) for ours, theirs in pairs)


def _side_by_side(first: Step, second: Step) -> bool:
    if first.span.source.scope == second.span.source.scope or second.span.start >= first.span.end:
        return False
    if first.id and second.id:
        return first.id == second.id
    if first.parent is not second.parent:
        return False
    if first.kind is MODEL:
        return first.name.startswith(second.name) or second.name.startswith(first.name)
    return _same_event(first, second)


def _merge(kept: Step, twin: Step, *, with_error: bool = True) -> None:
    # The copy keeps the twin's kind, by which its reader knows where the content is.
    kept.twins = [*kept.twins, Step(twin.kind, twin.name, twin.span, twin.reader), *twin.twins]
    kept.id = kept.id or twin.id
    if with_error and twin.error is not None and kept.stop is None:
        kept.error = kept.error or twin.error
    twin.kind, twin.name, twin.error, twin.twins = SPAN, twin.span.name, None, ()
