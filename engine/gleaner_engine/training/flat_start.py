"""The first alignment, made before there is any model."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from gleaner_engine.acoustic.hmm_set import SILENCE, STATE, UNIT, HmmSet, blank_contexts
from gleaner_engine.arrays import Floats
from gleaner_engine.language.lexicon import Lexicon
from gleaner_engine.search.alignment import Alignment
from gleaner_engine.search.lattice import NO_WORD
from gleaner_engine.search.phone_graph import ways_to_say

_PAUSE_FRAMES = 31
"""Quiet stretches shorter than this are part of the speech."""


def even_alignment(
    words: Sequence[str], lexicon: Lexicon, hmm_set: HmmSet, loudness: Floats
) -> Alignment | None:
    """Monophone states spread evenly over the loud frames; the quiet ones are silence.

    Spreading them over every frame would teach speech phones to expect silence.
    """
    states = [
        (place, unit, state)
        for place, word in enumerate(words)
        for unit in ways_to_say(word, lexicon, hmm_set.unit_ids)[0]
        for state in range(hmm_set.states[max(unit, SILENCE)])
    ]
    if not 0 < len(states) <= len(loudness):
        return None
    is_loud = np.pad(loudness >= np.percentile(loudness, [10, 95]).mean(), _PAUSE_FRAMES)
    is_speech = minimum_filter1d(maximum_filter1d(is_loud, _PAUSE_FRAMES + 4), _PAUSE_FRAMES)
    speech = np.flatnonzero(is_speech[_PAUSE_FRAMES:-_PAUSE_FRAMES])

    contexts = blank_contexts(len(loudness))
    contexts[:, STATE] = np.arange(len(loudness)) // 5 % hmm_set.states[SILENCE]
    word = np.full(len(loudness), NO_WORD)
    spread = np.array(states)[np.arange(len(speech)) * len(states) // len(speech)]
    word[speech], contexts[speech, UNIT], contexts[speech, STATE] = spread.T
    return Alignment(contexts, word)
