"""Other recognisers' transcripts."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "given_transcripts",
        sa.Column("recording_id", _INTEGER, nullable=False),
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("batch_id", _INTEGER, nullable=False),
        sa.Column("said", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["recording_id"], ["recordings.id"], name="fk_given_transcripts_recording_id"
        ),
        sa.ForeignKeyConstraint(["batch_id"], ["jobs.id"], name="fk_given_transcripts_batch_id"),
        sa.PrimaryKeyConstraint("recording_id", "file", name="pk_given_transcripts"),
    )
    op.create_index("ix_given_transcripts_batch_id", "given_transcripts", ["batch_id"])
