"""A recording's samples as they were decoded, in a scratch file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gleaner_engine.arrays import Floats


@dataclass(frozen=True, slots=True)
class Decoded:
    file: Path
    offset: int
    """The byte at which its samples × channels begin, as float32."""
    channels: int
    length: int

    def stretch(self, start: int, end: int) -> Floats:
        """Channels × samples, which end in silence where the recording does."""
        samples = np.zeros((end - start, self.channels), np.float32)
        with self.file.open("rb") as file:
            file.seek(self.offset + start * samples[:1].nbytes)
            inside = samples[: max(self.length - start, 0)]
            if file.readinto(inside.data) != inside.nbytes:
                raise OSError(f"{self.file} was cut short.")
        return np.ascontiguousarray(samples.T)
