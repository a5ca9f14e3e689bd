"""Progress on standard error: a bar for each stage in a terminal, and plain lines elsewhere."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TypeAlias

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from gleaner.terminal import plain, say

Report: TypeAlias = Callable[[float], None]
_SECONDS_BETWEEN_LINES = 30


def progress(label: str) -> AbstractContextManager[Report]:
    """Gives a function that any thread may tell how far the stage is, from 0 to 1."""
    return _bar(label) if sys.stderr.isatty() else _lines(label)


@contextmanager
def _bar(label: str) -> Iterator[Report]:
    name = TextColumn("{task.description:<40}", markup=False)
    columns = (name, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bars:
        task = bars.add_task(plain(label), total=1)
        yield lambda share: bars.update(task, completed=share)
        bars.update(task, completed=1)


@contextmanager
def _lines(label: str) -> Iterator[Report]:
    lock = threading.Lock()
    last_line = time.monotonic()

    def report(share: float) -> None:
        nonlocal last_line
        with lock:
            if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                say(f"{label}: {share:.0%}")

    say(label)
    yield report
