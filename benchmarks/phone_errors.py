"""The phone error rate of an MLP with phone targets, decoded as a hybrid ANN-HMM with a phone bigram."""

from collections.abc import Sequence

import numpy as np

from gleaner_engine.acoustic.hmm_set import monophones
from gleaner_engine.corpus.utterance import Pronunciation, Utterance
from gleaner_engine.features.cepstra import FRAME_MS
from gleaner_engine.features.frames import normalize
from gleaner_engine.features.tandem import Mlp
from gleaner_engine.language.kneser_ney import estimate
from gleaner_engine.language.lexicon import lexicon_of
from gleaner_engine.packing import load_packed
from gleaner_engine.recipes.gmm_systems import Builder
from gleaner_engine.recipes.stored import feature_cache
from gleaner_engine.recipes.tandem_steps import Network
from gleaner_engine.search.beam_search import Beams, Decoder
from gleaner_engine.search.lattice import Weights
from gleaner_engine.search.recognizer import speaker_groups
from gleaner_engine.search.tuning import score_lattices, tune_weights

_FIRST_WEIGHTS = Weights(lm_weight=3.0)


def phone_error_rate(builder: Builder, network: Network) -> float:
    """On dev. The true phones are each word's first pronunciation."""
    recognizer, corpus = builder.recognizer(network.aligner), builder.corpus
    mlp, units = load_packed(builder.workspace.blobs, Mlp, network.mlp), recognizer.lexicon.units

    def phones(utterance: Utterance) -> Sequence[str]:
        return [unit for word in utterance.words for unit in builder.language.units_of(word)]

    groups, cache = speaker_groups(corpus.dev), feature_cache(builder.workspace)
    heard = (normalize(cache.features(mlp.spectrum, [own.span for own in group])) for group in groups)
    posteriors = [mlp.log_posteriors(own) for inputs in heard for own in inputs]
    prior = np.log(np.exp(np.concatenate(posteriors)).mean(axis=0))
    hmm_set, lexicon = monophones(units), lexicon_of(Pronunciation(unit, (unit,)) for unit in units)
    decoder = Decoder(lexicon, hmm_set, estimate(map(phones, corpus.seed), units, 2))
    scores = ((own - prior).repeat(hmm_set.states, axis=1) for own in posteriors)
    lattices = list(decoder.lattices(scores, FRAME_MS, _FIRST_WEIGHTS, Beams(lattice_beam=4)))
    truths = [phones(utterance) for group in groups for utterance in group]
    return score_lattices(lattices, truths, tune_weights(lattices, truths, _FIRST_WEIGHTS, 0)).wer
