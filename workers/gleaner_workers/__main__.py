"""One worker process, as the supervisor starts it: `python -m gleaner_workers NAME`."""

import gc
import signal
import sys

if __name__ == "__main__":
    # Ctrl-C reaches the whole process group, but stopping is the supervisor's business.
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    gc.set_threshold(50_000)  # Imports and batches make many objects, and few cycles.
    from gleaner_workers.worker import work

    gc.freeze()
    work(name=sys.argv[1])
