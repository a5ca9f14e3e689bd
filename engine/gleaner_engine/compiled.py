"""The one way that kernels are compiled: without the GIL, and cached for each version of the source."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything but the assumption that there are no infinities: pruned scores are infinite.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp", "nnan"}
_SHARING_PACKAGES = ("acoustic", "features", "language", "search", "selection")
"""Those whose kernels use each other's steps and constants. Elsewhere a kernel must stand alone."""


def _cache_folder() -> Path | None:
    """A writable folder named after the kernels' source, since numba misses changes in other files."""
    paths = sorted(Path(__file__).parent.glob("*/*.py"))
    sources = (path.read_bytes() for path in paths if path.parent.name in _SHARING_PACKAGES)
    version = hashlib.sha256(b"".join(sources)).hexdigest()
    with suppress(OSError, RuntimeError):
        home = os.environ.get("NUMBA_CACHE_DIR") or Path.home() / ".cache" / "gleaner-kernels"
        folder = Path(home, version[:16])
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        return folder
    return None


_FOLDER = _cache_folder()
numba.config.CACHE_DIR = str(_FOLDER or "")


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, so threads use every core."""
    compiler = numba.njit(nogil=True, cache=bool(_FOLDER), fastmath=_FAST_MATH, error_model="numpy")
    return cast(Function, compiler(function))


def inlined(function: Function) -> Function:
    """Compile a step of a kernel. It may not allocate, which spares it counting references to arrays."""
    compiler = numba.njit(forceinline=True, _nrt=False, fastmath=_FAST_MATH, error_model="numpy")
    return cast(Function, compiler(function))
