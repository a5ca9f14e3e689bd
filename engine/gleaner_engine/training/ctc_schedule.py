"""The plan of one CTC training run. It imports without torch."""

from dataclasses import dataclass, replace
from math import ceil


@dataclass(frozen=True)
class Schedule:
    """How long and how hard to train. The number of steps follows the amount of audio, within bounds."""

    passes: float
    fewest_steps: int
    most_steps: int
    learning_rate: float
    human_share: float = 0.0
    """People's transcripts are repeated, if need be, until they are this share of what is heard."""

    def scaled(self, effort: float) -> "Schedule":
        fewest, most = ceil(effort * self.fewest_steps), ceil(effort * self.most_steps)
        return replace(self, passes=effort * self.passes, fewest_steps=fewest, most_steps=most)
