"""Transcripts of audio that was sent only to be transcribed, and is no part of a project's corpus."""

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from gleaner_engine.recipes.runner import Json
from gleaner_store.tables.columns import NO_BLOBS, Row, Sha256


class TranscribedLineRow(Row):
    __tablename__ = "transcribed_lines"
    __table_args__ = (NO_BLOBS,)

    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    recording: Mapped[Sha256]
    speaker: Mapped[str | None]
    line: Mapped[Json]
