"""Deleting for good: nothing that the server keeps holds the audio or its words, and nothing else is lost."""

import numpy as np
import pytest
from sqlalchemy import func, select

from gleaner_engine.blobs import digest_of, read_blob
from gleaner_engine.card import Card
from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.fingerprints import fingerprints
from gleaner_engine.model_file import ModelFile, write_model_file
from gleaner_store import ledger
from gleaner_store.collector import Collector, collect
from gleaner_store.feature_eraser import FeatureEraser
from gleaner_store.tables.columns import Row
from gleaner_store.tables.corpus import UtteranceRow
from gleaner_store.tables.jobs import JobRow
from gleaner_store.totals import recount
from tests.corpus.annotations import grid
from tests.service.client import (
    files_of,
    items,
    job,
    lines,
    models,
    ok,
    refused,
    start_round,
    table,
    upload,
    zipped,
)
from tests.service.pretend import fill, pretend_rounds

P = "/v1/projects/p"


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path):
    """Its own, since a deletion removes the features that don't say whose they are."""
    monkeypatch.setenv("GLEANER_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def batches(api, work, store, clips, monkeypatch):
    """Project p has been through a round."""
    pretend_rounds(monkeypatch, store.blobs)
    ids = fill(api, clips)
    start_round(api)
    work()
    return ids


def everything(store, but=()):
    """The bytes of every blob and row, and of the database's files if it has any."""
    with store.reading() as session:
        rows = [
            repr(row).encode() for own in Row.metadata.sorted_tables for row in session.execute(select(own))
        ]
    blobs = [read_blob(store.blobs, own.digest) for own in store.blobs.listing() if own.digest not in but]
    return b" ".join(
        rows + blobs + [path.read_bytes() for path in store.settings.home.glob("gleaner.sqlite*")]
    )


def recording(api, name, project=P):
    return next(own["id"] for own in items(api, f"{project}/recordings") if own["audio"] == name)


def downloadable(api):
    return [api.get(f"{P}/models/{model['id']}/file").status_code == 200 for model in models(api)]


def test_a_pool_recording_leaves_no_audio_words_or_name(api, work, store, clips, batches):
    name, audio = clips[3]
    ok(api.post(f"{P}/exports", json={"format": "csv", "include": "all"}), 202)
    failed = upload(api, "text", [("again.zip", zipped([clips[3]]))])
    work()
    traces = (audio, b"heard3", f'"{name}"'.encode())
    assert job(api, failed)["state"] == "failed" and all(trace in everything(store) for trace in traces)

    deletion = ok(api.delete(f"{P}/recordings/{recording(api, name)}"))
    assert (deletion["recordings"], deletion["utterances"], deletion["exports"]) == (1, 1, 1)
    assert [trace[:9] for trace in traces if trace in everything(store)] == []
    assert [model["version"] for model in deletion["models"]] == [2] and downloadable(api) == [True, False]
    assert sorted(line["text"] for line in lines(api)) == [f"heard{n}" for n in (2, 4, 5, 6, 7)]
    assert ok(api.get(P))["pool"]["utterances"] == 5
    assert api.get(f"{P}/recordings/{recording(api, clips[4][0])}/audio").content == clips[4][1]
    assert "erased" in refused(api.post(f"/v1/jobs/{failed}/retry"), 409)


def test_a_large_server_erases_the_files_after_it_has_answered(api, store, clips, batches, monkeypatch):
    monkeypatch.setattr("gleaner_service.deletion._MOST_TO_WAIT_FOR", 3)
    ok(api.delete(f"{P}/recordings/{recording(api, clips[3][0])}"))
    assert len(lines(api)) == 5 and clips[3][1] in everything(store)
    Collector(store).collect_if_due()
    assert clips[3][1] not in everything(store) and b"heard3" not in everything(store)


def test_the_totals_are_as_if_counted_again(api, store, clips, batches):
    ok(api.delete(f"{P}/speakers/Ada"))
    counted = ok(api.get(P)), items(api, f"{P}/speakers")
    with store.writing() as session:
        recount(session, 1)
    assert (ok(api.get(P)), items(api, f"{P}/speakers")) == counted


def test_a_real_rounds_work_keeps_nothing_of_a_speaker(api, work, store, speech_corpus, cache):
    for role in ("seed", "dev", "pool"):
        upload(api, role, [(f"{role}.zip", zipped(files_of(speech_corpus / role)))])
    start_round(api, rounds=1, size=0.3)
    work()
    speaker = items(api, f"{P}/utterances", role="seed")[0]["speaker"]
    theirs = items(api, f"{P}/recordings", speaker=speaker)
    audio = [api.get(f"{P}/recordings/{own['id']}/audio").content for own in theirs]
    names, digests = (
        [f'"{own["audio"]}"'.encode() for own in theirs],
        [digest_of(own).encode() for own in audio],
    )

    def traces():
        stored = everything(store)
        files = [read_blob(store.blobs, own.digest) for own in store.blobs.listing()]
        files = b" ".join(files + [path.read_bytes() for path in cache.rglob("*") if path.is_file()])
        return [sum(own in stored for own in audio + names), sum(own in files for own in digests)]

    assert traces() == [2 * len(theirs), len(theirs)]
    withheld = ok(api.delete(f"{P}/speakers/{speaker}"))["models"]
    assert traces() == [0, 0] and withheld == models(api) and not any(downloadable(api))
    again = start_round(api, rounds=0, size=0.3)
    work()
    assert job(api, again)["state"] == "succeeded" and downloadable(api)[-1]


def test_models_that_hold_a_seed_recordings_words_are_withheld_until_a_round_trains_others(
    api, work, store, clips, batches
):
    deletion = ok(api.delete(f"{P}/recordings/{recording(api, clips[0][0])}"))
    assert deletion["models"] == models(api) and all(model["withheld"] for model in deletion["models"])
    assert "Start a round" in refused(api.get(f"{P}/models/{deletion['models'][0]['id']}/file"), 409)
    rest = everything(store, but=[model["digest"] for model in deletion["models"]])
    assert b"typeda" not in rest and f'"{clips[0][0]}"'.encode() not in rest and b"typedb" in rest

    start_round(api)
    work()
    assert downloadable(api) == [False, False, True, True] and models(api)[-1]["current"]
    for model in deletion["models"]:
        assert api.delete(f"{P}/models/{model['id']}").status_code == 204
    assert b"typeda" not in everything(store) and len(lines(api)) == 6


def test_a_model_that_comes_out_the_same_without_the_recording_is_released(api, work, clips, batches):
    ok(api.delete(f"{P}/recordings/{recording(api, clips[3][0])}"))
    upload(api, "pool", clips[8:9])  # The pretended model depends only on the size of the pool.
    start_round(api)
    work()
    assert downloadable(api) == [True, True]


def test_annotation_files_go_with_their_recording(api, work, store, clips):
    subtitles = b"1\n00:00:00,100 --> 00:00:00,900\nunheardof\n"
    upload(api, "seed", [clips[0], (clips[0][0].replace(".wav", ".srt"), subtitles)])
    work()
    assert subtitles in everything(store)
    ok(api.delete(f"{P}/recordings/1"))
    assert b"unheardof" not in everything(store)


def test_descendants_and_uploaded_models_that_learned_from_it_are_withheld(api, work, clips, batches):
    def add(learned, *parents):
        file = ModelFile(Card("hmm", 1.0, 0.0, parents), {"learned": "a"}, {"a": fingerprints(learned)})
        return ok(api.post(f"{P}/models", files={"file": write_model_file(file)}), 201)

    first = items(api, f"{P}/utterances", role="seed")[0]
    span = Span(digest_of(dict(clips)[first["audio"]]), 0, 0, round(1000 * first["end"]))
    taught, untaught = add([Utterance(span, "")]), add([])
    child = add([], taught["digest"])
    listed = {model["id"] for model in ok(api.delete(f"{P}/recordings/{first['recording_id']}"))["models"]}
    assert {taught["id"], child["id"]} <= listed and untaught["id"] not in listed
    assert add([], child["digest"])["withheld"]


def test_another_project_keeps_the_same_bytes(api, work, store, clips, batches):
    ok(api.post("/v1/projects", json={"name": "q"}), 201)
    fill(api, clips, "q")
    start_round(api, "q")
    work()
    ok(api.delete(f"{P}/recordings/{recording(api, clips[0][0])}"))
    assert ok(api.delete(P))["recordings"] == 7
    q = "/v1/projects/q"
    assert [api.get(f"{q}/recordings/{recording(api, name, q)}/audio").content for name, _ in clips[:8]] == [
        audio for _, audio in clips[:8]
    ]
    assert all(api.get(f"{q}/models/{model['id']}/file").is_success for model in models(api, "q"))
    again = start_round(api, "q")
    work()
    assert job(api, again)["state"] == "succeeded" and len(lines(api, "q")) == 6


def test_a_project_leaves_nothing_even_in_mid_round(api, work, store, clips, batches):
    api.post(
        f"{P}/uploads",
        headers={"Upload-Length": "9", "Upload-Metadata": "filename YQ==", "Idempotency-Key": "k"},
    )
    upload(api, "pool", clips[8:9])
    running = start_round(api)
    work(2)
    assert ok(api.delete(P))["cancelled_jobs"] == [running]
    work()
    with store.reading() as session:
        count = select(func.count())
        left = {own.name for own in Row.metadata.sorted_tables if session.scalar(count.select_from(own))}
    assert left == {"api_keys", "installation", "forgotten_recordings"}
    assert not list(store.blobs.listing()) and not list(store.settings.scratch.iterdir())
    assert b"typeda" not in everything(store)


def test_a_round_that_uses_it_is_cancelled_and_can_be_retried_without_it(api, work, clips, batches):
    upload(api, "pool", clips[8:9])
    running, waiting = start_round(api), start_round(api)
    work(2)
    assert ok(api.delete(f"{P}/recordings/{recording(api, clips[8][0])}"))["cancelled_jobs"] == [running]
    assert "deleted" in job(api, running)["error"]
    ok(api.post(f"/v1/jobs/{running}/retry"))
    work()
    assert [job(api, own)["result"]["transcripts"] for own in (running, waiting)] == [6, 6]


def test_a_check_that_is_listening_to_it_is_cancelled(api, store, clips, batches):
    with store.writing() as session:
        check = ledger.submit(session, 1, "check", {"encoder": None}).id
        ledger.claim(session, check, "worker")
    assert ok(api.delete(f"{P}/recordings/{recording(api, clips[0][0])}"))["cancelled_jobs"] == [check]


def test_a_speaker_goes_with_their_recordings_but_not_unasked_with_anothers(api, store, clips, batches):
    with store.writing() as session:
        place = {"recording_id": recording(api, clips[3][0]), "channel": 0, "start_ms": 0, "end_ms": 9}
        session.add(
            UtteranceRow(project_id=1, batch_id=batches[1], role="pool", speaker="Ada", extras={}, **place)
        )
    assert clips[3][0] in refused(api.delete(f"{P}/speakers/Ben/2"), 409)
    assert ok(api.delete(f"{P}/speakers/Ben%2F2?shared=true"))["recordings"] == 4
    assert [speaker["name"] for speaker in items(api, f"{P}/speakers")] == ["Ada"]
    assert b"Ben/2" not in everything(store)
    refused(api.delete(f"{P}/speakers/Ben/2"), 404)


def test_features_go_from_every_machines_cache(api, store, clips, batches, cache, tmp_path, monkeypatch):
    class Loudness:
        cache_key = "loudness"

        def extract(self, samples):
            return np.abs(samples[:10, None])

    spans = [Span(digest_of(audio), 0, 0, 500) for _, audio in clips[2:4]]
    here, there = (FeatureCache(store.blobs, folder, 10**6) for folder in (cache, tmp_path / "worker"))
    for own in (here, there):
        own.features(Loudness(), spans)
    ok(api.delete(f"{P}/recordings/{recording(api, clips[2][0])}"))
    assert [here.holds(Loudness(), span) for span in spans] == [False, True]
    monkeypatch.setenv("GLEANER_CACHE_DIR", str(tmp_path / "worker"))
    FeatureEraser(store).erase()
    assert [there.holds(Loudness(), span) for span in spans] == [False, True]


def test_a_batch_takes_what_it_brought_and_nothing_else(api, work, clips, batches):
    revised = upload(api, "seed", [clips[2], table(["file_name", "transcription"], [clips[2][0], "new"])])
    assert "Cancel" in refused(api.delete(f"/v1/jobs/{revised}"), 409)
    work()
    assert clips[2][0] in refused(api.delete(f"/v1/jobs/{revised}"), 409)
    assert ok(api.delete(f"/v1/jobs/{batches[2]}"))["recordings"] == 3
    refused(api.get(f"/v1/jobs/{batches[2]}"), 404)
    assert sorted(own["audio"] for own in items(api, f"{P}/recordings")) == [name for name, _ in clips[:5]]


def test_a_text_goes_with_the_search_queries_that_may_quote_it(api, work, store, batches):
    text, [done] = upload(api, "text", [("a.txt", b"unheard of")]), items(api, f"{P}/rounds")
    work()
    with store.writing() as session:
        session.get(JobRow, done["id"]).result = {"report": {"search_queries": ["unheard of"]}}
    ok(api.delete(f"/v1/jobs/{text}"))
    assert b"unheard" not in everything(store)


@pytest.mark.parametrize("is_answered", [False, True])
def test_a_refused_annotation_files_words_go_with_its_recording(
    api, work, store, clips, batches, is_answered
):
    unclear = grid({"One": [(100, 900, "unheardof")], "Two": [(100, 900, "inconnu")]})
    files = [("3.TextGrid", unclear.encode()), ("4.txt", b"fine")]
    batch = upload(api, "seed", [("a.zip", zipped(files))])
    work()
    with store.writing() as session:
        row = session.get(JobRow, batch)
        assert row.state == "succeeded" and row.result["unclear_tiers"]
        row.result = row.result | {"notes": ["a\0b.wav"]} | ({"unclear_tiers": []} if is_answered else {})
    collect(store)
    ok(api.delete(f"{P}/recordings/{recording(api, clips[3][0])}"))
    assert b"unheardof" not in everything(store) and job(api, batch)["result"]["unclear_tiers"] == []


def test_a_model_goes_although_a_cancelled_round_names_it_as_a_source(api, store, batches):
    model = models(api)[-1]
    with store.writing() as session:
        row = ledger.submit(session, 1, "round", {"sources": [{"name": "a", "model": model["digest"]}]})
        ledger.cancel(session, row)
    assert api.delete(f"{P}/models/{model['id']}").status_code == 204
    assert model["digest"] not in {own.digest for own in store.blobs.listing()}
    assert "source model" in refused(api.post(f"/v1/jobs/{row.id}/retry"), 409)


def test_a_round_goes_after_its_models(api, batches):
    [done] = items(api, f"{P}/rounds")
    assert "models" in refused(api.delete(f"/v1/jobs/{done['id']}"), 409)
    for model in models(api):
        assert api.delete(f"{P}/models/{model['id']}").status_code == 204
    assert {line["model_id"] for line in lines(api)} == {None}
    ok(api.delete(f"/v1/jobs/{done['id']}"))
    assert lines(api) == [] and ok(api.get(P))["pool"]["utterances"] == 6
