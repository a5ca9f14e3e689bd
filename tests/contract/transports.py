"""REST and gRPC behind one interface, so that one test states what both must do."""

import base64
import json
import re
import socket
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import dataclass, replace
from urllib.parse import quote

import grpc
import httpx2
import pytest
import uvicorn
from google.protobuf.json_format import MessageToDict, MessageToJson, Parse
from google.protobuf.message_factory import GetMessageClass
from google.rpc.error_details_pb2 import ErrorInfo
from grpc_status import rpc_status
from pydantic.alias_generators import to_pascal

from gleaner_proto.v1.gleaner_pb2_grpc import GleanerStub
from gleaner_service.downloads import Download
from gleaner_service.rest.app import create_app
from gleaner_service.rest.routes import ROUTES
from gleaner_service.rpc.handlers import SERVICE
from tests.service.client import KEY

Code = grpc.StatusCode
REFUSALS = {
    "unauthenticated": (401, {Code.UNAUTHENTICATED}),
    "forbidden": (403, {Code.PERMISSION_DENIED}),
    "not_found": (404, {Code.NOT_FOUND}),
    "conflict": (409, {Code.FAILED_PRECONDITION, Code.ALREADY_EXISTS}),
    "changed": (412, {Code.ABORTED}),
    "too_large": (413, {Code.RESOURCE_EXHAUSTED}),
    "out_of_range": (416, {Code.OUT_OF_RANGE}),
    "invalid": (422, {Code.INVALID_ARGUMENT}),
    "internal": (500, {Code.INTERNAL}),
    "unavailable": (503, {Code.UNAVAILABLE}),
    "full": (507, {Code.RESOURCE_EXHAUSTED}),
}
_ROUTES = {route.name or route.operation.name: route for routes in ROUTES.values() for route in routes}


class Refusal(Exception):
    def __init__(self, kind, detail):
        super().__init__(f"{kind}: {detail}")
        self.kind, self.detail = kind, detail


def refused(kind, call, /, **fields):
    """The detail of the refusal."""
    with pytest.raises(Refusal) as caught:
        list(call(**fields))
    assert caught.value.kind == kind, caught.value
    return caught.value.detail


@dataclass(frozen=True)
class Transport:
    """`api.read_job(id=1)` gives REST's JSON. A download gives its bytes, and a stream an iterator."""

    link: object
    key: str | None = KEY

    def using(self, key):
        return replace(self, key=key)

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return lambda **fields: self.call(name, **fields)

    def headers(self, idempotency_key=None):
        given = {"authorization": self.key and f"Bearer {self.key}", "idempotency-key": idempotency_key}
        return {name: value for name, value in given.items() if value}


class Rest(Transport):
    def call(self, name, /, files=(), idempotency_key=None, **fields):
        headers = self.headers(idempotency_key)
        if name in ("create_upload", "append_upload", "watch_job", "stream_transcripts"):
            return getattr(self, f"_{name}")(headers, **fields)
        route = _ROUTES[name]
        path = re.sub(r"{(\w+).*?}", lambda field: quote(str(fields.pop(field[1])), safe=""), route.path)
        if route.operation.view is Download:
            if fields.keys() & {"offset", "length"}:
                start, length = fields.pop("offset", 0), fields.pop("length", None)
                headers["range"] = f"bytes={start}-{start + length - 1 if length else ''}"
            return self._send("GET", path, headers, params=fields).content
        if "if_match" in fields:
            headers["if-match"] = fields.pop("if_match")
        options = {"json": fields} if route.json else {"params": fields}
        response = self._send(route.method, path, headers, files=[(route.form, f) for f in files], **options)
        return response.json() if response.content else {}

    def _create_upload(self, headers, project, size, **metadata):
        headers |= {"upload-length": str(size), "upload-metadata": _tus_metadata(metadata)}
        return self._send("POST", f"/projects/{project}/uploads", headers).json()

    def _append_upload(self, headers, project, id, offset, data):
        headers |= {"upload-offset": str(offset), "content-type": "application/offset+octet-stream"}
        self._send("PATCH", f"/projects/{project}/uploads/{id}", headers, content=data)
        return self.read_upload(project=project, id=id)

    def _watch_job(self, headers, id):
        with self.link.stream("GET", f"/jobs/{id}/events", headers=headers) as response:
            if not response.is_success:
                response.read()
                _refuse(response)
            yield from (json.loads(line[5:]) for line in response.iter_lines() if line.startswith("data:"))

    def _stream_transcripts(self, _, **fields):
        while True:
            page = self.list_transcripts(**fields)
            yield from page["items"]
            if not page["next_cursor"]:
                return
            fields["cursor"] = page["next_cursor"]

    def _send(self, method, path, headers, **options):
        response = self.link.request(method, path, headers=headers, **options)
        return response if response.is_success else _refuse(response)


