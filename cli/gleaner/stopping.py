"""Running the parts of a server in threads until Ctrl-C or SIGTERM."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial


@contextmanager
def stop_on_signal() -> Iterator[threading.Event]:
    stop = threading.Event()

    def request_stop(*_: object) -> None:
        # From a thread, since the signal may have come while this one held the event's lock.
        threading.Thread(target=stop.set).start()

    before = {number: signal.signal(number, request_stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def in_threads(parts: list[partial[None]], stop: threading.Event) -> Iterator[None]:
    threads = [threading.Thread(target=part) for part in parts]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def wait_for(stop: threading.Event) -> None:
    # On Windows a wait without a timeout is deaf to Ctrl-C.
    while not stop.wait(0.5):
        pass
