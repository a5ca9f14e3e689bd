"""The tables. Every change here needs a migration in `gleaner_migrations`."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal, TypeAlias

from sqlalchemy import (
    JSON,
    BigInteger,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    MetaData,
    String,
    Text,
    TypeDecorator,
    UniqueConstraint,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from gleaner_engine.corpus.batch import Role
from gleaner_engine.recipes.runner import Json

JobKind: TypeAlias = Literal["batch", "round", "step"]
JobState: TypeAlias = Literal["waiting", "queued", "running", "succeeded", "failed", "cancelled"]

MAX_ID = 2**63 - 1


def now() -> datetime:
    return datetime.now(UTC)


class UtcTime(TypeDecorator[datetime]):
    """SQLite forgets time zones, so every database holds naive UTC."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


Id = Annotated[int, mapped_column(primary_key=True)]
ProjectId = Annotated[int, mapped_column(ForeignKey("projects.id"))]
Sha256 = Annotated[str, mapped_column(String(64))]
CreatedAt = Annotated[datetime, mapped_column(default=now)]

# Ids are public and give the order of events, so SQLite must never hand one out twice.
_LASTING_IDS = {"sqlite_autoincrement": True}


class Row(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map = {  # noqa: RUF012
        int: BigInteger().with_variant(Integer(), "sqlite"),
        float: Double(),
        str: Text(),
        datetime: UtcTime(),
        Json: JSON(none_as_null=True),
        list[Any]: JSON(),
        Literal: String(16),
    }


class ProjectRow(Row):
    __tablename__ = "projects"
    __table_args__ = (UniqueConstraint("name"), _LASTING_IDS)

    id: Mapped[Id]
    name: Mapped[str]
    created_at: Mapped[CreatedAt]


class KeyRow(Row):
    __tablename__ = "api_keys"
    __table_args__ = (UniqueConstraint("name"), UniqueConstraint("digest"), _LASTING_IDS)

    id: Mapped[Id]
    name: Mapped[str]
    digest: Mapped[Sha256]
    created_at: Mapped[CreatedAt]


class JobRow(Row):
    """A batch or a round, which users see, or one step of a round, which they don't."""

    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "project_id", "parent_id", "id"),
        Index(None, "project_id", "key"),
        Index(None, "parent_id", "state"),
        Index(None, "state", "due_at"),
        _LASTING_IDS,
    )

    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    parent_id: Mapped[int | None] = mapped_column(ForeignKey("jobs.id"))
    kind: Mapped[JobKind]
    key: Mapped[Sha256 | None]
    """Of a step's call."""
    request: Mapped[Json] = mapped_column(deferred=True)
    state: Mapped[JobState]
    result: Mapped[Json | None] = mapped_column(deferred=True)
    error: Mapped[str | None]

    attempt: Mapped[int] = mapped_column(default=0)
    """Counts claims. Only the latest may commit."""
    failures: Mapped[int] = mapped_column(default=0)
    heartbeats: Mapped[int] = mapped_column(default=0)
    worker: Mapped[str | None]
    due_at: Mapped[datetime | None]
    """When the sweeper is to send a job that was put back."""

    progress: Mapped[float] = mapped_column(default=0.0)
    stage: Mapped[str | None]
    stage_to: Mapped[float] = mapped_column(default=0.0)
    step_share: Mapped[float] = mapped_column(default=0.0)
    """How much of a round's progress each step of its present stage is worth."""
    steps_left: Mapped[int] = mapped_column(default=0)

    created_at: Mapped[CreatedAt]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class RecordingRow(Row):
    __tablename__ = "recordings"
    __table_args__ = (UniqueConstraint("project_id", "digest"), _LASTING_IDS)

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
        _LASTING_IDS,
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
    __table_args__ = (Index(None, "recording_id", "channel", "start_ms", "end_ms"), _LASTING_IDS)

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
    __table_args__ = (UniqueConstraint("project_id", "kind", "digest"), _LASTING_IDS)

    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    batch_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"))
    """The last batch that brought it."""
    kind: Mapped[Literal["text", "lexicon", "arpa"]]
    digest: Mapped[Sha256]
    file: Mapped[str]
    size: Mapped[int]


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
    is_partial: Mapped[bool] = mapped_column(default=False)
    """It left out some of the pool, so earlier rounds' transcripts of that still stand."""
    is_published: Mapped[bool] = mapped_column(default=False)
    """Transcripts are written a shard at a time, and are shown only once all are there."""


