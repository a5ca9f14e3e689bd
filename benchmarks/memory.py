"""Peak memory and CPU time of one `hmm` round, on a pool and on one ten times as large."""

import csv
import wave
from pathlib import Path

from benchmarks.harness import fresh, parser, print_table, run_gleaner, warm_kernels
from gleaner_engine.corpus.audio import read_spans
from gleaner_engine.corpus.reader import read_batch
from gleaner_engine.corpus.utterance import SAMPLE_RATE


def copies_of_pool(corpus: Path, times: int, folder: Path) -> Path:
    """Each copy has its own gain and speakers, since the same audio twice would count once."""
    batch = read_batch(corpus / "pool", "pool", folder / "scratch")
    files = {recording.digest: recording.file for recording in batch.recordings}
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "metadata.csv").open("w", encoding="utf-8", newline="") as table:
        rows = csv.writer(table)
        rows.writerow(["file_name", "speaker"])
        for number, entry in enumerate(batch.entries):
            with files[entry.utterance.span.recording].open("rb") as file:
                [samples] = read_spans(file, [entry.utterance.span])
            for copy in range(times):
                name = f"{number}-{copy}.wav"
                with wave.open(str(folder / name), "wb") as audio:
                    audio.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
                    audio.writeframes((samples * (32_000 - 1000 * copy)).astype("<i2").tobytes())
                rows.writerow([name, f"{entry.utterance.speaker}-{copy}"])
    return folder


def main() -> None:
    given = parser(__doc__, corpora=1).parse_args()
    [corpus], work = given.corpora, fresh(given.work)
    warm_kernels(corpus, work)
    runs = [
        run_gleaner(
            corpus, work / f"out-{times}", "--recipe", "hmm", "--rounds", "1",
            pool=copies_of_pool(corpus, times, work / f"pool-{times}"),
        )
        for times in (1, 10)
    ]  # fmt: skip
    rows = [
        (f"{run.report['pool_seconds'] / 60:.0f}", f"{run.peak_bytes / 1e6:.0f}",
         f"{run.peak_bytes / runs[0].peak_bytes:.2f}", f"{run.cpu_seconds:.0f}")
        for run in runs
    ]  # fmt: skip
    print_table(["Pool, minutes", "Peak, MB", "Ratio", "CPU seconds"], rows)


if __name__ == "__main__":
    main()
