"""The one way that kernels are compiled: without the GIL, and once for each version of the source."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import filelock
import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything but the assumption that there are no infinities: pruned scores are infinite.
_FAST_MATH = ("reassoc", "contract", "nsz", "arcp", "nnan")
_KERNEL = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_STEP = {"forceinline": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

_modules: dict[int, str] = {}
"""Of each kernel and step, by its identity."""


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, so threads use every core.

    Other types, such as int64 for int32 or a read-only array, compile it again, so callers agree on them.
    """
    numba.config.CACHE_DIR = folder = _cache_folder(function.__module__)
    dispatcher = numba.njit(cache=bool(folder), fastmath=set(_FAST_MATH), **_KERNEL)(function)
    if folder:
        lock = filelock.FileLock(Path(folder, f"{function.__name__}.lock"))
        dispatcher.compile = _in_turn(dispatcher.compile, lock)
    _modules[id(dispatcher)] = function.__module__
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """A step of kernels. It may not allocate, which spares it counting references to arrays.

    It is compiled only as part of them: called from Python, it is plain Python.
    """
    _modules[id(function)] = function.__module__
    return cast(Function, register_jitable(fastmath=set(_FAST_MATH), **_STEP)(function))


def _in_turn(compile_or_load: Callable[[Any], Any], lock: filelock.BaseFileLock) -> Callable[[Any], Any]:
    """Of the processes that start together, one compiles a kernel and the others load it."""

    def in_turn(signature: Any) -> Any:
        # In this order, or a thread could hold either lock and wait for the other.
        with global_compiler_lock, lock:
            return compile_or_load(signature)

    return in_turn


@cache
def _version(module_name: str) -> str:
    """A digest of a module's source and of the steps and numbers that it imports, which numba ignores."""
    module = sys.modules[module_name]
    digest = hashlib.sha256(repr((_FAST_MATH, _KERNEL, _STEP)).encode())
    digest.update(Path(str(module.__file__)).read_bytes())
    for value in vars(module).values():
        if isinstance(value, int | float):
            digest.update(repr(value).encode())
        elif (home := _modules.get(id(value), module_name)) != module_name:
            digest.update(_version(home).encode())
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
