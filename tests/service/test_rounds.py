"""Rounds, models and transcript pages, with a recipe that is quick and whose answers are known."""

import threading

import pytest

from gleaner_engine import artifacts
from gleaner_engine.card import Card, Score
from gleaner_engine.corpus.utterance import Corpus
from gleaner_engine.errors import InputError
from gleaner_engine.model_file import ModelFile, write_model_file
from gleaner_engine.recipes.outcome import Outcome, Shard, Version
from gleaner_engine.recipes.runner import Call, Done, Stage
from gleaner_engine.recipes.step import STEPS
from gleaner_engine.selection.decision import Decision, Reason
from gleaner_engine.selection.promise import Cut, Promise
from gleaner_engine.transcript import Hypothesis, Token
from gleaner_store.sweeper import Sweeper
from gleaner_workers import lease, outcomes, rounds
from tests.service.client import job, lines, models, ok, start_round, table, upload

DECISIONS = [
    Decision(Reason.CONFIDENT, (Reason.CONFIDENT,)),
    Decision(Reason.DOUBTFUL, (Reason.RARE_PHONES,)),
    Decision(Reason.DOUBTFUL, (Reason.DOUBTFUL,)),
]
LINES, WORDS = (0.95, 0.7, 0.2), (0.95, 0.92, 0.2)
PROMISE = Promise(
    lines=(Cut(0.95, 0.08, 2, 3.6), Cut(0.7, 0.2, 4, 7.2)),
    words=(Cut(0.92, 0.07, 4, 0.36),),
    evidence_words=500,
    uncovered_share=0,
)


def model_file(name, *parents):
    return write_model_file(ModelFile(Card("hmm", 60.0, 30.0, parents), name, {}))


def add_model(api, name, **query):
    return ok(api.post("/v1/projects/p/models", params=query, files={"file": model_file(name)}), 201)


def current(api):
    return [model["id"] for model in models(api) if model["current"]]


@pytest.fixture
def executed(api, work, store, clips, monkeypatch):
    """A project with a model and six pool clips, and the list of calls that its rounds have run."""
    calls, blobs = [], store.blobs

    def execute(call, workspace):
        calls.append(call)
        return Done(None, 0.0, 0.0)

    def run_recipe(runner, recipe, parameters, corpus, start, *_):
        pool = sorted(artifacts.load(blobs, Corpus, corpus).pool, key=lambda utterance: utterance.audio)
        runner.announce("A minute.")
        runner.run(
            Stage(
                "Decoding",
                [Call("decode", STEPS["decode"].version, {"span": own.span.key}) for own in pool],
                0.0,
                1.0,
            )
        )
        shards = [
            Shard(
                artifacts.save(
                    blobs,
                    list[Hypothesis],
                    [Hypothesis(own, (Token("wá", ("w",), 10, 90, WORDS[index % 3]),), LINES[index % 3])],
                ),
                artifacts.save(blobs, list[Decision], [DECISIONS[index % 3]]),
            )
            for index, own in enumerate(pool)
        ]
        final = blobs.put(model_file("trained", start))
        versions = (
            Version(start, Card("hmm", 60.0, 0.0), Score(2, 10, 5, 50), True),
            Version(final, Card("hmm", 60.0, 30.0, (start,)), Score(1, 10, 2, 50), True),
        )
        return Outcome(versions, final, tuple(shards), PROMISE, parameters.max_error, {"left_out_seconds": 0})

    monkeypatch.setattr(rounds, "execute", execute)
    monkeypatch.setattr(rounds, "run_recipe", run_recipe)
    assert add_model(api, "first")["current"]
    columns = table(["file_name", "village", "origin"], *([name, "Oyo", "radio"] for name, _ in clips[:6]))
    upload(api, "pool", [*clips[:6], columns])
    work()
    return calls


def test_a_round_records_its_models_with_their_lineage_and_scores(api, work, executed):
    round_id = start_round(api)
    work()
    first, trained = models(api)
    assert (first["version"], first["origin"], first["dev"]["wer"], first["current"]) == (
        1,
        "uploaded",
        20,
        False,
    )
    assert (trained["parents"], trained["dev"]["cer"], trained["current"]) == ([first["id"]], 4, True)
    assert (trained["human_seconds"], trained["machine_seconds"]) == (60, 30)
    result = job(api, round_id)["result"]
    assert (result["model_id"], result["transcripts"], result["selected"]) == (trained["id"], 6, 2)
    assert add_model(api, "first")["id"] == first["id"]


def test_lines_carry_reasons_and_the_uploaders_columns(api, work, executed):
    assert lines(api) == []
    start_round(api)
    work()
    line = lines(api)[1]
    assert line["words"] == [
        {
            "word": "wá",
            "start": 0.01,
            "end": 0.09,
            "confidence": 0.92,
            "selected": True,
            "training": "rare-phones",
        }
    ]
    assert (line["text"], line["confidence"], line["selected"], line["training"]) == (
        "wá",
        0.7,
        False,
        "doubtful",
    )
    assert (line["village"], line["origin"], line["metadata_origin"]) == ("Oyo", "machine", "radio")


def test_filters_split_the_pool_at_either_level(api, work, executed):
    start_round(api)
    work()
    for query, expected in [
        ({}, "012345"),
        ({"selected": True}, "03"),
        ({"selected": False}, "1245"),
        ({"selected": True, "level": "word"}, "0134"),
        ({"selected": False, "level": "word"}, "25"),
        ({"selected": True, "max_error": 0.2}, "0134"),
        ({"selected": True, "max_error": 0.075}, ""),
        ({"selected": True, "max_error": 0.075, "level": "word"}, "0134"),
    ]:
        assert "".join(line["audio"][0] for line in lines(api, limit=2, **query)) == expected


