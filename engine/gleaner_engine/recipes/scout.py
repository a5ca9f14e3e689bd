"""The scout: a small GMM system that is trained in seconds, to cut long recordings for any recipe."""

from collections.abc import Sequence
from dataclasses import replace

from gleaner_engine import artifacts
from gleaner_engine.blobs import Digest
from gleaner_engine.card import Card
from gleaner_engine.corpus.utterance import Corpus, Utterance
from gleaner_engine.features.cepstra import Cepstra
from gleaner_engine.model import Member, Model, dump_model
from gleaner_engine.recipes.language import language_of
from gleaner_engine.recipes.preparation import sample
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.step import step
from gleaner_engine.recipes.stored import feature_cache, scratch_folder
from gleaner_engine.search.beam_search import Beams
from gleaner_engine.search.hmm_recognizer import HmmRecognizer
from gleaner_engine.search.lattice import Weights
from gleaner_engine.training import ladder
from gleaner_engine.training.example import human_example
from gleaner_engine.training.training_set import TrainingSet

_MOST_SECONDS = 1800
_PASSES = 58
_MOST_TIED_UNITS = 200
"""With more, as when each Chinese character is one, contexts cost much and teach little."""
_SIZE, _ORDER = 0.6, 2
_WEIGHTS, _BEAMS = Weights(lm_weight=12.0), Beams()


@step(version=3)
def train_scout(
    workspace: Workspace, clips: Digest, pieces: Sequence[Digest], is_rough: bool
) -> Digest | None:
    """From a corpus's seed and artifacts of `list[Utterance]`. There is none if they are empty.

    Rough labels train monophones only, which are too simple to learn their mistakes.
    """
    blobs = workspace.blobs
    corpus = artifacts.load(blobs, Corpus, clips)
    more = [piece for digest in pieces for piece in artifacts.load(blobs, list[Utterance], digest)]
    seed = sample([*corpus.seed, *more], _MOST_SECONDS)
    if not seed:
        return None
    language, seconds = (
        language_of(replace(corpus, seed=seed), blobs, _ORDER),
        sum(own.span.seconds for own in seed),
    )
    size = ladder.size_for(seconds, _SIZE)
    with scratch_folder(workspace) as scratch:
        data = TrainingSet(
            list(map(human_example, seed)),
            language.lexicon,
            feature_cache(workspace),
            scratch,
            workspace.threads,
            lambda done: workspace.report(min(done / _PASSES, 1)),
        )
        acoustic = ladder.train_monophones(data, Cepstra("mfcc"), size.gaussians // 3)
        if not is_rough and len(language.lexicon.units) <= _MOST_TIED_UNITS:
            acoustic = ladder.train_triphones(data, acoustic, size)
    recognizer = HmmRecognizer(acoustic, language.lexicon, language.model, _WEIGHTS, _BEAMS)
    return blobs.put(dump_model(Model(Card("hmm", seconds, 0.0), (Member(recognizer),))))
