"""The two models of one front end and phone set, and how they come to know a speaker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from gleaner_engine.acoustic.acoustic_model import AcousticModel
from gleaner_engine.acoustic.gmm import Gmm
from gleaner_engine.acoustic.hmm_set import SILENCE
from gleaner_engine.acoustic.occupancy import moments, viterbi_occupancy
from gleaner_engine.acoustic.transforms import apply_affine, mllr
from gleaner_engine.acoustic.vtln import best_warp
from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.features.cepstra import FRAME_MS
from gleaner_engine.features.voice import Voice
from gleaner_engine.search.beam_search import Beams, Decoder
from gleaner_engine.search.lattice import Lattice, Weights
from gleaner_engine.search.supervision import Aligner, Supposed, trusted

_FIRST_FRAMES, _LAST_FRAMES = 400, 6000
"""Incremental adaptation begins after so much audio, comes again whenever that has trebled, and ends."""
_ESTIMATES = 2
_SPEECH_CLASSES = 3
_MLLR_PRIOR_FRAMES = 1000.0


@dataclass(frozen=True, eq=False)
class AdaptiveSystem:
    """Its Gaussians all belong to the same trees and projection."""

    phone_set: int
    normalized: AcousticModel
    """Trained with VTLN and MMI."""
    adaptive: Gmm
    """Trained with fMLLR too."""
    before_mmi: Gmm
    """`adaptive` as maximum likelihood left it. fMLLR is a maximum-likelihood method, so it uses this."""

    def __post_init__(self) -> None:
        _ = self.adaptive_model, self.likelihood_model  # They check that the parts fit.

    @property
    def front_end(self) -> str:
        return self.normalized.front_end.cepstra.kind

    @cached_property
    def adaptive_model(self) -> AcousticModel:
        return replace(self.normalized, gmm=self.adaptive)

    @cached_property
    def likelihood_model(self) -> AcousticModel:
        return replace(self.normalized, gmm=self.before_mmi)

    @cached_property
    def regression_classes(self) -> Ints:
        """For each Gaussian: silence, or one of a few clusters of units that sound alike."""
        hmm_set, gmm = self.normalized.hmm_set, self.adaptive
        units = hmm_set.unit_of_pdf[gmm.pdf_of_gaussian]
        centres = moments(viterbi_occupancy(units, gmm.weights, len(hmm_set.units)), gmm.means).means
        classes = np.ones(len(centres), np.int32)
        if len(centres) > 1 + _SPEECH_CLASSES:
            classes = fcluster(linkage(centres, "ward"), _SPEECH_CLASSES, "maxclust")
        classes[SILENCE] = 0
        return classes[units]


@dataclass(frozen=True)
class Search:
    decoder: Decoder
    weights: Weights
    beams: Beams

    def lattices(self, gmm: Gmm, features: Sequence[Floats], shift_ms: int = FRAME_MS) -> list[Lattice]:
        """Closer frames say no more, so each counts for less."""
        scores = (
            own * np.float32(shift_ms / FRAME_MS) for own in map(gmm.relative_log_likelihoods, features)
        )
        return list(self.decoder.lattices(scores, shift_ms, self.weights, self.beams))


class Listener:
    """A system at work on one speaker. Each pass starts from the warp and transform that the last one left."""

    def __init__(self, system: AdaptiveSystem, aligner: Aligner, voice: Voice) -> None:
        self.system, self._aligner, self._voice = system, aligner, voice
        size = len(system.normalized.front_end.projection)
        self._warp, self._transform = 1.0, np.eye(size, size + 1, dtype=np.float32)

    def decode_incrementally(self, search: Search) -> list[Lattice]:
        """Each utterance under what those before it have taught."""
        model, lattices = self.system.normalized, list[Lattice]()
        ends, due = (
            np.cumsum([len(own) for own in self._voice.inputs(model.front_end.cepstra, 1.0)]),
            _FIRST_FRAMES,
        )
        while True:
            heard = int(np.searchsorted(ends, due)) + 1 if due < 2 * _LAST_FRAMES else len(ends)
            lattices += search.lattices(model.gmm, self._features(slice(len(lattices), heard)))
            if len(lattices) == len(ends):
                return lattices
            said = [trusted(lattice, search.weights) for lattice in lattices]
            self._adapt(model, *self._aligner.labels(model.gmm, self._features(slice(heard)), said), heard)
            due = 3 * ends[heard - 1]

    def decode_adapted(self, search: Search, said: Sequence[Supposed], shift_ms: int) -> list[Lattice]:
        """With VTLN, fMLLR and MLLR, all estimated on `said` at the frame shift of training."""
        system = self.system
        contexts, weights = self._aligner.labels(system.before_mmi, self._features(), said)
        adapted = self._adapt(system.likelihood_model, contexts, weights, len(said))
        gaussians = system.adaptive.gaussian_occupancy(
            adapted, system.adaptive_model.occupancy(contexts, weights)
        )
        gmm = mllr(
            system.adaptive, moments(gaussians, adapted), system.regression_classes, _MLLR_PRIOR_FRAMES
        )
        return search.lattices(gmm, self._features(shift_ms=shift_ms), shift_ms)

    def _adapt(self, model: AcousticModel, contexts: Ints, weights: Floats, utterances: int) -> Floats:
        """Learn from an alignment of the first utterances. Returns their frames as they are now heard."""
        self._warp = best_warp(self.system.normalized, self._voice, contexts, weights, self._warp)
        plain = np.concatenate(self._plain(slice(utterances), FRAME_MS))
        adapted = apply_affine(self._transform, plain)
        for _ in range(_ESTIMATES):
            self._transform = model.speaker_transform(plain, adapted, contexts, weights)
            adapted = apply_affine(self._transform, plain)
        return adapted

    def _plain(self, utterances: slice, shift_ms: int) -> list[Floats]:
        front_end = self.system.normalized.front_end
        return list(
            map(front_end.project, self._voice.inputs(front_end.cepstra, self._warp, shift_ms)[utterances])
        )

    def _features(self, utterances: slice = slice(None), shift_ms: int = FRAME_MS) -> list[Floats]:
        return [apply_affine(self._transform, own) for own in self._plain(utterances, shift_ms)]
