"""Running the Kaldi peer, and reading the CPU time of its steps."""

import json
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil

SEED = ("mono/train", "delta/train", "lda/train", "sat/train")
POOL = ("pool/features", "sat/pool-decode", "sat/pool-confidence")
LATER_ROUND = ("sat/pool-decode", "sat/pool-confidence", "top50/train")
_STEPS = {*SEED, *POOL, *LATER_ROUND}


@contextmanager
def beside(command: list[str], corpus: Path, work: Path) -> Iterator[Future[dict[str, float]]]:
    """The CPU seconds of each step of its seed and one round.

    It is waited for only on leaving, since its time would then join that of the commands being measured.
    """
    arguments = [*command, str(corpus), "--work", str(work), "--stage", "seed", "self"]
    with (
        subprocess.Popen(arguments, stderr=subprocess.PIPE, encoding="utf-8") as peer,
        ThreadPoolExecutor(1) as reader,
    ):
        yield reader.submit(_cpu_seconds, peer)


def _cpu_seconds(peer: subprocess.Popen[str]) -> dict[str, float]:
    """The peer logs `NAME {"cpu_s": ...}` after each step. It is stopped once they are all there."""
    seconds = {}
    for line in peer.stderr or ():
        print(line, end="", file=sys.stderr)
        name, _, figures = line.partition(" ")
        if name in _STEPS:
            seconds[name] = json.loads(figures)["cpu_s"]
        if len(seconds) == len(_STEPS):
            for process in [peer, *psutil.Process(peer.pid).children(recursive=True)]:
                process.terminate()
            return seconds
    sys.exit(f"The peer stopped before its steps {', '.join(sorted(_STEPS - {*seconds}))}.")
