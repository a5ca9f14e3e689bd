"""Finding utterances that are the same sound as others, although their bytes differ."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from rapidfuzz.fuzz import ratio
from rapidfuzz.process import cdist

from gleaner_engine.arrays import Floats
from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.features.cepstra import FRAME_MS, Cepstra
from gleaner_engine.transcript import Hypothesis

_SHIFT = 20
"""Frames by which an encoder's padding may move or lengthen a copy."""
_SLACK_SECONDS = 2 * _SHIFT * FRAME_MS / 1000
_FEWEST_FRAMES, _MOST_FRAMES = 40, 300
_COEFFICIENTS = 4
"""Loudness and the broad shape of the spectrum, which survive a codec and the telephone's band."""
_STEP = 3
"""Changes over so many frames are compared. Two takes of one word are alike in all but such detail."""
_LEAST_CORRELATION = 0.7
"""Other takes of the same words reach 0.63, and copies at telephone quality start at 0.71."""
_LEAST_LIKENESS = 60
"""Of two texts, in percent."""


def copies_among(
    spans: Sequence[Span], originals: Sequence[Span], cache: FeatureCache, report: Callable[[float], None]
) -> set[Span]:
    """Those that sound as an original of about their length does: resampled, louder or encoded again."""
    known = sorted(originals, key=lambda own: own.seconds) if spans else []
    lengths = np.array([own.seconds for own in known])
    heard, total = np.zeros((len(known), _MOST_FRAMES, _COEFFICIENTS), np.float32), len(known) + len(spans)
    for done, span in enumerate(known):
        changes = _changes(span, cache)
        heard[done, : len(changes)] = changes
        report(done / total)
    copies = set()
    for done, span in enumerate(spans, len(known)):
        near = heard[slice(*np.searchsorted(lengths, span.seconds + np.array([-1, 1]) * _SLACK_SECONDS))]
        if len(near) and _best_correlation(_changes(span, cache), near) > _LEAST_CORRELATION:
            copies.add(span)
        report(done / total)
    return copies


def heard_again(
    lines: Sequence[Hypothesis], originals: Sequence[Utterance], cache: FeatureCache
) -> list[Span]:
    """The lines whose audio is a copy of an original's, and whose text is near its transcript.

    Comparing texts first spares listening to the whole pool. A copy that is misheard teaches nothing true.
    """
    texts = [own.text for own in lines], [own.text or "" for own in originals]
    copies: list[Span] = []
    for line, scores in zip(lines, cdist(*texts, scorer=ratio, score_cutoff=_LEAST_LIKENESS), strict=True):
        span, alike = line.utterance.span, [originals[own].span for own in np.flatnonzero(scores).tolist()]
        if near := [own for own in alike if abs(own.seconds - span.seconds) <= _SLACK_SECONDS]:
            copies += copies_among([span], near, cache, lambda _: None)
    return copies


def _changes(span: Span, cache: FeatureCache) -> Floats:
    """They are squashed, or onsets would outweigh the rest."""
    [cepstra] = cache.features(Cepstra("mfcc"), [span])
    start = cepstra[: _MOST_FRAMES + _STEP, :_COEFFICIENTS]
    return np.tanh(start[_STEP:] - start[:-_STEP])


def _best_correlation(changes: Floats, others: Floats) -> float:
    """With any of `others` (clips × frames × coefficients), at any shift."""
    if len(changes) < _FEWEST_FRAMES + 2 * _SHIFT:
        return 0.0
    middles = others[:, _SHIFT : len(changes) - _SHIFT].reshape(len(others), -1)
    shifted = np.array(sliding_window_view(changes.ravel(), middles.shape[1])[::_COEFFICIENTS])
    powers = np.outer(*(np.einsum("ij,ij->i", own, own) for own in (middles, shifted)))
    return float(np.max(middles @ shifted.T / np.sqrt(powers + 1e-6)))
