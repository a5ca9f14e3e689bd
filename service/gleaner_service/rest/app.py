"""The FastAPI application and its OpenAPI document."""

from functools import cache
from importlib.metadata import version
from typing import Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel
from sqlalchemy import select

from gleaner_service import metrics
from gleaner_service.access import require
from gleaner_service.dashboard.app import create_dashboard
from gleaner_service.rest import events, tus
from gleaner_service.rest.browsers import DASHBOARD
from gleaner_service.rest.endpoints import add_route, context
from gleaner_service.rest.guard import DOCS_FILES, Guard
from gleaner_service.rest.problems import MEDIA_TYPE, Problem, answer_errors_with_problems
from gleaner_service.rest.routes import ROUTES
from gleaner_store.store import Store

_PROBLEM: dict[str, Any] = {"content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}}
_BY_KEY = [Depends(HTTPBearer(auto_error=False))]
"""The guard checks keys. This only declares the scheme in the OpenAPI document."""


class Health(BaseModel):
    status: Literal["ok"]


def create_app(store: Store, host: str) -> FastAPI:
    """`host` is the name or address that the server listens on."""
    app = FastAPIOffline(
        title="Gleaner",
        summary="Turn untranscribed speech into a transcribed corpus.",
        version=version("gleaner-speech"),
        redoc_url=None,
        static_url=DOCS_FILES,
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
        responses={
            "400": {
                "description": "The request is malformed. What is not even HTTP is answered in plain text.",
                "content": _PROBLEM["content"] | {"text/plain": {"schema": {"type": "string"}}},
            },
            "4XX": {"description": "The request was refused.", **_PROBLEM},
            "5XX": {"description": "The server failed.", **_PROBLEM},
        },
    )
    app.state.store = store
    app.add_middleware(Guard, store=store, host=host)
    app.add_middleware(metrics.Measured)
    answer_errors_with_problems(app)
    for router in (_operations(), events.router, tus.router):
        app.include_router(router, prefix="/v1", dependencies=_BY_KEY)

    @app.get("/metrics", tags=["server"], dependencies=_BY_KEY, response_class=PlainTextResponse)
    def read_metrics(http: Request) -> Response:
        """For Prometheus.

        Least role: admin.
        """
        require(context(http)[1], "admin", "This")
        return Response(metrics.render(store), media_type=metrics.MEDIA_TYPE)

    @app.get("/healthz", tags=["server"])
    def read_health() -> Health:
        with store.reading() as session:
            session.execute(select(1))
        return Health(status="ok")

    @app.get("/", include_in_schema=False)
    def show_dashboard() -> RedirectResponse:
        return RedirectResponse(f"{DASHBOARD}/")

    app.mount(DASHBOARD, create_dashboard(store))

    def openapi() -> dict[str, Any]:
        document = FastAPI.openapi(app)
        document["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        return document

    app.openapi = openapi  # type: ignore[method-assign]
    return app


@cache
def _operations() -> APIRouter:
    router = APIRouter()
    for tag, routes in ROUTES.items():
        for route in routes:
            add_route(router, route, tag)
    return router
