"""Other recognisers' transcripts. They are kept apart from people's, and never count as theirs."""

from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from gleaner_store.tables.columns import Row


class GivenRow(Row):
    """What a file says of a recording. A later file of the same name takes its place."""

    __tablename__ = "given_transcripts"

    recording_id: Mapped[int] = mapped_column(ForeignKey("recordings.id"), primary_key=True)
    file: Mapped[str] = mapped_column(primary_key=True)
    batch_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), index=True)
    said: Mapped[list[Any]]
    """The fields of each `Said`, as it was written."""
