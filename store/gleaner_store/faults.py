"""Faults that are no job's own: a database that is away for a moment, and a full disk."""

import errno
import shutil
from contextlib import suppress

from sqlalchemy.exc import DBAPIError, OperationalError

from gleaner_store.settings import Settings

_RESERVE_BYTES = 4_000_000


def is_outage(error: BaseException) -> bool:
    """The connection was refused or lost, or the database chose this transaction to give way."""
    if not isinstance(error, DBAPIError):
        return False
    is_refused = isinstance(error, OperationalError) and error.statement is None
    return error.connection_invalidated or is_refused or _code(error) in ("40001", "40P01", "SQLITE_BUSY")


def is_disk_full(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return isinstance(error, DBAPIError) and _code(error) in ("53100", "SQLITE_FULL")


def has_room(settings: Settings) -> bool:
    """Whether the home's disk has room to work in.

    A file holds a little back, and is let go when the disk fills, so that SQLite can still record why
    jobs failed, and take deletions.
    """
    reserve, free = settings.home / "reserve", shutil.disk_usage(settings.home).free
    with suppress(OSError):
        if free < 1.5 * _RESERVE_BYTES:
            reserve.unlink()
        elif free > 3 * _RESERVE_BYTES and not settings.database_url and not reserve.exists():
            reserve.write_bytes(bytes(_RESERVE_BYTES))
    return free >= 1.5 * _RESERVE_BYTES


def _code(error: DBAPIError) -> str | None:
    return getattr(error.orig, "sqlstate", None) or getattr(error.orig, "sqlite_errorname", None)
