"""What a project should do next, and what that can be expected to gain."""

from dataclasses import dataclass
from math import ceil
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from gleaner_engine.selection.review import FIRST_SECONDS
from gleaner_service.cursors import unindexed
from gleaner_service.review_views import Advice
from gleaner_service.views import DevScore
from gleaner_store import ledger
from gleaner_store.corpus import has_recogniser
from gleaner_store.review_queue import seconds_to_calibrate
from gleaner_store.rounds import promise_of, start_of
from gleaner_store.tables.corpus import UtteranceRow
from gleaner_store.tables.jobs import JobRow
from gleaner_store.tables.review import AskRow
from gleaner_store.tables.rounds import RoundRow

_SITTING_SECONDS, _SITTING_LINES = 600, 300
_WORTH_A_ROUND = 0.15
"""The share by which the seed has grown."""
_POWERS = (0.1, 0.4)
"""Errors fall as a power of the transcribed audio. docs/review.md says how far the range holds."""


@dataclass(frozen=True)
class Standing:
    project_id: int
    seed_seconds: float
    pool_seconds: float
    left_seconds: float
    unlearned_seconds: float
    last: RoundRow | None
    score: DevScore | None
    """Of the last round's model."""


def advice_for(session: Session, project: Standing) -> Advice:
    for job in ledger.unfinished_jobs(session, project.project_id):
        if job.kind in ("batch", "round"):
            title = "A round is under way" if job.kind == "round" else "An upload is being read"
            return _advice("wait", title, "What to do next depends on how it ends.", job_id=job.id)
    if project.last is None:
        return _before_any_round(session, project)
    if not promise_of(project.last).is_calibrated:
        return _for_calibration(session, project)
    learned = max(project.seed_seconds - project.unlearned_seconds, 1)
    is_done = project.left_seconds < 1
    if project.unlearned_seconds >= min(_WORTH_A_ROUND * learned, 3 * _SITTING_SECONDS) and not is_done:
        reason = f"No model has yet learned from {_minutes(project.unlearned_seconds)} of corrections."
        return _advice(
            "start-round", "Start a round", reason, _lower(project.score, learned, project.seed_seconds)
        )
    if _has_new_batch(session, project.last):
        return _advice("start-round", "Start a round", "Files have been added since the last round began.")
    if is_done:
        return _advice("export", "Export the corpus", "All the audio is either selected or transcribed.")
    return _for_review(session, project, learned)


def _before_any_round(session: Session, project: Standing) -> Advice:
    if not project.pool_seconds and not project.seed_seconds:
        return _advice("upload", "Add recordings", "Bring the audio, with any transcripts that it has.")
    if not project.pool_seconds:
        return _advice("upload", "Add untranscribed recordings", "Gleaner has nothing to transcribe yet.")
    if project.seed_seconds >= FIRST_SECONDS or has_recogniser(session, project.project_id):
        gain = "Every recording gets a transcript. How good is known only once the round has measured it."
        return _advice("start-round", "Start the first round", "There is enough to learn from.", gain)
    wanted = min(FIRST_SECONDS - project.seed_seconds, project.pool_seconds)
    reason = "A first model needs about five minutes of transcribed speech. Review picks a varied set."
    gain = "After a round you correct a model's transcripts, instead of typing from nothing."
    return _advice("transcribe", f"Transcribe {_minutes(wanted)}", reason, gain, wanted)


def _for_calibration(session: Session, project: Standing) -> Advice:
    gain = "A round can then measure the error, and select what is good enough."
    if wanted := min(seconds_to_calibrate(session, project.project_id), project.pool_seconds):
        reason = "Nothing has been checked against a person's transcript, so no error can be promised."
        return _advice("calibrate", f"Correct {_minutes(wanted)}, drawn at random", reason, gain, wanted)
    return _advice(
        "start-round", "Start a round", "There is now enough checked speech to calibrate on.", gain
    )


def _for_review(session: Session, project: Standing, learned: float) -> Advice:
    head = (
        select(UtteranceRow.end_ms - UtteranceRow.start_ms, AskRow.expected_errors)
        .join_from(AskRow, UtteranceRow)
        .where(AskRow.project_id == project.project_id, unindexed(UtteranceRow.role) == "pool")
    )
    seconds = errors = 0.0
    for ms, expected in session.execute(head.order_by(AskRow.place).limit(_SITTING_LINES)):
        if seconds + ms / 1000 <= _SITTING_SECONDS:
            seconds, errors = seconds + ms / 1000, errors + expected
    gains = [f"By the model's own confidences, that fixes about {errors:.0f} words."] if errors >= 2 else []
    seconds = seconds or min(_SITTING_SECONDS, project.left_seconds)
    gains += filter(None, [_lower(project.score, learned, project.seed_seconds + seconds)])
    reason = "The queue starts with the lines that the next model has most to learn from."
    return _advice("review", f"Review {_minutes(seconds)} of audio", reason, " ".join(gains) or None, seconds)


def _has_new_batch(session: Session, last: RoundRow) -> bool:
    """A round waits for the batches before it, and may have taken later ones too."""
    later = select(JobRow.id).filter_by(
        project_id=last.project_id, parent_id=None, kind="batch", state="succeeded"
    )
    began = start_of(session, last)
    return session.scalar(later.where(JobRow.id > last.id, JobRow.finished_at > began).limit(1)) is not None


def _lower(score: DevScore | None, before_seconds: float, after_seconds: float) -> str | None:
    if score is None:
        return None
    least, most = (score.cer * (before_seconds / after_seconds) ** power for power in _POWERS)
    if score.cer - most < 0.2:
        return "That is too little new speech to change the error on the test set by much."
    return (
        f"The next round may lower the test set's character error from {score.cer:.1f}% to between "
        f"{most:.1f}% and {least:.1f}%. That is a rule of thumb from other corpora, not a measurement."
    )


def _minutes(seconds: float) -> str:
    minutes = max(ceil(seconds / 60 - 0.25), 1)
    return "about a minute" if minutes == 1 else f"{minutes} minutes"


def _advice(
    action: Any,
    title: str,
    reason: str,
    gain: str | None = None,
    seconds: float | None = None,
    job_id: int | None = None,
) -> Advice:
    minutes = None if seconds is None else round(seconds / 60, 1)
    return Advice(action=action, title=title, reason=reason, gain=gain, minutes=minutes, job_id=job_id)
