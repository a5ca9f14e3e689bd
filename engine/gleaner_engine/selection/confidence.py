"""Word posteriors and rivals from lattices, and the duration-weighted confidence of an utterance."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.compiled import kernel
from gleaner_engine.corpus.utterance import Utterance
from gleaner_engine.search.confusion import gathered, spellings, times_of
from gleaner_engine.search.lattice import Lattice, Weights
from gleaner_engine.transcript import Hypothesis, Rival, Token

_LEAST_POSTERIOR = 0.002
_RIVALS_FOR_A_WORD = 5
"""On average. They take most of the room of a line's stored words."""


def word_posteriors(words: Sequence[tuple[str, int, int]], lattice: Lattice, readings: Floats) -> Floats:
    """For each (word, start_ms, end_ms), the highest probability at any instant that it is being said.

    `readings` are rows of the arcs' posteriors, and each gives a row. Arcs that spell the same word add
    up, whatever their exact times, history or pronunciation. The words need not come from this lattice.
    Times count from the start of the utterance.
    """
    ids, spelling = spellings(lattice)
    wanted = np.array([(ids.get(word, len(ids)), start, end) for word, start, end in words], np.int64)
    return _peak_posteriors(wanted.reshape(-1, 3), spelling, *times_of(lattice, np.s_[:]), readings)


def utterance_confidence(tokens: Sequence[Token]) -> float:
    """Equation 2 of the two-stage paper. A line with no words has none."""
    duration_ms = sum(token.end_ms - token.start_ms for token in tokens)
    return sum(token.confidence * (token.end_ms - token.start_ms) for token in tokens) / max(duration_ms, 1)


def best_hypothesis(utterance: Utterance, lattice: Lattice, weights: Weights) -> Hypothesis:
    """The lattice's best path, with each word's posterior as its confidence."""
    arcs = lattice.best_path(weights)
    entries = [lattice.words[label] for label in lattice.label[arcs].tolist()]
    starts, ends = (own.tolist() for own in times_of(lattice, arcs))
    timed = list(zip((entry.word for entry in entries), starts, ends, strict=True))
    [posteriors] = word_posteriors(timed, lattice, lattice.posteriors(weights)[None]).tolist()
    span = utterance.span
    tokens = tuple(
        Token(
            entry.word, entry.units, span.start_ms + start, min(span.start_ms + end, span.end_ms), posterior
        )
        for entry, start, end, posterior in zip(entries, starts, ends, posteriors, strict=True)
    )
    return Hypothesis(utterance, tokens, utterance_confidence(tokens))


def with_rivals(hypothesis: Hypothesis, lattices: Collection[tuple[Lattice, Weights]]) -> Hypothesis:
    """With the likeliest other words of these lattices, whose posteriors are averaged."""
    span = hypothesis.utterance.span
    # Each word's places, as [start_ms, end_ms, posterior]. The transcript's own take in their twins.
    places = defaultdict(list)
    for token in hypothesis.tokens:
        places[token.word].append([token.start_ms - span.start_ms, token.end_ms - span.start_ms, -np.inf])
    for lattice, weights in lattices:
        arcs, _, posteriors, _ = gathered(lattice, weights, 1.0, _LEAST_POSTERIOR)
        columns = (own.tolist() for own in (lattice.label[arcs], *times_of(lattice, arcs), posteriors))
        for label, start, end, posterior in zip(*columns, strict=True):
            for place in (own := places[lattice.words[label].word]):
                if place[0] < end and start < place[1]:
                    place[2] += posterior
                    break
            else:
                own.append([start, end, posterior])
    found = [
        (-mass, start, end, word) for word, own in places.items() for start, end, mass in own if mass > 0
    ]
    found.sort()
    first, last, count = span.start_ms, span.end_ms, len(lattices)
    rivals = [
        Rival(word, first + int(start), min(first + int(end), last), round(min(-mass / count, 1.0), 4))
        for mass, start, end, word in found[: _RIVALS_FOR_A_WORD * (len(hypothesis.tokens) + 1)]
    ]
    return replace(hypothesis, rivals=tuple(rivals))


@kernel
def _peak_posteriors(wanted: Ints, spelling: Ints, start_ms: Ints, end_ms: Ints, readings: Floats) -> Floats:
    peaks = np.zeros((len(readings), len(wanted)))
    for index in range(len(wanted)):
        word, start, end = wanted[index]
        change = np.zeros((len(readings), end - start + 1))
        for arc in range(len(spelling)):
            if spelling[arc] == word and start_ms[arc] < end and end_ms[arc] > start:
                for row in range(len(readings)):
                    change[row, max(start_ms[arc] - start, 0)] += readings[row, arc]
                    change[row, min(end_ms[arc], end) - start] -= readings[row, arc]
        for row in range(len(readings)):
            level = peak = 0.0
            for step in change[row]:
                level += step
                peak = max(peak, level)
            peaks[row, index] = min(peak, 1.0)
    return peaks
