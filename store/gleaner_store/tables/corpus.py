"""What users bring: recordings, their utterances and transcripts, and resources."""

from typing import Literal

from sqlalchemy import (
    ForeignKey,
    Index,
    UniqueConstraint,
)
from sqlalchemy.orm import Mapped, mapped_column

from gleaner_engine.corpus.batch import Role
from gleaner_engine.recipes.runner import Json
from gleaner_store.tables.columns import LASTING_IDS, CreatedAt, Id, ProjectId, Row, Sha256


class RecordingRow(Row):
    __tablename__ = "recordings"
    __table_args__ = (UniqueConstraint("project_id", "digest"), LASTING_IDS)

    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    batch_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"))
    digest: Mapped[Sha256]
    audio: Mapped[str]
    duration_ms: Mapped[int]


class UtteranceRow(Row):
    __tablename__ = "utterances"
    __table_args__ = (
        UniqueConstraint("recording_id", "channel", "start_ms", "end_ms"),
        Index(None, "project_id", "role"),
        LASTING_IDS,
    )

    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    batch_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"))
    """The batch that gave it its role."""
    recording_id: Mapped[int] = mapped_column(ForeignKey("recordings.id"))
    channel: Mapped[int]
    start_ms: Mapped[int]
    end_ms: Mapped[int]
    role: Mapped[Role | None]
    """None once another cut of its recording has taken its place."""
    speaker: Mapped[str | None]
    extras: Mapped[Json]
    """The uploader's own columns."""


class HumanTranscriptRow(Row):
    """Append-only, and anchored to the recording so that it outlives utterances. The newest counts."""

    __tablename__ = "human_transcripts"
    __table_args__ = (Index(None, "recording_id", "channel", "start_ms", "end_ms"), LASTING_IDS)

    id: Mapped[Id]
    batch_id: Mapped[int | None] = mapped_column(ForeignKey("jobs.id"))
    recording_id: Mapped[int] = mapped_column(ForeignKey("recordings.id"))
    channel: Mapped[int]
    start_ms: Mapped[int]
    end_ms: Mapped[int]
    text: Mapped[str]
    text_as_typed: Mapped[str]
    created_at: Mapped[CreatedAt]


class ResourceRow(Row):
    __tablename__ = "resources"
    __table_args__ = (UniqueConstraint("project_id", "kind", "digest"), LASTING_IDS)

    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    batch_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"))
    """The last batch that brought it."""
    kind: Mapped[Literal["text", "lexicon", "arpa"]]
    digest: Mapped[Sha256]
    file: Mapped[str]
    size: Mapped[int]