class ModelRow(Row):
    __tablename__ = "model_versions"
    __table_args__ = (
        UniqueConstraint("project_id", "digest"),
        UniqueConstraint("project_id", "version"),
        _LASTING_IDS,
    )

    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    version: Mapped[int]
    digest: Mapped[Sha256]
    round_id: Mapped[int | None] = mapped_column(ForeignKey("rounds.id"))
    """None if it was uploaded."""
    recipe: Mapped[str]
    human_seconds: Mapped[float]
    machine_seconds: Mapped[float]
    created_at: Mapped[CreatedAt]


class ParentRow(Row):
    """By digest, since the parents of an uploaded model may arrive later, or never."""

    __tablename__ = "model_parents"

    model_id: Mapped[int] = mapped_column(ForeignKey("model_versions.id"), primary_key=True)
    parent: Mapped[Sha256] = mapped_column(primary_key=True)


class PromotionRow(Row):
    """Append-only. The newest names a project's current model."""

    __tablename__ = "promotions"
    __table_args__ = (Index(None, "project_id", "id"), _LASTING_IDS)

    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    model_id: Mapped[int] = mapped_column(ForeignKey("model_versions.id"))
    round_id: Mapped[int | None] = mapped_column(ForeignKey("rounds.id"))
    """None if a person chose it."""
    created_at: Mapped[CreatedAt]


class EvaluationRow(Row):
    """A model's errors on one round's dev set."""

    __tablename__ = "evaluations"

    model_id: Mapped[int] = mapped_column(ForeignKey("model_versions.id"), primary_key=True)
    round_id: Mapped[int] = mapped_column(ForeignKey("rounds.id"), primary_key=True)
    word_errors: Mapped[int]
    words: Mapped[int]
    character_errors: Mapped[int]
    characters: Mapped[int]


class HypothesisRow(Row):
    """What a round's final model heard in an utterance."""

    __tablename__ = "hypotheses"

    round_id: Mapped[int] = mapped_column(ForeignKey("rounds.id"), primary_key=True)
    utterance_id: Mapped[int] = mapped_column(ForeignKey("utterances.id"), primary_key=True, index=True)
    text: Mapped[str]
    words: Mapped[list[Any]]
    """For each word: its spelling, units, start and end in milliseconds."""


def _of_a_hypothesis() -> ForeignKeyConstraint:
    return ForeignKeyConstraint(
        ["round_id", "utterance_id"], ["hypotheses.round_id", "hypotheses.utterance_id"], ondelete="CASCADE"
    )


class ConfidenceRow(Row):
    __tablename__ = "confidences"
    __table_args__ = (_of_a_hypothesis(), Index(None, "round_id", "line"))

    round_id: Mapped[int] = mapped_column(primary_key=True)
    utterance_id: Mapped[int] = mapped_column(primary_key=True)
    line: Mapped[float]
    best_word: Mapped[float]
    words: Mapped[list[Any]]


class SelectionRow(Row):
    """Whether a line and each of its words is worth training on, as reasons."""

    __tablename__ = "selections"
    __table_args__ = (_of_a_hypothesis(),)

    round_id: Mapped[int] = mapped_column(primary_key=True)
    utterance_id: Mapped[int] = mapped_column(primary_key=True)
    line: Mapped[str]
    words: Mapped[list[Any]]
