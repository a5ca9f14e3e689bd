"""Time and peak memory of each export format, on a corpus's seed and on many copies of it."""

import shutil
import time
import tracemalloc
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import get_args

from benchmarks.harness import fresh, parser, print_table
from gleaner_engine.blobs import digest_of
from gleaner_engine.corpus.batch import Batch
from gleaner_engine.corpus.normalising import Normaliser, Normalising
from gleaner_engine.corpus.reader import read_batch
from gleaner_engine.export.options import ExportOptions, Format
from gleaner_engine.export.transcribed import Transcribed, human_line
from gleaner_engine.export.writing import write_export
from gleaner_engine.folder_blobs import FolderBlobs


def copy_of(digest: str, number: int) -> str:
    return digest_of(f"{digest} {number}".encode())


def recordings(batch: Batch, copies: int) -> Iterator[Transcribed]:
    normalise = Normaliser(Normalising())
    lines = {entry.utterance.span.recording: human_line(entry, normalise) for entry in batch.entries}
    for number in range(copies):
        for own in batch.recordings:
            digest, line = copy_of(own.digest, number), lines[own.digest]
            line = replace(line, span=replace(line.span, recording=digest))
            yield Transcribed(f"{number}/{own.audio}", digest, own.duration_ms, (line,))


def measure(batch: Batch, copies: int, form: Format, blobs: FolderBlobs, out: Path) -> tuple[float, float]:
    """CPU seconds, which tracing inflates, and the most megabytes that Python held."""
    tracemalloc.start()
    began = time.process_time()
    write_export(recordings(batch, copies), ExportOptions(form, "all"), blobs, out, None)
    seconds, peak = time.process_time() - began, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    shutil.rmtree(out)
    return seconds, peak / 1e6


def main() -> None:
    arguments = parser(__doc__, corpora=1)
    arguments.add_argument("--copies", type=int, default=10)
    given = arguments.parse_args()
    [corpus], work = given.corpora, fresh(given.work)
    batch, blobs = read_batch(corpus / "seed", "seed", work), FolderBlobs(work)
    for number in range(given.copies):
        for own in batch.recordings:
            blobs.register(copy_of(own.digest, number), own.file)
    print(len(batch.recordings), "recordings,", sum(own.duration_ms for own in batch.recordings), "ms")

    def row(form: Format) -> tuple[str, ...]:
        few, many = (measure(batch, copies, form, blobs, work / "out") for copies in (1, given.copies))
        return form, f"{few[0]:.2f}", f"{many[0] / few[0]:.1f}", f"{few[1]:.1f}", f"{many[1]:.1f}"

    header = ["Format", "CPU seconds", f"Times as long for {given.copies}", "Peak, MB", f"For {given.copies}"]
    print_table(header, map(row, get_args(Format)))


if __name__ == "__main__":
    main()
