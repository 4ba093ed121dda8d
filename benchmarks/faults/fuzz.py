"""Mutated requests and files. Stock parsers say what the answer to each request should be."""

import gzip
import http.client
import json
import random
import zlib
from collections import Counter
from contextlib import closing
from pathlib import Path

import cramjam
import grpc
import msgspec
from google.protobuf.message import DecodeError
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest

from firstfault import read_traces
from firstfault.otlp.envelope import items_of, pack_items
from firstfault.otlp.mirrors import REQUESTS, lenient
from firstfault.otlp.transcode import to_json, to_protobuf
from firstfault.pipeline.protocol import JSON, PROTOBUF, grpc_method
from tests.pipeline.harness.backend import PATIENCE, Backend
from tests.pipeline.harness.services import Process
from tests.pipeline.harness.traffic import lines, recorded
from tests.support.corpus import SUPPORT_CONTRACT, support_analyser

CODECS = {
    "gzip": gzip.compress,
    "zlib": zlib.compress,
    "zstd": cramjam.zstd.compress,
    "snappy": cramjam.snappy.compress_raw,
    "x-snappy-framed": cramjam.snappy.compress,
    "lz4": cramjam.lz4.compress,
}
ODD_VALUES = [None, True, -1, 2**70, 1e308, "", "zz", "0" * 32, "\ud83d", [], {}, [None], [[]], {"values": [{}]}]


def _seeds() -> list[tuple[str, bytes, bytes]]:
    """Signal, trace id and request."""
    seeds = []
    for folder in ("maf-latest", "maf-claims", "vercel-ai", "strands", "openai-agents-openinference"):
        trace_id, items = next(iter(recorded(folder, "tool-error").items()))
        seeds += [("traces", trace_id, pack_items(items[start : start + 3])) for start in (0, len(items) - 3)]
    records = items_of(to_protobuf("logs", lines("maf-v136", "tool-error", "logs")[0]))[:4]
    point = {"as_double": 1.5, "exemplars": [{"trace_id": b"t" * 16, "span_id": b"s" * 8, "as_int": 2}]}
    metrics = [{"scope_metrics": [{"metrics": [{"name": "m", "sum": {"data_points": [point]}}]}]}]
    others = {
        "logs": pack_items(records),
        "metrics": ExportMetricsServiceRequest(resource_metrics=metrics).SerializeToString(),
    }
    return seeds + [(signal, b"t" * 16, body) for signal, body in others.items()]


def _mutated(dice: random.Random, data: bytes) -> bytes:
    mutant = bytearray(data)
    for _ in range(dice.choice([1, 1, 2, 8])):
        start, length = dice.randrange(len(mutant) + 1), dice.choice([1, 1, 4, 64])
        match dice.randrange(6):
            case 0:
                del mutant[start : start + dice.choice([length, len(mutant)])]
            case 1:
                mutant[start:start] = dice.choice([dice.randbytes(length), b"\xff" * 10, b"[" * 2000, data[:length]])
            case _:
                mutant[start : start + length] = dice.randbytes(length)[: len(mutant) - start]
    return bytes(mutant)


def _mutated_json(dice: random.Random, signal: str, request: bytes) -> bytes:
    """Half of the time still JSON, but with a value of the wrong kind somewhere."""
    text = msgspec.json.encode(to_json(signal, request))
    if dice.random() < 0.5:
        return _mutated(dice, text)
    node = document = json.loads(text)
    while True:
        key = dice.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not isinstance(node[key], dict | list) or not node[key] or dice.random() < 0.1:
            node[key] = dice.choice(ODD_VALUES)
            return json.dumps(document).encode()
        node = node[key]


def _parses(kind, body: bytes) -> bool:
    try:
        kind.FromString(body)
    except DecodeError:
        return False
    return True


def _is_json(body: bytes) -> bool:
    try:
        json.loads(body.decode(errors="replace") or "{}")
    except (ValueError, RecursionError):
        return False
    return True


