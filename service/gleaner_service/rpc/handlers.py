"""A handler for each RPC of gleaner.v1.Gleaner, chosen by its shape and run on the operation of its name."""

import time
from asyncio import create_task, shield, to_thread
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from pydantic import BaseModel
from pydantic.alias_generators import to_snake

from gleaner_engine.errors import InputError
from gleaner_proto.v1 import gleaner_pb2
from gleaner_proto.v1.common_pb2 import Chunk
from gleaner_service.access import Caller, authenticate
from gleaner_service.catalog import OPERATIONS
from gleaner_service.downloads import Download
from gleaner_service.jobs import job_changes
from gleaner_service.metrics import note_request
from gleaner_service.operations import Operation
from gleaner_service.requests import Page
from gleaner_service.rpc.messages import fields_of, message_of, request_of
from gleaner_service.rpc.statuses import status_of
from gleaner_service.uploads import Spool, Upload
from gleaner_store.store import Store

SERVICE = gleaner_pb2.DESCRIPTOR.services_by_name["Gleaner"]
MESSAGE_BYTES = 4 << 20
"""What a client accepts unless it is told otherwise."""

_REPEATS = {"WatchJob": "read_job", "StreamTranscripts": "list_transcripts"}
_Context: TypeAlias = "grpc.aio.ServicerContext[bytes, Message]"


def operation_of(method: MethodDescriptor) -> Operation[Any, Any]:
    return OPERATIONS[_REPEATS.get(method.name) or to_snake(method.name)]


@dataclass(frozen=True)
class _Call:
    store: Store
    caller: Caller
    operation: Operation[Any, Any]
    method: MethodDescriptor
    context: _Context
    first: Message

    def request(self, fields: dict[str, Any] | None = None) -> Any:
        fields = fields_of(self.first) if fields is None else fields
        return request_of(self.operation.request, self.first, fields)

    async def perform(self, request: BaseModel, files: list[Upload] | None = None) -> Any:
        key = _metadata(self.context, "idempotency-key")
        return await to_thread(self.operation, self.store, self.caller, request, files or (), key)

    async def more_fields(self) -> AsyncIterator[dict[str, Any]]:
        """Those of each message after the first."""
        while isinstance(data := await self.context.read(), bytes):
            yield fields_of(_parsed(self.method, data))

    def answer(self, view: BaseModel) -> Message:
        return message_of(GetMessageClass(self.method.output_type), view)


_Shape: TypeAlias = Callable[[_Call], Awaitable[Message | None]]


def handlers(store: Store) -> grpc.GenericRpcHandler:
    by_name = {method.name: _handler(store, method) for method in SERVICE.methods}
    return grpc.method_handlers_generic_handler(SERVICE.full_name, by_name)


def _handler(store: Store, method: MethodDescriptor) -> "grpc.RpcMethodHandler[Any, Any]":
    operation = operation_of(method)
    shape = _shape_of(method, operation)

    async def handle(given: object, context: _Context) -> Message | None:
        began, code = time.monotonic(), grpc.StatusCode.CANCELLED
        try:
            caller = await to_thread(authenticate, store, _metadata(context, "authorization"))
            first = _parsed(method, await context.read() if method.client_streaming else given)
            answer = await shape(_Call(store, caller, operation, method, context, first))
            code = grpc.StatusCode.OK
            return answer
        except Exception as error:
            if context.cancelled() or context.done():
                return None
            status = status_of(error)
            code = status.code
            await context.abort(code, status.details, tuple(status.trailing_metadata))
        finally:
            note_request("RPC", method.name, code.name, time.monotonic() - began)

    register = grpc.unary_unary_rpc_method_handler
    if method.client_streaming:
        register = grpc.stream_unary_rpc_method_handler
    elif method.server_streaming:
        register = grpc.unary_stream_rpc_method_handler
    return register(handle, response_serializer=GetMessageClass(method.output_type).SerializeToString)


