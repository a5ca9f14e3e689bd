"""Every error as an RFC 9457 problem document."""

import errno
import json
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from gleaner_engine.errors import InputError
from gleaner_service.errors import Conflict, NotFound, TooLarge
from gleaner_store.corpus import NothingToLearnFrom

MEDIA_TYPE = "application/problem+json"

_STATUSES: dict[type[Exception], int] = {
    ClientDisconnect: 400,
    NotFound: 404,
    Conflict: 409,
    NothingToLearnFrom: 409,
    TooLarge: 413,
    InputError: 422,
}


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


def answer_errors_with_problems(app: FastAPI) -> None:
    for kind in (*_STATUSES, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _answer)


async def _answer(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return problem(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        return problem(422, _describe(request, error))
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return problem(507, "The server's disk is full. Free some space and send the request again.")
    for kind in type(error).__mro__:
        if kind in _STATUSES:
            return problem(_STATUSES[kind], str(error))
    return problem(500, "The server failed. Its log has the cause.")


def _describe(request: Request, error: RequestValidationError) -> str:
    if isinstance(error.body, bytes) and "json" not in request.headers.get("content-type", ""):
        return "Send the body as JSON, with the header Content-Type: application/json."
    return " ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}." for fault in error.errors())
