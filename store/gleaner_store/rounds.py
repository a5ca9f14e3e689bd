"""Which rounds' transcripts stand, and what they promise."""

from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from gleaner_engine.artifacts import from_json
from gleaner_engine.selection.promise import Promise, Thresholds
from gleaner_store.tables.columns import MAX_ID
from gleaner_store.tables.finding import AllowedErrorRow
from gleaner_store.tables.jobs import JobRow
from gleaner_store.tables.rounds import RoundRow


def standing_rounds(session: Session, project_id: int, last: int = MAX_ID) -> list[RoundRow]:
    """Newest first, back to one that transcribed the whole pool."""
    published = (
        select(RoundRow).filter_by(project_id=project_id, is_published=True).where(RoundRow.id <= last)
    )
    whole = session.scalar(published.filter_by(is_partial=False).with_only_columns(func.max(RoundRow.id)))
    return list(session.scalars(published.where(RoundRow.id >= (whole or 0)).order_by(RoundRow.id.desc())))


def allowed_error(session: Session, project_id: int, since: datetime | None = None) -> float | None:
    """The error that a person chose for the project, if one did so after that time."""
    row = session.get(AllowedErrorRow, project_id)
    return row.max_error if row and (since is None or row.created_at > since) else None


def promise_of(source: RoundRow) -> Promise:
    return from_json(Promise, source.promise)


def thresholds_of(source: RoundRow, max_error: float | None = None) -> Thresholds:
    """By default, at the error that the round was asked for."""
    return promise_of(source).thresholds(max_error or source.max_error or 0)


def start_of(session: Session, source: RoundRow) -> datetime:
    """About when it froze its corpus."""
    job = session.get_one(JobRow, source.id)
    return job.started_at or job.created_at
