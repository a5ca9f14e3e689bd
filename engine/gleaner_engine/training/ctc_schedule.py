"""How long CTC heads are trained. It imports without torch."""

from dataclasses import dataclass, replace
from math import ceil

BATCH_SECONDS = 24


@dataclass(frozen=True)
class Schedule:
    """How long and how hard to train. The number of steps follows the amount of audio, within bounds."""

    passes: float
    fewest_steps: int
    most_steps: int
    learning_rate: float
    human_share: float = 0.0
    """People's transcripts are repeated, if need be, until they are this share of what is heard."""
    most_joined: int = 1
    """Steps are joined, so many at most, while `fewest_steps` remain: an update costs a third of a step."""

    def scaled(self, effort: float) -> "Schedule":
        fewest, most = ceil(effort * self.fewest_steps), ceil(effort * self.most_steps)
        return replace(self, passes=effort * self.passes, fewest_steps=fewest, most_steps=most)

    def steps(self, seconds: float) -> int:
        return int(min(max(self.passes * seconds / BATCH_SECONDS, self.fewest_steps), self.most_steps))

    def updates(self, seconds: float) -> int:
        steps = self.steps(seconds)
        return max(steps // self.most_joined, min(steps, self.fewest_steps))


SEED = Schedule(passes=15, fewest_steps=400, most_steps=4000, learning_rate=8e-3)
STUDENT = Schedule(
    passes=4, fewest_steps=400, most_steps=4000, learning_rate=6e-3, human_share=0.2, most_joined=2
)
FINISH = Schedule(passes=9, fewest_steps=150, most_steps=1500, learning_rate=3e-3)
"""Without this last part on the seed alone, a student keeps its teacher's mistakes."""
PRIMER = Schedule(passes=0, fewest_steps=100, most_steps=100, learning_rate=8e-3)
"""Enough to settle which frames a head marks, and too little to learn any utterance by heart."""
ADAPTATION = Schedule(passes=1, fewest_steps=30, most_steps=300, learning_rate=1.5e-3)
"""Of another language's head, on the few words that the sources agree on."""
