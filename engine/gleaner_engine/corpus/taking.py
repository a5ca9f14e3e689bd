"""Checking a batch's recordings in several processes: PyAV takes the GIL too often for threads."""

from collections import deque
from collections.abc import Generator
from functools import partial

from gleaner_engine.corpus.batch import ReadOptions, Rejection, Role
from gleaner_engine.corpus.entries import Taken, take
from gleaner_engine.corpus.files import File, unreadable
from gleaner_engine.corpus.keeping import Keeping
from gleaner_engine.corpus.normalising import Normaliser
from gleaner_engine.corpus.pairing import Said
from gleaner_engine.errors import InputError
from gleaner_engine.processes import map_in_processes

_OPENING_SECONDS = 0.001
_COMPRESSED_BYTES_A_SECOND, _WAV_BYTES_A_SECOND = 3e6, 1e8
_SHARE_SECONDS = 0.2
"""Of work, in what a process is handed at a time."""
_LEAST_SECONDS = 0.75
"""Of work, that is worth starting a process for."""
_MOST_PROCESSES = 16


def take_each(
    said: dict[File, Said], role: Role, options: ReadOptions, cores: int, keeping: Keeping | None
) -> Generator[Taken | Rejection, None, None]:
    """In order, however the work is shared. It empties `said`, so that results can take its memory."""
    shares: deque[list[tuple[File, Said]]] = deque()
    seconds = share_end = 0.0
    for file, own in said.items():
        if seconds >= share_end:
            shares.append([])
            share_end = seconds + _SHARE_SECONDS
        shares[-1].append((file, own))
        seconds += _rough_seconds(file)
    said.clear()
    processes = max(min(cores, len(shares), int(seconds / _LEAST_SECONDS), _MOST_PROCESSES), 1)
    work = partial(_take_share, role, options, keeping and keeping.shared_among(processes))
    for results in map_in_processes(work, (shares.popleft() for _ in range(len(shares))), processes):
        yield from results


def _rough_seconds(file: File) -> float:
    speed = _WAV_BYTES_A_SECOND if file.suffix == ".wav" else _COMPRESSED_BYTES_A_SECOND
    try:
        return _OPENING_SECONDS + file.path.stat().st_size / speed
    except OSError:
        return 0.0


def _take_share(
    role: Role, options: ReadOptions, keeping: Keeping | None, share: list[tuple[File, Said]]
) -> list[Taken | Rejection]:
    normalise = Normaliser(options.normalising)
    results: list[Taken | Rejection] = []
    for file, said in share:
        try:
            results.append(take(file, said, role, normalise, options.annotations, keeping))
        except (InputError, OSError) as error:
            results.append(
                Rejection(file.name, unreadable(error) if isinstance(error, OSError) else str(error))
            )
    return results