def _shape_of(method: MethodDescriptor, operation: Operation[Any, Any]) -> _Shape:
    if operation.takes_files:
        return _receive_files
    if operation.view is Download:
        return _send_file
    own: dict[str, _Shape] = {"AppendUpload": _append, "WatchJob": _watch, "StreamTranscripts": _send_items}
    return own.get(method.name, _answer)


async def _answer(call: _Call) -> Message:
    request = call.request()
    while True:
        view = await call.perform(request)
        answer = await to_thread(call.answer, view)
        if not isinstance(request, Page) or len(view.items) < 2 or answer.ByteSize() <= MESSAGE_BYTES:
            return answer
        request = request.model_copy(update={"limit": len(view.items) // 2})


async def _receive_files(call: _Call) -> Message:
    """Shielded, or a client that cancels would also cancel the deletion of what it has sent."""
    task = create_task(_spool_and_perform(call))
    task.add_done_callback(lambda _: task.cancelled() or task.exception())  # Nobody may be left to tell.
    return await shield(task)


async def _spool_and_perform(call: _Call) -> Message:
    first = fields_of(call.first)
    request = call.request({name: first[name] for name in first.keys() - {"name", "data", "last"}})
    await to_thread(call.operation.admit, call.store, call.caller, request)
    assert call.operation.limit
    spool = await to_thread(Spool, call.store.settings, call.operation.limit)

    def take(fields: dict[str, Any]) -> bool:
        """Whether the message is the last."""
        for name in fields.keys() - {"name", "data", "last"}:
            if fields[name] != first.get(name):
                raise InputError(f"{name}: It belongs in the stream's first message.")
        if "name" in fields:
            spool.begin(fields["name"])
        if "data" in fields:
            if not spool.uploads:
                raise InputError("The stream holds `data` before any `name`. Begin each file with its name.")
            spool.write(fields["data"])
        return "last" in fields

    try:
        is_whole = await to_thread(take, first)
        async for fields in call.more_fields():
            if is_whole:
                raise InputError("A message came after the one marked `last`, so none of them was kept.")
            is_whole = await to_thread(take, fields)
        # To its reader, a stream whose client has died can look like one that ended.
        if not is_whole:
            raise InputError("The stream ended with no message marked `last`, so none of it was kept.")
        await to_thread(spool.end)
        return call.answer(await call.perform(request, spool.uploads))
    finally:
        await to_thread(spool.discard)


async def _append(call: _Call) -> Message:
    first = call.request()
    upload = await call.perform(first)
    async for fields in call.more_fields():
        place = {"project": first.project, "id": first.id, "offset": upload.offset}
        upload = await call.perform(call.request(place | fields))
    return call.answer(upload)


async def _send_file(call: _Call) -> None:
    fields = fields_of(call.first)
    start, length = fields.pop("offset", 0), fields.pop("length", None)
    file: Download = await call.perform(call.request(fields))
    pieces = file.chunks(start, None if length is None else start + length)
    data = await to_thread(next, pieces, b"")
    await call.context.write(
        Chunk(data=data, name=file.name, media_type=file.media_type, size=file.size, sha256=file.etag)
    )
    while data := await to_thread(next, pieces, b""):
        await call.context.write(Chunk(data=data))


async def _watch(call: _Call) -> None:
    async for job in job_changes(call.store, call.caller, call.request()):
        await call.context.write(call.answer(job))


async def _send_items(call: _Call) -> None:
    request = call.request()
    while True:
        page = await call.perform(request)
        for item in page.items:
            await call.context.write(call.answer(item))
        if page.next_cursor is None:
            return
        request = request.model_copy(update={"cursor": page.next_cursor})
        # A stream lasts as long as its reader likes, and must not outlive its key.
        await to_thread(authenticate, call.store, _metadata(call.context, "authorization"))


def _parsed(method: MethodDescriptor, data: object) -> Message:
    """A stream that ends at once counts as one empty message."""
    try:
        return GetMessageClass(method.input_type).FromString(data if isinstance(data, bytes) else b"")
    except DecodeError as error:
        raise InputError(f"The message is no {method.input_type.full_name}.") from error


def _metadata(context: _Context, name: str) -> str | None:
    return next((str(value) for key, value in context.invocation_metadata() or () if key == name), None)
