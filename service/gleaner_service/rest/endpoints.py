"""From an operation to a FastAPI endpoint: its request's fields become path, query and body."""

import inspect
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Header, Path, Query, Request, Response
from pydantic import BaseModel, ConfigDict, create_model
from starlette.concurrency import run_in_threadpool

from gleaner_service.access import Caller
from gleaner_service.downloads import Download
from gleaner_service.operations import Operation
from gleaner_service.receipts import LONGEST_KEY
from gleaner_service.rest import ranges
from gleaner_service.rest.forms import received_files
from gleaner_service.uploads import Upload
from gleaner_store.store import Store

IdempotencyKey = Annotated[
    str | None,
    Header(
        pattern="^[!-~]([ -~]*[!-~])?$",
        max_length=LONGEST_KEY,
        description="Send the same one again, and the request gets its first answer and creates nothing.",
    ),
]


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    operation: Operation[Any, Any]
    status: int = 200
    json: bool = False
    """The fields that are not in the path come in a JSON body, not in the query."""
    form: str | None = None
    """The multipart field that files come in."""
    location: str | None = None
    """A path, with attributes of the answer in braces."""
    kind: str | None = None
    """The kind of job that a list keeps to."""
    name: str | None = None


def context(http: Request) -> tuple[Store, Caller]:
    """The guard has found the caller."""
    return http.app.state.store, http.state.caller


def add_route(router: APIRouter, route: Route, tag: str) -> None:
    operation = route.operation

    async def endpoint(
        http: Request, fields: Any = None, idempotency_key: Any = None, **path: Any
    ) -> Response:
        store, caller = context(http)
        fixed = {"kind": route.kind} if route.kind else {}
        request = operation.request(**(dict(fields) if fields else {}), **path, **fixed)

        def perform(files: Sequence[Upload] = ()) -> Response:
            return _response(route, operation(store, caller, request, files, idempotency_key), http)

        if route.form is None or (
            request.uploads and "multipart" not in http.headers.get("content-type", "")
        ):
            return await run_in_threadpool(perform)
        assert operation.limit
        await run_in_threadpool(operation.admit, store, caller, request)
        async with received_files(http, route.form, store.settings, operation.limit) as files:
            return await run_in_threadpool(perform, files)

    endpoint.__signature__ = inspect.Signature(list(_parameters(route)))  # type: ignore[attr-defined]
    is_file, is_empty = operation.view is Download, route.status == 204
    router.add_api_route(
        route.path,
        endpoint,
        methods=[route.method],
        name=route.name or operation.name,
        description=f"{operation.doc}\n\nLeast role: {operation.role}.".strip(),
        tags=[tag],
        status_code=route.status,
        response_model=None if is_file or is_empty else operation.view,
        openapi_extra=ranges.DESCRIPTION if is_file else _form(route.form) if route.form else None,
        **({"response_class": Response} if is_file else {}),  # type: ignore[arg-type]
    )


def _parameters(route: Route) -> Iterator[inspect.Parameter]:
    def parameter(name: str, annotation: Any, default: Any = inspect.Parameter.empty) -> inspect.Parameter:
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)

    request, in_path = route.operation.request, re.findall(r"{(\w+)", route.path)
    yield parameter("http", Request)
    for name in in_path:
        yield parameter(name, Annotated[request.model_fields[name].rebuild_annotation(), Path()])
    if field := request.model_fields.get("if_match"):
        header = Header(description=field.description)
        yield parameter("if_match", Annotated[field.rebuild_annotation(), header], None)
    rest = _without(request, [*in_path, "if_match", *(["kind"] if route.kind else [])])
    if rest.model_fields and not route.json:
        yield parameter("fields", Annotated[rest, Query()])
    elif any(field.is_required() for field in rest.model_fields.values()) or route.method == "PUT":
        yield parameter("fields", rest)
    elif rest.model_fields:
        yield parameter("fields", rest | None, None)
    if route.operation.is_idempotent:
        yield parameter("idempotency_key", IdempotencyKey, None)


def _without(request: type[BaseModel], names: Collection[str]) -> type[BaseModel]:
    fields: dict[str, Any] = {
        name: (field.annotation, field) for name, field in request.model_fields.items() if name not in names
    }
    return create_model(
        request.__name__, __config__=ConfigDict(extra="forbid", allow_inf_nan=False), **fields
    )


def _form(field: str) -> dict[str, Any]:
    """Describes a form that the endpoint reads for itself. It may be left out if `uploads` are named."""
    schema = {"type": "array", "minItems": 1, "items": ranges.BINARY} if field == "files" else ranges.BINARY
    form = {
        "type": "object",
        "required": [field],
        "properties": {field: schema},
        "additionalProperties": False,
    }
    return {"requestBody": {"content": {"multipart/form-data": {"schema": form}}}}


def _response(route: Route, answer: Any, http: Request) -> Response:
    if isinstance(answer, Download):
        return ranges.file_response(answer, http)
    if route.status == 204:
        return Response(status_code=204)
    response = Response(answer.model_dump_json(), route.status, media_type="application/json")
    if "etag" in type(answer).model_fields:
        response.headers["ETag"] = answer.etag
    if route.location:
        path = re.sub("{(.*?)}", lambda name: quote(str(attrgetter(name[1])(answer))), route.location)
        response.headers["Location"] = f"/v1{path}"
    return response
