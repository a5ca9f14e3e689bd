"""Exports."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "exports",
        sa.Column("id", _INTEGER, autoincrement=False, nullable=False),
        sa.Column("project_id", _INTEGER, nullable=False),
        sa.Column("digest", sa.String(64), nullable=False),
        sa.Column("size", _INTEGER, nullable=False),
        sa.Column("max_error", sa.Double(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["id"], ["jobs.id"], name="fk_exports_id"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_exports_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_exports"),
    )
    op.create_index("ix_exports_project_id_id", "exports", ["project_id", "id"])
