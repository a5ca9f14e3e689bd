"""Corrections, the review queue and the audit."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_CHOICE = sa.String(16)
_TARGETS = {"project_id": "projects", "utterance_id": "utterances", "transcript_id": "human_transcripts"}


def upgrade() -> None:
    op.add_column("utterances", sa.Column("revision", _INTEGER, nullable=False, server_default="0"))
    for name in ("aside", "reviewed"):
        op.add_column("utterances", sa.Column(name, _CHOICE, nullable=True))
        _index("utterances", "project_id", name, "id")
    op.add_column(
        "human_transcripts", sa.Column("is_undone", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("rounds", sa.Column("selected_ms", _INTEGER, nullable=True))

    _table(
        "corrections",
        ["id"],
        _TARGETS,
        *_columns(_INTEGER, "id", "project_id", "utterance_id"),
        *_columns(_CHOICE, "action"),
        sa.Column("transcript_id", _INTEGER),
        sa.Column("mark", _CHOICE),
        sa.Column("speaker", sa.Text()),
        *_columns(sa.Text(), "author", "reviewer"),
        *_columns(sa.JSON(), "edits"),
        *_columns(sa.Boolean(), "is_undone"),
        *_columns(sa.DateTime(), "created_at"),
    )
    for columns in (["project_id", "id"], ["project_id", "created_at"], ["utterance_id"], ["transcript_id"]):
        _index("corrections", *columns)
    _table(
        "review_queues",
        ["project_id"],
        _TARGETS,
        *_columns(_INTEGER, "project_id", "round_id", "corrections"),
        *_columns(sa.Boolean(), "is_stale"),
    )
    _table(
        "review_asks",
        ["project_id", "place"],
        _TARGETS,
        *_columns(_INTEGER, "project_id", "place", "utterance_id"),
        *_columns(_CHOICE, "purpose"),
        *_columns(sa.JSON(), "merits"),
        *_columns(sa.Double(), "expected_errors"),
    )
    _index("review_asks", "utterance_id")
    _table(
        "review_holds",
        ["utterance_id", "author", "reviewer"],
        _TARGETS,
        *_columns(_INTEGER, "utterance_id", "project_id", "round_id", "revision"),
        *_columns(sa.Text(), "author", "reviewer"),
        sa.Column("purpose", _CHOICE),
        *_columns(sa.DateTime(), "until"),
        *_columns(sa.Boolean(), "is_skipped"),
    )
    _index("review_holds", "project_id", "until")
    _table(
        "audits",
        ["id"],
        _TARGETS | {"round_id": "rounds"},
        *_columns(_INTEGER, "id", "round_id", "utterance_id", "heard_id", "words", "errors"),
        *_columns(_CHOICE, "level"),
        *_columns(sa.Double(), "max_error", "expected_errors"),
    )
    _index("audits", "round_id")
    _index("audits", "utterance_id")


def _columns(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _table(name: str, key: list[str], targets: dict[str, str], *columns: sa.Column[Any]) -> None:
    links = [
        sa.ForeignKeyConstraint([own.name], [f"{targets[own.name]}.id"], name=f"fk_{name}_{own.name}")
        for own in columns
        if own.name in targets
    ]
    primary = sa.PrimaryKeyConstraint(*key, name=f"pk_{name}")
    op.create_table(name, *columns, *links, primary, sqlite_autoincrement=key == ["id"])


def _index(table: str, *columns: str) -> None:
    op.create_index("_".join(["ix", table, *columns]), table, list(columns))
