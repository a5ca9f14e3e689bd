"""Time and peak memory of `gleaner transcribe` on one recording of one hour, and on one of ten."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any

import psutil

from benchmarks.clips import read_clips, write_joined
from benchmarks.harness import fresh, parser, print_table


@dataclass(frozen=True)
class Transcribed:
    lines: list[dict[str, Any]]
    cpu_seconds: float
    peak_bytes: int


def transcribe(model: Path, path: Path, cache: Path, *options: str) -> Transcribed:
    """In a process of its own."""
    command = [sys.executable, "-m", "gleaner", "transcribe", str(model), str(path), *options]
    cpu, peak = sum(os.times()[2:4]), 0
    with tempfile.TemporaryFile() as out:
        process = subprocess.Popen(command, env=os.environ | {"GLEANER_CACHE_DIR": str(cache)}, stdout=out)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, psutil.Process(process.pid).memory_info().rss)
            time.sleep(0.1)
        if process.returncode:
            sys.exit(f"gleaner transcribe failed on {path}")
        out.seek(0)
        return Transcribed(list(map(json.loads, out)), sum(os.times()[2:4]) - cpu, peak)


def main() -> None:
    arguments = parser(__doc__, corpora=1)
    arguments.add_argument("--model", type=Path, required=True)
    arguments.add_argument("--hours", type=float, nargs="+", default=[1, 10])
    given = arguments.parse_args()
    [corpus], work = given.corpora, given.work
    clips = list(read_clips(corpus, "dev", work / "scratch"))

    def recording(hours: float) -> Path:
        path = work / f"{hours}-hours.flac"
        write_joined(cycle(clips), path, 3600 * hours)
        return path

    def rows() -> Iterator[list[object]]:
        transcribe(given.model, recording(0.02), work / "cache")  # Compiles the kernels.
        first = None
        for hours in given.hours:
            run = transcribe(given.model, recording(hours), fresh(work / f"{hours}-hours-cache"))
            first = first or run
            yield [
                hours,
                len(run.lines),
                len({line["speaker"] for line in run.lines}),
                f"{run.cpu_seconds:.0f} ({run.cpu_seconds / first.cpu_seconds:.1f}×)",
                f"{run.peak_bytes / 1e6:.0f} ({run.peak_bytes / first.peak_bytes:.2f}×)",
            ]

    print_table(["Hours", "Lines", "Speakers", "CPU seconds", "Peak memory, MB"], rows())


if __name__ == "__main__":
    main()
