"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "api_keys",
        sa.Column("id", _INTEGER, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("digest", sa.String(length=64), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_api_keys"),
        sa.UniqueConstraint("digest", name="uq_api_keys_digest"),
        sa.UniqueConstraint("name", name="uq_api_keys_name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "projects",
        sa.Column("id", _INTEGER, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_projects"),
        sa.UniqueConstraint("name", name="uq_projects_name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "jobs",
        sa.Column("id", _INTEGER, nullable=False),
        sa.Column("project_id", _INTEGER, nullable=False),
        sa.Column("parent_id", _INTEGER, nullable=True),
        sa.Column("kind", sa.String(length=16), nullable=False),
        sa.Column("key", sa.String(length=64), nullable=True),
        sa.Column("request", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("state", sa.String(length=16), nullable=False),
        sa.Column("result", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("attempt", _INTEGER, nullable=False),
        sa.Column("failures", _INTEGER, nullable=False),
        sa.Column("heartbeats", _INTEGER, nullable=False),
        sa.Column("worker", sa.Text(), nullable=True),
        sa.Column("due_at", sa.DateTime(), nullable=True),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=True),
        sa.Column("stage_to", sa.Double(), nullable=False),
        sa.Column("step_share", sa.Double(), nullable=False),
        sa.Column("steps_left", _INTEGER, nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("started_at", sa.DateTime(), nullable=True),
        sa.Column("finished_at", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(["parent_id"], ["jobs.id"], name="fk_jobs_parent_id"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_jobs_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_jobs"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_jobs_parent_id_state", "jobs", ["parent_id", "state"])
    op.create_index("ix_jobs_project_id_key", "jobs", ["project_id", "key"])
    op.create_index("ix_jobs_project_id_parent_id_id", "jobs", ["project_id", "parent_id", "id"])
    op.create_index("ix_jobs_state_due_at", "jobs", ["state", "due_at"])
    op.create_table(
        "recordings",
        sa.Column("id", _INTEGER, nullable=False),
        sa.Column("project_id", _INTEGER, nullable=False),
        sa.Column("batch_id", _INTEGER, nullable=False),
        sa.Column("digest", sa.String(length=64), nullable=False),
        sa.Column("audio", sa.Text(), nullable=False),
        sa.Column("duration_ms", _INTEGER, nullable=False),
        sa.ForeignKeyConstraint(["batch_id"], ["jobs.id"], name="fk_recordings_batch_id"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_recordings_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_recordings"),
        sa.UniqueConstraint("project_id", "digest", name="uq_recordings_project_id_digest"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "resources",
        sa.Column("id", _INTEGER, nullable=False),
        sa.Column("project_id", _INTEGER, nullable=False),
        sa.Column("batch_id", _INTEGER, nullable=False),
        sa.Column("kind", sa.String(length=16), nullable=False),
        sa.Column("digest", sa.String(length=64), nullable=False),
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("size", _INTEGER, nullable=False),
        sa.ForeignKeyConstraint(["batch_id"], ["jobs.id"], name="fk_resources_batch_id"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_resources_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_resources"),
        sa.UniqueConstraint("project_id", "kind", "digest", name="uq_resources_project_id_kind_digest"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "rounds",
        sa.Column("id", _INTEGER, autoincrement=False, nullable=False),
        sa.Column("project_id", _INTEGER, nullable=False),
        sa.Column("corpus", sa.String(length=64), nullable=False),
        sa.Column("start_model", sa.String(length=64), nullable=True),
        sa.Column("promotion_id", _INTEGER, nullable=True),
        sa.Column("final_model", sa.String(length=64), nullable=True),
        sa.Column("promise", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("max_error", sa.Double(), nullable=True),
        sa.Column("is_partial", sa.Boolean(), nullable=False),
        sa.Column("is_published", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["id"], ["jobs.id"], name="fk_rounds_id"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_rounds_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_rounds"),
    )
    op.create_index("ix_rounds_project_id_is_published_id", "rounds", ["project_id", "is_published", "id"])
    op.create_table(
        "human_transcripts",
        sa.Column("id", _INTEGER, nullable=False),
        sa.Column("batch_id", _INTEGER, nullable=True),
        sa.Column("recording_id", _INTEGER, nullable=False),
        sa.Column("channel", _INTEGER, nullable=False),
        sa.Column("start_ms", _INTEGER, nullable=False),
        sa.Column("end_ms", _INTEGER, nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("text_as_typed", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["batch_id"], ["jobs.id"], name="fk_human_transcripts_batch_id"),
        sa.ForeignKeyConstraint(
            ["recording_id"], ["recordings.id"], name="fk_human_transcripts_recording_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_human_transcripts"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_human_transcripts_recording_id_channel_start_ms_end_ms",
        "human_transcripts",
        ["recording_id", "channel", "start_ms", "end_ms"],
    )
    op.create_table(
        "model_versions",
        sa.Column("id", _INTEGER, nullable=False),
        sa.Column("project_id", _INTEGER, nullable=False),
        sa.Column("version", _INTEGER, nullable=False),
        sa.Column("digest", sa.String(length=64), nullable=False),
        sa.Column("round_id", _INTEGER, nullable=True),
        sa.Column("recipe", sa.Text(), nullable=False),
        sa.Column("human_seconds", sa.Double(), nullable=False),
        sa.Column("machine_seconds", sa.Double(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_model_versions_project_id"),
        sa.ForeignKeyConstraint(["round_id"], ["rounds.id"], name="fk_model_versions_round_id"),
        sa.PrimaryKeyConstraint("id", name="pk_model_versions"),
        sa.UniqueConstraint("project_id", "digest", name="uq_model_versions_project_id_digest"),
        sa.UniqueConstraint("project_id", "version", name="uq_model_versions_project_id_version"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "utterances",
        sa.Column("id", _INTEGER, nullable=False),
        sa.Column("project_id", _INTEGER, nullable=False),
        sa.Column("batch_id", _INTEGER, nullable=False),
        sa.Column("recording_id", _INTEGER, nullable=False),
        sa.Column("channel", _INTEGER, nullable=False),
        sa.Column("start_ms", _INTEGER, nullable=False),
        sa.Column("end_ms", _INTEGER, nullable=False),
        sa.Column("role", sa.String(length=16), nullable=True),
        sa.Column("speaker", sa.Text(), nullable=True),
        sa.Column("extras", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(["batch_id"], ["jobs.id"], name="fk_utterances_batch_id"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_utterances_project_id"),
        sa.ForeignKeyConstraint(["recording_id"], ["recordings.id"], name="fk_utterances_recording_id"),
        sa.PrimaryKeyConstraint("id", name="pk_utterances"),
        sa.UniqueConstraint(
            "recording_id",
            "channel",
            "start_ms",
            "end_ms",
            name="uq_utterances_recording_id_channel_start_ms_end_ms",
        ),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_utterances_project_id_role", "utterances", ["project_id", "role"])
    op.create_table(
        "evaluations",
        sa.Column("model_id", _INTEGER, nullable=False),
        sa.Column("round_id", _INTEGER, nullable=False),
        sa.Column("word_errors", _INTEGER, nullable=False),
        sa.Column("words", _INTEGER, nullable=False),
        sa.Column("character_errors", _INTEGER, nullable=False),
        sa.Column("characters", _INTEGER, nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["model_versions.id"], name="fk_evaluations_model_id"),
        sa.ForeignKeyConstraint(["round_id"], ["rounds.id"], name="fk_evaluations_round_id"),
        sa.PrimaryKeyConstraint("model_id", "round_id", name="pk_evaluations"),
    )
    op.create_table(
        "hypotheses",
        sa.Column("round_id", _INTEGER, nullable=False),
        sa.Column("utterance_id", _INTEGER, nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("words", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["round_id"], ["rounds.id"], name="fk_hypotheses_round_id"),
        sa.ForeignKeyConstraint(["utterance_id"], ["utterances.id"], name="fk_hypotheses_utterance_id"),
        sa.PrimaryKeyConstraint("round_id", "utterance_id", name="pk_hypotheses"),
    )
    op.create_index("ix_hypotheses_utterance_id", "hypotheses", ["utterance_id"])
    op.create_table(
        "model_parents",
        sa.Column("model_id", _INTEGER, nullable=False),
        sa.Column("parent", sa.String(length=64), nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["model_versions.id"], name="fk_model_parents_model_id"),
        sa.PrimaryKeyConstraint("model_id", "parent", name="pk_model_parents"),
    )
    op.create_table(
        "promotions",
        sa.Column("id", _INTEGER, nullable=False),
        sa.Column("project_id", _INTEGER, nullable=False),
        sa.Column("model_id", _INTEGER, nullable=False),
        sa.Column("round_id", _INTEGER, nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["model_versions.id"], name="fk_promotions_model_id"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_promotions_project_id"),
        sa.ForeignKeyConstraint(["round_id"], ["rounds.id"], name="fk_promotions_round_id"),
        sa.PrimaryKeyConstraint("id", name="pk_promotions"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_promotions_project_id_id", "promotions", ["project_id", "id"])
    op.create_table(
        "confidences",
        sa.Column("round_id", _INTEGER, nullable=False),
        sa.Column("utterance_id", _INTEGER, nullable=False),
        sa.Column("line", sa.Double(), nullable=False),
        sa.Column("best_word", sa.Double(), nullable=False),
        sa.Column("words", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["round_id", "utterance_id"],
            ["hypotheses.round_id", "hypotheses.utterance_id"],
            name="fk_confidences_round_id_utterance_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("round_id", "utterance_id", name="pk_confidences"),
    )
    op.create_index("ix_confidences_round_id_line", "confidences", ["round_id", "line"])
    op.create_table(
        "selections",
        sa.Column("round_id", _INTEGER, nullable=False),
        sa.Column("utterance_id", _INTEGER, nullable=False),
        sa.Column("line", sa.Text(), nullable=False),
        sa.Column("words", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["round_id", "utterance_id"],
            ["hypotheses.round_id", "hypotheses.utterance_id"],
            name="fk_selections_round_id_utterance_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("round_id", "utterance_id", name="pk_selections"),
    )
