"""Use cases: paging through the pool's transcripts, cut at any error."""

from typing import Any, Literal, TypeAlias

from sqlalchemy import Select, exists, func, select
from sqlalchemy.orm import Session, aliased

from gleaner_engine.artifacts import from_json
from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.lines import pool_line
from gleaner_engine.selection.decision import Decision, Reason
from gleaner_engine.selection.promise import Promise, Thresholds
from gleaner_engine.transcript import Hypothesis, Token
from gleaner_service.cursors import BAD_CURSOR, read_cursor, write_cursor
from gleaner_service.errors import NotFound
from gleaner_service.projects import find_project
from gleaner_service.views import PromiseSummary, TranscriptLine, Transcripts
from gleaner_store.tables.columns import MAX_ID
from gleaner_store.tables.corpus import RecordingRow, UtteranceRow
from gleaner_store.tables.models import ModelRow
from gleaner_store.tables.rounds import ConfidenceRow, HypothesisRow, RoundRow, SelectionRow

Level: TypeAlias = Literal["line", "word"]


def list_transcripts(
    session: Session,
    project: str,
    *,
    selected: bool | None,
    level: Level,
    cursor: str | None,
    limit: int,
    max_error: float | None = None,
) -> Transcripts:
    """From the last round to finish, or from the cursor's round.

    At word level a line counts as selected if any of its words is. Audio that has since been given
    as seed or dev is no longer in the pool, and is left out.
    """
    project_id = find_project(session, project).id
    last_round, after = read_cursor(cursor, 2) if cursor else (MAX_ID, 0)
    rounds = _standing_rounds(session, project_id, last_round)
    if cursor and (not rounds or rounds[0].id != last_round):
        raise InputError(BAD_CURSOR)
    if not rounds:
        return Transcripts(items=[], next_cursor=None)
    max_error = max_error or rounds[0].max_error
    assert max_error is not None

    found: list[TranscriptLine] = []
    for number, source in enumerate(rounds):
        thresholds = from_json(Promise, source.promise).thresholds(max_error)
        query = _lines_of(source.id, [newer.id for newer in rounds[:number]], after)
        if selected is not None:
            is_selected = ConfidenceRow.line >= thresholds.line
            if level == "word":
                is_selected |= ConfidenceRow.best_word >= thresholds.word
            query = query.where(is_selected if selected else ~is_selected)
        model = select(ModelRow.id).filter_by(project_id=project_id, digest=source.final_model)
        model_id = session.scalars(model).one()
        found += [_line(model_id, thresholds, *row) for row in session.execute(query.limit(limit + 1))]
    items = sorted(found, key=lambda line: line.id)[:limit]
    return Transcripts(
        items=items, next_cursor=write_cursor(rounds[0].id, items[-1].id) if len(found) > limit else None
    )


def read_promise(session: Session, project: str, max_error: float | None) -> PromiseSummary:
    """What the last round's transcripts keep at this error and at others."""
    rounds = _standing_rounds(session, find_project(session, project).id, MAX_ID)
    if not rounds or rounds[0].max_error is None:
        raise NotFound("No round has finished yet, so nothing is promised. Start a round.")
    summary = from_json(Promise, rounds[0].promise).summary(max_error or rounds[0].max_error)
    return PromiseSummary.model_validate(summary)


def _standing_rounds(session: Session, project_id: int, last: int) -> list[RoundRow]:
    """Newest first, back to one that transcribed the whole pool."""
    published = (
        select(RoundRow).filter_by(project_id=project_id, is_published=True).where(RoundRow.id <= last)
    )
    whole = session.scalar(published.filter_by(is_partial=False).with_only_columns(func.max(RoundRow.id)))
    return list(session.scalars(published.where(RoundRow.id >= (whole or 0)).order_by(RoundRow.id.desc())))


def _lines_of(round_id: int, newer_rounds: list[int], after: int) -> Select[*tuple[Any, ...]]:
    query = (
        select(UtteranceRow, RecordingRow, HypothesisRow, ConfidenceRow, SelectionRow)
        .join_from(ConfidenceRow, HypothesisRow)
        .join_from(HypothesisRow, SelectionRow)
        .join_from(HypothesisRow, UtteranceRow)
        .join_from(UtteranceRow, RecordingRow)
        .where(
            ConfidenceRow.round_id == round_id,
            ConfidenceRow.utterance_id > after,
            UtteranceRow.role == "pool",
        )
        .order_by(ConfidenceRow.utterance_id)
    )
    if not newer_rounds:
        return query
    newer = aliased(HypothesisRow)
    return query.where(
        ~exists().where(newer.utterance_id == UtteranceRow.id, newer.round_id.in_(newer_rounds))
    )


def _line(
    model_id: int,
    thresholds: Thresholds,
    utterance: UtteranceRow,
    recording: RecordingRow,
    heard: HypothesisRow,
    confidence: ConfidenceRow,
    selection: SelectionRow,
) -> TranscriptLine:
    span = Span(recording.digest, utterance.channel, utterance.start_ms, utterance.end_ms)
    tokens = tuple(
        Token(word, tuple(units), start_ms, end_ms, sureness)
        for (word, units, start_ms, end_ms), sureness in zip(heard.words, confidence.words, strict=True)
    )
    line = pool_line(
        Hypothesis(Utterance(span, recording.audio, utterance.speaker), tokens, confidence.line),
        Decision(Reason(selection.line), tuple(map(Reason, selection.words))),
        thresholds,
    )
    line |= {"id": utterance.id, "recording_id": recording.id, "model_id": model_id, "origin": "machine"}
    for column, value in utterance.extras.items():
        # An uploader's `id` or `origin` neither hides ours nor is lost.
        while column in line:
            column = f"metadata_{column}"
        line[column] = value
    return TranscriptLine.model_validate(line)
