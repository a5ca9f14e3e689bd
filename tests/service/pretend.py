"""A recipe that is instant, and stores what a real one does: steps' artifacts and models that hold words."""

from gleaner_engine import artifacts
from gleaner_engine.card import Card
from gleaner_engine.corpus.utterance import Corpus
from gleaner_engine.model_file import ModelFile, write_model_file
from gleaner_engine.recipes.outcome import Outcome, Shard, Version
from gleaner_engine.recipes.runner import Call, Done, Stage
from gleaner_engine.recipes.step import STEPS
from gleaner_engine.selection.decision import Decision, Reason
from gleaner_engine.selection.promise import Cut, Promise
from gleaner_engine.transcript import Hypothesis, Token
from gleaner_workers import rounds
from tests.service.client import table, upload, zipped

PROMISE = Promise((Cut(0.5, 0.08, 2, 3.6),), (Cut(0.5, 0.07, 4, 0.36),), 500, uncovered_share=0)


def pretend_rounds(monkeypatch, blobs):
    """Pool clip N is heard as `heardN`, with a confidence of N tenths, and its word with 3 tenths more."""

    def execute(call, workspace):
        pool = artifacts.load(blobs, Corpus, call.arguments["corpus"]).pool
        numbered = [(own, int(own.audio.split(".")[0])) for own in pool]
        heard = [
            Hypothesis(own, (Token(f"heard{n}", ("h",), 10, 90, min((n + 3) / 10, 1)),), n / 10)
            for own, n in numbered
        ]
        decisions = [Decision(Reason.CONFIDENT, (Reason.CONFIDENT,))] * len(heard)
        shard = (
            artifacts.save(blobs, list[Hypothesis], heard),
            artifacts.save(blobs, list[Decision], decisions),
        )
        return Done(shard, 0.0, 0.0)

    def version(words, machine_seconds, *parents):
        card = Card("hmm", 60.0, machine_seconds, parents)
        return Version(blobs.put(write_model_file(ModelFile(card, words, {}))), card, None, True)

    def run_recipe(runner, recipe, parameters, corpus, start, *_):
        [done] = runner.run(
            Stage("Decoding", [Call("decode", STEPS["decode"].version, {"corpus": corpus})], 0.0, 1.0)
        )
        given = artifacts.load(blobs, Corpus, corpus)
        words = [own.text for own in given.seed]
        seed = version(words, 0.0)
        final = version([*words, len(given.pool)], 30.0, start or seed.model)
        warnings = [{"file": own.audio, "reason": "It is too short."} for own in given.seed]
        report = {"left_out_seconds": 0, "warnings": warnings}
        return Outcome((seed, final), final.model, (Shard(*done.value),), PROMISE, 0.1, report)

    monkeypatch.setattr(rounds, "execute", execute)
    monkeypatch.setattr(rounds, "run_recipe", run_recipe)


def fill(api, clips, project="p"):
    """Clips 0 and 1 as seed and 2 to 7 as pool, in archives. Returns the three batches' ids."""

    def batch(role, numbers):
        rows = [
            [clips[n][0], ("Ada", "Ben/2")[n % 2], f"typed{'abcdefgh'[n]}" * (role == "seed")]
            for n in numbers
        ]
        files = [*(clips[n] for n in numbers), table(["file_name", "speaker", "transcription"], *rows)]
        return upload(api, role, [(f"{role}.zip", zipped(files))], project)

    return batch("seed", (0, 1)), batch("pool", (2, 3, 4)), batch("pool", (5, 6, 7))
