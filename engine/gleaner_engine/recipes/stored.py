"""What steps load from the workspace again and again."""

import threading
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

from gleaner_engine.blobs import Digest, read_blob
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.model import Model, load_model
from gleaner_engine.recipes.runner import Workspace

T = TypeVar("T")

_last_model: dict[Digest, Model] = {}
_lock = threading.Lock()


def stored_model(workspace: Workspace, digest: Digest) -> Model:
    """The last model is kept, so that a stage's many calls build its search network once."""
    with _lock:
        if digest not in _last_model:
            _last_model.clear()
            _last_model[digest] = load_model(read_blob(workspace.blobs, digest), "The current model")
        return _last_model[digest]


def feature_cache(workspace: Workspace) -> FeatureCache:
    return FeatureCache(workspace.blobs, workspace.cache_dir, workspace.cache_budget_bytes)


def reporting(
    workspace: Workspace, items: Iterable[T], of: Sized, between: tuple[float, float] = (0.0, 1.0)
) -> Iterator[T]:
    """The items, with the step's progress moving through `between` as they pass."""
    for number, item in enumerate(items, 1):
        workspace.report(between[0] + (between[1] - between[0]) * number / len(of))
        yield item
