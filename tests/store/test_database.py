"""Migrations, locking and settings."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select, text
from sqlalchemy.dialects import postgresql
from sqlalchemy.schema import CreateTable

from gleaner_engine.blobs import digest_of, read_blob
from gleaner_engine.errors import InputError
from gleaner_store.blob_storage import open_storage
from gleaner_store.database import is_migrated
from gleaner_store.ledger import lock_project
from gleaner_store.settings import Settings, read_settings
from gleaner_store.store import open_store
from gleaner_store.tables.columns import Row
from gleaner_store.tables.projects import ProjectRow


def test_the_migrations_make_the_tables_that_the_code_declares(store):
    store.prepare()
    with store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Row.metadata) == []
    if not store.settings.database_url:
        assert {"gleaner.sqlite", "broker.sqlite"} <= {path.name for path in store.settings.home.iterdir()}


def test_every_table_can_be_written_for_postgresql():
    for table in Row.metadata.sorted_tables:
        assert "PRIMARY KEY" in str(CreateTable(table).compile(dialect=postgresql.dialect()))


def test_a_database_from_a_later_release_is_refused(store):
    with store.writing() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer Gleaner"):
        store.prepare()


def test_writers_that_read_first_neither_fail_nor_overlap(store):
    def add_next(_):
        with store.writing() as session:
            lock_project(session, 1)
            session.add(ProjectRow(name=f"after {session.scalar(select(func.count(ProjectRow.id)))}"))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add_next, range(40)))
    with store.reading() as session:
        assert session.scalar(select(func.count(ProjectRow.id))) == 41


def test_a_bad_setting_is_named(monkeypatch):
    monkeypatch.setenv("GLEANER_MAX_ATTEMPTS", "many")
    with pytest.raises(InputError, match="GLEANER_MAX_ATTEMPTS"):
        read_settings()


def test_storage_is_a_path_or_a_file_url(tmp_path):
    source = tmp_path / "source"
    source.write_bytes(b"sound")
    assert open_storage((tmp_path / "my blobs").as_uri()).put_file(source) == digest_of(b"sound")
    assert read_blob(open_storage(str(tmp_path / "my blobs")), digest_of(b"sound")) == b"sound"


def test_processes_that_start_together_migrate_once(new_urls, tmp_path):
    settings = Settings(home=tmp_path, **new_urls())
    command = [sys.executable, "-m", "gleaner", "migrate", "--home", str(tmp_path)]
    urls = {f"GLEANER_{name.upper()}": url or "" for name, url in settings if name.endswith("_url")}
    starts = [subprocess.Popen(command, env=os.environ | urls) for _ in range(2)]
    assert [start.wait() for start in starts] == [0, 0]
    with open_store(settings).reading() as session:
        assert is_migrated(session.connection())
