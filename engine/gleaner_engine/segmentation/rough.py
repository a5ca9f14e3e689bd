"""A first alignment of a long recording with its transcript, when there is no model to decode with.

The text is put into Latin letters, each of which starts from what such a letter sounds like in most
languages. That is enough for Baum-Welch over the whole stretch to find the path; a flat start is not.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from string import ascii_lowercase

import numpy as np
import scipy.fft
from anyascii import anyascii
from scipy.ndimage import uniform_filter1d

from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.compiled import kernel
from gleaner_engine.corpus.utterance import Utterance
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.features.cepstra import FRAME_MS, Cepstra
from gleaner_engine.segmentation.speech import detect_speech

_SOUNDS = {
    # Loud, hissing, open and front: in standard deviations of speech.
    "a": (0.8, -0.2, 0.8, 0.0),
    "e": (0.8, -0.2, 0.2, 0.6),
    "ijy": (0.2, 0.0, -0.8, 0.8),
    "o": (0.8, -0.4, 0.2, -0.8),
    "uw": (0.2, -0.4, -0.4, -0.8),
    "mn": (0.0, -0.4, -0.8, 0.0),
    "lr": (0.2, -0.2, 0.0, 0.0),
    "csxz": (-0.8, 1.6, 0.0, 0.4),
    "fh": (-1.0, 0.8, 0.0, 0.0),
    "kpqt": (-1.0, 0.6, 0.0, 0.0),
    "bdgv": (-0.6, 0.0, -0.6, 0.0),
}
_SOUND_VARIANCE = 0.7
_MEL_BANDS = 23
_STEP_FRAMES, _STATES = 2, 2
"""Cepstral frames in a step, and states in a letter."""
_STEPS_A_SECOND = 1000 // (_STEP_FRAMES * FRAME_MS)
_LETTERS_A_SECOND = (5, 20)
"""Of speech. Outside these, the transcript must cover more or less than the recording."""
_USUAL_LETTERS_A_SECOND = 12
_MOST_STEPS = 6 * 60 * _STEPS_A_SECOND
"""The start of a recording is enough to train on, and bounds the memory."""
_BAND = 1000 * _STATES
"""The states that a step may be in: the text may be half this far from where it is expected."""
_ANYTHING = _STATES * len(ascii_lowercase)
"""The unit before the text's start and after its end."""
_PASSES, _SCALE, _FLOOR, _SKIP, _PRIOR_STEPS = 5, 0.5, 0.02, 0.05, 5.0


def rough_pieces(
    whole: Utterance, passages: Sequence[Utterance], cache: FeatureCache, report: Callable[[float], None]
) -> list[Utterance]:
    """The first passages, each with the words that are probably in it. Some will be wrong."""
    words = [
        [ascii_lowercase.find(own) for own in anyascii(word).lower() if own.isalpha()] for word in whole.words
    ]
    units = np.array(
        [_STATES * letter + state for word in words for letter in word for state in range(_STATES)]
    )
    cepstra, owner, total_steps = _speech_steps(whole, passages, cache, report)
    if not len(units) or len(cepstra) < _STEPS_A_SECOND:
        return []
    rate = len(units) / _STATES / (total_steps / _STEPS_A_SECOND)
    if not _LETTERS_A_SECOND[0] <= rate <= _LETTERS_A_SECOND[1]:
        rate = _USUAL_LETTERS_A_SECOND
    places = _align(cepstra, units, rate * _STATES / _STEPS_A_SECOND)
    lengths = _STATES * np.array([len(word) for word in words])
    steps = np.searchsorted(np.maximum.accumulate(places), np.cumsum(lengths) - lengths / 2)
    passage_of_word = np.append(owner, -1)[steps]
    return [
        replace(passages[number], text=" ".join(np.array(whole.words, object)[passage_of_word == number]))
        for number in np.unique(passage_of_word).tolist()
        if number >= 0
    ]


