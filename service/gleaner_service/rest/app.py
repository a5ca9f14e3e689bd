"""The FastAPI application and its OpenAPI document."""

from importlib.metadata import version
from typing import Any, Literal

from fastapi import FastAPI
from fastapi.responses import RedirectResponse
from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException

from gleaner_service.rest.guard import Guard
from gleaner_service.rest.problems import MEDIA_TYPE, Problem, answer_errors_with_problems
from gleaner_service.rest.routes import router
from gleaner_store.store import Store

_PROBLEM = {"content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}}


class Health(BaseModel):
    status: Literal["ok"]


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        return document


def create_app(store: Store, host: str) -> FastAPI:
    """`host` is the name or address that the server listens on."""
    app = _Api(
        title="Gleaner",
        summary="Turn untranscribed speech into a transcribed corpus.",
        version=version("gleaner-speech"),
        redoc_url=None,
        swagger_ui_oauth2_redirect_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
        responses={
            "4XX": {"description": "The request was refused.", **_PROBLEM},
            "5XX": {"description": "The server failed.", **_PROBLEM},
        },
    )
    app.state.store = store
    app.add_middleware(Guard, store=store, host=host)
    answer_errors_with_problems(app)
    app.include_router(router)

    @app.get("/healthz", tags=["server"])
    def read_health() -> Health:
        try:
            with store.reading() as session:
                session.execute(select(1))
        except SQLAlchemyError as error:
            raise HTTPException(503, "The database doesn't answer.") from error
        return Health(status="ok")

    @app.get("/", include_in_schema=False)
    def show_docs() -> RedirectResponse:
        return RedirectResponse("/docs")

    return app
