"""Roles, resumable uploads, idempotency, deletion, transcriptions, and what keeps large lists fast."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_INDEXES = [
    ("allowed_paths", "project_id"),
    ("receipts", "created_at"),
    ("uploads", "project_id", "id"),
    ("totals", "project_id", "speaker"),
    ("recordings", "project_id", "id"),
    ("recordings", "batch_id", "id"),
    ("utterances", "project_id", "id"),
    ("utterances", "batch_id", "id"),
    ("utterances", "project_id", "speaker", "id"),
    ("utterances", "project_id", "speaker", "recording_id"),
    ("human_transcripts", "batch_id"),
    ("confidences", "round_id", "line", "utterance_id"),
    ("confidences", "round_id", "best_word", "line", "utterance_id"),
]
_PARENTS = {"project_id": "projects", "key_id": "api_keys", "job_id": "jobs"}


def upgrade() -> None:
    op.add_column("api_keys", sa.Column("role", sa.String(16), nullable=False, server_default="reader"))
    op.add_column("api_keys", sa.Column("revoked_at", sa.DateTime()))
    op.execute("UPDATE api_keys SET role = 'admin'")  # Until now every key could do everything.
    op.add_column(
        "model_versions", sa.Column("is_withheld", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    text, time, sha256 = sa.Text(), sa.DateTime(), sa.String(64)
    _table("grants", ("key_id", "project_id"), key_id=_INTEGER, project_id=_INTEGER)
    _table("allowed_paths", ("id",), id=_INTEGER, project_id=_INTEGER, path=text, created_at=time)
    _table(
        "receipts",
        ("key_id", "idempotency_key"),
        optional="project_id",
        key_id=_INTEGER,
        idempotency_key=text,
        project_id=_INTEGER,
        fingerprint=sha256,
        answer=sa.JSON(),
        created_at=time,
    )
    _table(
        "uploads",
        ("id",),
        optional="sha256",
        id=_INTEGER,
        project_id=_INTEGER,
        name=text,
        size=_INTEGER,
        sha256=sha256,
        created_at=time,
    )
    _table("forgotten_recordings", ("id",), id=_INTEGER, digest=sha256)
    _table(
        "transcribed_lines",
        ("job_id", "number"),
        optional="speaker",
        job_id=_INTEGER,
        number=_INTEGER,
        recording=sha256,
        speaker=text,
        line=sa.JSON(),
    )
    _table(
        "totals",
        ("id",),
        optional="speaker",
        id=_INTEGER,
        project_id=_INTEGER,
        speaker=text,
        role=sa.String(16),
        utterances=_INTEGER,
        duration_ms=_INTEGER,
    )
    for table, *columns in _INDEXES:
        op.create_index(f"ix_{table}_{'_'.join(columns)}", table, columns)
    for speaker, named, by_speaker in (("speaker", "AND speaker IS NOT NULL", ", speaker"), ("NULL", "", "")):
        op.execute(
            "INSERT INTO totals (project_id, speaker, role, utterances, duration_ms) "
            f"SELECT project_id, {speaker}, role, count(*), sum(end_ms - start_ms) FROM utterances "
            f"WHERE role IS NOT NULL {named} GROUP BY project_id, role{by_speaker}"
        )


def _table(table: str, key: tuple[str, ...], optional: str | None = None, **columns: Any) -> None:
    op.create_table(
        table,
        *(sa.Column(name, kind, nullable=name == optional) for name, kind in columns.items()),
        *(
            sa.ForeignKeyConstraint([name], [f"{_PARENTS[name]}.id"], name=f"fk_{table}_{name}")
            for name in columns
            if name in _PARENTS
        ),
        sa.PrimaryKeyConstraint(*key, name=f"pk_{table}"),
        sqlite_autoincrement=key == ("id",),
    )