def _tus_metadata(fields):
    return ",".join(f"{name} {base64.b64encode(text.encode()).decode()}" for name, text in fields.items())


def _refuse(response):
    (kind,) = (kind for kind, (status, _) in REFUSALS.items() if status == response.status_code)
    raise Refusal(kind, response.json()["detail"])


class Grpc(Transport):
    def call(self, name, /, files=(), idempotency_key=None, **fields):
        method = SERVICE.methods_by_name[to_pascal(name)]
        message = GetMessageClass(method.input_type)
        if name == "append_upload":
            request = iter([message(**fields | {"data": b""}), *_pieces(message, fields["data"])])
        elif method.client_streaming:
            parts = (part for name, data in files for part in (message(name=name), *_pieces(message, data)))
            request = iter([message(**fields), *parts, message(last=True)])
        else:
            request = message(**fields)
        with as_refusal():
            answer = self._invoke(method, request, self.headers(idempotency_key))
            if method.output_type.name == "Chunk":
                return b"".join(chunk.data for chunk in answer)
            return _each(answer) if method.server_streaming else _as_json(answer)

    def _invoke(self, method, request, metadata):
        return getattr(GleanerStub(self.link), method.name)(request, metadata=[*metadata.items()])


class Grpcurl(Grpc):
    """Its link is the port. It has no .proto file, and learns every message by reflection."""

    def run(self, *arguments, options=(), text=""):
        command = ["grpcurl", "-plaintext", *options, f"127.0.0.1:{self.link}", *arguments]
        return subprocess.run(command, input=text, capture_output=True, encoding="utf-8", timeout=120)

    def _invoke(self, method, request, metadata):
        messages = request if method.client_streaming else [request]
        text = "\n".join(MessageToJson(own, preserving_proto_field_name=True) for own in messages)
        options = ["-d", "@", *(f"-H={name}: {value}" for name, value in metadata.items())]
        done = self.run(method.full_name, options=options, text=text)
        if done.returncode:
            reason = re.search(r'"reason": "(\w+)"', done.stderr)
            assert reason, done.stderr
            raise Refusal(reason[1].lower(), done.stderr)
        texts = re.findall(r"^{}$|^{$.*?^}$", done.stdout, re.MULTILINE | re.DOTALL)
        answers = [Parse(own, GetMessageClass(method.output_type)()) for own in texts]
        return answers if method.server_streaming else answers[0]


@contextmanager
def as_refusal():
    try:
        yield
    except grpc.RpcError as error:
        status, info = rpc_status.from_call(error), ErrorInfo()
        assert status and status.details[0].Unpack(info), error
        assert error.code() in REFUSALS[info.reason.lower()][1]
        raise Refusal(info.reason.lower(), status.message) from error


def _pieces(message, data, size=100_000):
    return [message(data=data[start : start + size]) for start in range(0, len(data), size)]


def _each(stream):
    with as_refusal():
        yield from map(_as_json, stream)


def _as_json(message):
    if not hasattr(message, "DESCRIPTOR"):
        return message
    if message.DESCRIPTOR.name == "Timestamp":
        return message.ToJsonString()
    if message.DESCRIPTOR.name == "Struct":
        return MessageToDict(message)
    fields = {}
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if field.has_presence and not message.HasField(field.name):
            fields[field.name] = None
        elif field.is_repeated:
            fields[field.name] = dict(value) if hasattr(value, "keys") else list(map(_as_json, value))
        else:
            fields[field.name] = _as_json(value)
    if message.DESCRIPTOR.name in ("TranscriptLine", "ReviewLine", "CorrectedLine"):
        fields |= fields.pop("metadata") or {}
    return fields


@contextmanager
def serving_rest(store):
    """Gives the URL."""
    server = uvicorn.Server(uvicorn.Config(create_app(store, "127.0.0.1"), log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def rest_link(url):
    """It keeps no connection open, since the server drops one after a crash."""
    limits = httpx2.Limits(max_keepalive_connections=0)
    return httpx2.Client(base_url=f"{url}/v1", trust_env=False, timeout=120, limits=limits)


def grpc_link(port, credentials=None):
    address, options = f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]
    if credentials:
        return grpc.secure_channel(address, credentials, options)
    return grpc.insecure_channel(address, options)
