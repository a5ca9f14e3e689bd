"""The two models of one front end and phone set, and how they come to know a speaker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from gleaner_engine.acoustic.acoustic_model import AcousticModel
from gleaner_engine.acoustic.gmm import Gmm
from gleaner_engine.acoustic.hmm_set import SILENCE
from gleaner_engine.acoustic.occupancy import Occupancy, moments, viterbi_occupancy
from gleaner_engine.acoustic.transforms import apply_affine, mllr
from gleaner_engine.acoustic.vtln import best_warp
from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.features.cepstra import FRAME_MS
from gleaner_engine.features.voice import Voice
from gleaner_engine.search.beam_search import Beams, Decoder
from gleaner_engine.search.lattice import Lattice, Weights
from gleaner_engine.search.supervision import Aligner, Supposed, supposed

_FIRST_FRAMES, _LAST_FRAMES = 400, 12_000
"""Incremental adaptation begins after so much audio, comes again whenever that has trebled, and ends."""
_ESTIMATES = 2
_SPEECH_CLASSES = 3
INCREMENTAL_PRIOR_FRAMES, _FMLLR_PRIOR_FRAMES, _MLLR_PRIOR_FRAMES = 1000.0, 200.0, 500.0
"""How strongly each transform is held to the identity. The first learns from few words, and poor ones."""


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


@dataclass(frozen=True, eq=False)
class Speaker:
    """What a system has learned of one."""

    warp: float = 1.0
    transform: Floats | None = None

    def adapted(self, plain: Floats) -> Floats:
        return plain if self.transform is None else apply_affine(self.transform, plain)


@dataclass
class Listener:
    """A system at work on one speaker, whom it knows better after each pass."""

    system: AdaptiveSystem
    aligner: Aligner
    speaker: Speaker
    voice: Voice

    def decode_incrementally(self, search: Search) -> list[Lattice]:
        """Each utterance under what those before it have taught."""
        model, lattices, due = self.system.normalized, list[Lattice](), _FIRST_FRAMES
        ends = np.cumsum([len(own) for own in self.voice.inputs(model.front_end.cepstra, 1.0)])
        while True:
            heard = int(np.searchsorted(ends, due)) + 1 if due < _LAST_FRAMES else len(ends)
            lattices += search.lattices(model.gmm, self._features(slice(len(lattices), heard)))
            if len(lattices) == len(ends):
                return lattices
            self.learn(
                model, [supposed(lattice, search.weights) for lattice in lattices], INCREMENTAL_PRIOR_FRAMES
            )
            due = 3 * ends[heard - 1]

    def decode_adapted(self, search: Search, said: Sequence[Supposed], shift_ms: int) -> list[Lattice]:
        """With VTLN, fMLLR and MLLR, all estimated on `said` at the frame shift of training."""
        system = self.system
        adapted, occupancy = self.learn(system.likelihood_model, said, _FMLLR_PRIOR_FRAMES)
        statistics = moments(system.adaptive.gaussian_occupancy(adapted, occupancy), adapted)
        gmm = mllr(system.adaptive, statistics, system.regression_classes, _MLLR_PRIOR_FRAMES)
        return search.lattices(gmm, self._features(slice(None), shift_ms), shift_ms)

    def learn(
        self, model: AcousticModel, said: Sequence[Supposed], prior_frames: float
    ) -> tuple[Floats, Occupancy]:
        """Learn from the first utterances. Returns their frames as now heard, and the pdfs of those."""
        first = slice(len(said))
        contexts, weights = self.aligner.labels(model.gmm, self._features(first), said)
        warp = best_warp(self.system.normalized, self.voice, contexts, weights, self.speaker.warp)
        plain = np.concatenate(self._plain(first, warp, FRAME_MS))
        for _ in range(_ESTIMATES):
            transform = model.speaker_transform(
                plain, self.speaker.adapted(plain), contexts, weights, prior_frames
            )
            self.speaker = Speaker(warp, transform)
        return self.speaker.adapted(plain), model.occupancy(contexts, weights)

    def _features(self, utterances: slice, shift_ms: int = FRAME_MS) -> list[Floats]:
        return list(map(self.speaker.adapted, self._plain(utterances, self.speaker.warp, shift_ms)))

    def _plain(self, utterances: slice, warp: float, shift_ms: int) -> list[Floats]:
        front_end = self.system.normalized.front_end
        inputs = self.voice.inputs(front_end.cepstra, warp, shift_ms)
        return [front_end.project(own, shift_ms) for own in inputs[utterances]]
