"""Runs a recipe's steps in this process, and keeps each result so that a later run resumes."""

import shutil
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import TypeAdapter

from gleaner.progress import Report, progress
from gleaner.terminal import say
from gleaner_engine.checkpoints import Checkpoint
from gleaner_engine.folder_blobs import written_whole
from gleaner_engine.recipes.runner import Call, Done, Stage, Workspace

_DONE = TypeAdapter(Done)


@dataclass(frozen=True)
class LocalRunner:
    folder: Path
    workspace: Workspace
    """With all the threads that the run may use."""
    execute: Callable[[Call, Workspace], Done]
    round_name: str = field(default_factory=lambda: uuid.uuid4().hex)

    def announce(self, needs: str) -> None:
        say(needs)

    def run(self, stage: Stage) -> list[Done]:
        missing = {call.key: call for call in stage.calls if not self._path(call).exists()}
        if missing:
            with progress(stage.label) as report:
                self._run_all(list(missing.values()), report)
        return [_DONE.validate_json(self._path(call).read_bytes()) for call in stage.calls]

    def _run_all(self, calls: list[Call], report: Report) -> None:
        """A lone call has every thread, and several have one each. A failure or Ctrl-C stops them all."""
        shares = [0.0] * len(calls)
        stop = threading.Event()

        def run_one(index: int) -> None:
            def report_own(share: float) -> None:
                if stop.is_set():
                    raise CancelledError
                shares[index] = share
                report(sum(shares) / len(shares))

            report_own(0)
            threads = self.workspace.threads if len(calls) == 1 else 1
            kept = self.folder / "checkpoints" / calls[index].key
            workspace = replace(
                self.workspace, threads=threads, report=report_own, checkpoint=_checkpoint(kept)
            )
            done = self.execute(calls[index], workspace)
            with written_whole(self._path(calls[index])) as file:
                file.write(_DONE.dump_json(done))
            shutil.rmtree(kept, ignore_errors=True)
            report_own(1)

        if len(calls) == 1:
            run_one(0)
            return
        with ThreadPoolExecutor(self.workspace.threads) as pool:
            try:
                for future in as_completed([pool.submit(run_one, index) for index in range(len(calls))]):
                    future.result()
            finally:
                stop.set()

    def _path(self, call: Call) -> Path:
        return self.folder / f"{call.key}.json"


def _checkpoint(folder: Path) -> Checkpoint:
    def read(name: str) -> bytes | None:
        return (folder / name).read_bytes() if (folder / name).exists() else None

    def write(name: str, data: bytes) -> None:
        with written_whole(folder / name) as file:
            file.write(data)

    return Checkpoint(read, write)
