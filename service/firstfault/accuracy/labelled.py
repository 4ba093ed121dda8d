"""Find labelled runs: trace files, and the `labels.jsonl` beside or above them."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from firstfault.accuracy.labels import LABEL_FILE, Label
from firstfault.errors import InputError
from firstfault.files.inputs import STDIN, Input, list_inputs
from firstfault.files.stream import BYTE_ORDER_MARK
from firstfault.files.trace_file import NoTracesError
from firstfault.files.traces import OnError, read_traces
from firstfault.model.phrases import count
from firstfault.otlp.span import Trace

TRAINING = "healthy-train"
"""Files so named are what contracts are learned from. Scoring them would flatter the false-alarm rate."""


def read_labelled(
    paths: Iterable[str], on_error: OnError, label_file: Path | None = None
) -> Iterator[tuple[Trace, dict[str, Label] | None]]:
    """Each trace, with its label file's labels by trace id, or None if it has no such file."""
    groups: dict[Path | None, list[Input]] = {}
    walked = set()
    for source in list_inputs(paths, on_error):
        governing = label_file or _label_file(source)
        members = groups.setdefault(governing, [])
        if source.folder is not None:
            walked.add(governing)
        if not _is_training(source.path) and not (governing and _is_same(source.path, governing)):
            members.append(source)
    for governing, sources in groups.items():
        labels = read_labels(governing, on_error) if governing else None
        unseen = dict(labels or {})
        for trace in _traces(sources, on_error):
            unseen.pop(trace.trace_id, None)
            yield trace, labels
        # A lost file must not raise the score. Whoever names single files wants only some of the labels.
        if unseen and governing in walked:
            first = next(iter(unseen))
            on_error(InputError(f"{governing}: found no trace for {count(len(unseen), 'label')}, such as {first}"))


def read_labels(path: Path, on_error: OnError) -> dict[str, Label]:
    try:
        lines = path.read_bytes().removeprefix(BYTE_ORDER_MARK).splitlines()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    labels: dict[str, Label] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            label = msgspec.json.decode(line, type=Label)
        except (ValueError, RecursionError) as error:
            on_error(InputError(f"{path}:{number}: not a label: {error}"))
            continue
        if not _is_training(label.file) and labels.setdefault(label.trace_id.lower(), label) != label:
            on_error(InputError(f"{path}:{number}: trace {label.trace_id} already has another label"))
    return labels


def _traces(sources: list[Input], on_error: OnError) -> Iterator[Trace]:
    named = tuple(f"{source.name}: " for source in sources if source.folder is None)

    def unless_a_bystander(error: InputError) -> None:
        if not isinstance(error, NoTracesError) or str(error).startswith(named):
            on_error(error)

    return read_traces([source.path for source in sources], unless_a_bystander)


def _label_file(source: Input) -> Path | None:
    """The nearest one, up to the folder that was named."""
    if source.path == STDIN:
        return None
    for folder in Path(source.path).parents:
        if (folder / LABEL_FILE).is_file():
            return folder / LABEL_FILE
        if source.folder is None or folder == Path(source.folder):
            break
    return None


def _is_training(path: str) -> bool:
    return Path(path).name.startswith(TRAINING)


def _is_same(path: str, other: Path) -> bool:
    return os.path.realpath(path) == os.path.realpath(other)
