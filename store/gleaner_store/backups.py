"""Backups: a folder with the rows in an SQLite file and the blobs beside it, from either stack."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
from sqlalchemy import (
    JSON,
    Connection,
    Engine,
    MetaData,
    Table,
    delete,
    event,
    func,
    insert,
    select,
    text,
    update,
)

from gleaner_engine.errors import InputError
from gleaner_engine.parallel import map_in_order
from gleaner_store import collection
from gleaner_store.blob_storage import COPYING_THREADS, BlobStorage, open_storage
from gleaner_store.database import connect, migrate, revision, sqlite_url
from gleaner_store.installation import MARKER, require_own_storage, tie_storage
from gleaner_store.objects import StoredObject
from gleaner_store.store import Store
from gleaner_store.tables.columns import now
from gleaner_store.tables.jobs import InstallationRow, JobRow, WorkerRow
from gleaner_store.tables.projects import ProjectRow

_ROWS, _LABEL = "backup.sqlite", "backup.json"

Report = Callable[[float], None]


@dataclass(frozen=True)
class Copied:
    rows: int
    files: int
    """Those that were there already are not copied again."""
    damaged: list[str]
    """Blobs whose bytes don't have their digest. They are left out."""


def back_up(store: Store, folder: Path, report: Report = lambda _: None) -> Copied:
    """While the server runs. An earlier backup in the folder stands until this one is whole."""
    with store.reading() as session:
        if (source_revision := revision(session.connection())) is None:
            raise InputError(
                f"{store.engine.url} holds no data of Gleaner's. Check --home and the three URLs."
            )
        if source_revision != "0001":  # The first release tied no storage to its database.
            require_own_storage(session, store.blobs)
    with _claimed(folder, store), store.blobs.held(collection.BACKUP_HOLDER):
        partial = folder / f"{_ROWS}.part"
        for left in folder.glob(f"{partial.name}*"):
            left.unlink()
        with _opened(partial, source_revision) as copy, copy.begin() as target, store.reading() as session:
            rows = _copy_rows(session.connection(), target)
        blobs, wanted = open_storage(str(folder / "blobs")), _listed(store.blobs)
        files, damaged = _copy_blobs(store.blobs, blobs, wanted, report)
        partial.replace(folder / _ROWS)
        for stale in blobs.listing():  # What was deleted from the server must not live on here.
            if stale.name not in wanted:
                blobs.objects.delete(stale.name)
    return Copied(rows, files, damaged)


def restore(store: Store, folder: Path, report: Report = lambda _: None) -> Copied:
    """Into a database with no projects, and a storage that is empty or is the one that was backed up."""
    if not (folder / _ROWS).is_file() or not (folder / _LABEL).is_file():
        raise InputError(f"{folder} holds no finished backup. Give the folder that `gleaner backup` wrote.")
    migrate(store.engine)
    blobs = open_storage(str(folder / "blobs"))
    wanted = _listed(blobs)
    with store.writing() as session:
        _require_no_projects(session.connection())
    is_its_own = _identity(store) == json.loads((folder / _LABEL).read_bytes())["of"]
    if not is_its_own and _listed(store.blobs).keys() - wanted.keys():
        raise InputError(f"The storage {store.blobs.objects.root} holds other files. Choose an empty one.")
    with store.writing() as session:
        session.execute(delete(InstallationRow))  # So that a server that runs on it collects nothing.
    files, damaged = _copy_blobs(blobs, store.blobs, wanted, report)
    with (
        tempfile.TemporaryDirectory(dir=store.settings.scratch) as scratch,
        _opened(Path(shutil.copy(folder / _ROWS, scratch)), "head") as copy,
        copy.connect() as source,
        store.writing() as session,
    ):
        _require_no_projects(session.connection())
        rows = _copy_rows(source, session.connection())
        session.execute(delete(WorkerRow))
        session.execute(update(JobRow).filter_by(state="running").values(state="queued", due_at=now()))
        # Tied afresh, so that the database that was backed up can't collect from this storage.
        session.execute(delete(InstallationRow))
        store.blobs.objects.delete(MARKER)
        tie_storage(session, store.blobs)
    return Copied(rows, files, damaged)


