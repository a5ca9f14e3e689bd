"""Finding words in the pool from lattices, against searching its best transcripts, at equal precision.

Each word of the pool's true transcripts is asked for once, and a hit is right if its line has the word.
"""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.harness import parser, pool_truth, print_table
from gleaner.inputs import read_part
from gleaner_engine import model as models
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.features.cache_settings import cache_budget_bytes
from gleaner_engine.folder_blobs import FolderBlobs
from gleaner_engine.search.lattice import Lattice, Weights
from gleaner_engine.search.spotting import proxies, spots, with_unseen
from gleaner_engine.selection.confidence import with_rivals
from gleaner_engine.transcript import Hypothesis

Hit = tuple[str, str]
"""A word, and the recording that it is in."""


def transcribed(model: models.Model, pool: Path, work: Path) -> tuple[list[Hypothesis], float]:
    """With the share of the CPU time that went on gathering rivals."""
    blobs, gathering = FolderBlobs(work / "blobs"), []

    def timed(hypothesis: Hypothesis, lattices: Sequence[tuple[Lattice, Weights]]) -> Hypothesis:
        began, found = time.thread_time(), with_rivals(hypothesis, lattices)
        gathering.append(time.thread_time() - began)
        return found

    utterances = [entry.utterance for entry in read_part(pool, "pool", blobs, work, 1).entries]
    began = time.process_time()
    with patch.object(models, "with_rivals", timed):
        hypotheses = list(
            model.transcribe(utterances, FeatureCache(blobs, work / "cache", cache_budget_bytes()), 1)
        )
    return hypotheses, sum(gathering[1:]) / (time.process_time() - began)  # The first loads the kernels.


def scores(hypotheses: Sequence[Hypothesis], words: set[str]) -> dict[Hit, int]:
    index = defaultdict(list)
    for hypothesis in hypotheses:
        for spot in spots(hypothesis):
            index[spot.spelling].append((hypothesis.utterance.audio, spot.chance))
    counts = Counter("".join(token.word for own in hypotheses for token in own.tokens))
    letters, found = "".join(letter for letter, _ in counts.most_common()), dict[Hit, int]()
    for word in words:
        for spelling, weight in proxies(word, letters).items():
            for audio, chance in index.get(spelling, ()):
                found[word, audio] = max(found.get((word, audio), 0), weight * chance)
    return found


def recalls(scored: dict[Hit, int], truth: set[Hit], precisions: Sequence[float]) -> list[float]:
    """The most that one threshold for all words finds at each precision."""
    ranked = sorted(scored, key=lambda hit: -scored[hit])
    ends = np.flatnonzero(np.diff([scored[hit] for hit in ranked], append=-1))
    right = np.cumsum([hit in truth for hit in ranked])[ends]
    return [float(right[right / (ends + 1) >= least].max(initial=0)) / len(truth) for least in precisions]


def main() -> None:
    arguments = parser(__doc__, corpora=1)
    arguments.add_argument("--model", type=Path, required=True, help="such as a run's final.model")
    given = arguments.parse_args()
    [corpus], model = given.corpora, models.load_model(given.model.read_bytes(), str(given.model))
    hypotheses, share = transcribed(model, corpus / "pool", given.work)
    truth = {(word, audio) for audio, words in pool_truth(corpus).items() for word in words}
    words, known = {word for word, _ in truth}, model.language_model.ids
    hypotheses = [with_unseen(own, known) for own in hypotheses]
    written = {
        (token.word, own.utterance.audio) for own in hypotheses for token in own.tokens if token.word in words
    }
    scored, rows, is_met = scores(hypotheses, words), [], False
    kinds: dict[str, Callable[[str], bool]] = {
        "All": lambda _: True,
        "Of six letters or more": lambda word: len(word) >= 6,
        "In no text": lambda word: word not in known,
    }
    for name, is_asked in kinds.items():
        true, plain = ({hit for hit in hits if is_asked(hit[0])} for hits in (truth, written))
        precision, recall = len(plain & true) / max(len(plain), 1), len(plain & true) / len(true)
        found = recalls(
            {hit: own for hit, own in scored.items() if is_asked(hit[0])}, true, (precision, 0.5, 0)
        )
        rows.append([name, len(true), *(f"{100 * own:.1f}" for own in (precision, recall, *found))])
        is_met |= name == "All" and found[0] > recall
    header = [
        "Best transcripts: precision",
        "Recall",
        "Lattices: recall at that precision",
        "At 50",
        "At any",
    ]
    print_table(["Words", "Said", *header], rows)
    each = np.mean([len(spots(own)) for own in hypotheses])
    print(f"\nRivals took {share:.1%} of the time, and a line has {each:.0f} spots.")
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
