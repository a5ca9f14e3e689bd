"""The contract between a recipe and whatever runs its steps. It imports neither numba nor torch."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from gleaner_engine.blobs import Blobs, Digest, digest_of
from gleaner_engine.checkpoints import Checkpoint

Json: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Call:
    """One step with its arguments: parameters, and digests of artifacts. All of it is JSON."""

    step: str
    version: int
    arguments: Json
    is_for_gpu: bool = False
    """It is much faster on a GPU, though it never needs one."""

    @property
    def key(self) -> Digest:
        """Equal keys mean equal results, so finished work is reused."""
        return digest_of(json.dumps([self.step, self.version, self.arguments], sort_keys=True).encode())


@dataclass(frozen=True)
class Stage:
    """Calls that don't depend on each other, and the part of the round's progress that they cover."""

    label: str
    calls: Sequence[Call]
    progress_from: float
    progress_to: float


@dataclass(frozen=True)
class Done:
    """A finished call: a small JSON value that names any artifacts, and what it cost."""

    value: Any
    cpu_seconds: float
    wall_seconds: float


class Runner(Protocol):
    @property
    def round_name(self) -> str:
        """Differs from round to round. A step that looks outside is given it, so it is never reused."""

    def announce(self, needs: str) -> None:
        """Tell the user what the round will take. A replay tells it again."""

    def run(self, stage: Stage) -> list[Done]:
        """The result of each call, in order.

        A runner that hands calls to other processes raises instead of waiting, and replays the
        recipe from its start once they are done. Recipes therefore catch nothing.
        """


@dataclass(frozen=True)
class Workspace:
    """What a step may touch. None of it changes the step's result."""

    blobs: Blobs
    cache_dir: Path
    cache_budget_bytes: int
    threads: int
    report: Callable[[float], None]
    """Told the step's progress, from 0 to 1, every few seconds. It may raise to stop the step."""
    checkpoint: Checkpoint = field(default_factory=Checkpoint)
