"""The steps that read the dev set: tuning a new model's weights, and scoring any model."""

from dataclasses import dataclass, replace

from gleaner_engine import artifacts
from gleaner_engine.blobs import Digest
from gleaner_engine.card import Card, Score
from gleaner_engine.corpus.utterance import Corpus, Utterance
from gleaner_engine.model import Model, System, dump_model
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.step import step
from gleaner_engine.recipes.stored import feature_cache, reporting, stored_model
from gleaner_engine.search.lattice import Lattice
from gleaner_engine.search.recognizer import recognize_all
from gleaner_engine.search.tuning import score_lattices, tune_weights

_MOST_SEARCHES = 3


@dataclass(frozen=True)
class Scored:
    model: Digest
    card: Card
    dev: Score | None


@step(version=1)
def evaluate(workspace: Workspace, model: Digest, transcribed: Digest) -> Scored:
    loaded, dev = stored_model(workspace, model), artifacts.load(workspace.blobs, Corpus, transcribed).dev
    lattices, truths = _search(workspace, loaded.recognizer, dev, (0, 1))
    return Scored(
        model, loaded.card, score_lattices(lattices, truths, loaded.recognizer.weights) if dev else None
    )


@step(version=1)
def tune(workspace: Workspace, model: Digest, transcribed: Digest) -> Scored:
    """The model with the weights that suit dev best, and its score on its card.

    Lattices suggest the weights, and a search with them gives the score, so it is what users will get.
    """
    loaded, dev = stored_model(workspace, model), artifacts.load(workspace.blobs, Corpus, transcribed).dev
    recognizer, tried = loaded.recognizer, []
    for number in range(_MOST_SEARCHES):
        progress = (number / _MOST_SEARCHES, (number + 1) / _MOST_SEARCHES)
        lattices, truths = _search(workspace, recognizer, dev, progress)
        tried.append((score_lattices(lattices, truths, recognizer.weights), recognizer))
        weights = tune_weights(lattices, truths, recognizer.weights)
        if weights == recognizer.weights:
            break
        recognizer = replace(recognizer, weights=weights)
    score, best = min(tried, key=lambda pair: pair[0].error)
    card = replace(loaded.card, dev=score)
    return Scored(workspace.blobs.put(dump_model(Model(card, (*loaded.systems[:-1], best)))), card, score)


def _search(
    workspace: Workspace, recognizer: System, dev: tuple[Utterance, ...], progress: tuple[float, float]
) -> tuple[list[Lattice], list[tuple[str, ...]]]:
    recognized = recognize_all(recognizer, dev, feature_cache(workspace), workspace.threads)
    pairs = list(reporting(workspace, recognized, dev, progress))
    return [lattice for _, lattice in pairs], [utterance.words for utterance, _ in pairs]
