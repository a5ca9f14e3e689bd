"""Use cases: handing out the review queue, so that no two reviewers get the same line, and skipping."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from pydantic import Field
from sqlalchemy import ColumnElement, Select, and_, exists, select, update
from sqlalchemy.orm import Session

from gleaner_service.cursors import unindexed
from gleaner_service.lines import current_lines
from gleaner_service.operations import Call, operation
from gleaner_service.requests import InProject, Limit, Request, Text, UtteranceId
from gleaner_service.review_views import Review, ReviewLine
from gleaner_service.views import Empty
from gleaner_store import ledger
from gleaner_store.edits import Edit, overlapping
from gleaner_store.review_queue import ranked_queue, ranking_if_due
from gleaner_store.tables.columns import now
from gleaner_store.tables.corpus import UtteranceRow
from gleaner_store.tables.projects import KeyRow
from gleaner_store.tables.review import AskRow, HoldRow, QueueRow

HOLD = timedelta(minutes=15)


class AsReviewer(Request):
    reviewer: Text = Field(default="", max_length=100)
    """A name that tells apart people who share a key."""


class ListReview(AsReviewer, InProject):
    limit: Limit = 20


class Skip(AsReviewer, UtteranceId):
    pass


@dataclass(frozen=True)
class Reviewer:
    author: str
    """The key's name."""
    name: str

    @classmethod
    def of(cls, call: Call, request: AsReviewer) -> "Reviewer":
        return cls(call.session.get_one(KeyRow, call.caller.key_id).name, request.reviewer.strip())

    def hold_on(self, session: Session, row: UtteranceRow) -> HoldRow | None:
        return session.get(HoldRow, (row.id, self.author, self.name))

    def hold_of_key_on(self, session: Session, row: UtteranceRow) -> HoldRow | None:
        """Under any name, since a person may give theirs only after the queue has given them lines."""
        held = select(HoldRow).filter_by(utterance_id=row.id, author=self.author)
        return session.scalar(held.where(HoldRow.until > now()).limit(1))

    @property
    def holds(self) -> ColumnElement[bool]:
        return and_(HoldRow.author == self.author, HoldRow.reviewer == self.name)


def etag_of(row: UtteranceRow) -> str:
    return f'"{row.id}.{row.revision}"'


def review_fields(row: UtteranceRow, ask: AskRow | None = None) -> dict[str, Any]:
    """What a `ReviewLine` has beyond a transcript line."""
    purpose, merits = (ask.purpose, ask.merits) if ask else (None, [])
    return {"etag": etag_of(row), "mark": row.mark, "purpose": purpose, "merits": merits}


@operation("reader", writes=True)
def list_review(call: Call, request: ListReview) -> Review:
    """What a person should correct next, best first.

    An editor holds these lines for 15 minutes, in place of any before, and others get the next ones.
    Asking again gives the same lines, less those that are done.
    """
    queue, is_editor = _queue(call), call.caller.role != "reader"
    session, project_id, me = call.session, call.project.id, Reviewer.of(call, request)
    # Cutting a clip out of a recording would undo the work of a round that is cutting all of it.
    may_cut = is_editor and not queue.round_id and not _has_round_under_way(session, project_id)
    free = _free(project_id, me, may_cut)
    if queue.corrections and session.execute(free.limit(1)).first() is None:
        queue.is_stale = True  # New boundaries may have left pieces that were never ranked.
        queue = ranked_queue(session, project_id)
    held = select(HoldRow.utterance_id).where(me.holds, HoldRow.until > now())
    held = held.filter_by(project_id=project_id, round_id=queue.round_id)
    mine = session.execute(free.where(AskRow.utterance_id.in_(held)).limit(request.limit)).all()
    others = free.where(AskRow.utterance_id.not_in([row.id for _, row in mine]))
    found = [*mine, *session.execute(others.limit(request.limit - len(mine)))]
    asks = [(ask, row) for ask, row in found if row.role or _cut_out(session, row)]
    if is_editor:
        _hold(session, queue, me, asks)
    lines = current_lines(session, project_id, [row.id for _, row in asks])
    return Review(items=[lines[row.id].view(ReviewLine, **review_fields(row, ask)) for ask, row in asks])


@operation("editor", writes=True)
def skip_utterance(call: Call, request: Skip) -> Empty:
    """Leave it to other reviewers until the next round."""
    queue = _queue(call)
    row, me = call.find(UtteranceRow, request.id, "utterance"), Reviewer.of(call, request)
    hold = me.hold_on(call.session, row) or _new_hold(call.session, queue, me, row)
    hold.is_skipped, hold.until, hold.round_id = True, now(), queue.round_id
    return Empty()


@operation("editor", writes=True)
def unskip_utterance(call: Call, request: Skip) -> Empty:
    """Let the queue offer it again."""
    row = call.find(UtteranceRow, request.id, "utterance")
    if hold := Reviewer.of(call, request).hold_on(call.session, row):
        hold.is_skipped = False
    return Empty()


def _queue(call: Call) -> QueueRow:
    """Call it before anything else uses the call's session, which locks the project."""
    assert call.project_id is not None
    with call.store.reading() as session:
        ranking = ranking_if_due(session, call.project_id)
    return ranked_queue(call.session, call.project.id, ranking)


def _free(project_id: int, me: Reviewer, may_cut: bool) -> Select[AskRow, UtteranceRow]:
    is_barred = (me.holds & HoldRow.is_skipped) | (~me.holds & (HoldRow.until > now()))
    is_open = unindexed(UtteranceRow.role) == "pool"
    return (
        select(AskRow, UtteranceRow)
        .join_from(AskRow, UtteranceRow)
        .where(AskRow.project_id == project_id)
        .where(is_open | (unindexed(UtteranceRow.aside) == "offered") if may_cut else is_open)
        .where(~exists().where(HoldRow.utterance_id == AskRow.utterance_id, is_barred))
        .order_by(AskRow.place)
    )


def _has_round_under_way(session: Session, project_id: int) -> bool:
    return any(job.kind == "round" for job in ledger.unfinished_jobs(session, project_id))


def _cut_out(session: Session, clip: UtteranceRow) -> bool:
    """Returns whether it is still inside one stretch of the pool. If not, it is offered no more."""
    clip.aside = None
    around = overlapping(session, clip)
    if [own.role for own in around] != ["pool"]:
        return False
    edit = Edit(session, clip.project_id)
    edit.cut_out(clip, around[0])
    edit.finish()
    return True


def _hold(
    session: Session, queue: QueueRow, me: Reviewer, asks: Sequence[tuple[AskRow, UtteranceRow]]
) -> None:
    moment = now()
    own = HoldRow.project_id == queue.project_id, HoldRow.until > moment, me.holds
    session.execute(update(HoldRow).where(*own).values(until=moment))
    earlier = select(HoldRow).where(me.holds, HoldRow.utterance_id.in_([row.id for _, row in asks]))
    holds = {hold.utterance_id: hold for hold in session.scalars(earlier)}
    for ask, row in asks:
        hold = holds.get(row.id) or _new_hold(session, queue, me, row)
        hold.round_id, hold.purpose, hold.revision = queue.round_id, ask.purpose, row.revision
        hold.until = moment + HOLD


def _new_hold(session: Session, queue: QueueRow, me: Reviewer, row: UtteranceRow) -> HoldRow:
    hold = HoldRow(utterance_id=row.id, author=me.author, reviewer=me.name, project_id=queue.project_id)
    hold.revision, hold.is_skipped = row.revision, False
    session.add(hold)
    return hold