def _speech_steps(
    whole: Utterance, passages: Sequence[Utterance], cache: FeatureCache, report: Callable[[float], None]
) -> tuple[Floats, Ints, float]:
    """The cepstra of the first speech, the passage that each is from, and about how many there are in all."""
    parts, owner, seconds = [np.zeros((0, 13), np.float32)], [], 0.0
    for number, span in enumerate(passage.span for passage in passages):
        [frames] = cache.features(Cepstra("mfcc"), [span])
        for start, end in detect_speech(span, cache, lambda _: None):
            own = frames[(start - span.start_ms) // FRAME_MS : (end - span.start_ms) // FRAME_MS]
            count = len(own) // _STEP_FRAMES
            parts.append(own[: count * _STEP_FRAMES].reshape(count, _STEP_FRAMES, -1).mean(axis=1))
            owner += [number] * count
        seconds += span.seconds
        report(min(len(owner) / _MOST_STEPS, 1))
        if len(owner) >= _MOST_STEPS:
            break
    return (
        np.concatenate(parts),
        np.array(owner),
        len(owner) * sum(own.span.seconds for own in passages) / (seconds or 1),
    )


def _align(cepstra: Floats, text: Ints, rate: float) -> Floats:
    """The expected place in the text of each step. `rate` is in states a step."""
    centred = cepstra - uniform_filter1d(cepstra, 6 * _STEPS_A_SECOND, axis=0)
    features = np.hstack([centred[:, :10], np.gradient(centred[:, :4], axis=0)]).astype(np.float64)
    features /= features.std(axis=0) + 1e-9
    shares = np.bincount(text, minlength=_ANYTHING) / len(text)
    expected = rate * np.arange(len(features))
    units = np.pad(
        text, (_BAND // 2, _BAND + max(int(expected[-1]) - len(text), 0)), constant_values=_ANYTHING
    )
    scores = _first_scores(centred)
    for _ in range(_PASSES):
        likelihoods = np.exp(_SCALE * (scores - scores.max(axis=1, keepdims=True)))
        average = (likelihoods @ shares)[:, None]
        likelihoods = np.hstack([likelihoods + _FLOOR * average, average])
        low = np.maximum.accumulate(expected.clip(0, len(units) - _BAND)).astype(np.int64)
        occupancy, places = forward_backward(likelihoods, units, low, _BAND, rate)
        places -= _BAND // 2
        expected = uniform_filter1d(places, 20 * _STEPS_A_SECOND, mode="nearest")
        counts = occupancy[:, :_ANYTHING].sum(axis=0)[:, None] + _PRIOR_STEPS
        means = occupancy[:, :_ANYTHING].T @ features / counts
        variance = np.maximum(1 - (counts * means**2).sum(axis=0) / counts.sum(), 0.05)
        scores = features @ (means / variance).T - (means**2 / variance).sum(axis=1) / 2
    return places


def _first_scores(cepstra: Floats) -> Floats:
    """Steps × units, from what letters usually sound like."""
    bands = scipy.fft.idct(cepstra, n=_MEL_BANDS, norm="ortho")

    def level(low: int, high: int) -> Floats:
        return bands[:, low:high].mean(axis=1)

    sound = np.column_stack(
        [level(1, 15), level(17, 23) - level(1, 10), level(5, 9) - level(1, 3), level(12, 16) - level(6, 10)]
    ).astype(np.float64)
    sound /= sound.std(axis=0) + 1e-9
    usual = {letter: own for letters, own in _SOUNDS.items() for letter in letters}
    means = np.repeat([usual[letter] for letter in ascii_lowercase], _STATES, axis=0)
    return (sound @ means.T - (means**2).sum(axis=1) / 2) / _SOUND_VARIANCE


@kernel
def forward_backward(
    likelihoods: Floats, units: Ints, low: Ints, band: int, rate: float
) -> tuple[Floats, Floats]:
    """Steps × units of occupancy, and each step's expected state. A path may start and end anywhere.

    Step `t` is in the `band` states from `low[t]`. A path stays, moves on, or skips one state.
    """
    steps, move, skip = len(likelihoods), rate * (1 - 2 * _SKIP), rate * _SKIP
    stay, tiny = 1 - move - skip, 1e-120  # No path dies out, so one that is lost for a while can come back.
    forward, row = np.empty((steps, band)), np.empty(band)
    last = np.zeros(len(units) + 2)  # Two places to the right of its states.
    for place in range(band):
        last[low[0] + 2 + place] = 1
    for step in range(steps):
        first, total = low[step], 0.0
        for place in range(band):
            state = first + place
            arriving = stay * last[state + 2] + move * last[state + 1] + skip * last[state]
            row[place] = arriving * likelihoods[step, units[state]] + tiny
            total += row[place]
        last[first] = last[first + 1] = 0
        for place in range(band):
            forward[step, place] = last[first + 2 + place] = row[place] / total

    occupancy, expected = np.zeros(likelihoods.shape), np.zeros(steps)
    later = np.zeros(len(units) + 2)
    for step in range(steps - 1, -1, -1):
        first, total, joint = low[step], 0.0, 0.0
        for place in range(band):
            state = first + place
            onward = stay * later[state] + move * later[state + 1] + skip * later[state + 2]
            row[place] = onward + tiny if step < steps - 1 else 1.0
            total += row[place]
            joint += row[place] * forward[step, place]
        later[first + band] = later[first + band + 1] = 0
        for place in range(band):
            state, posterior = first + place, row[place] * forward[step, place] / joint
            occupancy[step, units[state]] += posterior
            expected[step] += posterior * state
            later[state] = row[place] / total * likelihoods[step, units[state]]
    return occupancy, expected
