"""OTLP over gRPC, and the gRPC health service. Requests stay bytes."""

import asyncio
from typing import Any

import grpc
from google.rpc import error_details_pb2, status_pb2
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from firstfault.config.secrets import read_file
from firstfault.config.service import Config, split_address
from firstfault.errors import ConfigError
from firstfault.otlp.envelope import Signal
from firstfault.pipeline.credentials import TENANT_HEADER
from firstfault.pipeline.protocol import GRPC_DETAILS, GRPC_SERVICES, join_address
from firstfault.pipeline.receive.intake import IDLE_SECONDS, READ_SECONDS, Intake
from firstfault.pipeline.receive.refusals import RETRY_SECONDS, MalformedError, RefusalError, UnavailableError

HEALTH_SECONDS = 0.25
_MAX_IN_FLIGHT = 64


class GrpcReceiver:
    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        # gRPC's own limit on calls would answer with a status on which senders discard their batch.
        self._in_flight = asyncio.Semaphore(_MAX_IN_FLIGHT)
        self._health = health.aio.HealthServicer()
        options = [
            ("grpc.max_receive_message_length", intake.max_bytes),
            ("grpc.so_reuseport", 0),  # Else a second service on this port would silently get half of each trace.
            ("grpc.server_handshake_timeout_ms", int(1000 * IDLE_SECONDS)),
            ("grpc.max_connection_idle_ms", int(1000 * IDLE_SECONDS)),
            ("grpc.keepalive_permit_without_calls", 1),
            ("grpc.http2.min_ping_interval_without_data_ms", 5000),
        ]
        self._server = grpc.aio.server(options=options)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        for signal, service in GRPC_SERVICES.items():
            methods = {"Export": self._handler(signal)}
            self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, methods)])

    def _handler(self, signal: Signal) -> Any:
        async def export(_: object, context: Any) -> bytes:  # gRPC inspects it on each call, and a partial slowly.
            return await self._export(signal, context)

        # On the wire this is a unary method. Declared as a stream, it lets us decide when to read the message.
        return grpc.stream_unary_rpc_method_handler(export)

    async def start(self, config: Config) -> str:
        """Returns the address, with its real port."""
        try:
            if config.tls_cert_file and config.tls_key_file:
                pair = read_file(config.tls_key_file), read_file(config.tls_cert_file)
                authority = read_file(config.tls_client_ca_file) if config.tls_client_ca_file else None
                credentials = grpc.ssl_server_credentials([pair], authority, require_client_auth=bool(authority))
                port = self._server.add_secure_port(config.grpc, credentials)
            else:
                port = self._server.add_insecure_port(config.grpc)
        except RuntimeError as error:
            raise ConfigError(f"grpc: cannot listen on {config.grpc}; is the port in use?") from error
        await self._server.start()
        return join_address(split_address(config.grpc)[0], port)

    async def report_health(self) -> None:
        reported = None
        states = health_pb2.HealthCheckResponse
        while True:
            status = states.NOT_SERVING if self._intake.trouble else states.SERVING
            if status != reported:
                for service in ("", *GRPC_SERVICES.values()):
                    await self._health.set(service, reported := status)
            await asyncio.sleep(HEALTH_SECONDS)

    async def stop(self) -> None:
        await self._health.enter_graceful_shutdown()
        await self._server.stop(grace=1)

    async def _export(self, signal: Signal, context: Any) -> bytes:
        try:
            metadata = context.invocation_metadata()
            self._intake.admit(dict(metadata), [value for key, value in metadata if key == TENANT_HEADER])
            async with self._in_flight:
                async with asyncio.timeout(READ_SECONDS):
                    request = await context.read()
                if request is grpc.aio.EOF:
                    # If it was too large or badly compressed, gRPC has already said so to the sender.
                    raise MalformedError("the call has no request that could be read")
                try:
                    with self._intake.room_for(len(request)):
                        return (await self._intake.accept(signal, request)).reply()
                finally:
                    del request  # Or it would stay in memory until the refusal has been sent.
        except Exception as error:
            refusal = self._intake.refusal("grpc", error).with_traceback(None)
        await context.abort(grpc.StatusCode[refusal.grpc_status], str(refusal), _details(refusal))
        raise AssertionError("abort does not return")


def _details(refusal: RefusalError) -> tuple[tuple[str, bytes], ...]:
    if not isinstance(refusal, UnavailableError):
        return ()
    status = status_pb2.Status(code=grpc.StatusCode.UNAVAILABLE.value[0], message=str(refusal))
    status.details.add().Pack(error_details_pb2.RetryInfo(retry_delay={"seconds": RETRY_SECONDS}))
    # Python's exporter looks for the delay under a key of its own.
    return (GRPC_DETAILS, status.SerializeToString()), ("google.rpc.retryinfo-bin", status.details[0].value)
