"""Table 3 and figure 2 of the two-stage paper: three ways to select, against the amount selected."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.harness import parser, pool_truth, print_table
from benchmarks.steps import prepared_plan
from gleaner_engine.blobs import Blobs
from gleaner_engine.corpus.utterance import Corpus
from gleaner_engine.recipes.evaluation import evaluate, tune
from gleaner_engine.recipes.gmm_systems import Build
from gleaner_engine.recipes.hmm import retrain_hmm, train_hmm
from gleaner_engine.recipes.labelling import Selection, decode, select, selected_examples
from gleaner_engine.recipes.parameters import HmmTrainingParameters, SelectionParameters
from gleaner_engine.recipes.self_training import Lesson
from gleaner_engine.selection.error_rates import right_words

SHARES = (0.2, 0.55, 1.0)
METHODS = {"Word confidence": "#1b7837", "Utterance confidence": "#2166ac", "Phone frequency": "#d6604d"}


@dataclass(frozen=True)
class Curve:
    """One method on one corpus. Each list has a value for each of `SHARES`."""

    corpus: str
    method: str
    seed_wer: float
    percent_of_words: list[float]
    percent_wrong: list[float]
    dev_wer: list[float]


def parameters_for(method: str, share: float) -> SelectionParameters:
    if method == "Phone frequency" and share < 1:
        reach = 0.7 * min(share, 1 - share)  # About half of what lies between the thresholds is rare.
        return SelectionParameters(sure_share=share - reach, fairly_sure_share=share + reach)
    by_word = method == "Word confidence" and share < 1
    return SelectionParameters(
        selection="confidence", level="word" if by_word else "utterance", sure_share=share
    )


def selected_words(blobs: Blobs, selection: Selection, truth: dict[str, list[str]]) -> list[bool]:
    """Whether each word that would be trained on is right."""
    return [
        is_right
        for example in selected_examples(blobs, selection, Corpus())
        for is_right, weight in zip(
            right_words(truth[example.utterance.audio], example.words), example.weights, strict=True
        )
        if weight
    ]


def curves(folder: Path, work: Path) -> Iterator[Curve]:
    truth = pool_truth(folder)
    plan, workspace, corpus = prepared_plan(folder, work)
    blobs, transcribed = workspace.blobs, corpus.transcribed
    build = Build("hmm", transcribed, HmmTrainingParameters())
    seed = plan.one("Tuning", tune(plan.one("Training", train_hmm(build)).model, transcribed, ()))
    decoded = plan.each("Transcribing", [decode(seed.model, shard) for shard in corpus.shards])

    def point(method: str, share: float) -> tuple[int, float, float]:
        selection = plan.one(
            "Selecting", select(seed.model, transcribed, decoded, parameters_for(method, share))
        )
        student = plan.one("Retraining", retrain_hmm(build, Lesson(seed.model, selection, seed.model)))
        dev = plan.one("Scoring", evaluate(student.model, transcribed)).dev
        right = selected_words(blobs, selection, truth)
        assert dev is not None
        return len(right), 100 - 100 * sum(right) / len(right), dev.wer

    assert seed.dev is not None
    for method in METHODS:
        words, wrong, wer = zip(*(point(method, share) for share in SHARES), strict=True)
        yield Curve(
            folder.name,
            method,
            seed.dev.wer,
            [100 * own / words[-1] for own in words],
            list(wrong),
            list(wer),
        )


def plot(results: list[Curve], path: Path) -> None:
    corpora = list(dict.fromkeys(curve.corpus for curve in results))
    figure = Figure(figsize=(3.6 * len(corpora), 6), layout="constrained")
    axes = figure.subplots(2, len(corpora), sharex=True, squeeze=False)
    for (top, bottom), corpus in zip(axes.T, corpora, strict=True):
        for curve in (curve for curve in results if curve.corpus == corpus):
            top.plot(curve.percent_of_words, curve.percent_wrong, "o-", color=METHODS[curve.method])
            bottom.plot(
                curve.percent_of_words, curve.dev_wer, "o-", color=METHODS[curve.method], label=curve.method
            )
        bottom.axhline(curve.seed_wer, color="gray", linestyle="--", label="Seed model")
        top.set_title(corpus)
        bottom.set(xlabel="Pool words selected, %", xlim=(0, 105))
    axes[0, 0].set_ylabel("Selected words that are wrong, %")
    axes[1, 0].set_ylabel("Dev WER after retraining, %")
    figure.legend(*axes[1, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--plot", type=Path, required=True, help="the picture to write")
    given = arguments.parse_args()
    results = [curve for corpus in given.corpora for curve in curves(corpus, given.work)]
    rows = (
        [curve.corpus, curve.method, *(f"{words:.0f}%: {wrong:.1f}, {wer:.1f}" for words, wrong, wer in
         zip(curve.percent_of_words, curve.percent_wrong, curve.dev_wer, strict=True))]
        for curve in results
    )  # fmt: skip
    print("Each cell is the share of words kept: the share of them that is wrong, dev WER after retraining\n")
    print_table(["Corpus", "Selection", *(f"Asked for {share:.0%}" for share in SHARES)], rows)
    plot(results, given.plot)


if __name__ == "__main__":
    main()
