"""One request for a page: who asks, the use cases that it calls, and its template."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, TypeVar
from urllib.parse import quote, urlencode

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from gleaner_service.dashboard import wording
from gleaner_service.dashboard.static_files import STATIC
from gleaner_service.errors import NotFound
from gleaner_service.jobs import read_job
from gleaner_service.models import list_models
from gleaner_service.operations import Operation
from gleaner_service.projects import read_project
from gleaner_service.requests import InProject
from gleaner_service.rest.browsers import DASHBOARD
from gleaner_service.rest.endpoints import context
from gleaner_service.views import Job, JobKind, Model

V = TypeVar("V")

PAGE_LINES = 20

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= wording.FILTERS
_TEMPLATES.globals |= {
    "root": DASHBOARD,
    "static": DASHBOARD + STATIC,
    "page_size": PAGE_LINES,
    "say": wording,
}


def render(template: str, status: int = 200, /, **shown: Any) -> Response:
    page = _TEMPLATES.get_template(template).render({"project": None} | shown)
    # A file's name may hold what UTF-8 can't.
    return HTMLResponse(page.encode(errors="replace"), status, {"Cache-Control": "no-store"})


@dataclass(frozen=True)
class _Visit:
    http: Request

    @property
    def project(self) -> str | None:
        return self.http.path_params.get("project")

    def ask(self, operation: Operation[Any, V], **fields: Any) -> V:
        """Perform a use case as the visitor, in the page's project. It checks access, as it does for REST."""
        if issubclass(operation.request, InProject):
            fields["project"] = self.project
        return operation(*context(self.http), operation.request(**fields))

    def ask_if_there(self, operation: Operation[Any, V], **fields: Any) -> V | None:
        """For what a project has only after a round."""
        try:
            return self.ask(operation, **fields)
        except NotFound:
            self.ask(read_project)  # It may be the project that is missing.
            return None

    def job(self, job_id: int, kind: JobKind) -> Job:
        job = self.ask(read_job, id=job_id)
        if (job.project, job.kind) != (self.ask(read_project).name, kind):
            raise NotFound(f"Project {self.project!r} has no {kind} {job_id}.")
        return job

    def models(self) -> dict[int, Model]:
        return {model.id: model for model in self.ask(list_models).items}

    def given(self, *names: str) -> dict[str, str]:
        """Those of the address's parameters that are named and not blank. The use case checks them."""
        return {name: value for name in names if (value := self.http.query_params.get(name, "")).strip()}

    def show(self, template: str, /, **shown: Any) -> Response:
        caller, name = context(self.http)[1], quote(self.project or "")
        return render(
            template,
            project=self.project,
            here=f"{DASHBOARD}/p/{name}",
            api=f"/v1/projects/{name}",
            query=self.http.query_params,
            with_query=partial(_with_query, self.http),
            may_edit=caller.role != "reader",
            is_admin=caller.is_admin,
            **shown,
        )


Visit = Annotated[_Visit, Depends(_Visit)]


def _with_query(http: Request, **changes: Any) -> str:
    """This page's address with other parameters. None takes one away."""
    query = dict(http.query_params) | changes
    return "?" + urlencode({name: value for name, value in query.items() if value not in (None, "")})
