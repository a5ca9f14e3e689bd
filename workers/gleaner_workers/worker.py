"""A solo Celery worker that runs one job at a time, and exits when its supervisor does."""

import logging
import os
import sys
import threading
import time
from contextlib import suppress

from sqlalchemy.exc import SQLAlchemyError

from gleaner_store import ledger
from gleaner_store.broker import CPU_QUEUE, GPU_QUEUE, TASK
from gleaner_store.database import is_migrated
from gleaner_store.logs import logged_with, start_logging
from gleaner_store.settings import Settings, read_settings
from gleaner_store.store import Store, open_store
from gleaner_store.tables.jobs import WorkerRow
from gleaner_workers.gpus import own_gpu
from gleaner_workers.jobs import clear_scratch, run_job

_log = logging.getLogger(__name__)


def work(name: str) -> None:
    settings = read_settings()
    start_logging(settings)
    with logged_with(worker=name), own_gpu() as gpu:
        _Worker(open_store(settings), name, gpu).run()


class _Worker:
    def __init__(self, store: Store, name: str, gpu: str | None) -> None:
        self._store = store
        self._name = name
        self._gpu = gpu
        self._stopping = threading.Event()
        self._busy = threading.Lock()

    def run(self) -> None:
        threading.Thread(target=self._exit_with_parent, args=(_take_stdin(),), daemon=True).start()
        threading.Thread(target=_show_life, args=(self._store.settings, self._name), daemon=True).start()
        self._register()
        threading.Thread(target=self._stay_registered, daemon=True).start()
        clear_scratch(self._store)
        _log.info("Ready, with %s.", self._gpu or "no GPU")

        def run(job_id: int) -> None:
            with self._busy:
                if not self._stopping.is_set():
                    run_job(self._store, job_id, self._name, self._stopping)

        app = self._store.broker.app
        app.task(name=TASK)(run)
        app.set_current()
        app.WorkController(
            hostname=self._name,
            queues=[GPU_QUEUE, CPU_QUEUE] if self._gpu else [CPU_QUEUE],
            pool_cls="solo",
            concurrency=1,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()

    def _register(self) -> None:
        with self._store.reading() as session:
            is_current = is_migrated(session.connection())
        if not is_current:
            _log.error("The database now belongs to another release of Gleaner. Upgrade this worker.")
            self._exit(status=3)
        with self._store.writing() as session:
            row = session.get(WorkerRow, self._name) or WorkerRow(
                name=self._name, gpu=self._gpu, heartbeats=0
            )
            row.heartbeats += 1
            session.add(row)

    def _stay_registered(self) -> None:
        while not self._stopping.wait(self._store.settings.lease_seconds / 3):
            with suppress(SQLAlchemyError):
                self._register()

    def _exit_with_parent(self, pipe: int) -> None:
        """The pipe closes when the supervisor stops, or is killed."""
        os.read(pipe, 1)
        self._exit(status=0)

    def _exit(self, status: int) -> None:
        """The job in hand has a moment to end or to save a checkpoint. Then it goes back at no cost."""
        self._stopping.set()
        self._busy.acquire(timeout=self._store.settings.stop_seconds)
        try:
            with self._store.writing() as session:
                for job in ledger.dismiss(session, self._name):
                    ledger.put_back(job)
            self._store.settings.sign_of_life(self._name).unlink()
        finally:
            os._exit(status)


def _show_life(settings: Settings, name: str) -> None:
    while True:
        with suppress(OSError):
            settings.sign_of_life(name).touch()
        time.sleep(1)


def _take_stdin() -> int:
    """Move the supervisor's pipe aside: on Windows, a read that blocks on stdin hangs the loading of DLLs."""
    pipe = os.dup(sys.stdin.fileno())
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    return pipe
