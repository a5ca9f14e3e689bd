"""Counting a project's utterances when they change, so that reading a summary counts nothing."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, delete, exists, func, insert, select
from sqlalchemy.orm import Session

from gleaner_store.chunks import chunks
from gleaner_store.rounds import standing_rounds, thresholds_of
from gleaner_store.tables.corpus import UtteranceRow
from gleaner_store.tables.listing import TotalRow
from gleaner_store.tables.review import QueueRow
from gleaner_store.tables.rounds import ConfidenceRow, HypothesisRow, RoundRow

_DURATION = func.sum(UtteranceRow.end_ms - UtteranceRow.start_ms)


def recount(session: Session, project_id: int) -> None:
    """Call it with the project locked, in the transaction that changed roles, speakers, spans or rounds."""
    session.flush()
    totals = _counted(session, [UtteranceRow.project_id == project_id])
    session.execute(delete(TotalRow).where(TotalRow.project_id == project_id))
    if totals:
        rows = [
            {"speaker": speaker, "role": role, "utterances": utterances, "duration_ms": duration_ms}
            for (speaker, role), (utterances, duration_ms) in totals.items()
        ]
        session.execute(insert(TotalRow).values(project_id=project_id), rows)
    recount_selected(session, project_id)


def recount_selected(session: Session, project_id: int) -> None:
    """All that a change of the allowed error needs."""
    if rounds := standing_rounds(session, project_id):
        rounds[0].selected_ms = selected_ms(session, rounds)
    outdate_queue(session, project_id)


def outdate_queue(session: Session, project_id: int) -> None:
    """Have the review queue ranked again before it is next read."""
    queue = session.get(QueueRow, project_id)
    if queue is None:
        session.add(queue := QueueRow(project_id=project_id, round_id=0, corrections=0, changes=0))
    queue.is_stale, queue.changes = True, queue.changes + 1


def count_in(session: Session, project_id: int, utterance_ids: Sequence[int], sign: int) -> None:
    """For a change to some utterances: take them out of the totals with -1 before, and add them after."""
    session.flush()
    counted = _counted(session, map(UtteranceRow.id.in_, chunks(utterance_ids)))
    totals, named = (
        select(TotalRow).filter_by(project_id=project_id),
        {own for own, _ in counted if own is not None},
    )
    whose = [TotalRow.speaker.is_(None), *map(TotalRow.speaker.in_, chunks(named))]
    rows = {(row.speaker, row.role): row for own in whose for row in session.scalars(totals.where(own))}
    for (speaker, role), (count, ms) in counted.items():
        row = rows.get((speaker, role))
        if row is None:
            row = TotalRow(project_id=project_id, speaker=speaker, role=role, utterances=0, duration_ms=0)
            session.add(row)
        row.utterances += sign * count
        row.duration_ms += sign * ms
        if not row.utterances:
            session.delete(row)
    rounds = standing_rounds(session, project_id)
    if rounds and rounds[0].selected_ms is not None:
        parts = map(ConfidenceRow.utterance_id.in_, chunks(utterance_ids))
        rounds[0].selected_ms += sign * sum(selected_ms(session, rounds, own) for own in parts)


def selected_ms(session: Session, rounds: Sequence[RoundRow], *which: ColumnElement[bool]) -> int:
    """The pool's audio whose standing lines are selected at the last round's error."""
    total = 0
    for number, source in enumerate(rounds):
        # With a few utterances named, the sum keeps the database from the index of confidences.
        line = ConfidenceRow.line + 0 if which else ConfidenceRow.line
        query = (
            select(_DURATION)
            .join_from(ConfidenceRow, UtteranceRow, UtteranceRow.id == ConfidenceRow.utterance_id)
            .where(ConfidenceRow.round_id == source.id, UtteranceRow.role == "pool", *which)
            .where(line >= thresholds_of(source, rounds[0].max_error).line)
        )
        if newer := [own.id for own in rounds[:number]]:
            heard_again = HypothesisRow.utterance_id == UtteranceRow.id, HypothesisRow.round_id.in_(newer)
            query = query.where(~exists().where(*heard_again))
        total += int(session.scalar(query) or 0)
    return total


def _counted(
    session: Session, parts: Iterable[ColumnElement[bool]]
) -> dict[tuple[Any, Any], tuple[int, int]]:
    """Utterances and milliseconds, by speaker and role."""
    group = (UtteranceRow.speaker, UtteranceRow.role)
    query = select(*group, func.count(), _DURATION).where(UtteranceRow.role.is_not(None)).group_by(*group)
    totals: dict[tuple[Any, Any], tuple[int, int]] = {}
    for which in parts:
        for speaker, role, utterances, duration_ms in session.execute(query.where(which)):
            for whose in {speaker, None}:
                before = totals.get((whose, role), (0, 0))
                totals[whose, role] = before[0] + utterances, before[1] + int(duration_ms)
    return totals
