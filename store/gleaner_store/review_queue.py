"""Ranking a project's review queue. It is done ahead, on a sample, so any pool costs about the same."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, cast, delete, exists, func, insert, select
from sqlalchemy.orm import Session

from gleaner_engine.corpus.spans import Coverage
from gleaner_engine.corpus.utterance import LONGEST_MS, Utterance
from gleaner_engine.selection.promise import NOTHING, Thresholds
from gleaner_engine.selection.review import CALIBRATION_SECONDS, review_order
from gleaner_store.chunks import chunks
from gleaner_store.corpus import latest_transcribed, span_of
from gleaner_store.hypotheses import heard_in
from gleaner_store.rounds import promise_of, standing_rounds, thresholds_of
from gleaner_store.tables.columns import now
from gleaner_store.tables.corpus import RecordingRow, UtteranceRow
from gleaner_store.tables.listing import TotalRow
from gleaner_store.tables.review import AskRow, HoldRow, QueueRow
from gleaner_store.tables.rounds import RoundRow
from gleaner_store.totals import outdate_queue

SAMPLE = 4000
"""Lines. The most doubtful of a million would be its oddities, where those of a sample are still typical."""
_MOST_CORRECTIONS = SAMPLE // 4
"""After which a new sample is ranked."""
_MOST_TRANSCRIBED = 10_000
_PRIME, _STRIDE = 2**31 - 1, 1_327_217_885
"""Their ratio is the golden one, so ids in any range spread evenly over the lots."""


@dataclass(frozen=True)
class Ranking:
    round_id: int
    asks: list[dict[str, Any]]
    changes: int
    corrections: int
    """Those two are the queue's, when the ranking began."""


def ranking_if_due(session: Session, project_id: int) -> Ranking | None:
    """It takes about a second and only reads, so do it before the project is locked."""
    queue = session.get(QueueRow, project_id)
    return _ranking(session, project_id, queue) if _is_due(queue) else None


def ranked_queue(session: Session, project_id: int, ahead: Ranking | None = None) -> QueueRow:
    """The project is locked. If the queue is out of date, it takes that ranking, or else makes one."""
    queue = session.get(QueueRow, project_id)
    if queue and not _is_due(queue):
        return queue
    ranking = ahead or _ranking(session, project_id, queue)
    ended = HoldRow.project_id == project_id, HoldRow.until < now(), HoldRow.round_id != ranking.round_id
    session.execute(delete(HoldRow).where(*ended))
    session.execute(delete(AskRow).filter_by(project_id=project_id))
    for some in chunks(ranking.asks):
        undeleted = select(UtteranceRow.id).where(UtteranceRow.id.in_([own["utterance_id"] for own in some]))
        kept = set(session.scalars(undeleted))
        if asks := [own for own in some if own["utterance_id"] in kept]:
            session.connection().execute(insert(AskRow), asks)
    if queue is None:
        session.add(queue := QueueRow(project_id=project_id, corrections=0, changes=0))
    queue.round_id, queue.is_stale = ranking.round_id, queue.changes != ranking.changes
    queue.corrections = max(queue.corrections - ranking.corrections, 0)
    return queue


def note_correction(session: Session, row: UtteranceRow) -> None:
    if queue := session.get(QueueRow, row.project_id):
        queue.corrections += 1
        # A line that is back in the pool may be missing from the ranking, or from one that is being made.
        is_ranked = select(exists().where(AskRow.utterance_id == row.id))
        if row.role == "pool" and (_is_due(queue) or not session.scalar(is_ranked)):
            outdate_queue(session, row.project_id)


def seconds_to_calibrate(session: Session, project_id: int) -> float:
    """How much more unbiased transcribed speech a calibration needs."""
    people = select(func.sum(TotalRow.duration_ms)).filter_by(project_id=project_id, speaker=None)
    biased = select(func.sum(UtteranceRow.end_ms - UtteranceRow.start_ms))
    have_ms = int(session.scalar(people.where(TotalRow.role != "pool")) or 0)
    have_ms -= int(session.scalar(biased.filter_by(project_id=project_id, reviewed="biased")) or 0)
    return max(CALIBRATION_SECONDS - have_ms / 1000, 0)


def _is_due(queue: QueueRow | None) -> bool:
    return queue is None or queue.is_stale or queue.corrections >= _MOST_CORRECTIONS


def _ranking(session: Session, project_id: int, queue: QueueRow | None) -> Ranking:
    rounds = standing_rounds(session, project_id)
    counts = (queue.changes, queue.corrections) if queue else (0, 0)
    return Ranking(rounds[0].id if rounds else 0, _asks(session, project_id, rounds), *counts)


def _asks(session: Session, project_id: int, rounds: Sequence[RoundRow]) -> list[dict[str, Any]]:
    drawn = _drawn(session, project_id, rounds[0].id if rounds else 0, UtteranceRow.role == "pool")
    heard = heard_in(session, rounds, drawn)
    unheard = _short_utterances(session, [own for own in drawn if own not in heard])
    if not rounds:
        offered = _short_utterances(session, _drawn(session, project_id, 0, UtteranceRow.aside == "offered"))
        asked = Coverage(own.span for own in unheard.values())
        unheard |= {key: own for key, own in offered.items() if not asked.overlaps(own.span)}
    hypotheses = {own: heard[own].hypothesis for own in drawn if own in heard}
    ids = {own.span: key for key, own in unheard.items()}
    ids |= {own.utterance.span: key for key, own in hypotheses.items()}
    expected = {key: (1 - own.confidence) * len(own.tokens) for key, own in hypotheses.items()}

    needs_calibration = bool(rounds) and not promise_of(rounds[0]).is_calibrated
    asks = review_order(
        list(hypotheses.values()),
        list(unheard.values()),
        latest_transcribed(session, project_id, _MOST_TRANSCRIBED),
        thresholds_of(rounds[0]) if rounds else Thresholds(NOTHING, NOTHING),
        seconds_to_calibrate(session, project_id) if needs_calibration else 0,
    )
    return [
        {"project_id": project_id, "place": place, "utterance_id": ids[ask.span], "purpose": ask.purpose}
        | {"merits": ask.merits, "expected_errors": expected.get(ids[ask.span], 0.0)}
        for place, ask in enumerate(asks)
    ]


def _drawn(session: Session, project_id: int, round_id: int, which: ColumnElement[bool]) -> list[int]:
    """A sample, in the order of a lot that each round draws anew."""
    lot = (cast(UtteranceRow.id, BigInteger) + round_id * 7919) % _PRIME * _STRIDE % _PRIME
    query = select(UtteranceRow.id).filter_by(project_id=project_id).where(which)
    return list(session.scalars(query.order_by(lot).limit(SAMPLE)))


def _short_utterances(session: Session, ids: list[int]) -> dict[int, Utterance]:
    """In the order given. A long one waits for a round to cut it."""
    query = select(UtteranceRow, RecordingRow.digest, RecordingRow.audio).join(RecordingRow)
    found = {
        row.id: Utterance(span_of(row, digest), audio, row.speaker)
        for some in chunks(ids)
        for row, digest, audio in session.execute(query.where(UtteranceRow.id.in_(some)))
        if row.end_ms - row.start_ms <= LONGEST_MS
    }
    return {own: found[own] for own in ids if own in found}
