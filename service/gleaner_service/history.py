"""Use cases: who said what of an utterance, and a project's corrections."""

from typing import Any

from sqlalchemy import Select, select

from gleaner_engine.corpus.spans import Coverage
from gleaner_service.cursors import page_by_id
from gleaner_service.operations import Call, operation
from gleaner_service.requests import InProject, Page, UtteranceId
from gleaner_service.review_views import Change, Changes
from gleaner_store.corpus import span_of
from gleaner_store.tables.corpus import HumanTranscriptRow, UtteranceRow
from gleaner_store.tables.review import CorrectionRow


class ListCorrections(Page, InProject):
    pass


@operation("reader")
def list_history(call: Call, request: UtteranceId) -> Changes:
    """All that people have said of its stretch of the recording, however that was cut. Oldest first."""
    session, row = call.session, call.find(UtteranceRow, request.id, "utterance")
    near = select(UtteranceRow).filter_by(recording_id=row.recording_id)
    near = near.where(UtteranceRow.start_ms < row.end_ms, UtteranceRow.end_ms > row.start_ms)
    stretch = Coverage([span_of(row)])
    is_here = UtteranceRow.id.in_([own.id for own in session.scalars(near) if stretch.overlaps(span_of(own))])
    place = ("recording_id", "channel", "start_ms", "end_ms")
    uploaded = select(HumanTranscriptRow, UtteranceRow).where(
        is_here,
        HumanTranscriptRow.batch_id.is_not(None),
        *(getattr(HumanTranscriptRow, name) == getattr(UtteranceRow, name) for name in place),
    )
    changes = [_uploaded(*own) for own in session.execute(uploaded.order_by(HumanTranscriptRow.id))]
    changes += [
        change_of(*own) for own in session.execute(changes_made().where(is_here).order_by(CorrectionRow.id))
    ]
    return Changes(items=sorted(changes, key=lambda own: own.created_at), next_cursor=None)


@operation("reader")
def list_corrections(call: Call, request: ListCorrections) -> Changes:
    """Newest first, with marks and undoings."""
    query = changes_made().where(CorrectionRow.project_id == call.project_id)
    rows, cursor = page_by_id(call.session, query, CorrectionRow.id, request, newest_first=True)
    return Changes(items=[change_of(*row) for row in rows], next_cursor=cursor)


def changes_made() -> Select[*tuple[Any, ...]]:
    """The arguments of `change_of`."""
    return (
        select(CorrectionRow, UtteranceRow, HumanTranscriptRow.text_as_typed)
        .join_from(CorrectionRow, UtteranceRow)
        .outerjoin(HumanTranscriptRow, HumanTranscriptRow.id == CorrectionRow.transcript_id)
    )


def change_of(made: CorrectionRow, row: UtteranceRow, text: str | None) -> Change:
    return Change(
        action=made.action,
        **_place(row),
        text=text,
        mark=made.mark,
        speaker=made.speaker,
        author=made.author,
        reviewer=made.reviewer or None,
        batch_id=None,
        is_undone=made.is_undone,
        created_at=made.created_at,
    )


def _uploaded(typed: HumanTranscriptRow, row: UtteranceRow) -> Change:
    return Change(
        action="uploaded",
        **_place(row),
        text=typed.text_as_typed,
        mark=None,
        speaker=None,
        author=None,
        reviewer=None,
        batch_id=typed.batch_id,
        is_undone=False,
        created_at=typed.created_at,
    )


def _place(row: UtteranceRow) -> dict[str, Any]:
    times = {"start": row.start_ms / 1000, "end": row.end_ms / 1000}
    return {"utterance_id": row.id, "recording_id": row.recording_id} | times
