"""For benchmarks that order the engine's steps themselves, in place of a recipe."""

from pathlib import Path

from benchmarks.harness import resources
from gleaner.inputs import Inputs, read_inputs
from gleaner.local_runner import LocalRunner
from gleaner_engine import artifacts
from gleaner_engine.corpus.utterance import Corpus
from gleaner_engine.folder_blobs import FolderBlobs
from gleaner_engine.parallel import usable_cores
from gleaner_engine.recipes.catalog import execute
from gleaner_engine.recipes.preparation import Prepared, prepare
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.step import Plan


def prepared_plan(folder: Path, work: Path) -> tuple[Plan, Workspace, Prepared]:
    blobs, threads = FolderBlobs(work / "blobs"), usable_cores()
    workspace = Workspace(blobs, work / "cache", 10**10, threads, lambda _: None)
    plan = Plan(LocalRunner(work / "done", workspace, execute))
    inputs = Inputs(
        folder / "seed",
        folder / "pool",
        folder / "dev",
        resources(folder, "text"),
        resources(folder, "lexicon"),
    )
    corpus = read_inputs(inputs, blobs, work / "scratch", threads, []).corpus
    return (
        plan,
        workspace,
        plan.one("Preparing", prepare(artifacts.save(blobs, Corpus, corpus), has_model=False, hours=None)),
    )
