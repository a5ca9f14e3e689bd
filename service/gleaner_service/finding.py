"""Use cases: searching transcripts for a text, finding a word in the audio, and a line's alternatives."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import ColumnElement, func, select

from gleaner_engine.corpus.normalising import Normaliser
from gleaner_engine.search.rivals import alternatives
from gleaner_engine.search.spotting import SURE, Match, as_whole_words, places, wanted_text
from gleaner_service.cursors import read_cursor, unindexed, write_cursor
from gleaner_service.errors import Conflict
from gleaner_service.finding_views import Alternative, Alternatives, Hit, Hits
from gleaner_service.lines import Line, current_lines
from gleaner_service.operations import Call, operation
from gleaner_service.recordings import UtteranceFilters
from gleaner_service.requests import InProject, Limit, Page, Text, UtteranceId
from gleaner_service.transcripts import Confidence, MaxError
from gleaner_service.views import TranscriptLine, Transcripts
from gleaner_store.corpus import normalising_of, with_transcripts
from gleaner_store.rounds import standing_rounds
from gleaner_store.spots import NotIndexed, Position, likeliest_lines, with_rivals
from gleaner_store.tables.columns import MAX_ID
from gleaner_store.tables.corpus import HumanTranscriptRow, UtteranceRow
from gleaner_store.tables.rounds import HypothesisRow

WINDOW = 10_000
"""The most lines of each role that one request reads through, so that none takes long."""
_ROLES = {"machine": ("pool",), "human": ("seed", "dev"), None: ("pool", "seed", "dev")}
_AMONG_PEOPLES = 0
"""Stands for the round in a cursor that has not reached the model's lines."""


class SearchTranscripts(UtteranceFilters):
    text: Text
    """It is normalised as transcripts are, so case and punctuation don't count."""
    whole_words: bool = False
    origin: Literal["machine", "human"] | None = None
    selected: bool | None = None
    max_error: MaxError = None


class FindWord(Page, InProject):
    word: Text = Field(max_length=100)
    """A word or two, which no text needs to have held."""
    origin: Literal["machine", "human"] | None = None
    min_score: Confidence = 0
    limit: Limit = 50


@operation("reader")
def search_transcripts(call: Call, request: SearchTranscripts) -> Transcripts:
    """The lines that hold a text, oldest first. A page may be short or empty, and still not be the last."""
    [after] = read_cursor(request.cursor, 1) if request.cursor else [0]
    ids, last = _lines_holding(call, request, after)
    lines = current_lines(call.session, call.project.id, ids, request.max_error)
    items = [lines[key].view(TranscriptLine) for key in ids]
    return Transcripts(
        items=[line for line in items if request.selected in (None, line.selected)],
        next_cursor=None if last is None else write_cursor(last),
    )


@operation("reader")
def find_word(call: Call, request: FindWord) -> Hits:
    """Where a word is said: in people's lines, and then in the pool's lattices, likeliest first."""
    round_id, score, after = read_cursor(request.cursor, 3) if request.cursor else (_AMONG_PEOPLES, 0, 0)
    word, items = _normalised(call, request.word), []
    if round_id == _AMONG_PEOPLES and request.origin != "machine":
        search = SearchTranscripts(
            project=request.project, text=request.word, whole_words=True, origin="human", limit=request.limit
        )
        ids, last = _lines_holding(call, search, after)
        lines = current_lines(call.session, call.project.id, ids)
        items = [_hit(lines[key], ()) for key in ids]
        if last is not None or request.origin == "human":
            return Hits(items=items, next_cursor=None if last is None else write_cursor(round_id, 0, last))

    rounds = standing_rounds(call.session, call.project.id, round_id or MAX_ID)
    if not rounds:
        return Hits(items=items, next_cursor=None)
    start = Position(score, after) if round_id else Position(SURE**2 + 1, 0)
    try:
        found, end = likeliest_lines(
            call.session, rounds, word, start, request.limit - len(items), request.min_score
        )
    except NotIndexed as error:
        raise Conflict(
            "The words of these transcripts are not indexed: they are from an earlier release, or later "
            "rounds have taken their place. Search again without a cursor, or start a round."
        ) from error
    lines = current_lines(call.session, call.project.id, list(found))
    items += [_hit(lines[key], matches) for key, matches in found.items()]
    return Hits(items=items, next_cursor=end and write_cursor(rounds[0].id, *end))


@operation("reader")
def list_alternatives(call: Call, request: UtteranceId) -> Alternatives:
    """What else the model nearly heard in place of each word of its line. A person's line has none."""
    rounds = standing_rounds(call.session, call.project.id)
    heard = with_rivals(call.session, rounds, [request.id]).get(request.id)
    found = alternatives(heard.hypothesis) if heard and heard.row.role == "pool" else []
    return Alternatives(items=[Alternative.model_validate(own, from_attributes=True) for own in found])


def _normalised(call: Call, text: str) -> str:
    return wanted_text(text, Normaliser(normalising_of(call.session, call.project.id)))


def _lines_holding(call: Call, request: SearchTranscripts, after: int) -> tuple[list[int], int | None]:
    """Their ids in order, and the id to go on after, if there are more lines to read."""
    session, text = call.session, _normalised(call, request.text)
    text = as_whole_words(text) if request.whole_words else text
    filters = request.conditions(call.project.id)
    role_of = unindexed(UtteranceRow.role) if filters else UtteranceRow.role
    scope = [*(filters or [UtteranceRow.project_id == call.project_id]), UtteranceRow.id > after]
    ids = select(UtteranceRow.id).where(*scope).order_by(UtteranceRow.id)
    roles = _ROLES[request.origin]
    ends = [session.scalar(ids.where(role_of == role).offset(WINDOW).limit(1)) for role in roles]
    end = min(filter(None, ends), default=MAX_ID)

    newest_text = (
        select(HypothesisRow.text)
        .where(HypothesisRow.round_id.in_([own.id for own in standing_rounds(session, call.project.id)]))
        .where(HypothesisRow.utterance_id == UtteranceRow.id)
        .order_by(HypothesisRow.round_id.desc())
        .limit(1)
    )
    typed = with_transcripts().with_only_columns(UtteranceRow.id).where(*scope).order_by(UtteranceRow.id)
    queries = {True: ids.where(_holds(newest_text.scalar_subquery(), text))}
    queries[False] = typed.where(_holds(HumanTranscriptRow.text, text))
    found = sorted(
        key
        for role in roles
        for key in session.scalars(
            queries[role == "pool"].where(role_of == role, UtteranceRow.id < end).limit(request.limit + 1)
        )
    )
    if len(found) > request.limit:
        return found[: request.limit], found[request.limit - 1]
    return found, None if end == MAX_ID else end - 1


def _holds(column: Any, text: str) -> ColumnElement[bool]:
    """Not by LIKE, to which some characters are wild, and which ignores case in one database only."""
    return func.replace(" " + column + " ", text, "\t").contains("\t")


def _hit(line: Line, matches: Sequence[Match]) -> Hit:
    found = places(matches)
    ids = {"id": line.row.id, "recording_id": line.row.recording_id}
    return Hit.model_validate(
        line.fields | ids | {"score": found[0]["score"] if found else 1, "places": found}
    )
