"""The `cross-language` recipe on a corpus without its seed, and the paper's tables 2 to 4 and figure 3."""

import csv
import json
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.confidence import Graded, quality
from benchmarks.harness import errors, out_folder, parser, pool_truth, print_table, resources, with_options
from benchmarks.measuring import GLEANER, measured
from gleaner.inputs import Inputs, read_inputs
from gleaner.local_runner import LocalRunner
from gleaner.prompts import read_prompts, write_corpus
from gleaner.sources import read_sources
from gleaner_engine import artifacts
from gleaner_engine.arrays import Bools, Floats
from gleaner_engine.card import Score
from gleaner_engine.corpus.normalising import normalise
from gleaner_engine.corpus.utterance import Corpus
from gleaner_engine.features.cache_settings import cache_budget_bytes, cache_dir
from gleaner_engine.folder_blobs import FolderBlobs
from gleaner_engine.parallel import usable_cores
from gleaner_engine.recipes.catalog import execute
from gleaner_engine.recipes.evaluation import evaluate
from gleaner_engine.recipes.preparation import sample
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.step import Plan
from gleaner_engine.recipes.transfer_steps import Target, transfer
from gleaner_engine.selection.a_stabil import Readings, a_stabil
from gleaner_engine.selection.error_rates import right_words, score
from gleaner_engine.transcript import Hypothesis

_LEVELS = (0.0, 0.2, 0.3, 0.4, 0.6, 0.8, 1.0)
_TEXT_EVERY = 3


@dataclass
class Finished:
    """A run, with the truth that it never saw."""

    corpus: Path
    out: Path

    @cached_property
    def report(self) -> Any:
        return json.loads((self.out / "report.json").read_bytes())

    @cached_property
    def blobs(self) -> FolderBlobs:
        return FolderBlobs(self.out / ".gleaner-run" / "blobs")

    @cached_property
    def truth(self) -> dict[str, list[str]]:
        return pool_truth(self.corpus)

    @cached_property
    def first_decode(self) -> dict[str, list[Readings]]:
        """Each source's, with the utterances in one order."""
        return {
            own["source"]: sorted(
                artifacts.load(self.blobs, list[Readings], own["readings"]),
                key=lambda heard: heard.best.utterance.span.key,
            )
            for own in self.report["iterations"][0]["systems"]
        }

    def errors(self, lines: Sequence[Hypothesis]) -> Score:
        return score((self.truth[own.utterance.audio], own.text.split()) for own in lines)

    def checked(self, lines: Sequence[Hypothesis]) -> tuple[Floats, Bools]:
        """Each word's confidence, and whether it is right."""
        right = [right_words(self.truth[own.utterance.audio], [t.word for t in own.tokens]) for own in lines]
        return np.array([t.confidence for own in lines for t in own.tokens]), np.concatenate(right) > 0

    def scored(self, source: str, jury: Sequence[str]) -> list[Hypothesis]:
        heard = zip(self.first_decode[source], *(self.first_decode[own] for own in jury), strict=True)
        return [a_stabil(own.best, others) for own, *others in heard]


def both(own: Score | None) -> str:
    return f"{own.wer:.1f} / {own.cer:.1f}" if own else ""


def auc(scores: Floats, right: Bools) -> float:
    """Scores are moved away from 0 and 1, in the same order."""
    ones = np.ones(len(right))
    return quality(Graded(0.25 + scores / 2, 1.0 - right, ones, ones))[0]


def headline(run: Finished) -> Iterator[list[str]]:
    sample = {own.best.utterance.audio for own in next(iter(run.first_decode.values()))}
    lines = [json.loads(line) for line in (run.out / "pool.jsonl").read_bytes().splitlines()]
    first = run.errors([own.best for own in run.first_decode[run.report["first_source"]]])
    yield [f"First decode ({run.report['first_source']})", errors(run.report["versions"][0]), both(first), ""]
    for version in run.report["versions"][1:]:
        parts = ([own for own in lines if own["audio"] in sample], lines) if version["final"] else ([], [])
        scores = (score((run.truth[own["audio"]], own["text"].split()) for own in part) for part in parts)
        yield [
            version["name"].capitalize(),
            errors(version),
            *(both(own) * bool(own.words) for own in scores),
        ]


def confidences(run: Finished) -> Iterator[list[str]]:
    for source, heard in run.first_decode.items():
        juries = ([source], list(run.first_decode))
        kinds = [[own.best for own in heard], *(run.scored(source, jury) for jury in juries)]
        yield [source, both(run.errors(kinds[0])), *(f"{auc(*run.checked(own)):.3f}" for own in kinds)]


def figure_3(run: Finished) -> Iterator[list[str]]:
    first = run.report["first_source"]
    others = [own for own in run.first_decode if own != first]
    for jury in ([first], [first, *others[:1]], [first, *others]):
        scores, right = run.checked(run.scored(first, jury))
        kept = (right[scores >= level] for level in _LEVELS)
        yield [
            ", ".join(jury),
            *(f"{100 - 100 * own.mean():.0f} ({len(own)})" if len(own) else "" for own in kept),
        ]


