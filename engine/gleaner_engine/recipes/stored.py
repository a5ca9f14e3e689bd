"""What steps take from the workspace: models, features, scratch space and a way to show progress."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TypeVar

from gleaner_engine.blobs import Digest, read_blob
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.model import Model, load_model
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.scratch import scratch_in

T = TypeVar("T")

_last_model: dict[Digest, Model] = {}
_lock = threading.Lock()


def stored_model(workspace: Workspace, digest: Digest, name: str = "The current model") -> Model:
    """The last model is kept, so that a stage's many calls build its search network once."""
    with _lock:
        if digest not in _last_model:
            _last_model.clear()
            _last_model[digest] = load_model(read_blob(workspace.blobs, digest), name)
        return _last_model[digest]


def feature_cache(workspace: Workspace) -> FeatureCache:
    return FeatureCache(workspace.blobs, workspace.cache_dir, workspace.cache_budget_bytes)


def scratch_folder(workspace: Workspace) -> AbstractContextManager[Path]:
    return scratch_in(workspace.cache_dir)


def report_between(workspace: Workspace, between: tuple[float, float]) -> Callable[[float], None]:
    """For work that is only this part of the step, and knows its own progress from 0 to 1."""
    start, end = between
    return lambda share: workspace.report(start + (end - start) * share)


def reporting(
    workspace: Workspace, items: Iterable[T], of: Sized, between: tuple[float, float] = (0.0, 1.0)
) -> Iterator[T]:
    """The items, with the step's progress moving through `between` as they pass."""
    report = report_between(workspace, between)
    for number, item in enumerate(items, 1):
        report(number / len(of))
        yield item
