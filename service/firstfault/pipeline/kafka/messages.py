"""Read many small messages as one export request. The Collector writes one for each trace in each of its batches."""

from collections.abc import Sequence

from google.protobuf.message import DecodeError

from firstfault.errors import InputError
from firstfault.otlp import views
from firstfault.otlp.envelope import Signal
from firstfault.otlp.transcode import to_protobuf
from firstfault.pipeline.kafka.shard import Message
from firstfault.pipeline.receive.batch import Batch, read_batch
from firstfault.pipeline.receive.refusals import MalformedError, TooLargeError


def read_messages(signal: Signal, messages: Sequence[Message], max_bytes: int) -> Batch:
    """Raises MalformedError or TooLargeError if any of them is bad."""
    return read_batch(signal, b"".join([_request(signal, value, max_bytes) for _, _, value in messages if value]))


def _request(signal: Signal, value: bytes, max_bytes: int) -> bytes:
    if len(value) > max_bytes:
        raise TooLargeError.over(max_bytes)
    try:
        if value[:1] == b"{":  # No protobuf request begins so.
            value = to_protobuf(signal, value)
        # Each must be whole by itself, or one that was cut short could swallow the next.
        if views.Parts.FromString(value).resources:
            return value
    except (DecodeError, InputError):
        pass
    raise MalformedError(f"the message is not {signal} in the encoding otlp_proto or otlp_json")
