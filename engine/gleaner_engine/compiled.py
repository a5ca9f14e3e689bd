"""The one way that kernels are compiled: without the GIL, and cached for each version of the source."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything but the assumption that there are no infinities: pruned scores are infinite.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp", "nnan"}


@cache
def _version(module_name: str) -> str:
    """A digest of a module's source and of the steps and numbers that it imports, which numba ignores."""
    module = sys.modules[module_name]
    digest = hashlib.sha256(Path(__file__).read_bytes() + Path(str(module.__file__)).read_bytes())
    for value in vars(module).values():
        if isinstance(value, int | float):
            digest.update(repr(value).encode())
        elif is_jitted(value) and value.__module__ != module_name:
            digest.update(_version(value.__module__).encode())
    return digest.hexdigest()[:16]


def _cache_folder(module_name: str) -> str:
    """A writable folder for this version of a module's kernels, or "" if there can be none."""
    with suppress(OSError, RuntimeError):
        home = os.environ.get("NUMBA_CACHE_DIR") or Path.home() / ".cache" / "gleaner-kernels"
        folder = Path(home, _version(module_name))
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        return str(folder)
    return ""


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, so threads use every core."""
    numba.config.CACHE_DIR = folder = _cache_folder(function.__module__)
    compiler = numba.njit(nogil=True, cache=bool(folder), fastmath=_FAST_MATH, error_model="numpy")
    return cast(Function, compiler(function))


def inlined(function: Function) -> Function:
    """Compile a step of a kernel. It may not allocate, which spares it counting references to arrays."""
    compiler = numba.njit(forceinline=True, _nrt=False, fastmath=_FAST_MATH, error_model="numpy")
    return cast(Function, compiler(function))
