"""Searching, finding words, explaining the selection, checks and comparisons, over REST."""

import csv
import io
import random
from dataclasses import replace

import pytest
from sqlalchemy import func, select

from gleaner_engine import artifacts
from gleaner_engine.card import Card
from gleaner_engine.corpus.utterance import Corpus
from gleaner_engine.model import Member, Model, dump_model, load_model
from gleaner_engine.model_file import ModelFile, write_model_file
from gleaner_engine.recipes.outcome import Outcome, Shard, Version
from gleaner_engine.search.spotting import SURE, matches, proxies
from gleaner_engine.selection.decision import Decision, Reason
from gleaner_engine.selection.promise import Cut, Promise
from gleaner_engine.transcript import Hypothesis, Rival, Token
from gleaner_service import finding
from gleaner_store.tables.finding import CountsRow, FindingRow, RivalsRow, SpotRow
from gleaner_workers import rounds
from tests.service.client import files_of, items, job, lines, models, ok, refused, start_round, table, upload

P = "/v1/projects/p"
WORDS = ["okondzi", "okóndzi", "okonda", "okondza", "oko", "ndzi", "50%"]
PROMISE = Promise((Cut(0.8, 0.05, 2, 9.0), Cut(0.5, 0.2, 9, 36.0)), (Cut(0.5, 0.07, 4, 0.36),), 500, 0)


def made_up(utterance, draw):
    def place(number):
        return 100 * number, 100 * number + 100

    said = [draw.choice(WORDS) for _ in range(3)]
    tokens = (Token(own, tuple(own), *place(n), draw.choice([0.3, 0.9])) for n, own in enumerate(said))
    rivals = (Rival(draw.choice(WORDS), *place(n), draw.choice([0.01, 0.2])) for n in range(2))
    return Hypothesis(
        utterance, tuple(tokens), draw.choice([0.3, 0.6, 0.9]), rivals=tuple(rivals), unseen=("okonda",)
    )


@pytest.fixture
def heard(api, work, store, clips, monkeypatch):
    """After an instant round: what it heard in each pool clip, by name. Later rounds update it."""
    blobs, draw, latest = store.blobs, random.Random(0), {}

    def run_recipe(runner, recipe, parameters, corpus, start, *_):
        pool = [made_up(own, draw) for own in artifacts.load(blobs, Corpus, corpus).pool]
        latest.update({own.utterance.audio: own for own in pool})
        decisions = [Decision(Reason.RARE_PHONES, (Reason.DOUBTFUL,) * 3)] * len(pool)
        shard = Shard(
            artifacts.save(blobs, list[Hypothesis], pool), artifacts.save(blobs, list[Decision], decisions)
        )
        model = blobs.put(write_model_file(ModelFile(card := Card("hmm", 60.0, 0.0), [], {})))
        units = {"k": {"seed": 1, "pool": 99, "training": 9}}
        report = {"left_out_seconds": 0, "training": [{"model": model, "level": "utterance", "units": units}]}
        return Outcome(
            (Version(model, card, None, True),), model, (shard,), PROMISE, parameters.max_error, report
        )

    monkeypatch.setattr(rounds, "run_recipe", run_recipe)
    upload(
        api,
        "seed",
        [*clips[:2], table(["file", "text"], [clips[0][0], "Okondzi, oko!"], [clips[1][0], "ndzi"])],
    )
    upload(api, "pool", clips[2:16])
    start_round(api)
    work()
    return latest


def count(store, row):
    with store.reading() as session:
        return session.scalar(select(func.count()).select_from(row))


