"""The dashboard's application: its pages, its files, and errors as pages."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException

from gleaner_service.dashboard import corpus_pages, entrance, model_pages, project_pages
from gleaner_service.dashboard.static_files import STATIC, LastingFiles
from gleaner_service.dashboard.visits import render
from gleaner_service.errors import REFUSALS, refusal
from gleaner_service.rest.problems import problem_of
from gleaner_store.store import Store


def create_dashboard(store: Store) -> FastAPI:
    """It belongs behind the guard, which finds the caller."""
    app = FastAPI(openapi_url=None)
    app.state.store = store
    app.mount(STATIC, LastingFiles())
    app.include_router(entrance.router)
    for pages in (project_pages, corpus_pages, model_pages):
        app.include_router(pages.router, prefix="/p/{project}")
    faults = HTTPException, RequestValidationError, ValidationError, SQLAlchemyError, Exception
    for kind in (*REFUSALS, *faults):
        app.add_exception_handler(kind, _error_page)
    return app


def _error_page(http: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException | RequestValidationError):
        status = error.status_code if isinstance(error, HTTPException) else 404
        detail = "There is no page at this address." if status in (404, 405) else getattr(error, "detail", "")
    else:
        status, detail = problem_of(error).status_code, refusal(error)[1]
    return render("error.html", status, status_code=status, detail=detail)
