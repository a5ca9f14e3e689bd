"""Keeping worker processes alive: start them by exec, replace those that die, and stop them cleanly."""

import logging
import os
import socket
import subprocess
import sys
import threading
import time
import uuid
from contextlib import suppress
from functools import partial
from pathlib import Path

from gleaner.stopping import in_threads, stop_on_signal, wait_for
from gleaner.upkeep import prepared_store
from gleaner_store import ledger
from gleaner_store.feature_eraser import FeatureEraser
from gleaner_store.settings import read_settings
from gleaner_store.store import Store

_POLL_SECONDS = 0.2
_EXIT_SECONDS = 5
_LONGEST_PAUSE_SECONDS = 30
_SETTLED_SECONDS = 10
"""A worker that dies idle sooner than this can't start, so its replacements wait longer and longer."""

_log = logging.getLogger(__name__)


def run_workers(home: Path | None, workers: int) -> None:
    """Run more workers until Ctrl-C or SIGTERM."""
    with stop_on_signal() as stop:
        store = prepared_store(read_settings(home=home))
        parts = [partial(FeatureEraser(store).run, stop), *workers * [partial(supervise, store, stop)]]
        with in_threads(parts, stop):
            print(f"Workers: {workers}, taking jobs from {store.engine.url}. Ctrl-C stops them.", flush=True)
            wait_for(stop)


def supervise(store: Store, stop: threading.Event) -> None:
    """Keep one worker running until `stop` is set."""
    pause = 0.0
    while not stop.wait(pause):
        name, started = f"{uuid.uuid4().hex[:8]}@{socket.gethostname()}", time.monotonic()
        try:
            status = _run_worker(store, name, stop)
            was_busy = _settle_jobs(store, name, status, is_stopping=stop.wait(_POLL_SECONDS))
        except Exception as error:
            _log.warning(
                "A worker could not be started or cleaned up after: %s", error, extra={"worker": name}
            )
            was_busy = False
        has_worked = was_busy or time.monotonic() - started > _SETTLED_SECONDS
        pause = 0.0 if has_worked else min(2 * pause + 0.5, _LONGEST_PAUSE_SECONDS)


def _run_worker(store: Store, name: str, stop: threading.Event) -> int:
    """Returns its exit status. The worker exits when its stdin closes, as it does if we are killed."""
    settings = store.settings
    environment = os.environ | {"GLEANER_HOME": str(settings.home), "GLEANER_API_KEY": ""}
    command = [sys.executable, "-P", "-m", "gleaner_workers", name]
    sign, seen_at, silent_polls = settings.sign_of_life(name), 0, 0
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as process:
        while process.poll() is None and not stop.wait(_POLL_SECONDS):
            with suppress(FileNotFoundError):
                before, seen_at = seen_at, sign.stat().st_mtime_ns
                silent_polls = silent_polls + 1 if seen_at == before else 0
            # Its job has gone to another worker by now, and it is too frozen to notice.
            if silent_polls * _POLL_SECONDS > 2 * settings.lease_seconds:
                process.kill()
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=settings.stop_seconds + _EXIT_SECONDS)
        process.kill()
    sign.unlink(missing_ok=True)
    return process.returncode


def _settle_jobs(store: Store, name: str, status: int, is_stopping: bool) -> bool:
    """Free a dead worker's job now, without waiting for its lease. Returns whether it had one."""
    if status and not is_stopping:
        _log.warning("A worker died with exit status %d. Starting another.", status, extra={"worker": name})
    with store.writing() as session:
        jobs = ledger.dismiss(session, name)
        for job in jobs:
            if is_stopping:
                ledger.put_back(job)
            else:
                reason = f"its worker died with exit status {status}. It may have run out of memory."
                ledger.retry(session, job, reason, store.settings.max_attempts)
    return bool(jobs)
