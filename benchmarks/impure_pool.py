"""The default recipe on a pool of which a fifth is silence, noise, music and another language."""

import json
import shutil
from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np
import scipy.signal

from benchmarks.clips import Clip, read_clips, write_clips
from benchmarks.harness import errors, out_folder, parser, print_table, run_gleaner, with_options
from gleaner_engine.arrays import Floats
from gleaner_engine.corpus.utterance import SAMPLE_RATE

_JUNK = "junk"


def made_up(kind: str, random: np.random.Generator) -> Floats:
    time = np.arange(int(random.uniform(2, 6) * SAMPLE_RATE)) / SAMPLE_RATE
    hiss = random.standard_normal(len(time))
    if kind == "silence":
        return hiss * 10 ** random.uniform(-4.5, -3)
    if kind == "noise":
        sound = scipy.signal.lfilter([1], [1, -random.uniform(0, 0.99)], hiss)
        sound *= 1 + random.random() * np.sin(2 * np.pi * random.uniform(1, 6) * time)
    else:
        note, since = np.divmod(time, random.uniform(0.15, 0.5))
        hz = 110 * 2 ** (random.integers(0, 30, 50) / 12)[note.astype(int)]
        sound = np.exp(-4 * since) * np.sum(
            [np.sin(2 * np.pi * n * hz * since) / n for n in range(1, 9)], axis=0
        )
    return sound * random.uniform(0.01, 0.15) / sound.std()


def junk(seconds: float, other_language: Iterator[Clip]) -> Iterator[Clip]:
    """Half is the other language, which is the hardest to tell from the pool's own."""
    random = np.random.default_rng(0)
    for kind, share in (("language", 1 / 2), ("silence", 1 / 6), ("noise", 1 / 6), ("music", 1 / 6)):
        left, numbers = share * seconds, count()
        while left > 0:
            samples = next(other_language).samples if kind == "language" else made_up(kind, random)
            clip = Clip(f"{kind}-{next(numbers)}", None, None, samples)
            left -= clip.seconds
            yield clip


def main() -> None:
    arguments = with_options(parser(__doc__, corpora=1))
    arguments.add_argument(
        "--other-language", type=Path, required=True, help="a corpus whose pool is mixed in"
    )
    given = arguments.parse_args()
    [corpus], work = given.corpora, given.work
    clean = run_gleaner(corpus, out_folder(work, corpus, given.options), *given.options, cache=work / "cache")

    pool, out = work / f"{corpus.name}-impure-pool", work / f"{corpus.name}-impure"
    shutil.copytree(corpus / "pool", pool / "own", copy_function=shutil.copyfile, dirs_exist_ok=True)
    foreign = read_clips(given.other_language, "pool", work / "scratch")
    write_clips(junk(clean.report["pool_seconds"] / 4, foreign), pool / _JUNK)
    impure = run_gleaner(corpus, out, *given.options, pool=pool, cache=work / "cache")

    words, in_lines, trained = Counter[bool](), Counter[bool](), Counter[bool]()
    for line in map(json.loads, (out / "pool.jsonl").read_bytes().splitlines()):
        is_junk = line["audio"].startswith(_JUNK)
        words[is_junk] += sum(word["selected"] for word in line["words"])
        in_lines[is_junk] += line["selected"] * len(line["words"])
        trained[is_junk] += (line["training"] in ("confident", "rare-phones")) * (line["end"] - line["start"])
    shares = [f"{own[True] / max(own.total(), 1):.2%}" for own in (words, in_lines, trained)]
    header = [
        "Clean pool, WER / CER",
        "Impure pool",
        "Junk in selected words",
        "In selected lines",
        "In training",
    ]
    print_table(header, [[errors(clean.final), errors(impure.final), *shares]])


if __name__ == "__main__":
    main()
