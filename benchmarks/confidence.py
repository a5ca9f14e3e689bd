"""How good the pool's confidences are, and whether the promise holds, against the pool's true transcripts."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy.stats import rankdata

from benchmarks.harness import Run, out_folder, parser, pool_truth, print_table, run_gleaner, with_options
from gleaner_engine.arrays import Floats
from gleaner_engine.selection.error_rates import right_words

ERRORS = (0.05, 0.1, 0.2)


@dataclass(frozen=True)
class Graded:
    """Words or lines of the pool."""

    confidence: Floats
    errors: Floats
    true_words: Floats
    words: Floats

    def kept(self, threshold: float | None) -> tuple[float, float]:
        """The share of all words at or above a threshold, and their true error."""
        chosen = self.confidence >= (threshold or np.inf)
        error = self.errors[chosen].sum() / max(self.true_words[chosen].sum(), 1)
        return float(self.words[chosen].sum() / self.words.sum()), float(error)

    def hindsight(self, max_error: float) -> float:
        """The share of words that the best threshold would keep."""
        outcomes = map(self.kept, np.unique(self.confidence).tolist())
        return max((share for share, error in outcomes if error <= max_error), default=0.0)


def grade(transcripts: Path, truth: dict[str, list[str]]) -> dict[str, Graded]:
    words, lines = [], []
    for line in map(json.loads, transcripts.read_bytes().splitlines()):
        true, guess = truth[line["audio"]], line["text"].split()
        pairs = zip(line["words"], right_words(true, guess), strict=True)
        words += [(word["confidence"], not is_right, 1, 1) for word, is_right in pairs]
        lines.append((line["confidence"], Levenshtein.distance(true, guess), len(true), len(guess)))
    return {"words": Graded(*np.array(words, float).T), "lines": Graded(*np.array(lines, float).T)}


def quality(words: Graded) -> tuple[float, float, float]:
    """AUC, normalised cross entropy, and calibration error over ten equal bins."""
    right, chance = words.errors == 0, words.confidence
    auc = (rankdata(chance)[right].mean() - (right.sum() + 1) / 2) / (~right).sum()
    entropy, prior = (np.log(np.where(right, own, 1 - own)).mean() for own in (chance, right.mean()))
    surprise = np.bincount(np.minimum(10 * chance, 9).astype(int), right - chance)
    return float(auc), float(1 - entropy / prior), float(np.abs(surprise).sum() / len(chance))


def promise_cells(run: Run, level: str, graded: Graded) -> Iterator[str]:
    for promised in run.report["promise"]["by_error"]:
        if promised["max_error"] in ERRORS:
            share, error = graded.kept(promised[level]["threshold"])
            kept = f"{error:.1%} on {share:.0%}" if share else "none"
            yield f"{kept} ({graded.hindsight(promised['max_error']):.0%})"


def main() -> None:
    arguments = with_options(parser(__doc__))
    arguments.add_argument("--no-dev", action="store_true", help="leave the dev set out")
    given = arguments.parse_args()
    scores, promises = [], []
    for corpus in given.corpora:
        out = out_folder(given.work, corpus, [*given.options, *["no-dev"] * given.no_dev])
        run = run_gleaner(corpus, out, *given.options, dev=not given.no_dev, cache=given.work / "cache")
        levels = grade(out / "pool.jsonl", pool_truth(corpus))
        scores.append([corpus.name, *(f"{figure:.3f}" for figure in quality(levels["words"]))])
        promises += [[corpus.name, level, *promise_cells(run, level, own)] for level, own in levels.items()]
    print_table(["Pool", "AUC", "NCE", "Calibration error"], scores)
    print("\nEach cell is the true error, on the share of words kept (the share that hindsight would keep)\n")
    print_table(["Pool", "Selected", *(f"At {error:.0%}" for error in ERRORS)], promises)


if __name__ == "__main__":
    main()
