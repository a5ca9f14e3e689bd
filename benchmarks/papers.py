"""The `two-stage` and `fragments` recipes beside `hmm`, and the tables of their papers.

The runs share one store of steps. The last model of each is scored on dev, and doesn't transcribe the pool.
"""

import shlex
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import kaldi
from benchmarks.harness import fresh, parser, print_table
from benchmarks.phone_errors import phone_error_rate
from benchmarks.steps import prepared_plan
from gleaner_engine.card import Score
from gleaner_engine.recipes.evaluation import tune
from gleaner_engine.recipes.fragments import FragmentTrainer, draw_fragments
from gleaner_engine.recipes.gmm_systems import Build, Builder
from gleaner_engine.recipes.hmm import HmmTrainer
from gleaner_engine.recipes.labelling import select
from gleaner_engine.recipes.parameters import FragmentParameters, HmmParameters, TwoStageParameters
from gleaner_engine.recipes.self_training import Loop, train_models
from gleaner_engine.recipes.tandem_steps import train_network, train_seed_network, train_tandem
from gleaner_engine.recipes.two_stage import TwoStageTrainer

PARTS = ("two-stage", "hmm", "tables", "fragments")


@dataclass
class Bench:
    folder: Path
    work: Path

    def __post_init__(self) -> None:
        start = time.process_time()
        self.plan, self.workspace, self.corpus = prepared_plan(self.folder, self.work)
        self.reading_seconds = time.process_time() - start

    def hmm(self) -> Loop:
        parameters = HmmParameters()
        trainer = HmmTrainer(self.plan, Build("hmm", self.corpus.transcribed, parameters))
        return train_models(self.plan, self.corpus, None, trainer, parameters)

    def two_stage(self, **settings: Any) -> Loop:
        parameters = TwoStageParameters(**settings)
        trainer = TwoStageTrainer(
            self.plan, Build("two-stage", self.corpus.transcribed, parameters), parameters
        )
        return train_models(self.plan, self.corpus, None, trainer, parameters)

    def fragments(self, **settings: Any) -> Loop:
        parameters = FragmentParameters(**settings)
        build = Build("fragments", self.corpus.transcribed, parameters)
        vocabulary = self.plan.one("Drawing the fragments", draw_fragments(build, parameters))
        trainer = FragmentTrainer(self.plan, build, parameters, vocabulary)
        return train_models(self.plan, self.corpus, None, trainer, parameters)


def errors(score: Score | None) -> str:
    assert score is not None
    return f"{score.wer:.1f} / {score.cer:.1f}"


def last(loop: Loop) -> str:
    """Of the newest model, promoted or not."""
    return errors(loop.history.versions[-1].dev)


def print_versions(title: str, loop: Loop) -> None:
    rows = (
        [n, errors(own.dev), "final" * (own is loop.history.current)]
        for n, own in enumerate(loop.history.versions)
    )
    print_table([title, "WER / CER", ""], rows)


def paper_rows(bench: Bench) -> Iterator[list[str]]:
    plan, paper = bench.plan, TwoStageParameters(network="paper")
    build, baseline = (
        Build("two-stage", bench.corpus.transcribed, paper),
        bench.two_stage(network="paper", rounds=0),
    )
    supervised = plan.one("Training", train_seed_network(build, baseline.seed_model, paper))
    networks = {"Supervised": supervised}
    for level in ("word", "utterance"):
        lesson = baseline.lesson(paper.model_copy(update={"level": level}))
        networks[f"Unsupervised, {level} confidence"] = plan.one(
            "Training", train_network(build, lesson, paper)
        )
    for name, network in networks.items():
        yield ["4", name, f"{phone_error_rate(Builder(bench.workspace, build), network):.1f} PER"]

    tandem = plan.one("Training", train_tandem(build, supervised, None)).model
    yield ["5", "Supervised MLP", errors(plan.one("Tuning", tune(tandem, build.transcribed, ())).dev)]
    once: dict[str, Any] = {"network": "paper", "rounds": 1}
    yield ["5", "Unsupervised MLP", last(bench.two_stage(**once, stages="mlp", adapt=False))]
    yield ["5 and 6", "Unsupervised and adapted MLP", last(bench.two_stage(**once, stages="mlp"))]
    yield ["6", "Supervised PLP baseline", last(baseline)]
    yield ["6", "HMM stage alone", last(bench.two_stage(**once, stages="hmm"))]
    yield ["6", "Both stages", last(bench.two_stage(**once))]


def fragment_rows(bench: Bench) -> Iterator[list[str]]:
    yield ["The seed", last(bench.fragments(rounds=0)), "", ""]
    for level in ("utterance", "word", "fragment"):
        loop = bench.fragments(rounds=1, level=level)
        kept = loop.history.versions[-1].card.machine_seconds / bench.corpus.pool_seconds
        (decoder, choice), selection = next(iter(loop.pool.selections.items()))
        decoded, at_threshold = (
            [shard.hypotheses for shard in selection.shards],
            choice.model_copy(update={"sure": 0.8}),
        )
        selecting = select(decoder, bench.corpus.transcribed, decoded, at_threshold)
        sure = bench.plan.one("Selecting", selecting).seconds / bench.corpus.pool_seconds
        yield [level, last(loop), f"{kept:.0%}", f"{sure:.0%}"]


def print_cost(bench: Bench, peer: list[str]) -> None:
    """It must come first, while no features are cached. The two run at once."""
    with kaldi.beside(peer, bench.folder, fresh(bench.work / "kaldi")) as timing:
        bench.two_stage(rounds=1)
    ours = bench.reading_seconds + sum(stage["cpu_seconds"] for stage in bench.plan.timings)
    theirs = sum(timing.result().values())
    header = ["Kaldi's seed and one round, CPU seconds", "`two-stage`'s seed and one iteration", "Ratio"]
    print_table(header, [[f"{theirs:.0f}", f"{ours:.0f}", f"{ours / theirs:.2f}"]])


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument(
        "--peer", type=shlex.split, help="Kaldi's command, to time the first corpus against"
    )
    arguments.add_argument("--rounds", type=int, help="of `two-stage`. By default, while dev improves.")
    arguments.add_argument("--only", choices=PARTS, nargs="*", default=PARTS)
    given = arguments.parse_args()
    for folder in given.corpora:
        print(f"\n{folder.name}\n")
        bench, is_first = Bench(folder, given.work), folder is given.corpora[0]
        if is_first and given.peer:
            print_cost(bench, given.peer)
        if "two-stage" in given.only:
            print_versions("two-stage", bench.two_stage(rounds=given.rounds))
        if "hmm" in given.only:
            print_versions("hmm", bench.hmm())
        if is_first and "tables" in given.only:
            print_table(["Table", "System", "WER / CER"], paper_rows(bench))
        if is_first and "fragments" in given.only:
            print_table(
                ["Selected by", "WER / CER", "Share of the pool trained on", "Share at confidence 0.8"],
                fragment_rows(bench),
            )


if __name__ == "__main__":
    main()
