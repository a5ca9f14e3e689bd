"""What steps take from the workspace: models, features, scratch space and a way to show progress."""

import shutil
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import filelock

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


@contextmanager
def scratch_folder(workspace: Workspace) -> Iterator[Path]:
    """On the cache's disk, since the system's temporary folder is often memory.

    Each is locked while it is in use, so what a killed process left behind is known, and removed.
    """
    home = workspace.cache_dir / "scratch"
    home.mkdir(parents=True, exist_ok=True)
    for left in (path for path in home.iterdir() if not path.suffix):
        with suppress(filelock.Timeout), filelock.FileLock(left.with_suffix(".lock"), timeout=0):
            _remove(left)
    folder = home / uuid.uuid4().hex
    with filelock.FileLock(folder.with_suffix(".lock")):
        folder.mkdir()
        try:
            yield folder
        finally:
            _remove(folder)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):  # Windows keeps a locked file, and removes it on release.
        folder.with_suffix(".lock").unlink()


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
