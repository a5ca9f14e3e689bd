"""Peak memory and CPU time of one `hmm` round, on a pool and on one ten times as large."""

from pathlib import Path

from benchmarks.clips import Clip, read_clips, write_clips
from benchmarks.harness import fresh, parser, print_table, run_gleaner, warm_kernels


def copies_of_pool(corpus: Path, times: int, folder: Path) -> Path:
    """Each copy has its own gain and speakers, since the same audio twice would count once."""
    copies = (
        Clip(f"{clip.name}-{copy}", f"{clip.speaker}-{copy}", None, clip.samples * (1 - 0.03 * copy))
        for clip in read_clips(corpus, "pool", folder / "scratch")
        for copy in range(times)
    )
    return write_clips(copies, folder)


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
