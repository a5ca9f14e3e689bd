"""Word posteriors and rivals from lattices, and the duration-weighted confidence of an utterance."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.compiled import kernel
from gleaner_engine.corpus.utterance import Utterance
from gleaner_engine.search.confusion import confusion_network
from gleaner_engine.search.lattice import Lattice, Weights
from gleaner_engine.transcript import Hypothesis, Rival, Token

_LEAST_POSTERIOR = 0.002
_RIVALS_FOR_A_WORD = 5
"""On average. They take most of the room of a line's stored words."""


def word_posteriors(
    words: Sequence[tuple[str, int, int]], lattice: Lattice, weights: Weights, sharpness: float = 1.0
) -> Floats:
    """For each (word, start_ms, end_ms), the highest probability at any instant that it is being said.

    Arcs that spell the same word add up, whatever their exact times, history or pronunciation. The
    words need not come from this lattice. Times count from the start of the utterance.
    """
    ids = {entry.word: index for index, entry in enumerate(lattice.words)}
    spelling = np.array([*(ids[entry.word] for entry in lattice.words), -1])[lattice.label]
    wanted = np.array([(ids.get(word, -2), start, end) for word, start, end in words], np.int64)
    start_ms, end_ms = lattice.node_ms[lattice.source], lattice.node_ms[lattice.target]
    posterior = lattice.posteriors(weights, sharpness)
    return _peak_posteriors(wanted.reshape(-1, 3), spelling, start_ms, end_ms, posterior)


def utterance_confidence(tokens: Sequence[Token]) -> float:
    """Equation 2 of the two-stage paper. A line with no words has none."""
    duration_ms = sum(token.end_ms - token.start_ms for token in tokens)
    return sum(token.confidence * (token.end_ms - token.start_ms) for token in tokens) / max(duration_ms, 1)


def best_hypothesis(utterance: Utterance, lattice: Lattice, weights: Weights) -> Hypothesis:
    """The lattice's best path, with each word's posterior as its confidence."""
    arcs = lattice.best_path(weights)
    entries = [lattice.words[label] for label in lattice.label[arcs].tolist()]
    starts, ends = (lattice.node_ms[nodes[arcs]].tolist() for nodes in (lattice.source, lattice.target))
    timed = list(zip((entry.word for entry in entries), starts, ends, strict=True))
    posteriors = word_posteriors(timed, lattice, weights).tolist()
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
        for slot in confusion_network(lattice, weights, least_posterior=_LEAST_POSTERIOR):
            for choice in slot.choices:
                for place in places[choice.word]:
                    if place[0] < choice.end_ms and choice.start_ms < place[1]:
                        place[2] += choice.posterior
                        break
                else:
                    places[choice.word].append([choice.start_ms, choice.end_ms, choice.posterior])
    found = [
        (-mass, start, end, word) for word, own in places.items() for start, end, mass in own if mass > 0
    ]
    rivals = tuple(
        Rival(
            word,
            span.start_ms + int(start),
            min(span.start_ms + int(end), span.end_ms),
            round(min(-mass / len(lattices), 1.0), 4),
        )
        for mass, start, end, word in sorted(found)[: _RIVALS_FOR_A_WORD * (len(hypothesis.tokens) + 1)]
    )
    return replace(hypothesis, rivals=rivals)


@kernel
def _peak_posteriors(wanted: Ints, spelling: Ints, start_ms: Ints, end_ms: Ints, posterior: Floats) -> Floats:
    peaks = np.zeros(len(wanted))
    for index in range(len(wanted)):
        word, start, end = wanted[index]
        change = np.zeros(end - start + 1)
        for arc in range(len(spelling)):
            if spelling[arc] == word and start_ms[arc] < end and end_ms[arc] > start:
                change[max(start_ms[arc] - start, 0)] += posterior[arc]
                change[min(end_ms[arc], end) - start] -= posterior[arc]
        level = 0.0
        for step in change:
            level += step
            peaks[index] = min(max(peaks[index], level), 1.0)
    return peaks
