"""`gleaner doctor`: try each thing that the server needs, and say what is wrong. It changes no data."""

import io
import shutil
import tempfile
import uuid
from collections.abc import Callable
from pathlib import Path

from rich.filesize import decimal
from sqlalchemy import func, select

from gleaner.terminal import plain
from gleaner_engine.errors import InputError
from gleaner_engine.features.cache_settings import cache_budget_bytes, cache_dir
from gleaner_store import ledger
from gleaner_store.blob_storage import open_storage
from gleaner_store.broker import Broker
from gleaner_store.database import connect, is_migrated, revision
from gleaner_store.installation import require_own_storage
from gleaner_store.settings import Settings, read_settings
from gleaner_store.store import Store
from gleaner_store.tables.corpus import RecordingRow, ResourceRow
from gleaner_store.tables.jobs import JobRow, WorkerRow
from gleaner_store.tables.models import ModelRow

_LEAST_FREE_BYTES = 1_000_000_000


def examine(home: Path | None) -> bool:
    """Prints a line for each check. Returns whether all is well."""
    settings = read_settings(home=home)
    results = [
        _check("home", lambda: _folder(settings.home)),
        _check("cache", lambda: f"{_folder(cache_dir())}, for a budget of {decimal(cache_budget_bytes())}"),
        _check("torch", _torch),
    ]
    if settings.is_unused:
        return _check("database", lambda: "There is none yet. `gleaner serve` makes it.") and all(results)
    results += [
        _check("database", lambda: _database(settings)),
        _check("storage", lambda: _storage(settings)),
        _check("broker", lambda: f"{sum(Broker(settings.broker).lengths().values())} messages are waiting"),
    ]
    if all(results[-3:]):
        store = Store(
            settings, connect(settings.database), open_storage(settings.storage), Broker(settings.broker)
        )
        results += [_check("files", lambda: _files(store)), _check("workers", lambda: _workers(store))]
    return all(results)


def _check(name: str, check: Callable[[], str]) -> bool:
    try:
        is_well, finding = True, check()
    except Exception as error:  # Each driver has errors of its own, and any of them is a finding.
        is_well, finding = False, str(error).partition("\n")[0] or type(error).__name__
    print(f"{'ok' if is_well else 'FAULT':<6}{name:<10}{plain(finding)}", flush=True)
    return is_well


def _folder(folder: Path) -> str:
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    tempfile.TemporaryFile(dir=existing).close()
    if (free := shutil.disk_usage(existing).free) < _LEAST_FREE_BYTES:
        raise InputError(f"{folder} has only {decimal(free)} free. Make room: `gleaner collect` may help.")
    return f"{folder} has {decimal(free)} free"


def _torch() -> str:
    import torch

    gpus = [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]
    if gpus or not shutil.which("nvidia-smi"):
        return f"{torch.__version__}, with {', '.join(gpus) or 'no GPU'}"
    return f"{torch.__version__} can use no GPU, though NVIDIA's tools are here. Is it a CUDA build?"


def _database(settings: Settings) -> str:
    engine = connect(settings.database)
    with engine.connect() as connection:
        if not is_migrated(connection):
            raise InputError(f"{engine.url} is empty or of another release. Run `gleaner migrate`.")
        return f"{engine.url}, at revision {revision(connection)}"


def _storage(settings: Settings) -> str:
    objects, name = open_storage(settings.storage).objects, f"holds/{uuid.uuid4().hex}"
    if not objects.folders() and not objects.find("installation"):
        raise InputError(
            f"{objects.root} is empty or missing. Check GLEANER_STORAGE_URL, or run `gleaner migrate`."
        )
    objects.write(name, io.BytesIO(b"trial"))
    found = objects.read(name)
    objects.delete(name)
    if found != b"trial":
        raise InputError(f"{objects.root} did not give back what was just written to it.")
    return f"{objects.root} can be written and read"


def _files(store: Store) -> str:
    with store.reading() as session:
        require_own_storage(session, store.blobs)
        named = {
            digest: f"{kind} {name}"
            for kind, columns in {
                "recording": (RecordingRow.digest, RecordingRow.audio),
                "resource": (ResourceRow.digest, ResourceRow.file),
                "model": (ModelRow.digest, ModelRow.id),
            }.items()
            for digest, name in session.execute(select(*columns))
        }
    stored = {own.digest: own.size for own in store.blobs.listing()}
    if missing := [name for digest, name in named.items() if digest not in stored]:
        raise InputError(
            f"{len(missing)} are missing, such as {missing[0]!r}. Upload them again, or restore."
        )
    return f"{len(named)} recordings, resources and models are among its {decimal(sum(stored.values()))}"


def _workers(store: Store) -> str:
    with store.reading() as session:
        workers, gpus = session.execute(select(func.count(WorkerRow.name), func.count(WorkerRow.gpu))).one()
        jobs = session.scalar(
            select(func.count()).where(JobRow.kind != "step", JobRow.state.in_(ledger.UNFINISHED))
        )
    if jobs and not workers:
        raise InputError(f"{jobs} jobs wait, and no worker runs. Start `gleaner serve` or `gleaner worker`.")
    return f"{workers} are running, {gpus} with a GPU, for {jobs} unfinished jobs"
