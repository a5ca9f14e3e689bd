"""Which of a line's words no text had."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("rivals", sa.Column("unseen", sa.JSON(), nullable=False, server_default="[]"))
