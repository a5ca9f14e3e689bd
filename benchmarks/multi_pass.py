"""The `multi-pass` seed beside the `hmm` seed: the paper's table 2, and error and cost on the pool."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import parser, pool_truth, print_table
from benchmarks.steps import prepared_plan
from gleaner_engine import artifacts
from gleaner_engine.card import Score
from gleaner_engine.corpus.utterance import Corpus, Utterance
from gleaner_engine.model import Member, Model, load_model
from gleaner_engine.recipes.evaluation import tune
from gleaner_engine.recipes.gmm_systems import Build
from gleaner_engine.recipes.hmm import train_hmm
from gleaner_engine.recipes.multi_pass import trainer_for
from gleaner_engine.recipes.parameters import HmmParameters, MultiPassParameters
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.stored import feature_cache, stored_model
from gleaner_engine.recipes.tuning import dev_for, tuned
from gleaner_engine.search.combination import ballots_of
from gleaner_engine.search.multi_pass import MultiPassRecognizer
from gleaner_engine.search.recognizer import speaker_groups
from gleaner_engine.search.tuning import tune_voting
from gleaner_engine.selection.error_rates import score


def shown(errors: Score | None) -> str:
    return f"{errors.wer:.1f} / {errors.cer:.1f}" if errors else ""


def on_pool(
    model: Model, pool: list[Utterance], truth: dict[str, list[str]], workspace: Workspace
) -> tuple[Score, float]:
    """From the audio to confidences, with no features stored. The model has built its networks before."""
    list(model.transcribe(pool[:1], feature_cache(workspace), 1))
    with tempfile.TemporaryDirectory() as empty:
        began = time.process_time()
        heard = list(model.transcribe(pool, feature_cache(replace(workspace, cache_dir=Path(empty))), 1))
        seconds = time.process_time() - began
    return score((truth[own.utterance.audio], [token.word for token in own.tokens]) for own in heard), seconds


def main() -> None:
    arguments = parser(__doc__, corpora=1)
    arguments.add_argument(
        "--pool-minutes", type=float, default=10, help="of whole speaker groups, evenly spread"
    )
    arguments.add_argument("--encoder-model", type=Path, help="to see what the vote adds to it")
    options = arguments.parse_args()
    plan, workspace, corpus = prepared_plan(options.corpora[0], options.work)
    trained = plan.one("Training hmm", train_hmm(Build("hmm", corpus.transcribed, HmmParameters())))
    plain = stored_model(workspace, plan.one("Tuning it", tune(trained.model, corpus.transcribed, ())).model)
    [seed] = trainer_for(plan, corpus, None, MultiPassParameters()).from_seeds(
        "Training", [corpus.transcribed]
    )
    untuned = stored_model(workspace, seed.model)
    dev = dev_for(
        workspace, untuned.recognizer, artifacts.load(workspace.blobs, Corpus, corpus.transcribed).dev
    )
    recognizer, lattices = tuned(untuned.recognizer, dev)
    assert isinstance(recognizer, MultiPassRecognizer)
    rows = [["`hmm`", shown(plain.card.dev)], *([name, shown(own)] for name, own in recognizer.scores)]
    print_table(["Pass", "Dev WER / CER"], rows)

    groups = speaker_groups(
        u for own in corpus.shards for u in artifacts.load(workspace.blobs, list[Utterance], own)
    )
    stride = max(round(corpus.pool_seconds / 60 / options.pool_minutes), 1)
    pool, truth = [own for group in groups[::stride] for own in group], pool_truth(options.corpora[0])
    models = plain, Model(untuned.card, (Member(recognizer),))
    (before, fast), (after, slow) = (on_pool(model, pool, truth, workspace) for model in models)
    minutes = sum(own.span.seconds for own in pool) / 60
    print_table(
        ["Pool minutes", "`hmm`", "`multi-pass`", "CPU s", "Ratio"],
        [[f"{minutes:.0f}", shown(before), shown(after), f"{fast:.0f} and {slow:.0f}", f"{slow / fast:.1f}"]],
    )

    if options.encoder_model:
        guest = load_model(options.encoder_model.read_bytes(), "The encoder model").recognizer
        alone = dev.search(guest)
        ballots = [ballots_of(lattices, recognizer.weights), ballots_of(alone, guest.weights)]
        voting = tune_voting(ballots, dev.truths, guest.character_weight)
        together = dev.score(voting.each(ballots, recognizer.units_of), voting.weights)
        print_table(
            ["`encoder`", "With `multi-pass`"], [[shown(dev.score(alone, guest.weights)), shown(together)]]
        )


if __name__ == "__main__":
    main()
