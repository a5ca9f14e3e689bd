"""Use cases: reading, correcting and marking one utterance's transcript, and undoing that."""

import re
import unicodedata
from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from gleaner_engine.corpus.spans import SLACK_MS, Coverage
from gleaner_engine.corpus.utterance import Span
from gleaner_engine.errors import InputError
from gleaner_service.errors import Changed, Conflict
from gleaner_service.history import change_of, changes_made
from gleaner_service.lines import L, current_lines
from gleaner_service.operations import Call, operation
from gleaner_service.recordings import require_standing
from gleaner_service.requests import Text, UtteranceId
from gleaner_service.review import AsReviewer, Reviewer, etag_of, review_fields
from gleaner_service.review_views import Change, CorrectedLine, ReviewLine
from gleaner_store.audits import update_audit
from gleaner_store.corpus import correct, span_of, transcript_of
from gleaner_store.edits import Edit, overlapping
from gleaner_store.hypotheses import heard_in
from gleaner_store.review_queue import note_correction
from gleaner_store.rounds import standing_rounds
from gleaner_store.tables.columns import now
from gleaner_store.tables.corpus import HumanTranscriptRow, Mark, RecordingRow, UtteranceRow
from gleaner_store.tables.review import CorrectionRow

_SHORTEST_MS = 100


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    if re.search("[\0-\x1f\x7f\ufffe\uffff]", line):
        raise ValueError("it must not hold control characters")
    return line


Typed = Annotated[str, Field(max_length=200_000), AfterValidator(_one_line)]
Name = Annotated[
    str, Field(max_length=256), AfterValidator(lambda name: unicodedata.normalize("NFC", _one_line(name)))
]
Seconds = Annotated[float, Field(ge=0, le=1e7)]


class UndoCorrection(AsReviewer, UtteranceId):
    if_match: Text | None = None
    """The line's `etag`. If someone has changed the line since, nothing is done."""


class CorrectTranscript(UndoCorrection):
    text: Typed | None = Field(default=None, examples=["what is said"])
    mark: Mark | None = None
    """In place of `text`: it leaves the pool, and is neither trained on nor exported."""
    speaker: Name | None = None
    """An empty one means that nobody is named."""
    start: Seconds | None = None
    end: Seconds | None = None
    """New boundaries, in seconds of the recording. What is left out stays as it is."""

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if bool(self.text) == bool(self.mark):
            raise ValueError('give either a `text` that is not empty, or a `mark` such as "not-speech"')
        return self


@operation("reader")
def read_transcript(call: Call, request: UtteranceId) -> ReviewLine:
    """A person's if there is one, and otherwise the last model's."""
    return _view(call.session, _current(call.find(UtteranceRow, request.id, "utterance")), ReviewLine)


