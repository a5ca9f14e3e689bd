"""Running the Kaldi peer, and reading the CPU time of its steps."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import psutil

SEED = ("mono/train", "delta/train", "lda/train", "sat/train")
POOL = ("pool/features", "sat/pool-decode", "sat/pool-confidence")
RETRAINING = ("top50/train",)


def cpu_seconds(
    command: list[str], corpus: Path, work: Path, stage: str, steps: Sequence[str]
) -> dict[str, float]:
    """The peer logs `NAME {"cpu_s": ...}` after each step. It is stopped once these are all there."""
    seconds = {}
    arguments = [*command, str(corpus), "--work", str(work), "--stage", "seed", stage]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, encoding="utf-8") as peer:
        for line in peer.stderr or ():
            print(line, end="", file=sys.stderr)
            name, _, figures = line.partition(" ")
            if name in steps:
                seconds[name] = json.loads(figures)["cpu_s"]
            if len(seconds) == len(steps):
                for process in [peer, *psutil.Process(peer.pid).children(recursive=True)]:
                    process.terminate()
                return seconds
    sys.exit(f"The peer stopped before its steps {', '.join(sorted({*steps} - {*seconds}))}.")
