"""A step that `gleaner run` starts again carries on from its checkpoints."""

from dataclasses import dataclass

import numpy as np
import pytest

from gleaner.local_runner import LocalRunner
from gleaner_engine import checkpoints
from gleaner_engine.arrays import Floats
from gleaner_engine.folder_blobs import FolderBlobs
from gleaner_engine.recipes.runner import Call, Done, Stage, Workspace


@dataclass(frozen=True)
class Sums:
    passes: int
    totals: Floats


def test_each_loop_of_a_step_resumes_where_it_was(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "EVERY_SECONDS", 0)
    passes = []

    def add_up(checkpoint):
        state = checkpoint.load(Sums) or Sums(0, np.zeros(2))
        while state.passes < 3:
            state = Sums(state.passes + 1, state.totals + state.passes)
            checkpoint.keep(lambda state=state: state)
            passes.append(state.passes)
            if len(passes) == 5:
                raise KeyboardInterrupt
        return state.totals.tolist()

    def execute(_, workspace):
        return Done([add_up(workspace.checkpoint.part(name)) for name in ("first", "second")], 0, 0)

    runner = LocalRunner(tmp_path, Workspace(FolderBlobs(tmp_path), tmp_path, 0, 1, print), execute)
    stage = Stage("Adding", [Call("add", 1, {})], 0, 1)
    with pytest.raises(KeyboardInterrupt):
        runner.run(stage)
    assert runner.run(stage)[0].value == [[3, 3], [3, 3]]
    assert passes == [1, 2, 3, 1, 2, 3] and not any((tmp_path / "checkpoints").iterdir())


def test_a_checkpoint_that_cannot_be_read_means_starting_again():
    assert checkpoints.Checkpoint(lambda _: b"of another release").load(Sums) is None
