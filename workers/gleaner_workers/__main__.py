"""One worker process, as the supervisor starts it: `python -m gleaner_workers NAME`."""

import gc
import signal
import sys

if __name__ == "__main__":
    # Ctrl-C reaches the whole process group, but stopping is the supervisor's business.
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    # Imports make many objects and little garbage, so collecting among them only slows the start.
    gc.disable()
    from gleaner_workers.worker import work

    gc.freeze()
    gc.enable()
    work(name=sys.argv[1])
