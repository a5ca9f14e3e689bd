"""Taking a GPU that no other worker on this machine has."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock

_VISIBLE = "CUDA_VISIBLE_DEVICES"


@contextmanager
def own_gpu() -> Iterator[str | None]:
    """Gives its name, and hides every other GPU from this process. Call it before torch computes."""
    if not shutil.which("nvidia-smi"):  # Importing torch takes seconds, and the recipe `hmm` never does.
        yield None
        return
    import torch

    count = torch.cuda.device_count()  # It asks the driver without starting CUDA.
    devices = os.environ[_VISIBLE].split(",") if _VISIBLE in os.environ else list(map(str, range(count)))
    os.environ[_VISIBLE] = "-1"
    with ExitStack() as locks:
        for device in devices[:count]:
            lock = filelock.FileLock(Path(tempfile.gettempdir(), f"gleaner-gpu-{device.strip()}.lock"))
            with suppress(OSError):  # A timeout is one too.
                locks.enter_context(lock.acquire(blocking=False))
                os.environ[_VISIBLE] = device.strip()
                break
        yield torch.cuda.get_device_name(0) if torch.cuda.is_available() else None
