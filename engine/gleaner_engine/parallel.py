"""Threads whose results come back in order, so that sums don't depend on how many there are."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_in_order(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """Like `map`. Only a few results wait at any time, so memory doesn't grow with the items."""
    if threads == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[Result]] = deque()
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


@cache
def keep_blas_to_one_thread() -> None:
    """Our own threads fill the cores. BLAS's would spin beside them, and change the order of sums."""
    import scipy.linalg  # noqa: F401  It brings a BLAS of its own, which must be loaded to be limited.
    from threadpoolctl import threadpool_limits

    threadpool_limits(1, user_api="blas")
