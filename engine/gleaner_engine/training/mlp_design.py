"""The shapes of MLP that can be trained, and for how long. It imports without torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Design:
    hidden_layers: int
    taps: int
    """The frames that each hidden layer sees. With one, the network hears nine frames and no more."""
    breadth: float
    """The width of a layer, for each fourth root of a second of training audio."""
    has_tied_targets: bool
    """Or else its targets are phones."""
    hears_bands: bool
    """Log mel bands, which training distorts, in place of the HMMs' own cepstra."""

    def width(self, seconds: float) -> int:
        return 32 * min(max(round(self.breadth * seconds**0.25 / 32), 2), 32)


DESIGNS = {
    "default": Design(hidden_layers=4, taps=3, breadth=30, has_tied_targets=True, hears_bands=True),
    "paper": Design(hidden_layers=1, taps=1, breadth=40, has_tied_targets=False, hears_bands=False),
}


@dataclass(frozen=True)
class Course:
    """The number of steps follows the square root of the amount of audio."""

    steps_per_root_second: float
    learning_rate: float
    distortion: float
    """The most that frequency and time are scaled by. A tenth is the step from a man's voice to a woman's."""
    input_dropout: float
    dropout: float

    def steps(self, seconds: float, effort: float) -> int:
        return max(round(effort * self.steps_per_root_second * seconds**0.5), 1)


SEED = Course(steps_per_root_second=28, learning_rate=8e-3, distortion=0.2, input_dropout=0.1, dropout=0.25)
"""A seed has few voices, so it is distorted more than a pool."""
TRAINING = Course(
    steps_per_root_second=24, learning_rate=8e-3, distortion=0.12, input_dropout=0, dropout=0.15
)
ADAPTATION = Course(
    steps_per_root_second=6, learning_rate=2e-3, distortion=0.12, input_dropout=0, dropout=0.15
)
