"""The `unit-search` recipe beside `hmm`, on a corpus as it is and with noise or music mixed in.

It prints the paper's tables 5 and 6, phone accuracy and word errors on dev, the search's cost, and mean SNRs.
"""

import csv
import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from scipy.io import wavfile

from benchmarks.harness import Run, errors, parser, print_table, run_gleaner
from gleaner_engine.arrays import Floats
from gleaner_engine.corpus.audio import Blocks, mix
from gleaner_engine.corpus.utterance import SAMPLE_RATE

_SEARCH_STEPS = ("cut_material", "try_design", "merged_designs", "joined_designs", "refined_designs")


def samples_of(path: Path) -> Floats:
    with path.open("rb") as file:
        return np.concatenate([mix(block) for block in Blocks(file)])


def mixed_corpus(corpus: Path, background: Floats, snr_db: float, out: Path) -> Path:
    """The seed and dev, each clip with a random stretch of the background. Powers are of whole clips."""
    random = np.random.default_rng(0)
    for part in ("seed", "dev"):
        (out / part).mkdir(parents=True, exist_ok=True)
        with (corpus / part / "metadata.csv").open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        for row in rows:
            speech = samples_of(corpus / part / row["file_name"])
            noise = background.take(random.integers(len(background)) + np.arange(len(speech)), mode="wrap")
            noisy = speech + noise * np.sqrt(np.mean(speech**2) / np.mean(noise**2) / 10 ** (snr_db / 10))
            row["file_name"] = f"{Path(row['file_name']).stem}.wav"
            wavfile.write(out / part / row["file_name"], SAMPLE_RATE, noisy / max(np.abs(noisy).max(), 1))
        with (out / part / "metadata.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
    for resource in corpus.glob("*.txt"):
        shutil.copy(resource, out)
    return out


def pink_noise(seconds: int) -> Floats:
    white = np.fft.rfft(np.random.default_rng(0).standard_normal(seconds * SAMPLE_RATE))
    hertz = np.arange(len(white)) / seconds
    return np.fft.irfft(white / np.sqrt(np.maximum(hertz, 50))).astype(np.float32)


def figures(row: dict[str, Any], *names: str) -> list[str]:
    return [f"{row[name]:g}" if name in ("gaussians", "penalty") else f"{row[name]:.1f}" for name in names]


def table_6(search: dict[str, Any]) -> Iterator[list[str]]:
    for finalist in search["finalists"]:
        for size in finalist["sizes"]:
            yield [finalist["name"], *figures(size, "gaussians", "penalty", "correct", "per")]


def print_results(searched: Run, plain: Run) -> None:
    search, snr = searched.report["unit_search"], searched.report["snr"]
    columns = ("gaussians", "penalty", "correct", "accuracy")
    heats = (
        [row["name"], row["folds"], *figures(row, *columns), *figures(row["as_merged"], "accuracy")]
        for row in search["designs"]
    )
    print_table(["Design", "Folds lasted", *columns, "in merged units"], heats)
    print_table(
        ["Table 5", *columns], ([row["name"], *figures(row, *columns)] for row in search["finalists"])
    )
    print_table(["Table 6", "gaussians", "penalty", "correct", "PER"], table_6(search))
    words = {"winner": searched.seed, "three_states": plain.seed}
    on_dev = (
        [name, *figures(row, *columns), errors(words[name])] for name, row in search["held_out"].items()
    )
    print_table(["On dev", *columns, "WER / CER"], on_dev)
    cost = sum(step["cpu_seconds"] for step in searched.report["steps"] if step["step"] in _SEARCH_STEPS)
    seed = plain.step_seconds("Training the seed model")
    medians = (f"{median(row[name] for row in snr):.1f}" for name in ("nist_db", "wada_db"))
    header = ["The search, CPU seconds", "`hmm`'s seed", "Ratio", "Median NIST SNR", "Median WADA SNR"]
    print_table(header, [[f"{cost:.0f}", f"{seed:.1f}", f"{cost / seed:.1f}", *medians]])


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=("clean", "noisy"), nargs="*", default=("clean", "noisy"))
    arguments.add_argument("--background", type=Path, help="a recording to mix in. By default, pink noise.")
    arguments.add_argument("--snr", type=float, default=10, help="of the mixture, in dB")
    given = arguments.parse_args()
    for folder in given.corpora:
        for condition in given.only:
            corpus, work = folder, given.work / f"{folder.name}-{condition}"
            if condition == "noisy":
                background = samples_of(given.background) if given.background else pink_noise(120)
                corpus = mixed_corpus(folder, background, given.snr, work / "corpus")
            clip = min(path for path in (corpus / "dev").iterdir() if path.suffix != ".csv")
            searched, plain = (
                run_gleaner(corpus, work / own, "--recipe", own, "--rounds", "0", "--threads", "1", pool=clip)
                for own in ("unit-search", "hmm")
            )
            print(f"\n{folder.name}, {condition}\n")
            print_results(searched, plain)


if __name__ == "__main__":
    main()
