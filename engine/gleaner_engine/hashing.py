"""A hash of 64 bits, by which kernels know a word or a set without comparing it."""

import numpy as np

from gleaner_engine.compiled import inlined


@inlined
def mixed(key: int, value: int) -> int:
    """With one more value. The sums are unsigned, since the compiler assumes that signed ones never wrap."""
    own = np.uint64(key)
    for _ in range(2):
        own = (own + np.uint64(value)) * np.uint64(0x5851F42D4C957F2D)
        own ^= own >> np.uint64(29)
    return np.int64(own)  # type: ignore[return-value]
