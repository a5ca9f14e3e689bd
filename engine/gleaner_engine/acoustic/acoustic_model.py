"""A GMM-HMM acoustic model, and how it adapts to a speaker."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gleaner_engine.acoustic.gmm import Gmm
from gleaner_engine.acoustic.hmm_set import SILENCE, UNIT, HmmSet
from gleaner_engine.acoustic.occupancy import Occupancy, viterbi_occupancy
from gleaner_engine.acoustic.transforms import TransformStatistics, fmllr_prior, fmllr_statistics
from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.features.front_end import FrontEnd

_PRIOR_FRAMES = 100.0
"""How strongly a speaker's transform is held to the identity."""
_MOST_FRAMES = 8000
"""A transform is estimated from an even sample of this many frames at most."""


@dataclass(frozen=True, eq=False)
class AcousticModel:
    front_end: FrontEnd
    hmm_set: HmmSet
    gmm: Gmm
    unadapted_gmm: Gmm | None = None
    """If `gmm` expects speaker-adapted features, its twin for a speaker who has no transform yet."""

    def __post_init__(self) -> None:
        twin = self.unadapted_gmm or self.gmm
        is_sound = (
            len(self.gmm.sizes) == self.hmm_set.pdf_count
            and self.gmm.means.shape[1] == len(self.front_end.projection)
            and twin.means.shape == self.gmm.means.shape
            and np.array_equal(twin.sizes, self.gmm.sizes)
        )
        if not is_sound:
            raise ValueError("the Gaussians don't fit the trees and the front end")

    @cached_property
    def _prior(self) -> TransformStatistics:
        return fmllr_prior(self.gmm, 1.0)

    def occupancy(self, contexts: Ints, weights: Floats) -> Occupancy:
        """Frames × pdfs, from an alignment."""
        return viterbi_occupancy(self.hmm_set.pdfs(contexts), weights, self.hmm_set.pdf_count)

    def speaker_transform(
        self,
        plain: Floats,
        adapted: Floats | None,
        contexts: Ints,
        weights: Floats,
        prior_frames: float = _PRIOR_FRAMES,
    ) -> Floats:
        """The fMLLR transform of one speaker's aligned `plain` features. Pauses don't count.

        `adapted` is the same frames under the speaker's last transform, if there was one.
        """
        speech = speech_sample(contexts, weights, _MOST_FRAMES)
        gmm, heard = (self.unadapted_gmm or self.gmm, plain) if adapted is None else (self.gmm, adapted)
        gaussians = gmm.gaussian_occupancy(heard[speech], self.occupancy(contexts[speech], weights[speech]))
        return (fmllr_statistics(self.gmm, plain[speech], gaussians) + self._prior * prior_frames).solve()


def speech_sample(contexts: Ints, weights: Floats, most: int) -> Ints:
    """Frames that have weight and are no pause, evenly thinned to at most `most`."""
    speech = np.flatnonzero((weights > 0) & (contexts[:, UNIT] != SILENCE))
    return speech[np.linspace(0, len(speech) - 1, most).astype(int)] if len(speech) > most else speech
