"""Use cases: paging through transcripts, filtered and cut at any error."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field
from sqlalchemy import ColumnElement, Select, and_, exists, func, or_, select, true, union_all
from sqlalchemy.orm import InstrumentedAttribute, Session, aliased

from gleaner_engine.errors import InputError
from gleaner_engine.selection.promise import Thresholds
from gleaner_service.cursors import BAD_CURSOR, read_cursor, unindexed, write_cursor
from gleaner_service.errors import NotFound
from gleaner_service.lines import Line, machine_lines, plain_line
from gleaner_service.operations import Call, operation
from gleaner_service.recordings import UtteranceFilters
from gleaner_service.requests import InProject
from gleaner_service.views import PromiseSummary, TranscriptLine, Transcripts
from gleaner_store.corpus import with_transcripts
from gleaner_store.rounds import promise_of, standing_rounds, thresholds_of
from gleaner_store.tables.columns import MAX_ID
from gleaner_store.tables.corpus import HumanTranscriptRow, UtteranceRow
from gleaner_store.tables.rounds import ConfidenceRow, HypothesisRow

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
    origin: Literal["machine", "human"] | None = None
    """Leave it out for the pool's lines with their corrections. `human` gives the seed's and dev's."""


class ReadPromise(InProject):
    max_error: MaxError = None


@operation("reader")
def list_transcripts(call: Call, request: ListTranscripts) -> Transcripts:
    """The pool's lines from the last round, as corrected. A cursor stays on the round that it began in."""
    if request.origin == "human":
        [after] = read_cursor(request.cursor, 1) if request.cursor else [0]
        return _page(request, _human_lines(call, request, after, UtteranceRow.role, ("seed", "dev")))
    session, project_id = call.session, call.project.id
    last_round, after = read_cursor(request.cursor, 2) if request.cursor else (MAX_ID, 0)
    rounds = standing_rounds(session, project_id, last_round)
    round_id = rounds[0].id if rounds else 0
    if request.cursor and round_id != last_round:
        raise InputError(BAD_CURSOR)

    ids: list[int] = []
    for number, source in enumerate(rounds):
        thresholds = thresholds_of(source, request.max_error or rounds[0].max_error)
        query = _matching(call, request, source.id, thresholds, after)
        if newer_rounds := [own.id for own in rounds[:number]]:
            newer = aliased(HypothesisRow)
            query = query.where(
                ~exists().where(newer.utterance_id == UtteranceRow.id, newer.round_id.in_(newer_rounds))
            )
        ids += session.scalars(query.limit(request.limit + 1))
    found = list(machine_lines(session, rounds, ids, request.max_error).values())
    if request.origin is None:
        found += _human_lines(call, request, after, UtteranceRow.reviewed, ("biased", "unbiased"))
    return _page(request, found, round_id)


@operation("reader")
def read_promise(call: Call, request: ReadPromise) -> PromiseSummary:
    """How much of the last round's transcripts is kept at this error, and at others."""
    rounds = standing_rounds(call.session, call.project.id)
    if not rounds or rounds[0].max_error is None:
        raise NotFound("No round has finished yet, so nothing is promised. Start a round.")
    summary = promise_of(rounds[0]).summary(request.max_error or rounds[0].max_error)
    return PromiseSummary.model_validate(summary)


def _page(request: ListTranscripts, found: list[Line], *cursor: int) -> Transcripts:
    lines = sorted(found, key=lambda line: line.row.id)[: request.limit]
    next_cursor = write_cursor(*cursor, lines[-1].row.id) if len(found) > len(lines) else None
    return Transcripts(items=[line.view(TranscriptLine) for line in lines], next_cursor=next_cursor)


def _human_lines(
    call: Call, request: ListTranscripts, after: int, kind: InstrumentedAttribute[Any], kinds: Sequence[str]
) -> list[Line]:
    """Up to a page and one of each kind. A person's line is selected, with a confidence of 1."""
    if request.selected is False or request.max_confidence not in (None, 1):
        return []
    filters = request.conditions(call.project.id)
    query = with_transcripts().where(*(filters or [UtteranceRow.project_id == call.project_id]))
    query = query.where(unindexed(HumanTranscriptRow.id).is_not(None), UtteranceRow.id > after)
    query = query.order_by(UtteranceRow.id).limit(request.limit + 1)
    column = unindexed(kind) if filters else kind
    return [plain_line(*row) for own in kinds for row in call.session.execute(query.where(column == own))]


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
