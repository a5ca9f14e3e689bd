"""The index of words, a project's allowed error, and what checks and comparisons find."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _of_a_hypothesis(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        ["round_id", "utterance_id"],
        ["hypotheses.round_id", "hypotheses.utterance_id"],
        name=f"fk_{table}_round_id_utterance_id",
        ondelete="CASCADE",
    )


def upgrade() -> None:
    op.create_table(
        "rivals",
        sa.Column("round_id", _INTEGER, nullable=False),
        sa.Column("utterance_id", _INTEGER, nullable=False),
        sa.Column("words", sa.JSON(), nullable=False),
        _of_a_hypothesis("rivals"),
        sa.PrimaryKeyConstraint("round_id", "utterance_id", name="pk_rivals"),
    )
    op.create_table(
        "spots",
        sa.Column("round_id", _INTEGER, nullable=False),
        sa.Column("spelling", sa.Text(), nullable=False),
        sa.Column("chance", _INTEGER, nullable=False),
        sa.Column("utterance_id", _INTEGER, nullable=False),
        _of_a_hypothesis("spots"),
        sa.PrimaryKeyConstraint("round_id", "spelling", "chance", "utterance_id", name="pk_spots"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_spots_round_id_utterance_id", "spots", ["round_id", "utterance_id"])
    op.create_table(
        "round_counts",
        sa.Column("round_id", _INTEGER, autoincrement=False, nullable=False),
        sa.Column("letters", sa.Text(), nullable=False),
        sa.Column("units", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["round_id"], ["rounds.id"], name="fk_round_counts_round_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("round_id", name="pk_round_counts"),
    )
    op.create_table(
        "allowed_errors",
        sa.Column("project_id", _INTEGER, nullable=False),
        sa.Column("max_error", sa.Double(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_allowed_errors_project_id"),
        sa.PrimaryKeyConstraint("project_id", name="pk_allowed_errors"),
    )
    op.create_table(
        "findings",
        sa.Column("job_id", _INTEGER, nullable=False),
        sa.Column("number", _INTEGER, nullable=False),
        sa.Column("utterance_id", _INTEGER, nullable=False),
        sa.Column("transcript_id", _INTEGER, nullable=False),
        sa.Column("found", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_findings_job_id"),
        sa.ForeignKeyConstraint(["utterance_id"], ["utterances.id"], name="fk_findings_utterance_id"),
        sa.ForeignKeyConstraint(
            ["transcript_id"], ["human_transcripts.id"], name="fk_findings_transcript_id"
        ),
        sa.PrimaryKeyConstraint("job_id", "number", name="pk_findings"),
    )
    for column in ("utterance_id", "transcript_id"):
        op.create_index(f"ix_findings_{column}", "findings", [column])
