"""Workers, GPU steps, and the tie between a database and its storage."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("jobs", sa.Column("is_for_gpu", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.drop_index("ix_jobs_parent_id_state", "jobs")
    op.create_index("ix_jobs_parent_id_state_id", "jobs", ["parent_id", "state", "id"])
    op.create_table(
        "workers",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("gpu", sa.Text(), nullable=True),
        sa.Column("heartbeats", _INTEGER, nullable=False),
        sa.Column("started_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_workers"),
    )
    op.create_table(
        "installation",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("collections_asked", _INTEGER, nullable=False),
        sa.Column("collections_done", _INTEGER, nullable=False),
        sa.Column("collected_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_installation"),
    )
