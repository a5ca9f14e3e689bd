"""The pages outside any project: signing in and out, and the list of projects."""

from contextlib import suppress
from urllib.parse import parse_qsl, quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.concurrency import run_in_threadpool

from gleaner_service import projects, sign_ins
from gleaner_service.access import Caller, authenticate, authenticate_browser
from gleaner_service.dashboard.visits import Visit, render
from gleaner_service.errors import Unauthenticated
from gleaner_service.rest.browsers import DASHBOARD, SIGN_IN, keep_session, session_secret
from gleaner_service.rest.endpoints import context
from gleaner_store.store import Store

router = APIRouter()


def sign_in_link(store: Store, caller: Caller) -> str:
    """A path that signs one browser in as the caller, within the hour."""
    return f"{SIGN_IN}?link={sign_ins.issue(store, caller, 'link')}"


@router.get("/sign-in")
def follow_link(http: Request, link: str = "", next: str = "") -> Response:
    store, fault = http.app.state.store, None
    if link:
        try:
            return _entered(http, sign_ins.redeem_link(store, link), next)
        except Unauthenticated as error:
            fault = str(error)
    with suppress(Unauthenticated):  # People click the same link again.
        authenticate_browser(store, session_secret(http) or "")
        return _onwards(next)
    return render("sign_in.html", fault=fault, next=next)


@router.post("/sign-in")
async def sign_in_with_key(http: Request) -> Response:
    store, form = http.app.state.store, dict(parse_qsl((await http.body()).decode("latin-1")))
    try:
        caller = await run_in_threadpool(authenticate, store, f"Bearer {form.get('key', '')}")
    except Unauthenticated as error:
        return render("sign_in.html", 403, fault=str(error), next=form.get("next", ""))
    secret = await run_in_threadpool(sign_ins.issue, store, caller, "session")
    return _entered(http, secret, form.get("next", ""))


@router.post("/sign-out")
def sign_out(http: Request) -> Response:
    sign_ins.sign_out(http.app.state.store, session_secret(http) or "")
    return keep_session(http, RedirectResponse(SIGN_IN, 303), None)


@router.post("/links")
def make_link(http: Request) -> Response:
    """For the visitor's other device."""
    return JSONResponse({"path": sign_in_link(*context(http))}, headers={"Cache-Control": "no-store"})


@router.get("/")
def home(visit: Visit) -> Response:
    known = visit.ask(projects.list_projects, limit=2).items
    return _onwards(f"{DASHBOARD}/p/{quote(known[0].name)}" if len(known) == 1 else f"{DASHBOARD}/projects")


@router.get("/projects")
def project_list(visit: Visit) -> Response:
    return visit.show("projects.html", projects=visit.ask(projects.list_projects, **visit.given("cursor")))


def _entered(http: Request, secret: str, wanted: str) -> Response:
    return keep_session(http, _onwards(wanted), secret)


def _onwards(wanted: str) -> Response:
    """Only ever to one of our own pages."""
    return RedirectResponse(wanted if wanted.startswith(f"{DASHBOARD}/") else f"{DASHBOARD}/", 303)
