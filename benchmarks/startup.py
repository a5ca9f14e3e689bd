"""How long commands take to start, beside importing typer and torch, and that nothing is compiled twice."""

import argparse
import json
import shutil
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean

from benchmarks.harness import fresh, print_table
from benchmarks.measuring import GLEANER, measured
from gleaner.synthetic import write_corpus

_WORKERS = 3
_RECIPES = {
    "hmm": [],
    "two-stage": [],
    "fragments": [],
    "multi-pass": [],
    "unit-search": ["folds=2", "most_states=2", "most_gaussians=1"],
    "cross-language": ["target=hmm"],
    "encoder": ["effort=0.05"],
}
"""With the settings that keep each quick."""


class Kernels:
    """Runs commands on one cache of kernels, which starts empty."""

    def __init__(self, work: Path) -> None:
        self.environment = {"NUMBA_CACHE_DIR": work / "kernels", "GLEANER_CACHE_DIR": work / "cache"}
        self.compilations = Counter[str]()
        self.signatures: dict[str, set[str]] = defaultdict(set)

    def watched(self, words: Sequence[object]) -> tuple[list[str], float]:
        """The kernels that it compiled, and its CPU seconds."""
        run = measured([sys.executable, "-m", "benchmarks.watched", *words, "--threads", 1], self.environment)
        facts = json.loads(run.output.splitlines()[-1])
        self.compilations.update(facts["compiled"])
        for name, own in facts["signatures"].items():
            self.signatures[name].update(own)
        return facts["compiled"], run.cpu_seconds


def commands(corpus: Path, out: Path, encoder: str) -> Iterator[tuple[str, list[object]]]:
    model = out / "hmm" / "final.model"
    for recipe, settings in _RECIPES.items():
        start = ["--source", model] if recipe == "cross-language" else ["--seed", corpus / "seed"]
        options = [*start, "--pool", corpus / "pool", "--dev", corpus / "dev", "--text", corpus / "text.txt"]
        options += ["--encoder", encoder] * (recipe == "encoder") + [f"--set={own}" for own in settings]
        yield f"run {recipe}", ["run", "--recipe", recipe, "--rounds", 1, *options, "--out", out / recipe]
    for recipe in ("hmm", "encoder"):
        for command in ("transcribe", "align"):
            yield f"{command} {recipe}", [command, out / recipe / "final.model", corpus / "dev"]
    yield "export", ["export", out / "hmm", "--format", "textgrid", "--out", out / "export"]


def compiling(corpus: Path, work: Path, encoder: str) -> None:
    kernels = Kernels(work)

    def first(worker: int) -> tuple[list[str], float]:
        return kernels.watched(next(commands(corpus, work / f"worker-{worker}", encoder))[1])

    def rows() -> Iterator[list[object]]:
        with ThreadPoolExecutor(_WORKERS) as pool:
            compiled, seconds = zip(*pool.map(first, range(_WORKERS)), strict=True)
        yield [f"run hmm, {_WORKERS} at once", sum(map(len, compiled)), f"{sum(seconds):.0f}", "", ""]
        both = (commands(corpus, work / name, encoder) for name in ("first", "second"))
        for (name, words), (_, again) in zip(*both, strict=True):
            runs = kernels.watched(words), kernels.watched(again)
            yield [name, *(cell for names, cpu in runs for cell in (len(names), f"{cpu:.0f}"))]

    print_table(["Command", "Kernels compiled", "CPU seconds", "The second time", "CPU seconds"], rows())
    print("Compiled more than once:", [name for name, own in kernels.compilations.items() if own > 1])
    print("With several signatures:", {name: own for name, own in kernels.signatures.items() if len(own) > 1})


def starting(corpus: Path, work: Path, model: Path, repeats: int) -> None:
    """Each command takes turns with its floor. The clip's features are never cached."""
    clip = min(path for path in (corpus / "dev").iterdir() if path.suffix != ".csv")

    def seconds(words: Sequence[object]) -> float:
        shutil.rmtree(work / "cache", ignore_errors=True)
        return measured(words, Kernels(work).environment).cpu_seconds

    def row(name: str, words: Sequence[object], library: str) -> list[str]:
        pair: list[list[object]] = [[*GLEANER, *words], [sys.executable, "-c", f"import {library}"]]
        times = [list(map(seconds, pair)) for _ in range(repeats + 1)][1:]
        own, floor = map(mean, zip(*times, strict=True))
        return [name, f"{own:.2f}", f"import {library}: {floor:.2f}", f"{own / floor:.1f}"]

    cases: list[tuple[str, Sequence[object], str]] = [
        *((own, own.split(), "typer") for own in ("--help", "run --help", "serve --help", "remote --help")),
        ("transcribe, one clip", ["transcribe", model, clip], "torch"),
    ]
    print_table(["Command", "CPU seconds", "Floor", "Ratio"], (row(*case) for case in cases))


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--work", type=Path, required=True, help="a folder for models and kernels")
    arguments.add_argument("--model", type=Path, required=True, help="an `hmm` model to time")
    arguments.add_argument("--encoder", help="also run every recipe twice, the last with this encoder")
    arguments.add_argument("--repeats", type=int, default=5)
    given = arguments.parse_args()
    work, corpus = fresh(given.work), given.work / "speech"
    write_corpus(corpus, seed_seconds=60, dev_seconds=20, pool_seconds=30)
    if given.encoder:
        compiling(corpus, work, given.encoder)
    starting(corpus, work, given.model, given.repeats)


if __name__ == "__main__":
    main()