def test_the_promise_says_what_each_error_keeps_and_when_nothing_can_be_promised(api, work, executed):
    assert api.get("/v1/projects/p/promise").status_code == 404
    ok(api.post("/v1/projects/p/rounds", json={"parameters": {"max_error": 0.25}}), 202)
    work()
    assert ok(api.get("/v1/projects/p/promise"))["lines"] == {"threshold": 0.7, "words": 4, "hours": 0.002}
    assert sum(line["selected"] for line in lines(api)) == 4
    strict = ok(api.get("/v1/projects/p/promise?max_error=0.01"))
    assert strict["words"]["threshold"] is None
    assert "No word can be promised at 1.0%" in " ".join(strict["notes"])
    assert api.get("/v1/projects/p/transcripts?max_error=10").status_code == 422


def test_a_round_on_some_batches_leaves_the_other_transcripts_standing(api, work, executed, clips):
    start_round(api)
    old, new = (upload(api, "pool", [clip]) for clip in clips[6:8])
    work()
    first_model = current(api)
    for batch in (new, old, new):
        ok(api.post("/v1/projects/p/rounds", json={"batches": [batch]}), 202)
        work()
    found = lines(api, limit=3)
    assert [line["audio"][0] for line in found] == list("01234567")
    assert [line["model_id"] for line in found[:6]] == first_model * 6
    assert [found[7]["model_id"]] == current(api) != [found[6]["model_id"]]
    refusal = api.post("/v1/projects/p/rounds", json={"batches": [999]})
    assert refusal.status_code == 422 and "999" in refusal.json()["detail"]


def test_a_cursor_stays_on_its_round_and_finished_steps_are_reused(api, work, executed):
    start_round(api)
    work()
    page = ok(api.get("/v1/projects/p/transcripts?limit=1"))
    start_round(api)
    work()
    old = page["items"][0]["model_id"]
    assert [line["model_id"] for line in lines(api, cursor=page["next_cursor"], limit=2)] == [old] * 5
    assert [line["model_id"] for line in lines(api)] == current(api) * 6 != [old] * 6
    assert len(executed) == 6


def test_a_round_keeps_the_corpus_that_it_began_with(api, work, executed, clips):
    round_id = start_round(api)
    work(jobs=2)
    assert (job(api, round_id)["state"], job(api, round_id)["stage"]) == ("running", "Decoding")
    assert job(api, round_id)["result"] == {"needs": "A minute."}
    upload(api, "pool", clips[6:7])
    work()
    assert len(lines(api)) == 6
    assert ok(api.get("/v1/projects/p"))["pool"]["utterances"] == 7


def test_a_persons_choice_during_a_round_stands(api, work, executed):
    round_id = start_round(api)
    work(jobs=1)
    chosen = add_model(api, "second", promote=True)["id"]
    work()
    result = job(api, round_id)["result"]
    assert current(api) == [chosen]
    assert f"promote model {result['model_id']}" in result["note"]
    ok(api.post(f"/v1/projects/p/models/{result['model_id']}/promote"))
    assert current(api) == [result["model_id"]]


def test_a_crash_while_storing_shows_nothing_and_stores_nothing_twice(
    api, work, store, executed, monkeypatch
):
    round_id = start_round(api)
    with monkeypatch.context() as patch:
        patch.setattr(outcomes, "add_model", lambda *_: 1 / 0)
        work()
    assert (job(api, round_id)["state"], lines(api)) == ("running", [])
    Sweeper(store).sweep()
    work()
    assert (job(api, round_id)["state"], len(lines(api))) == ("succeeded", 6)


def test_bad_input_fails_a_round_without_a_retry(api, work, executed, monkeypatch):
    def execute(call, workspace):
        executed.append(call)
        raise InputError("a.wav is too short.")

    monkeypatch.setattr(rounds, "execute", execute)
    round_id = start_round(api)
    work()
    assert (job(api, round_id)["state"], job(api, round_id)["error"]) == ("failed", "a.wav is too short.")
    assert len(executed) == 1


def test_cancelling_stops_a_step_at_its_next_report(api, work, executed, monkeypatch):
    def execute(call, workspace):
        executed.append(call)
        ok(api.post(f"/v1/jobs/{round_id}/cancel"))
        while True:
            workspace.report(0.5)

    monkeypatch.setattr(rounds, "execute", execute)
    monkeypatch.setattr(lease, "BEAT_SECONDS", 0.01)
    round_id = start_round(api)
    work()
    assert (job(api, round_id)["state"], len(executed), lines(api)) == ("cancelled", 1, [])


def test_a_step_that_hangs_ends_its_process(api, work, store, executed, monkeypatch):
    exited = threading.Event()
    monkeypatch.setattr(rounds, "execute", lambda *_: Done(exited.wait(60), 0.0, 0.0))
    round_id = start_round(api)
    work(jobs=1)
    monkeypatch.setattr(lease, "BEAT_SECONDS", 0.01)
    monkeypatch.setattr(lease, "_GRACE_SECONDS", 0.01)
    monkeypatch.setattr(lease.os, "_exit", lambda _: exited.set())
    monkeypatch.setitem(vars(store.settings), "stall_seconds", 0.05)
    monkeypatch.setitem(vars(store.settings), "max_attempts", 1)
    work(jobs=1)
    assert exited.is_set()
    assert "made no progress" in job(api, round_id)["error"]
