"""Evaluation log records as feedback. They are read as they arrive, since their trace may be long gone."""

from contextlib import suppress

from google.protobuf.message import DecodeError

from firstfault.dialects.evaluations import EVENT
from firstfault.issues.entries import encode
from firstfault.issues.feedback import feedback_in
from firstfault.issues.pseudonyms import Pseudonyms
from firstfault.otlp.envelope import items_of
from firstfault.otlp.protobuf import decode_log
from firstfault.pipeline.receive.batch import Batch

_MARKER = EVENT.encode()


def feedback_entries(batch: Batch, pseudonyms: Pseudonyms) -> list[bytes]:
    if batch.signal != "logs" or _MARKER not in batch.data:
        return []
    entries = []
    for _, data in items_of(batch.data):
        with suppress(DecodeError):  # A key that is not UTF-8. The record is still passed on.
            if _MARKER in data and (feedback := feedback_in(decode_log(data), pseudonyms)):
                entries.append(encode(feedback))
    return entries
