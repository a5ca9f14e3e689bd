"""A ceiling, not a result: the default run's rounds on the pool's true transcripts, with the same LM."""

from benchmarks.harness import out_folder, parser, pool_truth, print_table, run_gleaner
from benchmarks.steps import prepared_plan
from gleaner_engine import artifacts
from gleaner_engine.corpus.utterance import Utterance
from gleaner_engine.features.encoder.choice import resolve_encoder
from gleaner_engine.model import FOLDS
from gleaner_engine.recipes.encoder import join_students, train_student
from gleaner_engine.recipes.evaluation import tune
from gleaner_engine.recipes.labelling import select
from gleaner_engine.recipes.parameters import SelectionParameters
from gleaner_engine.recipes.self_training import Lesson
from gleaner_engine.transcript import Hypothesis, Token


def main() -> None:
    arguments = parser(__doc__, corpora=1)
    arguments.add_argument("--rounds", type=int, help="by default, as many as gave the final model")
    given = arguments.parse_args()
    [folder], work = given.corpora, given.work
    out, truth = out_folder(work, folder, []), pool_truth(folder)
    run = run_gleaner(folder, out, cache=work / "cache")
    plan, workspace, corpus = prepared_plan(folder, work)
    blobs = workspace.blobs
    seed, transcribed = blobs.put((out / "seed.model").read_bytes()), corpus.transcribed

    def true_hypothesis(utterance: Utterance) -> Hypothesis:
        return Hypothesis(
            utterance, tuple(Token(word, tuple(word), 0, 1, 1.0) for word in truth[utterance.audio]), 1.0
        )

    shards = (artifacts.load(blobs, list[Utterance], shard) for shard in corpus.shards)
    decoded = [artifacts.save(blobs, list[Hypothesis], list(map(true_hypothesis, shard))) for shard in shards]
    selection = plan.one("Selecting", select(seed, transcribed, decoded, SelectionParameters(sure=0)))
    frozen, seconds, model = resolve_encoder("default"), 2 * corpus.pool_seconds, seed
    for _ in range(given.rounds or run.report["versions"].index(run.final)):
        lesson = Lesson(model, selection, seed)
        training = [train_student(transcribed, frozen, lesson, fold, seconds, 1.0) for fold in FOLDS]
        model = plan.one("Joining", join_students(transcribed, lesson, plan.each("Training", training))).model
    ceiling = plan.one("Scoring", tune(model, transcribed, ())).dev
    assert ceiling is not None

    first, last = run.seed["dev"]["cer"], run.final["dev"]["cer"]
    row = [
        f"{first:.1f}",
        f"{last:.1f}",
        f"{ceiling.cer:.1f}",
        f"{1 - last / first:.1%}",
        f"{(first - last) / (first - ceiling.cer):.0%}",
    ]
    print_table(["Seed CER", "Final", "Ceiling", "Fewer errors than the seed", "Share of the gap"], [row])


if __name__ == "__main__":
    main()
