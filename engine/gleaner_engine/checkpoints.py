"""Checkpoints, from which a long step carries on after its process has ended."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
import safetensors.numpy

from gleaner_engine.model_file import Arrays
from gleaner_engine.packing import pack, unpack

State = TypeVar("State")

EVERY_SECONDS = 60.0


@dataclass
class Checkpoint:
    """A place for one loop's state: a frozen dataclass of arrays, numbers, strings and tuples of them.

    The state must hold all that the loop carries from one pass to the next, so that a step gives the same
    result whether or not it was interrupted. The runner deletes it when the step has succeeded.
    """

    read: Callable[[str], bytes | None] = lambda _: None
    write: Callable[[str, bytes], None] | None = None
    is_urgent: Callable[[], bool] = lambda: False
    """The process is about to stop."""
    name: str = "step"
    _kept_at: float = field(default_factory=time.monotonic, init=False)

    def part(self, name: str) -> "Checkpoint":
        """For one of several loops in a step. The name must suit a file."""
        return replace(self, name=f"{self.name}.{name}")

    def load(self, kind: type[State]) -> State | None:
        if (data := self.read(self.name)) is None:
            return None
        try:
            arrays = safetensors.numpy.load(data)
            return unpack(kind, json.loads(arrays["structure"].tobytes()), arrays)
        except (KeyError, TypeError, ValueError, safetensors.SafetensorError):
            return None  # Another release wrote it. Starting again costs only time.

    def keep(self, state: Callable[[], object]) -> None:
        """Call it after every pass. It asks for the state about once a minute."""
        if self.write and (time.monotonic() - self._kept_at >= EVERY_SECONDS or self.is_urgent()):
            arrays: Arrays = {}
            structure = np.frombuffer(json.dumps(pack(state(), arrays)).encode(), np.uint8)
            self.write(self.name, safetensors.numpy.save(arrays | {"structure": structure}))
            self._kept_at = time.monotonic()
