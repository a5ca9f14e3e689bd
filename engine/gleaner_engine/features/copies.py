"""Finding utterances that are the same sound as others, although their bytes differ."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gleaner_engine.arrays import Floats
from gleaner_engine.corpus.utterance import Span
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.features.cepstra import FRAME_MS, Cepstra

_SHIFT = 20
"""Frames by which an encoder's padding may move or lengthen a copy."""
_FEWEST_FRAMES, _MOST_FRAMES = 40, 300
_COEFFICIENTS = 4
"""Loudness and the broad shape of the spectrum, which survive a codec and the telephone's band."""
_STEP = 3
"""Changes over so many frames are compared. Two takes of one word are alike in all but such detail."""
_LEAST_CORRELATION = 0.7
"""Other takes of the same words reach 0.63, and copies at telephone quality start at 0.74."""


def copies_among(
    spans: Iterable[Span], originals: Iterable[Span], cache: FeatureCache, report: Callable[[float], None]
) -> set[Span]:
    """Those that sound as an original of about their length does: resampled, louder or encoded again."""
    known = sorted(originals, key=lambda own: own.seconds)
    lengths, slack = np.array([own.seconds for own in known]), 2 * _SHIFT * FRAME_MS / 1000
    near = {
        span: known[slice(*np.searchsorted(lengths, [span.seconds - slack, span.seconds + slack]))]
        for span in spans
    }
    wanted = sorted(
        {own for span, others in near.items() if others for own in (span, *others)}, key=lambda own: own.key
    )
    changes = {}
    for done, span in enumerate(wanted):
        [cepstra] = cache.features(Cepstra("mfcc"), [span])
        start = cepstra[: _MOST_FRAMES + _STEP, :_COEFFICIENTS]
        changes[span] = np.tanh(start[_STEP:] - start[:-_STEP])  # Or onsets would outweigh the rest.
        report(done / len(wanted) / 2)
    copies = set()
    for done, (span, others) in enumerate(near.items()):
        if any(_correlation(changes[span], changes[own]) > _LEAST_CORRELATION for own in others):
            copies.add(span)
        report((1 + done / len(near)) / 2)
    return copies


def _correlation(one: Floats, other: Floats) -> float:
    """At the best shift."""
    frames = min(len(one), len(other))
    if frames < _FEWEST_FRAMES + 2 * _SHIFT:
        return 0.0
    middle = one[_SHIFT : frames - _SHIFT].ravel()
    shifted = sliding_window_view(other[:frames].ravel(), len(middle))[:: other.shape[1]]
    return float(np.max(shifted @ middle / (np.linalg.norm(shifted, axis=1) * np.linalg.norm(middle) + 1e-6)))
