"""Why a request is refused, with the status that OTLP gives that reason in each transport.

A sender discards its batch on anything but `UnavailableError`. No message quotes the request.
"""

RETRY_SECONDS = 1


class RefusalError(Exception):
    http_status: int
    grpc_status: str
    reason: str
    """The label in metrics."""


class MalformedError(RefusalError):
    http_status, grpc_status, reason = 400, "INVALID_ARGUMENT", "malformed"


class UnauthenticatedError(RefusalError):
    http_status, grpc_status, reason = 401, "UNAUTHENTICATED", "unauthenticated"


class ForbiddenError(RefusalError):
    http_status, grpc_status, reason = 403, "PERMISSION_DENIED", "forbidden"


class NoRouteError(RefusalError):
    http_status, grpc_status, reason = 404, "UNIMPLEMENTED", "no_route"


class WrongMethodError(RefusalError):
    http_status, grpc_status, reason = 405, "UNIMPLEMENTED", "no_route"


class TooLargeError(RefusalError):
    http_status, grpc_status, reason = 413, "RESOURCE_EXHAUSTED", "too_large"

    @classmethod
    def over(cls, limit: int) -> "TooLargeError":
        return cls(f"the request is over the limit of {limit:,} bytes (max_request_mib); send smaller batches")


class UnsupportedError(RefusalError):
    http_status, grpc_status, reason = 415, "INVALID_ARGUMENT", "unsupported"


class UnavailableError(RefusalError):
    """Not 429, on which Python's HTTP exporter up to 1.44 gives up."""

    http_status, grpc_status, reason = 503, "UNAVAILABLE", "unavailable"
