"""With this folder on PYTHONPATH, workers crash or hang on some jobs.

The file that the variable PLANTED names is empty, or holds a fault, a project's id and a kind of job.
"""

import ctypes
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

_FAULTS: dict[str, Callable[[], object]] = {
    "crash": lambda: os._exit(70),
    "hang": lambda: time.sleep(1e6),
    "freeze": lambda: ctypes.PyDLL(None).sleep(1_000_000),  # It keeps the GIL, so the heartbeat stops too.
}


def _run_or_fail(run: Callable[[Any], None], lease: Any) -> None:
    planted = Path(os.environ["PLANTED"]).read_text("utf-8").split()
    if planted[1:] == [str(lease.claim.project_id), lease.claim.kind]:
        _FAULTS[planted[0]]()
    run(lease)


if "gleaner_workers" in sys.orig_argv:
    from gleaner_workers.jobs import _RUN

    _RUN.update({kind: partial(_run_or_fail, run) for kind, run in _RUN.items()})
