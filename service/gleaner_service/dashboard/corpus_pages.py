"""The pages about a project's lines: browsing, finding, exporting, reviewing and checking them."""

from typing import Any

from fastapi import APIRouter, Response

from gleaner_service import (
    examinations,
    exports,
    finding,
    history,
    jobs,
    overview,
    projects,
    recordings,
    selecting,
    transcripts,
)
from gleaner_service.dashboard.visits import PAGE_LINES, Visit

router = APIRouter()

_SPEAKERS = 100
_SHOWN: dict[str, dict[str, Any]] = {
    "selected": {"selected": True},
    "unselected": {"selected": False},
    "human": {"origin": "human"},
}


@router.get("/corpus")
def show_corpus(visit: Visit) -> Response:
    selection = _selection(visit)
    filters = visit.given("speaker", "batch", "recording", "cursor") | {"limit": PAGE_LINES}
    shown = visit.given("show").get("show") or ("" if selection["promise"] else "human")
    if shown == "untranscribed":
        page: Any = visit.ask(recordings.list_utterances, role="pool", **filters)
    else:
        filters |= visit.given("text", "max_error") | _SHOWN.get(shown, {})
        if "text" in filters:  # Or a search would add the seed and dev to the model's lines.
            filters.setdefault("origin", "machine")
        page = visit.ask(
            finding.search_transcripts if "text" in filters else transcripts.list_transcripts, **filters
        )
    return visit.show(
        "corpus.html",
        page=page,
        shown=shown,
        **selection,
        details=visit.ask(projects.read_project),
        speakers=visit.ask(projects.list_speakers, limit=_SPEAKERS).items,
    )


@router.get("/corpus/find")
def show_hits(visit: Visit) -> Response:
    asked = visit.given("word", "origin", "cursor")
    hits = visit.ask(finding.find_word, limit=PAGE_LINES, **asked) if "word" in asked else None
    return visit.show("find.html", page=hits, characters=visit.ask(overview.read_characters).items)


@router.get("/corpus/sounds")
def show_coverage(visit: Visit) -> Response:
    return visit.show(
        "sounds.html",
        **_selection(visit),
        coverage=visit.ask_if_there(selecting.read_coverage, **visit.given("max_error")),
    )


@router.get("/corpus/export")
def show_exports(visit: Visit) -> Response:
    return visit.show(
        "export.html",
        **_selection(visit),
        jobs=visit.ask(jobs.list_jobs, kind="export", limit=PAGE_LINES).items,
        exports={own.id: own for own in visit.ask(exports.list_exports, limit=PAGE_LINES).items},
    )


@router.get("/review")
def show_review(visit: Visit) -> Response:
    """Its script asks for the lines, since asking holds them for one reviewer."""
    return visit.show(
        "review.html",
        characters=visit.ask(overview.read_characters).items,
        speakers=visit.ask(projects.list_speakers, limit=_SPEAKERS).items,
    )


@router.get("/review/check")
def show_check(visit: Visit) -> Response:
    checks = visit.ask(jobs.list_jobs, kind="check", limit=1).items
    return visit.show(
        "check.html",
        details=visit.ask(projects.read_project),
        job=checks[0] if checks else None,
        page=visit.ask(examinations.list_doubts, limit=PAGE_LINES, **visit.given("cursor")),
    )


@router.get("/review/history")
def show_history(visit: Visit) -> Response:
    page = visit.ask(history.list_corrections, limit=PAGE_LINES, **visit.given("cursor"))
    return visit.show("history.html", page=page)


def _selection(visit: Visit) -> dict[str, Any]:
    """There is a promise after any round, and a curve only if its confidences could be calibrated."""
    promise = visit.ask_if_there(transcripts.read_promise)
    curve = visit.ask(selecting.read_curve) if promise and promise.is_calibrated else None
    return {"promise": promise, "curve": curve}
