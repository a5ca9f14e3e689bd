"""Use cases: paging through transcripts, filtered and cut at any error."""

from typing import Annotated, Any, Literal

from pydantic import Field
from sqlalchemy import ColumnElement, Select, and_, exists, func, or_, select, true, union_all
from sqlalchemy.orm import InstrumentedAttribute, Session, aliased

from gleaner_engine.artifacts import from_json
from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.lines import pool_line, transcript_line
from gleaner_engine.selection.decision import Decision, Reason
from gleaner_engine.selection.promise import Promise, Thresholds
from gleaner_engine.transcript import Hypothesis, Token
from gleaner_service.cursors import BAD_CURSOR, page_by_id, read_cursor, unindexed, write_cursor
from gleaner_service.errors import NotFound
from gleaner_service.operations import Call, operation
from gleaner_service.recordings import UtteranceFilters, with_transcripts
from gleaner_service.requests import InProject
from gleaner_service.views import PromiseSummary, TranscriptLine, Transcripts
from gleaner_store.rounds import standing_rounds
from gleaner_store.tables.columns import MAX_ID
from gleaner_store.tables.corpus import HumanTranscriptRow, RecordingRow, UtteranceRow
from gleaner_store.tables.models import ModelRow
from gleaner_store.tables.rounds import ConfidenceRow, HypothesisRow, SelectionRow

MaxError = Annotated[
    float | None, Field(gt=0, le=1, description="The error to cut at. By default, the last round's.")
]
Confidence = Annotated[float, Field(ge=0, le=1)]

FEW = 8000
"""Fewer lines than this are found by their confidence and sorted. With more, a walk by id soon meets them."""


class ListTranscripts(UtteranceFilters):
    selected: bool | None = None
    """Leave it out for every line."""
    level: Literal["line", "word"] = "line"
    """With `word`, any selected word selects its line."""
    max_error: MaxError = None
    min_confidence: Confidence | None = None
    max_confidence: Confidence | None = None
    origin: Literal["machine", "human"] = "machine"
    """`machine` gives the pool's lines, and `human` those of the seed and dev."""


class ReadPromise(InProject):
    max_error: MaxError = None


@operation("reader")
def list_transcripts(call: Call, request: ListTranscripts) -> Transcripts:
    """The pool's transcripts from the last round. A cursor stays on the round that it began in."""
    if request.origin == "human":
        return _human_page(call, request)
    session, project_id, limit = call.session, call.project.id, request.limit
    last_round, after = read_cursor(request.cursor, 2) if request.cursor else (MAX_ID, 0)
    rounds = standing_rounds(session, project_id, last_round)
    if request.cursor and (not rounds or rounds[0].id != last_round):
        raise InputError(BAD_CURSOR)
    if not rounds:
        return Transcripts(items=[], next_cursor=None)
    max_error = request.max_error or rounds[0].max_error
    assert max_error is not None

    found: list[TranscriptLine] = []
    for number, source in enumerate(rounds):
        thresholds = from_json(Promise, source.promise).thresholds(max_error)
        query = _matching(call, request, source.id, thresholds, after)
        if newer_rounds := [own.id for own in rounds[:number]]:
            newer = aliased(HypothesisRow)
            query = query.where(
                ~exists().where(newer.utterance_id == UtteranceRow.id, newer.round_id.in_(newer_rounds))
            )
        ids = session.scalars(query.limit(limit + 1)).all()
        model_id = session.scalar(
            select(ModelRow.id).filter_by(project_id=project_id, digest=source.final_model)
        )
        found += [
            _line(model_id, thresholds, *row) for row in session.execute(_lines_of(source.id, list(ids)))
        ]
    items = sorted(found, key=lambda line: line.id)[:limit]
    return Transcripts(
        items=items, next_cursor=write_cursor(rounds[0].id, items[-1].id) if len(found) > limit else None
    )


@operation("reader")
def read_promise(call: Call, request: ReadPromise) -> PromiseSummary:
    """How much of the last round's transcripts is kept at this error, and at others."""
    rounds = standing_rounds(call.session, call.project.id)
    if not rounds or rounds[0].max_error is None:
        raise NotFound("No round has finished yet, so nothing is promised. Start a round.")
    summary = from_json(Promise, rounds[0].promise).summary(request.max_error or rounds[0].max_error)
    return PromiseSummary.model_validate(summary)


