"""The dashboard's application: its pages, its files, and errors as pages."""

import mimetypes
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles

from gleaner_service.dashboard import corpus_pages, entrance, model_pages, project_pages
from gleaner_service.dashboard.visits import render
from gleaner_service.errors import REFUSALS, refusal
from gleaner_service.rest.problems import problem_of
from gleaner_store.store import Store

# Windows takes these from its registry, where they are often wrong, and browsers then refuse the files.
for _suffix, _media_type in {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}.items():
    mimetypes.add_type(_media_type, _suffix)


class _Files(StaticFiles):
    def file_response(self, *arguments: Any, **named: Any) -> Response:
        """A browser asks each time whether a file has changed, so an upgrade never meets old scripts."""
        response = super().file_response(*arguments, **named)
        response.headers["Cache-Control"] = "no-cache"
        return response


def create_dashboard(store: Store) -> FastAPI:
    """It belongs behind the guard, which finds the caller."""
    app = FastAPI(openapi_url=None)
    app.state.store = store
    app.mount("/static", _Files(directory=Path(__file__).with_name("static")))
    app.include_router(entrance.router)
    for pages in (project_pages, corpus_pages, model_pages):
        app.include_router(pages.router, prefix="/p/{project}")
    for kind in (
        *REFUSALS,
        HTTPException,
        RequestValidationError,
        ValidationError,
        SQLAlchemyError,
        Exception,
    ):
        app.add_exception_handler(kind, _error_page)
    return app


def _error_page(http: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException | RequestValidationError):
        status = error.status_code if isinstance(error, HTTPException) else 404
        detail = "There is no page at this address." if status in (404, 405) else getattr(error, "detail", "")
    else:
        status, detail = problem_of(error).status_code, refusal(error)[1]
    return render("error.html", status, status_code=status, detail=detail)
