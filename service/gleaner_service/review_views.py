"""What review, corrections and the overview answer with. Their field names are public."""

from datetime import datetime
from typing import Literal

from gleaner_engine.selection.gain import Merit
from gleaner_engine.selection.review import Purpose
from gleaner_service.views import DevScore, TranscriptLine, View
from gleaner_store.tables.corpus import Mark


class ReviewLine(TranscriptLine):
    """A line as a reviewer gets it. One that no model has heard has no text, and a confidence of 0."""

    etag: str
    """Send it back as If-Match. It changes when a person changes the line, and not when a round does."""
    mark: Mark | None
    """Why a person set it aside, if one did."""
    purpose: Purpose | None
    """Why the queue asks for it. Only the queue's own answer says."""
    merits: list[Merit]
    """What ranked it, if its purpose is `gain`."""


class Review(View):
    items: list[ReviewLine]


class Change(View):
    """One thing that a person said about a stretch of a recording."""

    action: Literal["uploaded", "corrected", "marked", "undid"]
    utterance_id: int
    recording_id: int
    start: float
    end: float
    text: str | None
    """As typed."""
    mark: Mark | None
    speaker: str | None
    """Those three are as the change left them."""
    author: str | None
    """The name of the key that made it. An upload has its `batch_id` instead."""
    reviewer: str | None
    batch_id: int | None
    is_undone: bool
    created_at: datetime


class CorrectedLine(ReviewLine):
    """New boundaries give it a new `id`."""

    replaced: Change | None
    """The correction that this one took the place of, if it may be another reviewer's. `undo` restores it."""


class Changes(View):
    items: list[Change]
    next_cursor: str | None


class AuditedError(View):
    """Word errors in a random sample of what was selected. Errors are shares, from 0 to 1."""

    round_id: int | None
    """None for all rounds together."""
    level: Literal["line", "word"]
    """Selected words are audited only where no whole line is selected."""
    lines: int
    words: int
    measured: float
    low: float
    high: float
    """The measured error's 95% interval."""
    predicted: float
    """What the confidences of the same words expected."""
    promised: float


class Audit(View):
    current: AuditedError | None
    """Of the last round's selection, once any of it has been audited."""
    overall: AuditedError | None
    """Of every round's, at the level of the last that was audited."""
    items: list[AuditedError]
    """For each round and each error that it was cut at, oldest round first."""


class Hours(View):
    """They add up to the project's audio, less what was marked as not speech or another language."""

    people: float
    """The seed, with corrections, and dev."""
    selected: float
    """The pool's lines that are selected at the last round's error."""
    left: float


class RoundError(View):
    round_id: int
    model_id: int
    version: int
    human_seconds: float
    first: DevScore | None
    """Of the model that the round began with: the current one, or a new seed model."""
    final: DevScore | None


class Advice(View):
    action: Literal["upload", "transcribe", "wait", "start-round", "calibrate", "review", "export"]
    """`transcribe`, `calibrate` and `review` are all done in the review queue."""
    title: str
    reason: str
    gain: str | None
    """What to expect of it, and what that rests on."""
    minutes: float | None
    """Of audio to go through."""
    job_id: int | None
    """The job to wait for."""


class Overview(View):
    hours: Hours
    unlearned_seconds: float
    """What has been corrected since the last round began."""
    rounds: list[RoundError]
    """Oldest first."""
    max_error: float | None
    """What the last round promised. None if nothing is calibrated."""
    audit: Audit
    advice: Advice


class Characters(View):
    items: list[str]
    """Letters with their marks that a plain keyboard lacks, in NFC, the most used first."""
