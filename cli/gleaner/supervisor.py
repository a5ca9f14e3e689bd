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

from gleaner_store import ledger
from gleaner_store.store import Store

_POLL_SECONDS = 0.2
_STOP_SECONDS = 5
_LONGEST_PAUSE_SECONDS = 30
_SETTLED_SECONDS = 10
"""A worker that dies idle sooner than this can't start, so its replacements wait longer and longer."""

_log = logging.getLogger(__name__)


def supervise(store: Store, stop: threading.Event) -> None:
    """Keep one worker running until `stop` is set."""
    pause = 0.0
    while not stop.wait(pause):
        name, started = f"{uuid.uuid4().hex[:8]}@{socket.gethostname()}", time.monotonic()
        try:
            status = _run_worker(store, name, stop)
            was_busy = _settle_jobs(store, name, status, is_stopping=stop.wait(_POLL_SECONDS))
        except Exception:
            _log.exception("A worker could not be started or cleaned up after.")
            was_busy = False
        has_worked = was_busy or time.monotonic() - started > _SETTLED_SECONDS
        pause = 0.0 if has_worked else min(2 * pause + 0.5, _LONGEST_PAUSE_SECONDS)


def _run_worker(store: Store, name: str, stop: threading.Event) -> int:
    """Returns its exit status. The worker exits when its stdin closes, as it does if we are killed."""
    environment = os.environ | {"GLEANER_HOME": str(store.settings.home), "GLEANER_API_KEY": ""}
    command = [sys.executable, "-P", "-m", "gleaner_workers", name]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as process:
        while process.poll() is None and not stop.wait(_POLL_SECONDS):
            pass
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=_STOP_SECONDS)
        process.kill()
    return process.returncode


def _settle_jobs(store: Store, name: str, status: int, is_stopping: bool) -> bool:
    """Free a dead worker's job now, without waiting for its lease. Returns whether it had one."""
    if status and not is_stopping:
        _log.warning("A worker died with exit status %d. Starting another.", status)
    with store.writing() as session:
        jobs = ledger.held_by(session, name)
        for job in jobs:
            if is_stopping:
                ledger.put_back(job)
            else:
                reason = f"its worker died with exit status {status}. It may have run out of memory."
                ledger.retry(session, job, reason, store.settings.max_attempts)
    return bool(jobs)
