"""What finds words and explains the selection, and what checks and comparisons leave."""

from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from gleaner_engine.recipes.runner import Json
from gleaner_store.tables.columns import CreatedAt, ProjectId, Row
from gleaner_store.tables.rounds import of_a_hypothesis


class RivalsRow(Row):
    """The words of a line's lattice that are not in its transcript."""

    __tablename__ = "rivals"
    __table_args__ = (of_a_hypothesis(),)

    round_id: Mapped[int] = mapped_column(primary_key=True)
    utterance_id: Mapped[int] = mapped_column(primary_key=True)
    words: Mapped[list[Any]]
    """For each: its spelling, start and end in milliseconds, and posterior."""
    unseen: Mapped[list[Any]] = mapped_column(server_default="[]")
    """As in `Hypothesis`."""


class SpotRow(Row):
    """The index of words: the lines in which each spelling may be said, in order of that chance."""

    __tablename__ = "spots"
    __table_args__ = (
        of_a_hypothesis(),
        Index(None, "round_id", "utterance_id"),
        {"sqlite_with_rowid": False},
    )

    round_id: Mapped[int] = mapped_column(primary_key=True)
    spelling: Mapped[str] = mapped_column(primary_key=True)
    chance: Mapped[int] = mapped_column(primary_key=True)
    """In thousandths."""
    utterance_id: Mapped[int] = mapped_column(primary_key=True)


class CountsRow(Row):
    """What a round's transcripts are made of. A round from before words were indexed has none."""

    __tablename__ = "round_counts"

    round_id: Mapped[int] = mapped_column(
        ForeignKey("rounds.id", ondelete="CASCADE"), primary_key=True, autoincrement=False
    )
    letters: Mapped[str]
    """The commonest first."""
    units: Mapped[Json]
    """A `UnitTally`."""


class AllowedErrorRow(Row):
    """The error that a project's rounds promise, unless they are asked for another."""

    __tablename__ = "allowed_errors"

    project_id: Mapped[ProjectId] = mapped_column(primary_key=True)
    max_error: Mapped[float]
    created_at: Mapped[CreatedAt]


class FindingRow(Row):
    """What a check or a comparison found in a person's line."""

    __tablename__ = "findings"

    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    """The most striking line is the first."""
    utterance_id: Mapped[int] = mapped_column(ForeignKey("utterances.id"), index=True)
    transcript_id: Mapped[int] = mapped_column(ForeignKey("human_transcripts.id"), index=True)
    found: Mapped[Json]
