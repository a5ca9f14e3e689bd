"""What a user may ask of an export, and what they are told about it. It imports nothing heavy."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from gleaner_engine.errors import InputError

Format: TypeAlias = Literal[
    "elan", "textgrid", "srt", "vtt", "ctm", "csv", "kaldi", "nemo", "lhotse", "huggingface"
]
Include: TypeAlias = Literal["selected", "all", "human"]
Level: TypeAlias = Literal["line", "word"]

_FOR_TRAINING = ("kaldi", "nemo", "lhotse", "huggingface")


@dataclass(frozen=True)
class ExportOptions:
    format: Format
    include: Include = "selected"
    level: Level = "line"
    """At `word`, each run of selected words in a line that isn't selected becomes a line."""
    max_error: float | None = None
    """None stands for that of the round."""
    audio: bool = True

    def __post_init__(self) -> None:
        if not self.audio and self.format in _FOR_TRAINING:
            raise InputError(
                f"A {self.format} export is of no use without its audio. Use csv for text alone."
            )
        if self.level == "word" and self.include != "selected":
            raise InputError("The level chooses what is selected, so word goes only with include=selected.")
        if self.max_error is not None and not 0 < self.max_error <= 1:
            raise InputError(f"The error is a share between 0 and 1, such as 0.1, not {self.max_error}.")


@dataclass
class Summary:
    recordings: int = 0
    human_lines: int = 0
    human_seconds: float = 0.0
    machine_lines: int = 0
    machine_seconds: float = 0.0
    unselected_lines: int = 0
    """Left out because they aren't selected."""
    unaligned_lines: int = 0
    """Written without word or phone times, in a format that has them."""
    unplaced_lines: int = 0
    """Left out because they lie before the point at which the user's ELAN file starts the recording."""
