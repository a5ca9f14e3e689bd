"""Every error as a google.rpc.Status, with details that a program can act on."""

import logging

import grpc
from google.protobuf.duration_pb2 import Duration
from google.rpc import code_pb2, error_details_pb2, status_pb2
from grpc_status import rpc_status
from pydantic import ValidationError

from gleaner_service.errors import AlreadyExists, Refusal, refusal

_CODES: dict[Refusal, int] = {
    "unauthenticated": code_pb2.UNAUTHENTICATED,
    "forbidden": code_pb2.PERMISSION_DENIED,
    "not_found": code_pb2.NOT_FOUND,
    "conflict": code_pb2.FAILED_PRECONDITION,
    "changed": code_pb2.ABORTED,
    "too_large": code_pb2.RESOURCE_EXHAUSTED,
    "out_of_range": code_pb2.OUT_OF_RANGE,
    "invalid": code_pb2.INVALID_ARGUMENT,
    "full": code_pb2.RESOURCE_EXHAUSTED,
    "unavailable": code_pb2.UNAVAILABLE,
    "internal": code_pb2.INTERNAL,
}
# A status travels in trailers, and clients drop those of more than 8 KB.
_MESSAGE_BYTES, _VIOLATION_BYTES, _MOST_VIOLATIONS = 1000, 120, 8

_log = logging.getLogger(__name__)


def status_of(error: Exception) -> grpc.Status:
    kind, detail = refusal(error)
    if kind == "internal":
        _log.error("A gRPC call failed.", exc_info=error)
    status = status_pb2.Status(code=_CODES[kind], message=_shortened(detail, _MESSAGE_BYTES))
    if isinstance(error, AlreadyExists):
        status.code = code_pb2.ALREADY_EXISTS
    status.details.add().Pack(error_details_pb2.ErrorInfo(reason=kind.upper(), domain="gleaner"))
    if isinstance(error, ValidationError):
        status.details.add().Pack(_violations(error))
    if kind == "unavailable":
        status.details.add().Pack(error_details_pb2.RetryInfo(retry_delay=Duration(seconds=2)))
    return rpc_status.to_status(status)


def _violations(error: ValidationError) -> error_details_pb2.BadRequest:
    faults = error_details_pb2.BadRequest()
    for fault in error.errors()[:_MOST_VIOLATIONS]:
        faults.field_violations.add(
            field=_shortened(".".join(map(str, fault["loc"])), _VIOLATION_BYTES),
            description=_shortened(fault["msg"], _VIOLATION_BYTES),
        )
    return faults


def _shortened(text: str, most_bytes: int) -> str:
    data = text.encode(errors="backslashreplace")
    return data.decode() if len(data) <= most_bytes else f"{data[:most_bytes].decode(errors='ignore')}…"