@operation("editor", writes=True)
def correct_transcript(call: Call, request: CorrectTranscript) -> CorrectedLine:
    """A person's transcript, or a mark. A line of the pool joins the seed, and one of dev stays there."""
    session, me = call.session, Reviewer.of(call, request)
    was = call.find(UtteranceRow, request.id, "utterance")
    hold, last = me.hold_on(session, was), _last(session, was)
    if not (last and _is_repeated(session, last, me, request)):
        _check_match(session, was, request.if_match)
    span = _asked_span(session, _current(was), request)
    speaker = was.speaker if request.speaker is None else request.speaker or None
    typed = transcript_of(session, was) if was.role in ("seed", "dev") else None
    present = typed.text_as_typed if typed else None, was.mark, was.speaker, span_of(was)
    if present == (request.text or None, request.mark, speaker, span):
        return _view(session, was, CorrectedLine, replaced=None)
    is_blind, is_anothers = request.if_match is None, last is not None and _is_anothers(last, me)
    # People who share a key and give no name can't be told apart, and only an etag shows what one has seen.
    may_be_unseen = is_anothers or (is_blind and not me.name)
    replaced = _change(session, last) if last and may_be_unseen and _counts(session, last) else None
    if replaced and is_anothers and is_blind and hold and hold.revision != was.revision:
        raise Conflict(f"{_news(session, was)} Read it again, and send its etag as If-Match to replace that.")

    edit = Edit(session, was.project_id)
    edit.touch(was)
    if was.mark:
        edit.restore(was, _before_marks(session, was))
        if not was.is_overlapped and any(own.role != "pool" for own in overlapping(session, was, span)):
            raise Conflict("Another line has been transcribed over it since it was marked.")
    asked = hold or me.hold_of_key_on(session, was)
    is_pool, purpose = was.role == "pool", asked and asked.purpose
    is_heard = is_pool and bool(heard_in(session, standing_rounds(session, was.project_id), [was.id]))
    was.speaker = speaker
    row = was if span == span_of(was) else edit.move(was, span)
    if request.mark:
        row.role, row.reviewed, row.aside = None, None, request.mark
    elif request.text:
        correct(session, row, request.text, is_biased=is_heard and purpose not in ("calibration", "variety"))
    _record(session, me, "marked" if request.mark else "corrected", row, edit.finish())
    update_audit(session, was, row, asked.round_id if asked and is_pool and purpose == "audit" else None)
    if hold:
        hold.until, hold.revision = now(), was.revision
    return _view(session, row, CorrectedLine, replaced=replaced)


@operation("editor", writes=True)
def undo_correction(call: Call, request: UndoCorrection) -> ReviewLine:
    """Take back its last correction that stands. The answer has the old `id` if boundaries go back too."""
    session, me = call.session, Reviewer.of(call, request)
    row = call.find(UtteranceRow, request.id, "utterance")
    _check_match(session, row, request.if_match)
    last = _last(session, _current(row))
    if last is None or not _counts(session, last):
        raise Conflict(f"Utterance {row.id} has no correction to undo. What was uploaded can be corrected.")
    if request.if_match is None and _is_anothers(last, me):
        raise Conflict(f"{_news(session, row)} To undo that, send its etag as If-Match.")
    states = {session.get_one(UtteranceRow, key): (before, after) for key, before, after in last.edits}
    for own, (before, after) in states.items():
        is_back = before["role"] and not after["role"] and not before["is_overlapped"]
        if (own.role, own.aside) != (after["role"], after["aside"]) or (
            is_back and any(other not in states for other in overlapping(session, own))
        ):
            raise Conflict("The audio around it has been cut or corrected since. Correct it again instead.")

    edit = Edit(session, row.project_id)
    for own, (before, _) in states.items():
        edit.restore(own, before)
    last.is_undone = True
    if last.transcript_id:
        session.get_one(HumanTranscriptRow, last.transcript_id).is_undone = True
    restored = next(iter(states))
    _record(session, me, "undid", restored, edit.finish())
    update_audit(session, row, restored)
    return _view(session, restored, ReviewLine)


def _current(row: UtteranceRow) -> UtteranceRow:
    return row if row.mark else require_standing(row)


def _view(session: Session, row: UtteranceRow, kind: type[L], **more: Any) -> L:
    return current_lines(session, row.project_id, [row.id])[row.id].view(kind, **review_fields(row), **more)


def _check_match(session: Session, row: UtteranceRow, if_match: str | None) -> None:
    """A tag counts with or without its quotes, and when a proxy has made it weak."""
    tags = {tag.strip().removeprefix("W/").strip('"') for tag in (if_match or "").split(",")}
    if if_match is not None and tags.isdisjoint({"*", etag_of(row).strip('"')}):
        raise Changed(f"{_news(session, row)} Nothing was changed. Read it again.")