def _human_page(call: Call, request: ListTranscripts) -> Transcripts:
    """A person's line is selected, with a confidence of 1."""
    if request.selected is False or request.max_confidence not in (None, 1):
        return Transcripts(items=[], next_cursor=None)
    filters = request.conditions(call.project.id)
    role_of = unindexed(UtteranceRow.role) if filters else UtteranceRow.role
    query = with_transcripts().where(*(filters or [UtteranceRow.project_id == call.project_id]))
    query = query.where(unindexed(HumanTranscriptRow.id).is_not(None))
    pages = [
        page_by_id(call.session, query.where(role_of == role), UtteranceRow.id, request)
        for role in ("seed", "dev")
    ]
    found = sorted((row for rows, _ in pages for row in rows), key=lambda row: row[0].id)
    items = [_human_line(*row) for row in found[: request.limit]]
    has_more = len(found) > len(items) or any(cursor for _, cursor in pages)
    return Transcripts(items=items, next_cursor=write_cursor(items[-1].id) if has_more else None)


def _matching(
    call: Call, request: ListTranscripts, round_id: int, thresholds: Thresholds, after: int
) -> Select[int]:
    """The ids of the round's lines that pass the filters, in order, by whichever way is shortest.

    Audio that has since been given as seed or dev is no longer in the pool, and is left out.
    """
    filters = request.conditions(call.project.id)
    order = UtteranceRow.id if filters else ConfidenceRow.utterance_id
    walked = _ranges(request, thresholds, unindexed(ConfidenceRow.line), unindexed(ConfidenceRow.best_word))
    query = (
        select(order)
        .join_from(ConfidenceRow, UtteranceRow, UtteranceRow.id == ConfidenceRow.utterance_id)
        .where(ConfidenceRow.round_id == round_id, unindexed(UtteranceRow.role) == "pool", *filters)
        .where(or_(*walked) if walked else true())
        .order_by(order)
    )
    few: Any = None
    if request.recording:
        few = select(UtteranceRow.id).filter_by(recording_id=request.recording).correlate(None)
    elif ranges := _ranges(request, thresholds, ConfidenceRow.line, ConfidenceRow.best_word):
        in_round = select(ConfidenceRow.utterance_id).filter_by(round_id=round_id).correlate(None)
        by_confidence = union_all(*(in_round.where(own) for own in ranges))
        few = by_confidence if _has_few(call.session, by_confidence.limit(FEW)) else None
    return (
        query.where(order > after) if few is None else query.where(order.in_(few), unindexed(order) > after)
    )


def _has_few(session: Session, rows: Any) -> bool:
    return (session.scalar(select(func.count()).select_from(rows.subquery())) or 0) < FEW


def _ranges(
    request: ListTranscripts,
    thresholds: Thresholds,
    line: ColumnElement[float] | InstrumentedAttribute[float],
    best_word: ColumnElement[float] | InstrumentedAttribute[float],
) -> list[ColumnElement[bool]]:
    """The filters on confidence, as alternatives that an index can each serve. None if there are none."""
    bounds = [] if request.min_confidence is None else [line >= request.min_confidence]
    bounds += [] if request.max_confidence is None else [line <= request.max_confidence]
    by_words = request.level == "word"
    if request.selected is None:
        return [and_(*bounds)] if bounds else []
    if request.selected:
        by_line = and_(line >= thresholds.line, *bounds)
        return [by_line, and_(best_word >= thresholds.word, *bounds)] if by_words else [by_line]
    return [and_(line < thresholds.line, *([best_word < thresholds.word] if by_words else []), *bounds)]


def _lines_of(round_id: int, utterance_ids: list[int]) -> Select[*tuple[Any, ...]]:
    return (
        select(UtteranceRow, RecordingRow, HypothesisRow, ConfidenceRow, SelectionRow)
        .join_from(HypothesisRow, ConfidenceRow)
        .join_from(HypothesisRow, SelectionRow)
        .join_from(HypothesisRow, UtteranceRow)
        .join_from(UtteranceRow, RecordingRow)
        .where(HypothesisRow.round_id == round_id, HypothesisRow.utterance_id.in_(utterance_ids))
    )


def _line(
    model_id: int | None,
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
    return _with_columns(line | {"model_id": model_id, "origin": "machine"}, utterance)


def _human_line(
    utterance: UtteranceRow, recording: RecordingRow, typed: HumanTranscriptRow
) -> TranscriptLine:
    span = Span(recording.digest, utterance.channel, utterance.start_ms, utterance.end_ms)
    line = transcript_line(Hypothesis(Utterance(span, recording.audio, utterance.speaker), (), 1.0))
    line |= {"text": typed.text_as_typed, "selected": True, "training": None}
    return _with_columns(line | {"model_id": None, "origin": "human"}, utterance)


def _with_columns(line: dict[str, Any], utterance: UtteranceRow) -> TranscriptLine:
    line |= {"id": utterance.id, "recording_id": utterance.recording_id}
    for column, value in utterance.extras.items():
        # An uploader's `id` or `origin` neither hides ours nor is lost.
        while column in line:
            column = f"metadata_{column}"
        line[column] = value
    return TranscriptLine.model_validate(line)
