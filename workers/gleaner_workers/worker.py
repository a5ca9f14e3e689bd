"""A solo Celery worker that runs one job at a time, and exits when its supervisor does."""

import logging
import os
import sys
import threading

from gleaner_store import ledger
from gleaner_store.broker import TASK
from gleaner_store.settings import read_settings
from gleaner_store.store import Store, open_store
from gleaner_workers.jobs import clear_scratch, run_job


def work(name: str) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s worker %(levelname)s %(message)s")
    store = open_store(read_settings())
    threading.Thread(target=_exit_with_parent, args=(store, name, _take_stdin()), daemon=True).start()
    clear_scratch(store)

    def run(job_id: int) -> None:
        run_job(store, job_id, name)

    app = store.broker.app
    app.task(name=TASK)(run)
    app.set_current()
    app.WorkController(
        hostname=name,
        pool_cls="solo",
        concurrency=1,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()


def _take_stdin() -> int:
    """Move the supervisor's pipe aside: on Windows, a read that blocks on stdin hangs the loading of DLLs."""
    pipe = os.dup(sys.stdin.fileno())
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    return pipe


def _exit_with_parent(store: Store, name: str, pipe: int) -> None:
    """The pipe closes when the supervisor stops, or is killed. The job in hand goes back at no cost."""
    os.read(pipe, 1)
    try:
        with store.writing() as session:
            for job in ledger.held_by(session, name):
                ledger.put_back(job)
    finally:
        os._exit(0)
