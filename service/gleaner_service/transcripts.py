"""Use case: paging through the pool's transcripts."""

from typing import Literal, TypeAlias

from sqlalchemy import select
from sqlalchemy.orm import Session

from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.lines import transcript_line
from gleaner_engine.selection.decision import Decision, Reason
from gleaner_engine.transcript import Hypothesis, Token
from gleaner_service.cursors import BAD_CURSOR, read_cursor, write_cursor
from gleaner_service.projects import find_project
from gleaner_service.views import TranscriptLine, Transcripts
from gleaner_store.tables import (
    ConfidenceRow,
    HypothesisRow,
    ModelRow,
    RecordingRow,
    RoundRow,
    SelectionRow,
    UtteranceRow,
)

Level: TypeAlias = Literal["line", "word"]


def list_transcripts(
    session: Session, project: str, *, selected: bool | None, level: Level, cursor: str | None, limit: int
) -> Transcripts:
    """From the last round to finish, or from the cursor's round.

    At word level a line counts as selected if any of its words is. Audio that has since been given
    as seed or dev is no longer in the pool, and is left out.
    """
    project_id = find_project(session, project).id
    rounds = select(RoundRow).filter_by(project_id=project_id, is_published=True)
    after = 0
    if cursor:
        round_id, after = read_cursor(cursor, 2)
        rounds = rounds.filter_by(id=round_id)
    source = session.scalar(rounds.order_by(RoundRow.id.desc()).limit(1))
    if source is None:
        if cursor:
            raise InputError(BAD_CURSOR)
        return Transcripts(items=[], next_cursor=None)

    query = (
        select(UtteranceRow, RecordingRow, HypothesisRow, ConfidenceRow, SelectionRow)
        .join_from(SelectionRow, HypothesisRow)
        .join_from(HypothesisRow, ConfidenceRow)
        .join_from(HypothesisRow, UtteranceRow)
        .join_from(UtteranceRow, RecordingRow)
        .where(
            SelectionRow.round_id == source.id, SelectionRow.utterance_id > after, UtteranceRow.role == "pool"
        )
    )
    if selected is not None:
        query = query.where(
            (SelectionRow.keeps_any if level == "word" else SelectionRow.keeps_line) == selected
        )
    rows = session.execute(query.order_by(SelectionRow.utterance_id).limit(limit + 1)).all()
    model_id = session.scalars(
        select(ModelRow.id).filter_by(project_id=project_id, digest=source.final_model)
    ).one()
    items = [_line(model_id, *row) for row in rows[:limit]]
    return Transcripts(
        items=items, next_cursor=write_cursor(source.id, items[-1].id) if len(rows) > limit else None
    )


def _line(
    model_id: int,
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
    line = transcript_line(
        Hypothesis(Utterance(span, recording.audio, utterance.speaker), tokens, confidence.line),
        Decision(Reason(selection.line), tuple(map(Reason, selection.words))),
    )
    line |= {"id": utterance.id, "recording_id": recording.id, "model_id": model_id, "origin": "machine"}
    for column, value in utterance.extras.items():
        # An uploader's `id` or `origin` neither hides ours nor is lost.
        while column in line:
            column = f"metadata_{column}"
        line[column] = value
    return TranscriptLine.model_validate(line)
