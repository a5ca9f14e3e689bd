"""Corrections, the review queue, who has which of its lines, and the audit."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from gleaner_engine.selection.review import Purpose
from gleaner_store.tables.columns import LASTING_IDS, CreatedAt, Id, ProjectId, Row
from gleaner_store.tables.corpus import Mark


class CorrectionRow(Row):
    """Append-only: what a person did to an utterance, and what it takes to undo that."""

    __tablename__ = "corrections"
    __table_args__ = (
        Index(None, "project_id", "id"),
        Index(None, "project_id", "created_at"),
        LASTING_IDS,
    )

    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    utterance_id: Mapped[int] = mapped_column(ForeignKey("utterances.id"), index=True)
    """The one that it left in that place."""
    action: Mapped[Literal["corrected", "marked", "undid"]]
    transcript_id: Mapped[int | None] = mapped_column(ForeignKey("human_transcripts.id"), index=True)
    mark: Mapped[Mark | None]
    speaker: Mapped[str | None]
    author: Mapped[str]
    reviewer: Mapped[str]
    edits: Mapped[list[Any]]
    """Each utterance that it changed, with its state before and after. The one asked for comes first."""
    is_undone: Mapped[bool] = mapped_column(default=False)
    """The one column that changes."""
    created_at: Mapped[CreatedAt]


class QueueRow(Row):
    """A project's queue was ranked, and how much has happened since."""

    __tablename__ = "review_queues"

    project_id: Mapped[ProjectId] = mapped_column(primary_key=True)
    round_id: Mapped[int]
    """The last round at the time, or 0."""
    corrections: Mapped[int]
    is_stale: Mapped[bool]
    changes: Mapped[int] = mapped_column(default=0, server_default="0")
    """How often it was made stale, by which a ranking knows that it was overtaken."""


class AskRow(Row):
    __tablename__ = "review_asks"

    project_id: Mapped[ProjectId] = mapped_column(primary_key=True)
    place: Mapped[int] = mapped_column(primary_key=True)
    utterance_id: Mapped[int] = mapped_column(ForeignKey("utterances.id"), index=True)
    purpose: Mapped[Purpose]
    merits: Mapped[list[Any]]
    expected_errors: Mapped[float]
    """In words."""


class HoldRow(Row):
    """A reviewer was given a line. It outlasts its hold, to say what they saw, and why."""

    __tablename__ = "review_holds"
    __table_args__ = (Index(None, "project_id", "until"),)

    utterance_id: Mapped[int] = mapped_column(ForeignKey("utterances.id"), primary_key=True)
    author: Mapped[str] = mapped_column(primary_key=True)
    reviewer: Mapped[str] = mapped_column(primary_key=True)
    project_id: Mapped[ProjectId]
    round_id: Mapped[int]
    """Its queue's."""
    purpose: Mapped[Purpose | None]
    revision: Mapped[int]
    until: Mapped[datetime]
    is_skipped: Mapped[bool]


class AuditRow(Row):
    """A selected line that was drawn by lot, against what a person now says of it."""

    __tablename__ = "audits"
    __table_args__ = (LASTING_IDS,)

    id: Mapped[Id]
    round_id: Mapped[int] = mapped_column(ForeignKey("rounds.id"), index=True)
    utterance_id: Mapped[int] = mapped_column(ForeignKey("utterances.id"), index=True)
    """It follows a change of boundaries."""
    heard_id: Mapped[int]
    """The utterance that the round heard."""
    max_error: Mapped[float]
    """What the selection that it was drawn from promised. A person can change a round's."""
    level: Mapped[Literal["line", "word"]]
    words: Mapped[int]
    errors: Mapped[int]
    expected_errors: Mapped[float]
