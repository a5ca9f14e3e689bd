"""Steps: typed functions whose calls are data, so that any runner can store, resume and distribute them."""

import inspect
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Concatenate, Generic, ParamSpec, TypeAlias, TypeVar, get_type_hints

from gleaner_engine.artifacts import from_json, to_json
from gleaner_engine.recipes.runner import Call, Done, Json, Runner, Stage, Workspace

P = ParamSpec("P")
R = TypeVar("R")

STEPS: dict[str, "Step[Any, Any]"] = {}


@dataclass(frozen=True)
class Planned(Generic[R]):
    """A call that has not been run, and the type of its result."""

    call: Call
    result_type: type[R]


Chores: TypeAlias = tuple[str, Sequence[Planned[None]]]
"""A label, and calls that only fill the cache. They take the cores that a stage would leave idle."""


class Step(Generic[P, R]):
    """Calling a step only describes the work. A `Plan` has it run."""

    def __init__(self, function: Callable[Concatenate[Workspace, P], R], version: int, gpu: bool) -> None:
        self.name = function.__name__
        self.version = version
        self._function = function
        self._gpu = gpu
        self._types = get_type_hints(function)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> Planned[R]:
        bound = inspect.signature(self._function).bind(None, *args, **kwargs)
        given = list(bound.arguments.items())[1:]
        arguments = {name: to_json(self._types[name], value) for name, value in given}
        return Planned(Call(self.name, self.version, arguments, self._gpu), self._types["return"])

    def execute(self, arguments: Json, workspace: Workspace) -> Done:
        # One-thread calls may share a process with others, so they count their own thread's time.
        cpu_clock = time.thread_time if workspace.threads == 1 else time.process_time
        cpu, wall = cpu_clock(), time.perf_counter()
        function: Callable[..., R] = self._function
        result = function(
            workspace, **{name: from_json(self._types[name], v) for name, v in arguments.items()}
        )
        return Done(to_json(self._types["return"], result), cpu_clock() - cpu, time.perf_counter() - wall)


def step(version: int, gpu: bool = False) -> Callable[[Callable[Concatenate[Workspace, P], R]], Step[P, R]]:
    """Declare a step. Raise its version whenever the same arguments would give another result.

    With `gpu`, its calls go to a GPU worker whenever there is one.
    """

    def declare(function: Callable[Concatenate[Workspace, P], R]) -> Step[P, R]:
        STEPS[function.__name__] = declared = Step(function, version, gpu)
        return declared

    return declare


@dataclass
class Plan:
    """A recipe's view of its runner: typed results, progress, and the time that each stage took."""

    runner: Runner
    expected_stages: int = 1
    timings: list[Json] = field(default_factory=list)
    gpu_steps: Sequence[Step[Any, Any]] = ()
    """Steps that are GPU work only in this recipe, because of the models that it gives them."""
    _progress: float = 0.0

    def one(self, label: str, planned: Planned[R]) -> R:
        return self.each(label, [planned])[0]

    def each(self, label: str, planned: Sequence[Planned[R]], meanwhile: Chores = ("", ())) -> list[R]:
        """Run calls that don't depend on each other. Each stage takes an even share of what is left."""
        if not planned:
            return []
        chores_label, chores = meanwhile
        start = self._progress
        self._progress += (1 - start) / max(self.expected_stages - len(self.timings), 2)
        on_gpu = {own.name for own in self.gpu_steps}
        calls = [*(own.call for own in planned), *(own.call for own in chores)]
        calls = [replace(own, is_for_gpu=True) if own.step in on_gpu else own for own in calls]
        both = f"{label}, and {chores_label.lower()}" if chores else label
        done = self.runner.run(Stage(both, calls, start, self._progress))
        self._note(label, calls[0], done[: len(planned)])
        if chores:
            self._note(chores_label, calls[-1], done[len(planned) :])
        return [from_json(own.result_type, result.value) for own, result in zip(planned, done, strict=False)]

    def _note(self, label: str, call: Call, done: Sequence[Done]) -> None:
        self.timings.append(
            {
                "label": label,
                "step": call.step,
                "calls": len(done),
                "cpu_seconds": round(sum(own.cpu_seconds for own in done), 2),
                "seconds": round(sum(own.wall_seconds for own in done), 2),
            }
        )
