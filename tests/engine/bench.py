"""Plays recipes in the test's own process."""

import uuid
from dataclasses import replace

from gleaner_engine import artifacts
from gleaner_engine.corpus.reader import read_batch
from gleaner_engine.corpus.utterance import Corpus
from gleaner_engine.folder_blobs import FolderBlobs
from gleaner_engine.recipes.catalog import execute, run_recipe
from gleaner_engine.recipes.parameters import parse_parameters
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.transcript import Hypothesis


class Bench:
    """The simplest runner, with a corpus to run on."""

    def __init__(self, speech, folder, threads=1, recipe="hmm", **parameters):
        self.blobs = FolderBlobs(folder / "blobs")
        self.workspace = Workspace(self.blobs, folder / "cache", 10**9, threads, lambda _: None)
        self.recipe, self.parameters, self.done, self.announced = recipe, parameters, {}, []
        parts = {}
        for role in ("seed", "dev", "pool"):
            batch = read_batch(speech / role, role, folder / "scratch")
            parts[role] = tuple(entry.utterance for entry in batch.entries)
            for recording in batch.recordings:
                self.blobs.register(recording.digest, recording.file)
        self.corpus = Corpus(**parts, texts=(self.blobs.put((speech / "text.txt").read_bytes()),))

    @property
    def round_name(self):
        return uuid.uuid4().hex

    def announce(self, needs):
        self.announced.append(needs)

    def run(self, stage):
        for call in stage.calls:
            if call.key not in self.done:
                self.done[call.key] = execute(call, self.workspace)
        return [self.done[call.key] for call in stage.calls]

    def play(self, start=None, parameters=None, runner=None, sources=(), **changes):
        corpus = artifacts.save(self.blobs, Corpus, replace(self.corpus, **changes))
        parsed = parse_parameters(self.recipe, {"rounds": 0} | self.parameters | (parameters or {}))
        return run_recipe(runner or self, self.recipe, parsed, corpus, start, sources)

    def hypotheses(self, outcome):
        return [
            h
            for shard in outcome.shards
            for h in artifacts.load(self.blobs, list[Hypothesis], shard.hypotheses)
        ]
