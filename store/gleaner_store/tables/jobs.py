"""The ledger of jobs, the workers that take them, and the state of the installation."""

from datetime import datetime
from typing import Any, Literal, TypeAlias

from sqlalchemy import (
    ForeignKey,
    Index,
    false,
)
from sqlalchemy.orm import Mapped, mapped_column

from gleaner_engine.recipes.runner import Json
from gleaner_store.tables.columns import LASTING_IDS, CreatedAt, Id, ProjectId, Row, Sha256

JobKind: TypeAlias = Literal[
    "batch", "round", "export", "transcription", "check", "comparison", "borrowing", "step"
]
JobState: TypeAlias = Literal["waiting", "queued", "running", "succeeded", "failed", "cancelled"]


class JobRow(Row):
    """A job that users see, or one step of a round, which they don't."""

    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "project_id", "parent_id", "id"),
        Index(None, "project_id", "key"),
        Index(None, "parent_id", "state", "id"),
        Index(None, "state", "due_at"),
        LASTING_IDS,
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
    is_for_gpu: Mapped[bool] = mapped_column(default=False, server_default=false())
    """It goes to the GPU queue while there is a GPU worker."""

    progress: Mapped[float] = mapped_column(default=0.0)
    stage: Mapped[str | None]
    stages: Mapped[list[Any] | None]
    """The `label` and `started_at` of each stage that a round has begun."""
    stage_to: Mapped[float] = mapped_column(default=0.0)
    step_share: Mapped[float] = mapped_column(default=0.0)
    """How much of a round's progress each step of its present stage is worth."""
    steps_left: Mapped[int] = mapped_column(default=0)

    created_at: Mapped[CreatedAt]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class WorkerRow(Row):
    """A worker that is alive, or was until a moment ago."""

    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    gpu: Mapped[str | None]
    """The name of the GPU that it took."""
    heartbeats: Mapped[int] = mapped_column(default=0)
    started_at: Mapped[CreatedAt]


class InstallationRow(Row):
    """The one row that ties a database to its storage."""

    __tablename__ = "installation"

    name: Mapped[str] = mapped_column(primary_key=True)
    """Random. The storage holds it too."""
    collections_asked: Mapped[int] = mapped_column(default=0)
    collections_done: Mapped[int] = mapped_column(default=0)
    collected_at: Mapped[CreatedAt]
