"""Files on their way in, and features on their way out."""

from sqlalchemy import Index
from sqlalchemy.orm import Mapped

from gleaner_store.tables.columns import LASTING_IDS, NO_BLOBS, CreatedAt, Id, ProjectId, Row, Sha256


class UploadRow(Row):
    """A resumable upload. Its bytes are in a scratch file, whose size is its offset."""

    __tablename__ = "uploads"
    __table_args__ = (Index(None, "project_id", "id"), LASTING_IDS | NO_BLOBS)

    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    name: Mapped[str]
    size: Mapped[int]
    sha256: Mapped[Sha256 | None]
    created_at: Mapped[CreatedAt]


class ForgottenRow(Row):
    """Audio whose features every machine is to remove from its cache, however long it has been away."""

    __tablename__ = "forgotten_recordings"
    __table_args__ = (LASTING_IDS | NO_BLOBS,)

    id: Mapped[Id]
    digest: Mapped[Sha256]
