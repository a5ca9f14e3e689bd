"""Connecting to the database, and bringing its tables up to date."""

from importlib.resources import files
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, Engine, create_engine, event

from gleaner_engine.errors import InputError

_LOCK_WAIT_SECONDS = 120


def connect(url: str) -> Engine:
    if not url.startswith("sqlite"):
        return create_engine(url, pool_pre_ping=True)
    engine = create_engine(url, connect_args={"timeout": _LOCK_WAIT_SECONDS}, max_overflow=-1)
    event.listen(engine, "connect", _prepare_sqlite)
    event.listen(engine, "begin", _begin_sqlite)
    return engine


def for_writing(engine: Engine) -> Engine:
    return engine.execution_options(writes=True)


def _prepare_sqlite(connection: Any, _: Any) -> None:
    connection.isolation_level = None  # The driver's own BEGIN comes too late.
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA foreign_keys=ON")


def _begin_sqlite(connection: Connection) -> None:
    # A transaction that reads and only then asks to write fails at once, whatever the timeout.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")


def migration_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("gleaner_migrations")).replace("%", "%%"))
    return config


def migrate(engine: Engine) -> None:
    with for_writing(engine).begin() as connection:
        try:
            command.upgrade(migration_config(connection), "head")
        except CommandError as error:
            raise InputError(
                f"The database {engine.url} was written by a newer Gleaner ({error}). Upgrade to open it."
            ) from error
