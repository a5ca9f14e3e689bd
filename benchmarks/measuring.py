"""The time and memory of one command, in a process of its own."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import psutil

GLEANER = (sys.executable, "-m", "gleaner")


@dataclass(frozen=True)
class Measured:
    output: bytes
    cpu_seconds: float
    wall_seconds: float
    peak_bytes: int
    """Both it and the CPU time count the processes that the command starts."""


def measured(command: Sequence[object], environment: Mapping[str, object] | None = None) -> Measured:
    """The benchmark ends if the command fails."""
    words = list(map(str, command))
    variables = os.environ | {name: str(value) for name, value in (environment or {}).items()}
    cpu, wall, peak = sum(os.times()[2:4]), time.perf_counter(), 0
    with tempfile.TemporaryFile() as out, psutil.Popen(words, env=variables, stdout=out) as process:
        while process.poll() is None:
            with suppress(psutil.Error, subprocess.TimeoutExpired):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(own.memory_info().rss for own in family))
                process.wait(0.2)
        if process.wait():
            sys.exit(f"This failed: {' '.join(words)}")
        cpu, wall = sum(os.times()[2:4]) - cpu, time.perf_counter() - wall
        out.seek(0)
        return Measured(out.read(), cpu, wall, peak)
