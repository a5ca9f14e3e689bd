"""Other processes, for work that holds the GIL too often for threads to share it."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_in_processes(work: Callable[[Item], Result], items: Iterable[Item], count: int) -> Iterator[Result]:
    """Like `map`. Each process is a new interpreter, so all must pickle, and it takes a moment to start."""
    if count == 1:
        yield from map(work, items)
        return
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _follow_parent)
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """End silently at a Ctrl-C that the parent heeds, and when the parent is killed."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
