"""The .proto files against the stubs, the use cases and the REST routes."""

import re
import runpy
import tomllib
import types
import typing
from datetime import datetime
from pathlib import Path

from google.protobuf.descriptor import FieldDescriptor as Field
from pydantic import BaseModel
from pydantic.alias_generators import to_snake

from gleaner_service.catalog import OPERATIONS
from gleaner_service.downloads import Download
from gleaner_service.rest.routes import ROUTES
from gleaner_service.rpc.handlers import SERVICE, operation_of

ROOT = Path(__file__).parents[2]
SCALARS = {
    bool: {Field.CPPTYPE_BOOL},
    int: {Field.CPPTYPE_INT32, Field.CPPTYPE_INT64},
    float: {Field.CPPTYPE_DOUBLE},
    str: {Field.CPPTYPE_STRING},
    bytes: {Field.CPPTYPE_STRING},
}


def test_the_stubs_are_those_of_the_proto_files():
    generator = runpy.run_path(str(ROOT / "proto" / "generate.py"))
    kept = {path.name: path.read_text(encoding="utf-8") for path in generator["PACKAGE"].glob("*_pb2*")}
    made = generator["stubs"]()
    stale = [name for name in kept | made if kept.get(name) != made.get(name)]
    assert not stale, "Run python proto/generate.py"


def test_the_package_asks_for_the_runtimes_that_the_stubs_need():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    stubs = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("service/gleaner_proto/v1/gl*.py"))
    generator = re.search(r"GRPC_GENERATED_VERSION = '(.*)'", stubs)[1]
    protobuf = re.search(r"Protobuf Python Version: (.*)", stubs)[1]
    assert {f"grpcio>={generator}", f"protobuf>={protobuf}"} <= set(project["dependencies"])
    assert f"grpcio-tools=={generator}" in project["optional-dependencies"]["dev"]


def test_every_rest_operation_has_an_rpc(rest):
    paths = rest.link.get(rest.link.base_url.join("/openapi.json")).json()["paths"]
    served = {own["operationId"] for path in paths if path.startswith("/v1") for own in paths[path].values()}
    other_names = {route.name for routes in ROUTES.values() for route in routes}
    only_tus = {"describe_uploads", "read_upload_offset"}
    rpcs = {to_snake(method.name) for method in SERVICE.methods}
    assert served - other_names - only_tus == rpcs - {"stream_transcripts"}
    assert OPERATIONS.keys() <= rpcs


def test_each_rpc_has_its_operations_fields():
    for method in SERVICE.methods:
        operation = operation_of(method)
        framing = {"name", "data", "last"} if operation.takes_files else set()
        if operation.view is Download:
            framing = {"offset", "length"}
            assert method.server_streaming and method.output_type.name == "Chunk"
        elif method.name != "StreamTranscripts":
            assert_same(method.output_type, operation.view, is_answer=True)
        assert method.client_streaming == (operation.takes_files or method.name == "AppendUpload")
        assert_same(method.input_type, operation.request, is_answer=False, others=framing)


def assert_same(message, model, is_answer, others=frozenset()):
    if model.model_config.get("extra") == "allow":
        others = {"metadata"}
    assert set(message.fields_by_name) == model.model_fields.keys() | others, message.name
    for name, declared in model.model_fields.items():
        field, kind = message.fields_by_name[name], bare(declared.annotation)
        if typing.get_origin(kind) in (list, tuple):
            if field.message_type and field.message_type.name == "ListValue":
                continue
            # An empty list is not sent, so it must mean what a missing one does.
            assert field.is_repeated and (is_answer or declared.is_required() or not declared.default), name
            kind = bare(typing.get_args(kind)[0])
        elif is_answer and type(None) in typing.get_args(declared.annotation):
            assert field.has_presence, field.full_name
        elif not is_answer and kind in (bool, float) and not declared.is_required():
            assert field.has_presence or declared.default == 0, field.full_name
        assert_holds(field, kind, is_answer)


def assert_holds(field, kind, is_answer):
    if typing.get_origin(kind) is dict:
        assert field.message_type.name == "Struct" or field.message_type.GetOptions().map_entry
    elif typing.get_origin(kind) is typing.Literal:
        assert field.cpp_type in SCALARS[type(typing.get_args(kind)[0])], field.full_name
    elif issubclass(kind, BaseModel):
        assert_same(field.message_type, kind, is_answer)
    elif kind is datetime:
        assert field.message_type.name == "Timestamp"
    else:
        assert field.cpp_type in SCALARS[str if issubclass(kind, str) else kind], field.full_name


def bare(kind):
    """Without None and annotations."""
    if typing.get_origin(kind) in (typing.Union, types.UnionType, typing.Annotated):
        return bare(typing.get_args(kind)[0])
    return kind
