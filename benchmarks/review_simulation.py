"""A simulation of review, in which the pool's true transcripts stand in for the reviewer.

One seed model transcribes the pool once. For each random seed, so many minutes of lines are corrected,
in the queue's order or at random, and a new head and language model are trained on those and the seed.
The random seed draws the random lines and the audit. Training follows from what is drawn.
"""

import random
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from statistics import mean

from matplotlib.figure import Figure

from benchmarks.harness import parser, pool_truth, print_table
from benchmarks.steps import prepared_plan
from gleaner_engine import artifacts
from gleaner_engine.blobs import Digest
from gleaner_engine.card import Score
from gleaner_engine.corpus.utterance import Corpus
from gleaner_engine.features.encoder.choice import resolve_encoder
from gleaner_engine.recipes.encoder import train_seed_head
from gleaner_engine.recipes.evaluation import Scored, evaluate, tune
from gleaner_engine.recipes.labelling import decode, promise, select
from gleaner_engine.recipes.parameters import EncoderParameters
from gleaner_engine.selection.error_rates import score
from gleaner_engine.selection.review import review_order
from gleaner_engine.transcript import Hypothesis

MINUTES = (13, 20)
SEEDS = (1, 2, 3)
HEADS = (20, 50, 100)
ORDERS = {"The queue": "tab:blue", "At random": "tab:orange"}
ERRORS_TARGET = 1.5


@dataclass(frozen=True)
class Point:
    order: str
    minutes: int
    corrected: Score
    """The errors that the corrected lines had."""
    dev: Score


@dataclass(frozen=True)
class Simulation:
    start: Score
    """The seed model's errors on dev."""
    pool: Score
    heads: dict[int, list[Score]]
    """The errors in so many of the queue's first lines, for each random seed."""
    points: list[Point]


def first_minutes(lines: Sequence[Hypothesis], minutes: float) -> list[Hypothesis]:
    elapsed = accumulate(own.utterance.span.seconds for own in lines)
    return [own for own, seconds in zip(lines, elapsed, strict=True) if seconds <= 60 * minutes]


def errors_in(lines: Iterable[Hypothesis], truth: dict[str, list[str]]) -> Score:
    return score((truth[own.utterance.audio], [token.word for token in own.tokens]) for own in lines)


def simulate(folder: Path, work: Path, effort: float) -> Simulation:
    plan, workspace, corpus = prepared_plan(folder, work)
    blobs, truth, parameters = workspace.blobs, pool_truth(folder), EncoderParameters()

    def trained(transcribed: Digest) -> Scored:
        model = plan.one("Training", train_seed_head(transcribed, resolve_encoder("fast"), effort)).model
        return plan.one("Scoring", evaluate(model, corpus.transcribed))

    start = trained(corpus.transcribed)
    first = plan.one("Calibrating", tune(start.model, corpus.transcribed, ()))
    decoded = plan.each("Transcribing", [decode(first.model, shard) for shard in corpus.shards])
    selection = plan.one("Selecting", select(first.model, corpus.transcribed, decoded, parameters))
    promised = plan.one("Promising", promise(first.model, selection.shards, None))
    pool = [own for digest in decoded for own in artifacts.load(blobs, list[Hypothesis], digest)]
    given, line_at = artifacts.load(blobs, Corpus, corpus.transcribed), {h.utterance.span: h for h in pool}

    lots = [random.Random(seed).sample(pool, len(pool)) for seed in SEEDS]
    thresholds = promised.thresholds(parameters.max_error)
    queues = [[line_at[ask.span] for ask in review_order(lot, [], given.seed, thresholds)] for lot in lots]
    points = []
    for minutes in MINUTES[::-1]:
        for seed, *both in zip(SEEDS, queues, lots, strict=True):
            for order, lines in zip(ORDERS, both, strict=True):
                done = first_minutes(lines, minutes)
                typed = (replace(h.utterance, text=" ".join(truth[h.utterance.audio])) for h in done)
                grown = artifacts.save(blobs, Corpus, replace(given, seed=(*given.seed, *typed)))
                dev = trained(grown).dev
                assert dev is not None
                points.append(Point(order, minutes, errors_in(done, truth), dev))
                print(f"Random seed {seed}: {points[-1]}", file=sys.stderr, flush=True)
    assert start.dev is not None
    heads = {count: [errors_in(queue[:count], truth) for queue in queues] for count in HEADS}
    return Simulation(start.dev, errors_in(pool, truth), heads, points)


def at(points: Sequence[Point], order: str, minutes: int) -> list[Point]:
    return [own for own in points if (own.order, own.minutes) == (order, minutes)]


def plot(start: Score, points: Sequence[Point], path: Path) -> None:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    for order, colour in ORDERS.items():
        runs = [at(points, order, minutes) for minutes in MINUTES]
        for axes, first, values in (
            (left, start.cer, [[own.dev.cer for own in some] for some in runs]),
            (right, 0, [[float(own.corrected.character_errors) for own in some] for some in runs]),
        ):
            axes.plot([0, *MINUTES], [first, *map(mean, values)], "o-", color=colour, label=order)
            axes.plot(MINUTES, values, "_", color=colour, markersize=10, alpha=0.6)
            axes.set(xlabel="Minutes of audio corrected", xticks=[0, *MINUTES])
    left.set_ylabel("Dev CER after retraining, %")
    right.set_ylabel("Character errors fixed")
    left.legend(frameon=False)
    figure.suptitle(f"A simulation of review: the mean of {len(SEEDS)} random seeds, and a dash for each")
    figure.savefig(path, dpi=110)


def main() -> None:
    arguments = parser(__doc__, corpora=1)
    arguments.add_argument("--plot", type=Path, required=True, help="the picture to write")
    arguments.add_argument("--effort", type=float, default=1.0, help="as in the `encoder` recipe")
    given = arguments.parse_args()
    found = simulate(given.corpora[0], given.work, given.effort)
    start, pool, points = found.start, found.pool, found.points
    rows, cer, fixed = [], {}, {}
    for key in ((order, minutes) for minutes in MINUTES for order in ORDERS):
        runs = at(points, *key)
        cer[key] = mean(own.dev.cer for own in runs)
        fixed[key] = mean(own.corrected.character_errors for own in runs)
        each = ", ".join(f"{own.dev.cer:.1f}" for own in runs)
        words, rate = mean(p.corrected.word_errors for p in runs), mean(p.corrected.cer for p in runs)
        rows.append([*key, f"{cer[key]:.2f} ({each})", f"{fixed[key]:.0f}", f"{words:.0f}", f"{rate:.1f}"])
    header = ["Order", "Minutes", "Dev CER", "Character errors fixed", "Word errors fixed", "The lines' CER"]
    print_table(header, rows)
    queue, chance = ((order, MINUTES[-1]) for order in ORDERS)
    ratio = fixed[queue] / fixed[chance]
    print(f"\nThe seed model has {start.cer:.2f} CER on dev, and {pool.cer:.1f} on the pool.")
    print(f"The queue fixes {ratio:.2f} times as many characters. The target is {ERRORS_TARGET}.")
    for count, heads in found.heads.items():
        head = mean(own.cer for own in heads)
        print(f"The queue's first {count} lines have {head:.1f} CER, {head / pool.cer:.2f} times the pool's.")
    plot(start, points, given.plot)
    sys.exit(int(ratio < ERRORS_TARGET or cer[queue] > cer[chance]))


if __name__ == "__main__":
    main()
