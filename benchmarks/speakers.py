"""How `hmm` grows with its speakers and its seed: a hundred clips and a thousand, each of another speaker.

The clips are the pool's, and their true transcripts make a seed to time. No accuracy is read from it.
"""

import csv
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks.harness import fresh, parser, pool_truth, print_table, resources, run_gleaner

_DEV_CLIPS = 30


def write_clips(source: Path, names: Sequence[str], folder: Path, truth: Mapping[str, list[str]]) -> None:
    """Each is named as its own speaker. Those that `truth` lacks have no transcript."""
    folder.mkdir(parents=True)
    with (folder / "metadata.csv").open("w", encoding="utf-8", newline="") as file:
        rows = ([name, name, " ".join(truth.get(name, ()))] for name in names)
        csv.writer(file).writerows([["file_name", "speaker", "transcription"], *rows])
    for name in names:
        shutil.copyfile(source / name, folder / name)


def main() -> None:
    arguments = parser(__doc__, corpora=1)
    arguments.add_argument("--speakers", type=int, nargs="+", default=[100, 1000])
    given = arguments.parse_args()
    [corpus], work, rows = given.corpora, fresh(given.work), []
    truth = pool_truth(corpus)
    dev, others = list(truth)[:_DEV_CLIPS], list(truth)[_DEV_CLIPS:]
    for count in given.speakers:
        made = work / str(count)
        write_clips(corpus / "pool", dev, made / "dev", truth)
        write_clips(corpus / "pool", others[0::2][:count], made / "seed", truth)
        write_clips(corpus / "pool", others[1::2][:count], made / "pool", {})
        for path in (*resources(corpus, "text"), *resources(corpus, "lexicon")):
            shutil.copyfile(path, made / path.name)
        run = run_gleaner(made, made / "out", "--recipe", "hmm", "--rounds", "0", "--threads", "1")
        steps = map(run.step_seconds, ("Training the seed model", "Transcribing the pool"))
        minutes = (run.report[name] / 60 for name in ("seed_seconds", "pool_seconds"))
        figures = (*minutes, *steps, run.cpu_seconds, run.peak_bytes / 1e6)
        rows.append([str(count), *(f"{own:.1f}" for own in figures)])
    headings = ["Seed minutes", "Pool minutes", "Training, CPU s", "The pool, CPU s", "All, CPU s", "Peak MB"]
    print_table(["Speakers in each", *headings], rows)


if __name__ == "__main__":
    main()
