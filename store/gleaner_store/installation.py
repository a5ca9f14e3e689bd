"""The tie between a database and its storage, without which a wrong URL would scatter or delete data."""

import io
import uuid

from sqlalchemy import select
from sqlalchemy.orm import Session

from gleaner_engine.errors import InputError
from gleaner_store.blob_storage import BlobStorage
from gleaner_store.database import exclude_other_starts
from gleaner_store.tables.jobs import InstallationRow, JobRow
from gleaner_store.tables.projects import ProjectRow

MARKER = "installation"
_ADVICE = "Give every process the same GLEANER_DATABASE_URL and GLEANER_STORAGE_URL."


def tie_storage(session: Session, blobs: BlobStorage) -> None:
    """Tie the two if neither is tied and they fit together. Refuse them if they don't."""
    exclude_other_starts(session.connection())
    if session.scalar(select(InstallationRow)) is None:
        is_in_use = next(blobs.listing(), None) is not None
        has_projects, has_jobs = (session.scalar(select(own.id).limit(1)) for own in (ProjectRow, JobRow))
        if is_in_use and not has_projects:
            raise InputError(
                f"The database is new, but the storage {blobs.objects.root} holds another's files. "
                f"{_ADVICE} To start afresh, choose an empty storage."
            )
        if is_in_use and blobs.objects.find(MARKER):
            raise InputError(
                f"The storage {blobs.objects.root} is tied to another database. {_ADVICE} "
                f"If that one is gone for good, delete the storage's file `{MARKER}`."
            )
        if has_jobs and not is_in_use:
            raise _not_its_storage(blobs)
        name = uuid.uuid4().hex
        blobs.objects.write(MARKER, io.BytesIO(name.encode()))
        session.add(InstallationRow(name=name))
    require_own_storage(session, blobs)


def require_own_storage(session: Session, blobs: BlobStorage) -> None:
    name = session.scalar(select(InstallationRow.name))
    if name is None or blobs.objects.read(MARKER) != name.encode():
        raise _not_its_storage(blobs)


def _not_its_storage(blobs: BlobStorage) -> InputError:
    return InputError(
        f"The storage {blobs.objects.root} is not the one that this database uses. "
        f"{_ADVICE} If the storage was moved, copy all of it."
    )
