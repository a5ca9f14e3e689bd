"""One worker process, as the supervisor starts it: `python -m gleaner_workers NAME`."""

import signal
import sys

if __name__ == "__main__":
    # Ctrl-C reaches the whole process group, but stopping is the supervisor's business.
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    from gleaner_workers.worker import work

    work(name=sys.argv[1])
