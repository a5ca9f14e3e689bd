"""Every error as an RFC 9457 problem document."""

import json
import logging
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from gleaner_service.errors import REFUSALS, Refusal, refusal

MEDIA_TYPE = "application/problem+json"

_STATUSES: dict[Refusal, int] = {
    "unauthenticated": 401,
    "forbidden": 403,
    "not_found": 404,
    "conflict": 409,
    "changed": 412,
    "too_large": 413,
    "out_of_range": 416,
    "invalid": 422,
    "internal": 500,
    "unavailable": 503,
    "full": 507,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}

_log = logging.getLogger(__name__)


class Problem(BaseModel):
    """An RFC 9457 problem document."""

    type: str
    title: str
    status: int
    detail: str


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    document = Problem(type="about:blank", title=HTTPStatus(status).phrase, status=status, detail=detail)
    # json.dumps escapes what a client sent that UTF-8 can't hold.
    return Response(json.dumps(document.model_dump()), status, headers, MEDIA_TYPE)


def problem_of(error: Exception) -> Response:
    kind, detail = refusal(error)
    if _STATUSES[kind] >= 500:
        _log.error(
            "A request failed: %s", type(error).__name__, exc_info=error if kind == "internal" else None
        )
    return problem(_STATUSES[kind], detail, _HEADERS.get(_STATUSES[kind]))


def answer_errors_with_problems(app: FastAPI) -> None:
    of_requests = (ClientDisconnect, HTTPException, RequestValidationError, ValidationError)
    for kind in (*REFUSALS, *of_requests, SQLAlchemyError, OSError, Exception):
        app.add_exception_handler(kind, _answer)


async def _answer(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException) and error.status_code == 405:
        return problem(405, error.detail, {"Allow": _allowed(request)})
    if isinstance(error, HTTPException):
        return problem(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        return problem(422, _describe(request, error))
    if isinstance(error, ClientDisconnect):
        return problem(400, "The request was cut short.")
    return problem_of(error)


def _allowed(request: Request) -> str:
    """The router knows only the first route with this path."""
    template = request.scope["route"].path_format if "route" in request.scope else ""
    paths = request.app.openapi()["paths"]
    methods = {method.upper() for method in paths.get(template) or paths.get(f"/v1{template}", ["get"])}
    return ", ".join(sorted(methods | ({"HEAD"} if "GET" in methods else set())))


def _describe(request: Request, error: RequestValidationError) -> str:
    if isinstance(error.body, bytes) and "json" not in request.headers.get("content-type", ""):
        return "Send the body as JSON, with the header Content-Type: application/json."
    return " ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}." for fault in error.errors())