def table_3(run: Finished) -> Iterator[list[str]]:
    for number, iteration in enumerate(run.report["iterations"], 1):
        cells = []
        for system in iteration["systems"]:
            lines = artifacts.load(run.blobs, list[Hypothesis], system["hypotheses"])
            scores, right = run.checked(lines)
            wrong = 100 - 100 * right[scores >= system["threshold"]].mean()
            cells.append(f"{system['selected_seconds'] / 60:.1f}, {wrong:.0f}, {run.errors(lines).cer:.1f}")
        yield [f"{number} ({iteration['step']})", *cells]


def tables_2_and_4(run: Finished, given: Sequence[str], minutes: float) -> Iterator[list[str]]:
    """On dev. Target systems on an encoder's features are no models, so only HMMs have table 4."""
    workspace = Workspace(run.blobs, cache_dir(), cache_budget_bytes(), usable_cores(), lambda _: None)
    plan = Plan(LocalRunner(run.out / ".gleaner-run" / "done", workspace, execute))
    inputs = Inputs(
        None, None, run.corpus / "dev", resources(run.corpus, "text"), resources(run.corpus, "lexicon")
    )
    read = read_inputs(inputs, run.blobs, run.out / ".gleaner-run" / "scratch", usable_cores(), [])
    dev = artifacts.save(run.blobs, Corpus, replace(read.corpus, dev=sample(read.corpus.dev, 60 * minutes)))
    finals = [one for own in run.report["iterations"] if own["step"] == "final" for one in own["systems"]]
    for source in read_sources(given, run.blobs):
        ways = plan.each("Transferring", [transfer(source, Target(dev, {}), own) for own in (False, True)])
        targets = [own["model"] for own in finals if own["source"] == source.name]
        models = [*(own.model for own in ways), *filter(None, targets)]
        scores = plan.each("Scoring on dev", [evaluate(model, dev) for model in models])
        yield [source.name, f"{ways[0].polyphone_coverage:.1%}", *(both(own.dev) for own in scores)]


def prompts_as_target(root: Path, language: str, folder: Path) -> None:
    """A corpus whose pool is two thirds of the usable prompts. The text is all that is not pool or dev."""
    write_corpus(root, language, folder)
    tables = {}
    for part in ("seed", "dev"):
        with (folder / part / "metadata.csv").open(encoding="utf-8", newline="") as file:
            tables[part] = list(csv.reader(file))
    heading, *seed = tables["seed"]
    pool = [row for number, row in enumerate(seed) if number % _TEXT_EVERY]
    (folder / "pool").mkdir(exist_ok=True)
    for name, *_ in pool:
        shutil.copy(folder / "seed" / name, folder / "pool")
    for path, columns in ((folder / "pool-truth.csv", 3), (folder / "pool" / "metadata.csv", 2)):
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(row[:columns] for row in [heading, *pool])
    heard = {normalise(text) for *_, text in [*pool, *tables["dev"]]}
    lines = (f"{text}\n" for _, text, _ in read_prompts(root, language) if normalise(text) not in heard)
    (folder / "text.txt").write_text("".join(lines), encoding="utf-8")


def main() -> None:
    arguments = with_options(parser(__doc__, corpora=1))
    arguments.add_argument("--source", action="append", required=True, help="as for `gleaner run`")
    arguments.add_argument(
        "--prompts", type=Path, help="first make CORPUS, named as a language, from this root"
    )
    arguments.add_argument(
        "--transfers", type=float, metavar="MINUTES", help="score tables 2 and 4 on this much of dev"
    )
    given = arguments.parse_args()
    [corpus] = given.corpora
    if given.prompts:
        prompts_as_target(given.prompts, corpus.name, corpus)
    run = Finished(corpus, out_folder(given.work, corpus, ["cross-language", *given.options]))
    command = ["run", "--pool", corpus / "pool", "--dev", corpus / "dev", "--out", run.out, *given.options]
    command += [part for own in given.source for part in ("--source", own)]
    command += [
        part for own in ("text", "lexicon") for path in resources(corpus, own) for part in (f"--{own}", path)
    ]
    measured([*GLEANER, *command])

    print(f"CPU seconds: {sum(step['cpu_seconds'] for step in run.report['steps']):.0f}\n")
    print_table(["WER / CER", "Dev", "The sample", "The pool"], headline(run))
    print("\nThe first decode of the sample, and the AUC of its words' confidences:\n")
    print_table(["Source", "WER / CER", "Posterior", "A-stabil alone", "A-stabil of all"], confidences(run))
    print("\nFigure 3. Of the words with at least this A-stabil, the percentage wrong (and their number):\n")
    print_table(["Sources", *map(str, _LEVELS)], figure_3(run))
    print("\nTable 3. Minutes selected, the percentage of those words that is wrong, and the sample's CER:\n")
    print_table(["Iteration", *run.first_decode], table_3(run))
    if given.transfers:
        print("\nTables 2 and 4, as WER / CER on dev:\n")
        rows = list(tables_2_and_4(run, given.source, given.transfers))
        targets = (f"Target system {number + 1}" for number in range(len(rows[0]) - 4))
        print_table(["Source", "Polyphone coverage", "Original", "Modified", *targets], rows)


if __name__ == "__main__":
    main()
