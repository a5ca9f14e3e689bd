"""Connecting to the database, and bringing its tables up to date."""

import re
from importlib.resources import files
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, func, inspect, select, text

from gleaner_engine.errors import InputError

_LOCK_WAIT_SECONDS = 120
_MIGRATIONS = files("gleaner_migrations")


def sqlite_url(path: Path) -> str:
    return URL.create("sqlite", database=str(path)).render_as_string()


def connect(url: str) -> Engine:
    if not url.startswith("sqlite"):
        engine = create_engine(
            re.sub(r"^postgres(ql)?://", "postgresql+psycopg://", url),
            connect_args={"connect_timeout": 5, "keepalives_idle": 30, "client_encoding": "utf8"},
            pool_pre_ping=True,
            pool_size=10,
            max_overflow=30,
            hide_parameters=True,  # They are transcripts, and errors end in logs.
        )
        event.listen(engine, "begin", _begin_postgresql)
        return engine
    engine = create_engine(
        url, connect_args={"timeout": _LOCK_WAIT_SECONDS}, max_overflow=-1, hide_parameters=True
    )
    event.listen(engine, "connect", _prepare_sqlite)
    event.listen(engine, "begin", _begin_sqlite)
    return engine


def for_writing(engine: Engine) -> Engine:
    return engine.execution_options(writes=True)


def for_reading(engine: Engine) -> Engine:
    """One snapshot for each transaction, as SQLite gives by itself."""
    return engine if engine.name == "sqlite" else engine.execution_options(isolation_level="REPEATABLE READ")


def exclude_other_starts(connection: Connection) -> None:
    """Until the transaction ends. On SQLite every writer does."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(func.hashtext("gleaner"))))


def _begin_postgresql(connection: Connection) -> None:
    # A writer whose machine froze would otherwise keep its project locked for ever.
    if connection.get_execution_options().get("writes"):
        connection.exec_driver_sql(f"SET LOCAL idle_in_transaction_session_timeout = '{_LOCK_WAIT_SECONDS}s'")


def _prepare_sqlite(connection: Any, _: Any) -> None:
    connection.isolation_level = None  # The driver's own BEGIN comes too late.
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA foreign_keys=ON")
    connection.execute("PRAGMA secure_delete=ON")


def _begin_sqlite(connection: Connection) -> None:
    # A transaction that reads and only then asks to write fails at once, whatever the timeout.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")


def revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))


def is_migrated(connection: Connection) -> bool:
    """A migration's file is named after its revision."""
    names = (own.name for own in (_MIGRATIONS / "versions").iterdir() if own.name.endswith(".py"))
    return revision(connection) == max(name[:4] for name in names if name[:4].isdigit())


def migrate(engine: Engine, to: str = "head") -> None:
    with for_writing(engine).begin() as connection:
        exclude_other_starts(connection)
        if not is_migrated(connection):
            _upgrade(connection, to)


def _upgrade(connection: Connection, to: str) -> None:
    # Here, since Alembic is slow to load and most starts have nothing to migrate.
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    try:
        command.upgrade(config, to)
    except CommandError as error:
        raise InputError(
            f"The database {connection.engine.url} was written by a newer Gleaner ({error}). "
            "Upgrade to open it."
        ) from error
