"""A GMM system's front end: cepstra normalised by speaker and spliced, any tandem features, a projection."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gleaner_engine.arrays import Floats
from gleaner_engine.corpus.utterance import Span
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.features.cepstra import FRAME_MS, Cepstra
from gleaner_engine.features.frames import CONTEXT, SPLICED_FRAMES, normalize, splice
from gleaner_engine.features.tandem import Tandem


@dataclass(frozen=True, eq=False)
class FrontEnd:
    cepstra: Cepstra
    projection: Floats
    """Dimensions × the columns of `stacked`: deltas, or LDA with MLLT."""
    tandem: Tandem | None = None

    def __post_init__(self) -> None:
        columns = self.spliced_size + (len(self.tandem.components) if self.tandem else 0)
        if self.projection.shape[1:] != (columns,):
            raise ValueError("the projection doesn't fit the spliced cepstra")

    @property
    def spliced_size(self) -> int:
        return SPLICED_FRAMES * self.cepstra.size

    def inputs(self, spans: Sequence[Span], cache: FeatureCache) -> list[Floats]:
        """For each of one speaker's spans, the normalised cepstra and then any tandem features."""
        normalized = normalize(cache.features(self.cepstra, spans))
        if self.tandem is None:
            return normalized
        spectrum = self.tandem.mlp.spectrum
        heard = normalized if spectrum == self.cepstra else normalize(cache.features(spectrum, spans))
        return list(map(np.hstack, zip(normalized, map(self.tandem.features, heard), strict=True)))

    def stacked(self, inputs: Floats, shift_ms: int = FRAME_MS) -> Floats:
        """The cepstra spliced. Tandem features have heard their neighbours, and follow as they are."""
        size = self.cepstra.size
        spliced = splice(np.ascontiguousarray(inputs[:, :size]), FRAME_MS / shift_ms)
        return np.hstack([spliced, inputs[:, size:]]) if self.tandem else spliced

    def project(self, inputs: Floats, shift_ms: int = FRAME_MS) -> Floats:
        """Frames × dimensions, from one utterance's inputs. At any shift, a frame hears as long a time."""
        return self.stacked(inputs, shift_ms) @ self.projection.T

    def with_tandem(self, tandem: Tandem) -> "FrontEnd":
        """The same cepstra and another MLP. Its projection has no rows until LDA finds them."""
        columns = self.spliced_size + len(tandem.components)
        return FrontEnd(self.cepstra, np.empty((0, columns), np.float32), tandem)


def with_deltas(cepstra: Cepstra) -> FrontEnd:
    """Cepstra with their first and second regression slopes, which are a fixed projection."""
    slope = np.arange(-2, 3) / 10
    filters = np.stack([np.pad([1.0], CONTEXT), np.pad(slope, CONTEXT - 2), np.convolve(slope, slope)])
    return FrontEnd(cepstra, np.kron(filters, np.eye(cepstra.size)).astype(np.float32))
