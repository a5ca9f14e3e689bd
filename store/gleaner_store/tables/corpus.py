"""What users bring: recordings, their utterances and transcripts, and resources."""

from typing import Any, Literal, TypeAlias

from sqlalchemy import (
    ForeignKey,
    Index,
    UniqueConstraint,
    false,
)
from sqlalchemy.orm import Mapped, mapped_column

from gleaner_engine.corpus.batch import Role, SourceKind
from gleaner_engine.recipes.runner import Json
from gleaner_store.tables.columns import LASTING_IDS, CreatedAt, Id, ProjectId, Row, Sha256

Mark: TypeAlias = Literal["not-speech", "other-language"]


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
        Index(None, "project_id", "aside", "id"),
        Index(None, "project_id", "reviewed", "id"),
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
    source: Mapped[str | None]
    """The name of the annotation file that a revision of it would replace this by."""
    is_overlapped: Mapped[bool] = mapped_column(default=False, server_default=false())
    alone: Mapped[bool] = mapped_column(default=False, server_default=false())
    """As in `Span`."""
    is_cut: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Whether a round retired it by cutting it into the utterances that now stand in its time."""
    aside: Mapped[Literal["not-speech", "other-language", "moved", "offered"] | None]
    """Why review leaves it no role: a mark, new boundaries, or being a clip that is yet to be cut out."""
    reviewed: Mapped[Literal["biased", "unbiased"] | None]
    """Review took it from the pool. It is biased if what a model said of it may be why."""
    revision: Mapped[int] = mapped_column(default=0, server_default="0")
    """Counts what people have done to it, for If-Match."""

    @property
    def mark(self) -> Mark | None:
        return self.aside if self.aside in ("not-speech", "other-language") else None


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
    """It follows the project's normalising."""
    text_as_typed: Mapped[str]
    is_undone: Mapped[bool] = mapped_column(default=False, server_default=false())
    """It no longer counts. It stays, since a model may have learned from it."""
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
    original: Mapped[Sha256 | None]
    """The file as it was given. The first release kept none."""
    normalising: Mapped[Json | None]
    """The setting that `digest` was made with. None stands for the default."""


class SourceRow(Row):
    """A user's own ELAN, TextGrid or subtitle file. Append-only: the newest of a recording counts."""

    __tablename__ = "sources"
    __table_args__ = (Index(None, "recording_id"), LASTING_IDS)

    id: Mapped[Id]
    batch_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"))
    recording_id: Mapped[int] = mapped_column(ForeignKey("recordings.id"))
    file: Mapped[str]
    digest: Mapped[Sha256]
    kind: Mapped[SourceKind]
    offset_ms: Mapped[int]
    tiers: Mapped[list[Any]]


class NormalisingRow(Row):
    """A project that has none takes the default."""

    __tablename__ = "normalisings"

    project_id: Mapped[ProjectId] = mapped_column(primary_key=True)
    setting: Mapped[Json]
