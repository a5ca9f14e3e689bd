"""Learns letters' sounds from untranscribed audio, by EM against an n-gram of letters.

CTC self-training drops what it is unsure of, and collapses. Here every frame must be explained: by a pause,
or by a Gaussian for half of a letter after another letter. All share one covariance, on an encoder's
whitened features, so an update is a few matrix products.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from gleaner_engine.acoustic.ctc_head import BLANK, FIRST_CHARACTER, SPACE
from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.features.encoder.packing import FRAME_MS
from gleaner_engine.language.ipa import Segments, unaccented
from gleaner_engine.language.kneser_ney import estimate
from gleaner_engine.language.text import Sentences, text_of
from gleaner_engine.search.unit_posteriors import UnitGraph, unit_graph, unit_posteriors
from gleaner_engine.transcript import Hypothesis

DIMENSIONS = 128
_MOST_TEXT_UNITS = 300_000
_MOST_TRIGRAM_UNITS = 80
_PAIRS = 250
"""The most frequent pairs of units, in which the second has Gaussians of its own."""
_PAUSES = 8
_PRIOR_FRAMES = 15.0
"""How strongly a pair's mean is drawn to its second unit's."""
_ACOUSTIC_SCALE = 0.12
"""Frames are far from independent. Unscaled, they drown the n-gram, and units drift to other sounds."""
_FIRST_BOOST, _BOOST_DECAY = 2.0, 0.4
"""Rough transcripts give means that lie too close together, so at first the audio counts for more."""
_LEAST_LOG_LIKELIHOOD = -15.0
_UNIT_BONUS = 0.7
_MATCHING_RATE = 0.7
"""How fast the units' shares are steered to the text's. Otherwise a rare one ends up modelling breaths."""
_OTHER_LETTER, _NO_LETTER, _EXTRA_LETTER = 0.01, 0.05, 0.003
"""What the search for words may make of a unit that was heard, and of the gap after it."""


@dataclass(frozen=True, eq=False)
class Script:
    """A language's characters as units, and what its text says of them.

    Characters that differ only by marks that no source hears, such as tones, are one unit.
    """

    unit_of: Mapping[str, int]
    """Silent characters have none."""
    graph: UnitGraph
    shares: Floats
    pairs: tuple[tuple[int, int], ...]

    @cached_property
    def unit_of_sound(self) -> Ints:
        """A sound is a unit, or one of the pairs."""
        return np.array([*range(len(self.shares)), *(second for _, second in self.pairs)])

    @cached_property
    def sound_of_state(self) -> Ints:
        states = zip(self.graph.previous.tolist(), self.graph.unit.tolist(), strict=True)
        return np.array(list(map(self.sound, states)), np.uint32)

    def sound(self, pair: tuple[int, int]) -> int:
        """That of a unit after another."""
        return self._sound_of_pair.get(pair, pair[1])

    @cached_property
    def _sound_of_pair(self) -> dict[tuple[int, int], int]:
        return {pair: number for number, pair in enumerate(self.pairs, len(self.shares))}


def script_of(sentences: Sentences, sounds: Mapping[str, Segments]) -> Script:
    """`sounds` has the IPA of each character."""
    names = {own: f"{unaccented(own)} {''.join(ipa)}" for own, ipa in sounds.items() if ipa}
    number = {name: index for index, name in enumerate(sorted(set(names.values())))}
    text = text_of(sentences)
    stride = 1 + sum(len(word) * count for word, count in text.counts.items()) // _MOST_TEXT_UNITS
    lines = [[names[own] for own in "".join(line) if own in names] for line in sorted(text)[::stride]]
    counts = Counter(name for line in lines for name in line)
    pairs = Counter((number[first], number[second]) for line in lines for first, second in pairwise(line))
    shares = np.array([counts[name] + 0.1 for name in number])
    return Script(
        {character: number[name] for character, name in names.items()},
        unit_graph(estimate(lines, number, 3 if len(number) <= _MOST_TRIGRAM_UNITS else 2)),
        shares / shares.sum(),
        tuple(pair for pair, _ in pairs.most_common(_PAIRS)),
    )


def centred(clips: Sequence[Floats]) -> list[Floats]:
    """One speaker's clips without their mean."""
    mean = sum(clip.sum(axis=0) for clip in clips) / sum(map(len, clips))
    return [clip - mean for clip in clips]


def whitening(clips: Iterable[Floats]) -> Floats:
    """A projection of centred features to their principal components, each with a variance of about 1."""
    frames, scatter = 0, np.zeros((1, 1))
    for clip in clips:
        frames, scatter = frames + len(clip), scatter + clip.T @ clip
    deviation = np.sqrt(np.diag(scatter) / frames) + 1e-6
    variances, axes = np.linalg.eigh(scatter / frames / np.outer(deviation, deviation))
    kept = slice(None, -DIMENSIONS - 1, -1)
    return (axes[:, kept] / np.sqrt(variances[kept].clip(0) + 1e-3) / deviation[:, None]).astype(np.float32)


