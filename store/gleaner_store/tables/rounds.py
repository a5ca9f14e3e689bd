"""Rounds, and the transcripts that they give."""

from typing import Any

from sqlalchemy import (
    ForeignKey,
    ForeignKeyConstraint,
    Index,
)
from sqlalchemy.orm import Mapped, mapped_column

from gleaner_engine.recipes.runner import Json
from gleaner_store.tables.columns import ProjectId, Row, Sha256


class RoundRow(Row):
    """What a round started from, and ended with. It has its job's id."""

    __tablename__ = "rounds"
    __table_args__ = (Index(None, "project_id", "is_published", "id"),)

    id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), primary_key=True, autoincrement=False)
    project_id: Mapped[ProjectId]
    corpus: Mapped[Sha256]
    start_model: Mapped[Sha256 | None]
    promotion_id: Mapped[int | None]
    """The project's latest promotion when the round began."""
    final_model: Mapped[Sha256 | None]
    """The model whose transcripts it gave."""
    promise: Mapped[Json | None]
    """The thresholds that its transcripts need at each error."""
    max_error: Mapped[float | None]
    selected_ms: Mapped[int | None]
    """While it is the last round, how much of the pool is selected. Early releases didn't count."""
    is_partial: Mapped[bool] = mapped_column(default=False)
    """It left out some of the pool, so earlier rounds' transcripts of that still stand."""
    is_published: Mapped[bool] = mapped_column(default=False)
    """Transcripts are written a shard at a time, and are shown only once all are there."""


class HypothesisRow(Row):
    """What a round's final model heard in an utterance."""

    __tablename__ = "hypotheses"

    round_id: Mapped[int] = mapped_column(ForeignKey("rounds.id"), primary_key=True)
    utterance_id: Mapped[int] = mapped_column(ForeignKey("utterances.id"), primary_key=True, index=True)
    text: Mapped[str]
    words: Mapped[list[Any]]
    """For each word: its spelling, units, start and end in milliseconds."""


def of_a_hypothesis() -> ForeignKeyConstraint:
    return ForeignKeyConstraint(
        ["round_id", "utterance_id"], ["hypotheses.round_id", "hypotheses.utterance_id"], ondelete="CASCADE"
    )


class ConfidenceRow(Row):
    __tablename__ = "confidences"
    __table_args__ = (of_a_hypothesis(), Index(None, "round_id", "line"))

    round_id: Mapped[int] = mapped_column(primary_key=True)
    utterance_id: Mapped[int] = mapped_column(primary_key=True)
    line: Mapped[float]
    best_word: Mapped[float]
    words: Mapped[list[Any]]


class SelectionRow(Row):
    """Whether a line and each of its words is worth training on, as reasons."""

    __tablename__ = "selections"
    __table_args__ = (of_a_hypothesis(),)

    round_id: Mapped[int] = mapped_column(primary_key=True)
    utterance_id: Mapped[int] = mapped_column(primary_key=True)
    line: Mapped[str]
    words: Mapped[list[Any]]


class NoiseRow(Row):
    """The signal-to-noise ratio of a recording, as a search for units measured it."""

    __tablename__ = "noise_levels"

    round_id: Mapped[int] = mapped_column(ForeignKey("rounds.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    audio: Mapped[str] = mapped_column(index=True)
    channel: Mapped[int]
    role: Mapped[str]
    seconds: Mapped[float]
    nist_db: Mapped[float | None]
    wada_db: Mapped[float | None]
