"""Users' annotation files, overlaps, channels heard alone, and normalising as a setting."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("utterances", sa.Column("source", sa.Text(), nullable=True))
    for name in ("is_overlapped", "alone", "is_cut"):
        op.add_column("utterances", sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("resources", sa.Column("original", sa.String(length=64), nullable=True))
    op.add_column("resources", sa.Column("normalising", sa.JSON(none_as_null=True), nullable=True))
    op.create_table(
        "sources",
        sa.Column("id", _INTEGER, nullable=False),
        sa.Column("batch_id", _INTEGER, nullable=False),
        sa.Column("recording_id", _INTEGER, nullable=False),
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("digest", sa.String(length=64), nullable=False),
        sa.Column("kind", sa.String(length=16), nullable=False),
        sa.Column("offset_ms", _INTEGER, nullable=False),
        sa.Column("tiers", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["batch_id"], ["jobs.id"], name="fk_sources_batch_id"),
        sa.ForeignKeyConstraint(["recording_id"], ["recordings.id"], name="fk_sources_recording_id"),
        sa.PrimaryKeyConstraint("id", name="pk_sources"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_sources_recording_id", "sources", ["recording_id"])
    op.create_table(
        "normalisings",
        sa.Column("project_id", _INTEGER, nullable=False),
        sa.Column("setting", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_normalisings_project_id"),
        sa.PrimaryKeyConstraint("project_id", name="pk_normalisings"),
    )
    _find_originals()


def _find_originals() -> None:
    """A text or lexicon that was uploaded outside an archive is still among its batch's files."""
    jobs = sa.table("jobs", sa.column("id"), sa.column("request", sa.JSON()))
    resources = sa.table("resources", *map(sa.column, ("id", "batch_id", "file", "original")))
    query = sa.select(resources.c.id, resources.c.file, jobs.c.request).where(
        jobs.c.id == resources.c.batch_id
    )
    for resource_id, name, request in op.get_bind().execute(query).all():
        for file in request.get("files", ()):
            if file["name"] == name:
                op.execute(
                    resources.update().where(resources.c.id == resource_id).values(original=file["digest"])
                )
