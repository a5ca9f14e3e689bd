"""Multilingual A-stabil (cross-language paper, section 4.1): how many systems and weights hear a word."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

from gleaner_engine.corpus.utterance import Utterance
from gleaner_engine.search.lattice import Lattice, Weights
from gleaner_engine.selection.confidence import best_hypothesis, utterance_confidence
from gleaner_engine.transcript import Hypothesis, Token

_LM_FACTORS = (0.5, 0.7, 1.0, 1.4, 2.0)
_WORD_PENALTIES = (-1.5, 0.0, 1.5)
_MORE_THAN_ONE = 1.2
"""In systems' votes. For four systems it gives the paper's threshold of 0.3."""


@dataclass(frozen=True)
class Readings:
    """What one system makes of an utterance."""

    best: Hypothesis
    """With its lattice's posteriors as confidences."""
    alternatives: tuple[tuple[str, int, int, float], ...]
    """Each word of the alternatives, its start and end in the recording, and the share that have it so."""


def readings(utterance: Utterance, lattice: Lattice, weights: Weights) -> Readings:
    """The alternatives are the lattice's best paths under several acoustic and LM weights."""
    varied = [
        Weights(weights.lm_weight * factor, weights.word_penalty + penalty, weights.unit_penalty)
        for factor, penalty in product(_LM_FACTORS, _WORD_PENALTIES)
    ]
    arcs = Counter(arc for own in varied for arc in lattice.best_path(own).tolist())
    times = (utterance.span.start_ms + lattice.node_ms.astype(int)).tolist()
    counts = Counter[tuple[str, int, int]]()
    for arc, count in arcs.items():
        word = lattice.words[lattice.label[arc]].word
        counts[word, times[lattice.source[arc]], times[lattice.target[arc]]] += count
    shares = tuple((*timed, round(count / len(varied), 4)) for timed, count in counts.items())
    return Readings(best_hypothesis(utterance, lattice, weights), shares)


def a_stabil(hypothesis: Hypothesis, jury: Sequence[Readings]) -> Hypothesis:
    """With each word's frequency among all the jury's alternatives as its confidence.

    An alternative has the word if it is saying the same one at the word's middle.
    """
    said = defaultdict(list)
    for juror in jury:
        for word, *rest in juror.alternatives:
            said[word].append(rest)

    def scored(token: Token) -> Token:
        middle = (token.start_ms + token.end_ms) / 2
        votes = sum(share for start, end, share in said[token.word] if start <= middle < end)
        return replace(token, confidence=min(round(votes / len(jury), 3), 1.0))

    tokens = tuple(map(scored, hypothesis.tokens))
    return replace(hypothesis, tokens=tokens, confidence=utterance_confidence(tokens))


def least_agreement(systems: int) -> float:
    """A score that no system reaches alone. A lone system must hear the word under all weights."""
    return min(round(_MORE_THAN_ONE / systems, 3), 1.0)
