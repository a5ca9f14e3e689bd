"""What a recogniser learns from: whole utterances, whose words have weights."""

from dataclasses import dataclass

from gleaner_engine.corpus.utterance import Utterance
from gleaner_engine.transcript import Hypothesis


@dataclass(frozen=True, slots=True)
class Example:
    """Selecting words weights their frames. It never cuts the audio, so contexts stay true."""

    utterance: Utterance
    words: tuple[str, ...]
    weights: tuple[float, ...]
    """One for each word. A word of weight 0 is not learned from."""
    is_human: bool
    has_pauses: bool = True
    """Whether the pauses between its weighted words are learned from too."""

    @property
    def seconds(self) -> float:
        """Roughly how much of the audio is learned from."""
        return self.utterance.span.seconds * (sum(self.weights) / len(self.weights) if self.weights else 1)


def human_example(utterance: Utterance) -> Example:
    return Example(utterance, utterance.words, (1.0,) * len(utterance.words), is_human=True)


def machine_example(hypothesis: Hypothesis, weights: tuple[float, ...]) -> Example:
    words = tuple(token.word for token in hypothesis.tokens)
    return Example(hypothesis.utterance, words, weights, is_human=False)
