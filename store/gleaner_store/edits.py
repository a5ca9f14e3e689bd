"""Changing a few utterances of one recording, in a way that keeps totals right and can be undone."""

from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from gleaner_engine.corpus.spans import Coverage
from gleaner_engine.corpus.utterance import Span
from gleaner_engine.recipes.runner import Json
from gleaner_store.corpus import span_of
from gleaner_store.tables.corpus import UtteranceRow
from gleaner_store.totals import count_in

_STATE = ("role", "speaker", "aside", "reviewed", "is_overlapped")
_INHERITED = (*_STATE, "batch_id", "extras", "source", "alone")


def state_of(row: UtteranceRow) -> Json:
    return {name: getattr(row, name) for name in _STATE}


def overlapping(session: Session, row: UtteranceRow, span: Span | None = None) -> list[UtteranceRow]:
    """The other utterances that stand in its time, or in another span of its recording."""
    span = span or span_of(row)
    near = select(UtteranceRow).where(
        UtteranceRow.recording_id == row.recording_id,
        UtteranceRow.start_ms < span.end_ms,
        UtteranceRow.end_ms > span.start_ms,
    )
    taken = Coverage([span])
    return [
        own for own in session.scalars(near) if own.role and own is not row and taken.overlaps(span_of(own))
    ]


class Edit:
    """The project is locked. A row is touched before it is changed, and the edit is finished after."""

    def __init__(self, session: Session, project_id: int) -> None:
        self._session, self._project_id = session, project_id
        self._before: dict[UtteranceRow, Json] = {}

    def touch(self, row: UtteranceRow) -> UtteranceRow:
        if row not in self._before:
            self._before[row] = state_of(row)
            count_in(self._session, self._project_id, [row.id], -1)
            row.revision += 1
        return row

    def restore(self, row: UtteranceRow, state: Json) -> None:
        self.touch(row)
        for name, value in state.items():
            setattr(row, name, value)

    def move(self, row: UtteranceRow, span: Span) -> UtteranceRow:
        """The utterance at other times. It takes from the pool what it now covers, and leaves it the rest."""
        old, kept = span_of(row), overlapping(self._session, row)
        neighbours = overlapping(self._session, row, span)
        moved = self._copy(row, span)
        moved.is_overlapped &= any(own.role != "pool" for own in neighbours)
        self._retire(row, Coverage([span, *map(span_of, kept)]).free(old))
        row.aside = "moved"
        for own in neighbours:
            if own.role == "pool" and own not in kept:
                self._retire(own, Coverage([span]).free(span_of(own)))
        return moved

    def cut_out(self, clip: UtteranceRow, whole: UtteranceRow) -> None:
        """A clip that was only offered takes its place in a long pool utterance."""
        self._copy(whole, span_of(clip))
        self._retire(whole, Coverage([span_of(clip)]).free(span_of(whole)))

    def finish(self) -> list[Any]:
        count_in(self._session, self._project_id, [row.id for row in self._before], 1)
        return [[row.id, before, state_of(row)] for row, before in self._before.items()]

    def _retire(self, row: UtteranceRow, leftovers: list[Span]) -> None:
        self.touch(row)
        for part in leftovers:
            if not utterance_at(self._session, row, part).mark:
                own = self._copy(row, part)
                own.role, own.reviewed, own.source, own.is_overlapped = "pool", None, None, False
        row.role, row.reviewed = None, None

    def _copy(self, row: UtteranceRow, span: Span) -> UtteranceRow:
        copy = self.touch(utterance_at(self._session, row, span))
        for name in _INHERITED:
            setattr(copy, name, getattr(row, name))
        copy.is_cut = False
        return copy


def utterance_at(session: Session, kin: UtteranceRow, span: Span) -> UtteranceRow:
    """The row for a span of the same recording. A new one has no role."""
    times = {"channel": span.channel, "start_ms": span.start_ms, "end_ms": span.end_ms}
    row = session.scalar(select(UtteranceRow).filter_by(recording_id=kin.recording_id, **times))
    if row is None:
        row = UtteranceRow(project_id=kin.project_id, batch_id=kin.batch_id, recording_id=kin.recording_id)
        row.channel, row.start_ms, row.end_ms = times.values()
        row.extras, row.alone = {}, kin.alone
        session.add(row)
        session.flush()
    return row
