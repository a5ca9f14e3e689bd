"""Vocal tract length normalisation: the warp of frequencies under which a speaker's speech is likeliest."""

from functools import cache

from gleaner_engine.acoustic.acoustic_model import AcousticModel, speech_sample
from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.features.voice import Voice

_STEP = 1.025
_MOST_STEPS = 12
_MOST_FRAMES = 2000


def best_warp(
    model: AcousticModel, voice: Voice, contexts: Ints, weights: Floats, start: float = 1.0
) -> float:
    """Climb from `start`, given an alignment of the voice's first frames.

    Cepstra are normalised under each warp, which stands in for the Jacobian.
    """
    frames = speech_sample(contexts, weights, _MOST_FRAMES)
    occupancy = model.occupancy(contexts[frames], weights[frames])

    @cache
    def likelihood(steps: int) -> float:
        features = voice.features_at(frames, model.front_end, _STEP**steps)
        return float(model.gmm.log_likelihoods_at(features, occupancy) @ occupancy.data)

    best = min(range(-_MOST_STEPS, _MOST_STEPS + 1), key=lambda steps: abs(_STEP**steps - start))
    for stride in (3, 1):
        while True:
            near = (own for own in (best, best - stride, best + stride) if abs(own) <= _MOST_STEPS)
            if best == (best := max(near, key=likelihood)):
                break
    return _STEP**best