def rough_occupancy(script: Script, hypothesis: Hypothesis, weights: Sequence[float], frames: int) -> Floats:
    """Frames × classes, with each word's units spread evenly over its time and weighted."""
    sounds, start_ms = len(script.unit_of_sound), hypothesis.utterance.span.start_ms
    label, weight = 2 * sounds + np.arange(frames) * _PAUSES // frames, np.ones(frames, np.float32)
    for token, own in zip(hypothesis.tokens, weights, strict=True):
        units = [script.unit_of[character] for character in token.word if character in script.unit_of]
        said = map(script.sound, pairwise([-1, *units]))
        halves = np.array([half * sounds + sound for sound in said for half in range(2)], int)
        spoken = np.arange(frames)[
            (token.start_ms - start_ms) // FRAME_MS : (token.end_ms - start_ms) // FRAME_MS
        ]
        if units and len(spoken):
            label[spoken] = halves[((np.arange(len(spoken)) + 0.5) * len(halves) / len(spoken)).astype(int)]
            weight[spoken] = own
    occupancy = np.zeros((frames, 2 * sounds + _PAUSES), np.float32)
    occupancy[np.arange(frames), label] = weight
    return occupancy


def decipher(
    script: Script,
    clips: Sequence[Floats],
    first: Iterable[Floats],
    iterations: int,
    report: Callable[[float], None],
) -> list[Floats]:
    """For each whitened clip, frames × units of the chance that the unit begins there.

    `first` is each clip's occupancy to start from.
    """
    frames, graph = sum(map(len, clips)), script.graph
    clips = [np.pad(clip, ((0, 0), (0, 1)), constant_values=1) for clip in clips]
    sums = np.float64(0) + sum(own.T @ clip for own, clip in zip(first, clips, strict=True))
    steering, to_unit = np.zeros(len(script.shares)), np.eye(len(script.shares), dtype=np.float32)
    for number in range(iterations):
        scale = _ACOUSTIC_SCALE * (1 + _FIRST_BOOST * _BOOST_DECAY**number)
        scorer = scale * _scorer(script, np.asarray(sums, float), frames)
        bonus = np.exp(_UNIT_BONUS + steering).astype(np.float32)[graph.unit[graph.target]]
        steered, sums = graph._replace(chance=graph.chance * bonus), np.float64(0)
        starts: list[Floats] = []
        for done, clip in enumerate(clips, 1):
            occupancy, own = _expect(steered, script, clip @ scorer)
            sums += occupancy.T @ clip
            starts.append(own @ to_unit[script.unit_of_sound])
            report((number + done / len(clips)) / iterations)
        heard = sum(own.sum(axis=0) for own in starts) + np.full(len(steering), 0.1)
        steering += _MATCHING_RATE * np.log(script.shares * heard.sum() / heard).clip(-1, 1)
        steering -= script.shares @ steering
    return starts


def as_ctc_outputs(script: Script, starts: Floats, alphabet: Sequence[str]) -> Floats:
    """Log probabilities for the search for words.

    Each unit that is expected gets one frame, in which the LM picks a character for it. The frame or two
    after it are free for a silent character or a space, and the rest are blank.
    """
    passed = np.cumsum(starts.sum(axis=1))
    count, unit = round(float(passed[-1])), np.array([script.unit_of.get(own, -1) for own in alphabet])
    slots = np.zeros((count + 2, starts.shape[1]))
    np.add.at(slots, (passed - starts.sum(axis=1) / 2).clip(0).astype(int), starts)
    period = 3 if (unit < 0).any() else 2
    middles = np.searchsorted(passed, np.arange(count) + 0.5) + 1
    spaced = period * np.arange(count)
    frames = spaced + np.maximum.accumulate(middles - spaced)
    chances = np.full(
        (max(len(starts), frames.max(initial=0) + period), FIRST_CHARACTER + len(alphabet)), 1e-20
    )
    chances[:, BLANK] = 1
    for gap in range(1, period):
        chances[frames + gap, SPACE] = 1
        chances[frames + gap, FIRST_CHARACTER:] = np.where(unit < 0, 1, _EXTRA_LETTER)
    chances[frames, :FIRST_CHARACTER] = _NO_LETTER
    chances[frames, FIRST_CHARACTER:] = slots[:count, unit] * (unit >= 0) + _OTHER_LETTER
    return np.log(chances).astype(np.float32)


def _scorer(script: Script, sums: Floats, frames: int) -> Floats:
    """The log likelihoods of the classes, as a linear function of a frame and a constant 1."""
    units = len(script.shares)
    parent = np.concatenate(
        [script.unit_of_sound, units + script.unit_of_sound, 2 * units + np.arange(_PAUSES)]
    )
    pooled = np.zeros((2 * units + _PAUSES, sums.shape[1]))
    np.add.at(pooled, parent, sums)
    prior = (pooled[:, :-1] / (pooled[:, -1:] + 1))[parent]
    means = (sums[:, :-1] + _PRIOR_FRAMES * prior) / (sums[:, -1:] + _PRIOR_FRAMES)
    within = 1.001 * np.eye(means.shape[1]) - (means.T * sums[:, -1]) @ means / frames
    slopes = np.linalg.solve(within, means.T)
    return np.vstack([slopes, -0.5 * (means.T * slopes).sum(axis=0)]).astype(np.float32)


def _expect(graph: UnitGraph, script: Script, scores: Floats) -> tuple[Floats, Floats]:
    """Frames × classes of occupancy, and frames × sounds of starts."""
    likelihoods = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), _LEAST_LOG_LIKELIHOOD))
    heard, pauses = likelihoods[:, :-_PAUSES].reshape(len(scores), 2, -1), likelihoods[:, -_PAUSES:]
    spoken, starts = unit_posteriors(graph, script.sound_of_state, heard.copy(), pauses.max(axis=1))
    spoken = spoken.reshape(len(scores), -1)
    paused = (1 - spoken.sum(axis=1, keepdims=True)).clip(0) * np.eye(_PAUSES, dtype=np.float32)[
        pauses.argmax(axis=1)
    ]
    return np.hstack([spoken, paused]), starts
