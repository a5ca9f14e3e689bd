"""Recordings' noise apart from their round's report, and a review queue that is ranked without a lock."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

_INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    noise = op.create_table(
        "noise_levels",
        sa.Column("round_id", _INTEGER, nullable=False),
        sa.Column("number", _INTEGER, nullable=False),
        sa.Column("audio", sa.Text(), nullable=False),
        sa.Column("channel", _INTEGER, nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("nist_db", sa.Double(), nullable=True),
        sa.Column("wada_db", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["round_id"], ["rounds.id"], name="fk_noise_levels_round_id"),
        sa.PrimaryKeyConstraint("round_id", "number", name="pk_noise_levels"),
    )
    op.create_index("ix_noise_levels_audio", "noise_levels", ["audio"])
    op.add_column("review_queues", sa.Column("changes", _INTEGER, nullable=False, server_default="0"))
    op.create_index("ix_sources_batch_id", "sources", ["batch_id"])

    jobs = sa.table("jobs", sa.column("id"), sa.column("result", sa.JSON()))
    for round_id in op.get_bind().scalars(sa.text("SELECT id FROM rounds")).all():
        result = op.get_bind().scalar(sa.select(jobs.c.result).where(jobs.c.id == round_id)) or {}
        if rows := result.get("report", {}).get("snr"):
            op.bulk_insert(
                noise, [row | {"round_id": round_id, "number": number} for number, row in enumerate(rows, 1)]
            )