@pytest.mark.parametrize("limit", [1, 3, 50])
def test_hits_come_once_each_in_the_order_that_scoring_every_line_gives(api, work, clips, heard, limit):
    batch = upload(api, "pool", clips[14:18])
    ok(api.post(f"{P}/rounds", json={"recipe": "hmm", "batches": [batch]}), 202)
    work()
    corrected = lines(api)[0]
    ok(api.put(f"/v1/utterances/{corrected['id']}/transcript", json={"text": "oko"}))
    weights = proxies("okondzi", "".join({*"".join(WORDS)}))
    scored = {name: matches(own, weights) for name, own in heard.items() if name != corrected["audio"]}
    person, *found = items(api, f"{P}/hits", word="OKONDZI", limit=limit)
    assert (person["origin"], person["score"], person["text"]) == ("human", 1, "Okondzi, oko!")
    expected = sorted((own[0].score / SURE**2, name) for name, own in scored.items() if own)
    assert sorted((hit["score"], hit["audio"]) for hit in found) == expected
    assert [hit["score"] for hit in found] == [score for score, _ in reversed(expected)]
    assert {place["is_written"] for hit in found for place in hit["places"]} == {True, False}
    sure = items(api, f"{P}/hits", word="okondzi", origin="machine", min_score=0.5, limit=limit)
    assert [hit["id"] for hit in sure] == [hit["id"] for hit in found if hit["score"] >= 0.5]


@pytest.mark.parametrize("window", [1, 4, 10_000])
def test_a_search_gives_every_line_with_the_text_however_little_is_read_at_once(
    api, heard, monkeypatch, window
):
    monkeypatch.setattr(finding, "WINDOW", window)

    def found(text, **query):
        return [line["id"] for line in items(api, f"{P}/search", text=text, limit=3, **query)]

    pool, (first, _) = lines(api), lines(api, origin="human")
    assert found("KOND") == [first["id"], *(own["id"] for own in pool if "kond" in own["text"])]
    assert found("oko", whole_words=True, origin="machine") == [
        own["id"] for own in pool if "oko" in own["text"].split()
    ]
    assert found("zi, OKO", origin="human") == [first["id"]]
    assert found("o", selected=False) == [
        own["id"] for own in pool if "o" in own["text"] and not own["selected"]
    ]
    assert found("o", recording=pool[3]["recording_id"]) == [pool[3]["id"]]
    assert "no letters" in refused(api.get(f"{P}/search", params={"text": "%_"}), 422)


def test_alternatives_and_reasons_follow_a_line_until_a_person_corrects_it(api, heard):
    line = next(own for own in lines(api) if own["confidence"] == 0.6)
    path, rivals = f"/v1/utterances/{line['id']}", heard[line["audio"]].rivals
    offered = {(own["first"], own["text"]) for own in ok(api.get(f"{path}/alternatives"))["items"]}
    assert offered == {(n, own.word) for n, own in enumerate(rivals) if own.word != line["words"][n]["word"]}
    why = ok(api.get(f"{path}/selection"))
    assert why["line"]["why"] == (
        "Its confidence, 60%, is below the 80% that keeps the selected lines within 10% error."
    )
    assert all(own["is_trained_on"] and "few of its sounds" in own["why_trained"] for own in why["words"])
    assert [own["selected"] for own in why["words"]] == [own["selected"] for own in line["words"]]
    assert ok(api.get(f"{path}/selection", params={"max_error": 0.2}))["line"]["selected"]
    ok(api.put(f"{path}/transcript", json={"text": "oko"}))
    assert ok(api.get(f"{path}/alternatives"))["items"] == []
    assert "A person transcribed it" in ok(api.get(f"{path}/selection"))["line"]["why"]


