"""The commands that look after a server's data: `migrate`, `collect`, `backup` and `restore`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.filesize import decimal

from gleaner.progress import progress
from gleaner_engine.errors import InputError
from gleaner_engine.features.cache_settings import cache_budget_bytes
from gleaner_store import backups, collection
from gleaner_store.database import is_migrated
from gleaner_store.logs import start_logging
from gleaner_store.settings import Settings, read_settings
from gleaner_store.store import Store, open_store

_log = logging.getLogger(__name__)


@contextmanager
def opened(settings: Settings) -> Iterator[Store]:
    """The store, with faults in reaching it told in a line."""
    start_logging(settings)
    try:
        yield open_store(settings)
    except ImportError as error:
        raise InputError(f"{error}. PostgreSQL, Redis and S3 need Gleaner's `cluster` extra.") from error
    except InputError:
        raise
    except Exception as error:  # The drivers of databases, brokers and S3 share no class of error.
        _log.debug("The data could not be used.", exc_info=True)
        reason = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        raise InputError(
            f"Gleaner can't use its data: {reason}. "
            f"Check the home folder, {settings.home}, and the three URLs; `gleaner doctor` tries each."
        ) from error


def prepared_store(settings: Settings) -> Store:
    cache_budget_bytes()  # A bad setting is better told now than in the middle of a round.
    with opened(settings) as store:
        store.prepare()
    return store


def migrate(home: Path | None) -> None:
    store = prepared_store(read_settings(home=home))
    print(f"{store.engine.url} is up to date.")


def collect(home: Path | None, keep_days: float | None, is_trial: bool) -> None:
    with opened(_of_existing_data(home)) as store:
        with store.reading() as session:
            if not is_migrated(session.connection()):
                raise InputError(f"{store.engine.url} is not of this release. Run `gleaner migrate` first.")
        days = store.settings.keep_steps_days if keep_days is None else keep_days
        collected = collection.collect(store, keep_days=days, is_trial=is_trial)
    print(f"{'Would remove' if is_trial else 'Removed'} {collected.files} files, {decimal(collected.bytes)}.")
    if collected.waiting_for:
        print("Files that are newer than a running job, upload or backup were left.")


def back_up(home: Path | None, folder: Path) -> None:
    with opened(_of_existing_data(home)) as store, progress("Copying the files") as report:
        copied = backups.back_up(store, folder, report)
    _tell(copied, f"Backed up to {folder}")


def restore(home: Path | None, folder: Path) -> None:
    with opened(read_settings(home=home)) as store, progress("Copying the files") as report:
        copied = backups.restore(store, folder, report)
    _tell(copied, f"Restored to {store.engine.url}")


def _of_existing_data(home: Path | None) -> Settings:
    settings = read_settings(home=home)
    if settings.is_unused:
        raise InputError(f"{settings.home} holds no data of Gleaner's. Check --home and the three URLs.")
    return settings


def _tell(copied: backups.Copied, what: str) -> None:
    print(f"{what}: {copied.rows} rows and {copied.files} new files.")
    if copied.damaged:
        raise InputError(f"These files are damaged, and were left out: {', '.join(copied.damaged)}.")