def _require_no_projects(connection: Connection) -> None:
    if connection.scalar(select(ProjectRow.id).limit(1)):
        raise InputError(
            f"{connection.engine.url} has projects, and a restore replaces nothing. "
            "Choose a new --home, or a new database."
        )


def _identity(store: Store) -> str:
    return (store.blobs.objects.read(MARKER) or store.blobs.objects.root.encode()).decode()


@contextmanager
def _claimed(folder: Path, store: Store) -> Iterator[None]:
    label = folder / _LABEL
    if label.exists():
        if json.loads(label.read_bytes())["of"] != _identity(store):
            raise InputError(f"{folder} holds a backup of another installation. Choose another folder.")
    elif folder.is_file() or any(folder.glob("*")):
        raise InputError(f"{folder} is not empty, and holds no backup. Choose another folder.")
    else:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        label.write_text(json.dumps({"of": _identity(store)}), encoding="utf-8")
    try:
        with filelock.FileLock(folder / ".lock").acquire(blocking=False):
            yield
    except filelock.Timeout as error:
        raise InputError(f"Another backup is writing to {folder}.") from error


@contextmanager
def _opened(path: Path, at_revision: str) -> Iterator[Engine]:
    """Closing the last connection folds the write-ahead log into the file."""
    engine = connect(sqlite_url(path))
    try:
        migrate(engine, at_revision)
        yield engine
    finally:
        engine.dispose()


def _copy_rows(source: Connection, target: Connection) -> int:
    """The tables are read from the database itself, which may be of an earlier release."""
    metadata = MetaData()
    event.listen(metadata, "column_reflect", _keep_nulls)
    metadata.reflect(source if source.dialect.name == "sqlite" else target)
    tables = [table for table in metadata.sorted_tables if table.name != "alembic_version"]
    for table in reversed(tables):
        target.execute(delete(table))
    count = 0
    for table in tables:
        rows = source.execute(select(table).order_by(*table.primary_key).execution_options(yield_per=500))
        for some in rows.mappings().partitions():
            target.execute(insert(table), [dict(row) for row in some])
            count += len(some)
        if "id" in table.columns:
            _copy_counter(source, target, table)
    return count


def _keep_nulls(_: Any, __: Any, column: dict[str, Any]) -> None:
    if isinstance(column["type"], JSON):
        column["type"] = JSON(none_as_null=True)


def _copy_counter(source: Connection, target: Connection, table: Table) -> None:
    """So that no id is given out twice, not even a deleted row's."""
    named, sequence = {"name": table.name}, func.pg_get_serial_sequence(table.name, "id")
    if source.dialect.name == "sqlite":
        last = source.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = :name"), named)
    else:
        last = source.scalar(select(func.pg_sequence_last_value(sequence)))
    if last and target.dialect.name == "sqlite":
        target.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), named)
        target.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), named | {"last": last})
    elif last:
        target.execute(select(func.setval(sequence, last)))


def _digest(file: Any) -> str:
    return hashlib.file_digest(file, "sha256").hexdigest()


def _listed(blobs: BlobStorage) -> dict[str, StoredObject]:
    return {own.name: own for own in blobs.listing() if own.digest}


def _copy_blobs(
    source: BlobStorage, target: BlobStorage, wanted: dict[str, StoredObject], report: Report
) -> tuple[int, list[str]]:
    present = {name: own.size for name, own in _listed(target).items()}
    missing = [own for name, own in wanted.items() if own.is_link or present.get(name) != own.size]

    def copy(stored: StoredObject) -> bool:
        with source.objects.open(stored.name) as file:
            if not stored.is_link and _digest(file) != stored.digest:
                return False
            file.seek(0)
            target.objects.write(stored.name, file)
        return True

    damaged = []
    for done, is_sound in enumerate(map_in_order(copy, missing, COPYING_THREADS)):
        report(done / len(missing))
        damaged += [] if is_sound else [missing[done].name]
    return len(missing) - len(damaged), damaged