class _Fuzzer:
    def __init__(self, connection: http.client.HTTPConnection, channel: grpc.Channel) -> None:
        self._connection, self._channel = connection, channel

    def post(self, signal: str, body: bytes, kind: str, encoding: str = "") -> tuple[int, bytes]:
        self._connection.request("POST", f"/v1/{signal}", body, {"Content-Type": kind, "Content-Encoding": encoding})
        response = self._connection.getresponse()
        reply = response.read()
        assert response.headers.get_content_type() == kind
        if response.status != 200:
            assert json.loads(reply)["message"] if kind == JSON else Status.FromString(reply).message
        return response.status, reply

    def call(self, signal: str, body: bytes) -> tuple[int, bytes]:
        try:
            return 200, self._channel.unary_unary(grpc_method(signal))(body, timeout=PATIENCE)
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.INVALID_ARGUMENT:
                raise
            return 400, b""

    def attempt(self, dice: random.Random, way: str, signal: str, request: bytes) -> int:
        if way == "compressed":
            encoding = dice.choice(list(CODECS))
            status, _ = self.post(signal, _mutated(dice, bytes(CODECS[encoding](request))), PROTOBUF, encoding)
            assert status in (200, 400) or (status, encoding) == (413, "snappy")  # Its first bytes state the size.
        elif way == "json":
            status, _ = self.post(signal, body := _mutated_json(dice, signal, request), JSON)
            assert status == 400 or (status == 200 and _is_json(body)), body
        else:
            body = _mutated(dice, request)
            status, reply = self.call(signal, body) if way == "grpc" else self.post(signal, body, PROTOBUF)
            if _parses(lenient(REQUESTS[signal]), body):
                assert status == 200, body
            else:
                assert status == 400 or (status == 200 and reply), body  # Refused whole, or in part.
        return status


def requests(folder: Path, count: int = 100_000, seed: int = 1) -> dict:
    dice, seeds, tally = random.Random(seed), _seeds(), Counter()

    def keep(signal: str, body: bytes) -> None:
        tally["unreadable exports"] += not _parses(lenient(REQUESTS[signal]), body)

    with Backend(keep=keep) as backend:
        options = ("--export", backend.http_url, "--settle", "0", "--idle", "0", "--retention", "0", "--no-fsync")
        service = Process(folder, "--contracts", SUPPORT_CONTRACT, *options).ready()
        try:
            connection = http.client.HTTPConnection(service.addresses["http"], timeout=PATIENCE)
            with closing(connection), service.channel() as channel:
                fuzzer = _Fuzzer(connection, channel)
                for _ in range(count):
                    signal, trace_id, request = dice.choice(seeds)
                    way = dice.choice(["grpc", "protobuf", "json", "compressed"])
                    tally[fuzzer.attempt(dice, way, signal, request.replace(trace_id, dice.randbytes(16)))] += 1
            service.emptied()
            tally["verdicts"] = int(service.metric("verdicts"))
            assert service.unaccounted(backend.http_url) == 0
        finally:
            assert service.stop() == 0, service.stderr
    errors = Counter(record.get("exception") for record in service.logged() if record["level"] == "error")
    assert not errors and not tally["unreadable exports"], (errors, tally)  # noqa: PT018
    return dict(tally)


def files(folder: Path, count: int = 20_000, seed: int = 1) -> dict:
    """Reading a file and judging what it holds may report errors, but never raise one."""
    dice, seeds, tally = random.Random(seed), _seeds()[:-1], Counter()
    for _ in range(count):
        signal, _, request = dice.choice(seeds)
        match dice.randrange(4):
            case 0:
                content = _mutated(dice, request)
            case 1:
                content = _mutated(dice, bytes(CODECS[dice.choice(["gzip", "zstd"])](request)))
            case _:
                content = _mutated_json(dice, signal, request)
        (folder / "traces").write_bytes(content)
        errors = []
        tally["traces judged"] += len([*map(support_analyser().check, read_traces([folder / "traces"], errors.append))])
        tally["refused" if errors else "read"] += 1
    return dict(tally)