def _is_repeated(session: Session, last: CorrectionRow, me: Reviewer, request: CorrectTranscript) -> bool:
    """The answer was lost, and the request has come again with the etag that it outdated itself."""
    if request.if_match is None or _is_anothers(last, me) or not _counts(session, last):
        return False
    made = _change(session, last)
    asked = (request.speaker, made.speaker or ""), (request.start, made.start), (request.end, made.end)
    is_same = (request.text or None, request.mark) == (made.text, made.mark)
    return is_same and all(given in (None, present) for given, present in asked)


def _news(session: Session, row: UtteranceRow) -> str:
    last = _last(session, row)
    if last is None or not _counts(session, last):
        return f"Utterance {row.id} is not as it was when you read it."
    return f"{last.reviewer or last.author} has {last.action} utterance {row.id}."


def _asked_span(session: Session, row: UtteranceRow, request: CorrectTranscript) -> Span:
    old = span_of(row)
    start_ms = row.start_ms if request.start is None else round(1000 * request.start)
    end_ms = row.end_ms if request.end is None else round(1000 * request.end)
    if (start_ms, end_ms) == (row.start_ms, row.end_ms):
        return old
    duration_ms = session.get_one(RecordingRow, row.recording_id).duration_ms
    if end_ms > duration_ms + SLACK_MS:
        raise InputError(f"`end` is past the end of the recording, at {duration_ms / 1000} s.")
    span = replace(old, start_ms=start_ms, end_ms=min(end_ms, duration_ms))
    if span.end_ms - span.start_ms < _SHORTEST_MS:
        raise InputError(f"`end` must be at least {_SHORTEST_MS / 1000} s after `start`.")
    if not Coverage([span]).overlaps(old):
        raise InputError(
            f"The boundaries must keep some of {row.start_ms / 1000} to {row.end_ms / 1000} s. "
            "They count from the start of the recording."
        )
    before = overlapping(session, row)
    for other in overlapping(session, row, span):
        if other.role != "pool" and (other not in before or span_of(other) == span):
            raise Conflict(
                f"It would overlap utterance {other.id}, from {other.start_ms / 1000} to "
                f"{other.end_ms / 1000} s, which a person has transcribed. Move that one's boundary first."
            )
    return span


def _standing(row: UtteranceRow) -> Select[CorrectionRow]:
    """Newest first."""
    query = select(CorrectionRow).filter_by(utterance_id=row.id, is_undone=False)
    return query.where(CorrectionRow.action != "undid").order_by(CorrectionRow.id.desc())


def _last(session: Session, row: UtteranceRow) -> CorrectionRow | None:
    return session.scalar(_standing(row).limit(1))


def _counts(session: Session, made: CorrectionRow) -> bool:
    """Whether no upload has taken its place."""
    row = session.get_one(UtteranceRow, made.utterance_id)
    typed = transcript_of(session, row) if row.role in ("seed", "dev") else None
    return (made.mark, made.transcript_id) == (row.mark, typed and typed.id)


def _is_anothers(made: CorrectionRow, me: Reviewer) -> bool:
    return Reviewer(made.author, made.reviewer) != me


def _change(session: Session, made: CorrectionRow) -> Change:
    return change_of(*session.execute(changes_made().where(CorrectionRow.id == made.id)).one())


def _before_marks(session: Session, row: UtteranceRow) -> dict[str, Any]:
    """The state in which it last had a role, under this id or an earlier one."""
    while True:
        for made in session.scalars(_standing(row)).all():
            key, before, _ = made.edits[0]
            if before["role"]:
                return dict(before)
            if key != row.id:
                break
        row = session.get_one(UtteranceRow, key)


def _record(session: Session, me: Reviewer, action: str, row: UtteranceRow, edits: list[Any]) -> None:
    typed = transcript_of(session, row) if row.role in ("seed", "dev") else None
    made = CorrectionRow(project_id=row.project_id, utterance_id=row.id, action=action, edits=edits)
    made.transcript_id, made.mark, made.speaker = typed.id if typed else None, row.mark, row.speaker
    made.author, made.reviewer = me.author, me.name
    session.add(made)
    note_correction(session, row)
