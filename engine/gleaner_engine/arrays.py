"""Names for the arrays that the engine passes around."""

from typing import Any, TypeAlias

import numpy as np

Floats: TypeAlias = np.ndarray[Any, np.dtype[np.floating[Any]]]
Ints: TypeAlias = np.ndarray[Any, np.dtype[np.integer[Any]]]
Bools: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]


def offsets(lengths: Ints | Bools | list[int]) -> Ints:
    """Where each of several runs starts when they are laid end to end, then their total length."""
    return np.concatenate(([0], np.cumsum(lengths))).astype(np.int32)