def test_the_allowed_error_moves_the_selection_and_its_coverage_and_outlasts_rounds(api, work, heard):
    def is_cut_at(threshold):
        kept = [own for own in heard.values() if own.confidence >= threshold]
        [letter] = ok(api.get(f"{P}/coverage"))["items"]
        return (len(lines(api, selected=True)), letter["selected"]) == (
            len(kept),
            sum(own.text.count("k") for own in kept),
        )

    hours = {own["max_error"]: own["lines"]["hours"] for own in ok(api.get(f"{P}/curve"))["items"]}
    assert [hours[error] for error in (0.04, 0.05, 0.19, 0.2)] == [0, 0.0025, 0.0025, 0.01]
    assert is_cut_at(0.8)
    for error, threshold, is_started_first in ((0.2, 0.5, False), (0.1, 0.8, True)):
        if is_started_first:
            start_round(api)
        ok(api.put(f"{P}/max-error", json={"max_error": error}))
        assert is_cut_at(threshold)
        if not is_started_first:
            start_round(api)
        work()
        assert is_cut_at(threshold)
    start_round(api, max_error=0.3)
    work()
    assert ok(api.get(f"{P}/curve"))["max_error"] == 0.3


def test_old_indexes_and_deleted_recordings_leave_no_words(api, work, store, heard):
    for _ in range(2):
        start_round(api)
        work()
    assert (count(store, RivalsRow), count(store, CountsRow)) == (2 * len(heard), 2)
    for line in lines(api):
        ok(api.delete(f"{P}/recordings/{line['recording_id']}"))
    assert count(store, RivalsRow) == count(store, SpotRow) == 0


def test_a_check_finds_a_swap_and_a_changed_word_and_a_comparison_the_better_model(
    api, work, store, speech_corpus
):
    files = dict(files_of(speech_corpus / "seed"))
    header, *rows = csv.reader(io.StringIO(files.pop("metadata.csv").decode()))
    rows[3][-1], rows[8][-1] = rows[8][-1], rows[3][-1]
    words = rows[12][-1].split()
    words[1] = max((own for row in rows for own in row[-1].split() if not {*own} & {*words[1]}), key=len)
    rows[12][-1] = " ".join(words)
    upload(api, "seed", [*files.items(), table(header, *rows)])
    check = ok(api.post(f"{P}/checks", json={"recipe": "hmm"}), 202)["job"]["id"]
    assert ok(api.get(f"{P}/doubts")) == {"job_id": None, "items": [], "next_cursor": None}
    work()
    assert job(api, check)["result"] == {"lines": len(rows), "too_long": 0}
    worst = {own["audio"]: own for own in items(api, f"{P}/doubts", limit=7)[:3]}
    assert worst.keys() == {rows[n][0] for n in (3, 8, 12)}
    changed = worst[rows[12][0]]
    assert changed["words"][1] == {"word": words[1], "is_wrong": True}
    ok(api.put(f"/v1/utterances/{changed['id']}/transcript", json={"text": changed["heard"]}))
    assert changed["id"] not in [own["id"] for own in items(api, f"{P}/doubts")]

    start_round(api, rounds=0)
    work()
    [good] = models(api)
    model = load_model(api.get(f"{P}/models/{good['id']}/file").content, "it")
    mute = replace(model.recognizer, weights=replace(model.recognizer.weights, word_penalty=500.0))
    bad = ok(api.post(f"{P}/models", files={"file": dump_model(Model(model.card, (Member(mute),)))}), 201)
    pair = {"first_model_id": good["id"], "second_model_id": bad["id"]}
    comparison = ok(api.post(f"{P}/comparisons", json=pair), 202)["job"]["id"]
    assert "until it has succeeded" in refused(api.get(f"/v1/jobs/{comparison}/comparison"), 409)
    work()
    found = ok(api.get(f"/v1/jobs/{comparison}/comparison"))
    assert found["first"]["wer"] == good["dev"]["wer"] < found["second"]["wer"]
    assert found["first_wins"] > found["second_wins"] and found["p_value"] < 0.1
    assert found["items"][0]["first"]["errors"] < found["items"][0]["second"]["errors"]
    before = count(store, FindingRow)
    ok(api.delete(f"{P}/recordings/{found['items'][0]['recording_id']}"))
    assert count(store, FindingRow) == before - 2
    assert ok(api.get(f"/v1/jobs/{comparison}/comparison"))["first"] == found["first"]
