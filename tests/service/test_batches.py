"""What uploads add to a project, and what their reports say."""

import io
import wave

import numpy as np
from sqlalchemy import select

from gleaner_engine.blobs import read_blob
from gleaner_store.corpus import current_corpus
from gleaner_store.tables.corpus import HumanTranscriptRow
from tests.service.client import job, ok, refused, start_round, table, upload, zipped


def corpus(store):
    with store.reading() as session:
        return current_corpus(session, 1)


def transcribed(clip, text):
    return [clip, table(["file_name", "transcription"], [clip[0], text])]


def take(api, work, role, files):
    job_id = upload(api, role, files)
    work()
    finished = job(api, job_id)
    assert (finished["state"], finished["progress"]) == ("succeeded", 1), finished["error"]
    return finished["result"]


def reasons(entries):
    return {entry["file"]: entry["reason"] for entry in entries}


def test_bad_files_are_named_and_the_rest_is_kept(api, work, store, clips):
    data = [clip[1] for clip in clips]
    files = [
        ("día/a.wav", data[0]),
        ("more.zip", zipped([("b.wav", data[1])])),
        ("broken.wav", b"not audio"),
        ("../out.wav", data[2]),
        ("twice.wav", data[3]),
        ("twice.wav", data[4]),
        ("más.wav", data[5]),
        ("más.wav/c.wav", data[6]),
    ]
    result = take(api, work, "pool", files)
    assert reasons(result["rejected"]).keys() == {"broken.wav", "../out.wav", "twice.wav", "más.wav/c.wav"}
    assert {utterance.audio for utterance in corpus(store).pool} == {"día/a.wav", "b.wav", "más.wav"}
    assert result["added"] == ok(api.get("/v1/projects/p"))["pool"]["utterances"] == 3
    assert not any(store.settings.scratch.iterdir())


def test_a_batch_with_nothing_usable_fails_and_so_does_the_round_behind_it(api, work):
    batch, round_id = upload(api, "seed", [("broken.wav", b"not audio")]), start_round(api)
    work()
    assert job(api, batch)["state"] == job(api, round_id)["state"] == "failed"
    assert "broken.wav" in job(api, batch)["error"]
    assert "broken.wav" in reasons(job(api, batch)["result"]["rejected"])
    assert "no transcribed seed" in job(api, round_id)["error"]
    assert "already failed" in refused(api.post(f"/v1/jobs/{batch}/cancel"), 409)


def test_the_same_upload_adds_nothing(api, work, store, clips):
    batches = {"seed": transcribed(clips[0], "one"), "pool": clips[1:3], "text": [("a.txt", b"one two\n")]}
    for role, files in batches.items():
        take(api, work, role, files)
    before = corpus(store)
    for role, files in batches.items():
        result = take(api, work, role, files)
        assert result["added"] == result["updated"] == 0
    renamed = take(api, work, "pool", [("new.wav", clips[1][1])])
    assert clips[1][0] in reasons(renamed["notes"])["new.wav"]
    assert corpus(store) == before
    assert (len(before.seed), len(before.pool), len(before.texts)) == (1, 2, 1)


def test_a_changed_transcript_supersedes_and_the_old_one_is_kept(api, work, store, clips):
    for text in ("One!", "Two", "Two", "One!"):
        take(api, work, "seed", transcribed(clips[0], text))
        assert [utterance.text for utterance in corpus(store).seed] == [text.lower().strip("!")]
    with store.reading() as session:
        history = session.scalars(select(HumanTranscriptRow.text_as_typed).order_by(HumanTranscriptRow.id))
        assert list(history) == ["One!", "Two", "One!"]


def test_audio_moves_from_pool_to_seed_to_dev_and_never_back(api, work, store, clips):
    take(api, work, "pool", clips[:1])
    for role, note, sizes in [
        ("seed", "moved from pool to seed", (1, 0, 0)),
        ("pool", "already in seed", (1, 0, 0)),
        ("dev", "moved from seed to dev", (0, 1, 0)),
        ("seed", "already in dev", (0, 1, 0)),
    ]:
        result = take(api, work, role, clips[:1] if role == "pool" else transcribed(clips[0], "one"))
        assert note in reasons(result["notes"])[clips[0][0]]
        assert tuple(map(len, (corpus(store).seed, corpus(store).dev, corpus(store).pool))) == sizes


def test_a_long_recording_leaves_the_pool_whole(api, work, store):
    sound = io.BytesIO()
    with wave.open(sound, "wb") as writer:
        writer.setparams((1, 2, 8000, 0, "NONE", ""))
        writer.writeframes(np.random.default_rng(0).integers(-999, 999, 8000 * 45, np.int16).tobytes())
    recording = "long.wav", sound.getvalue()
    assert take(api, work, "pool", [recording])["added"] == 1
    take(api, work, "dev", transcribed(recording, "one"))
    take(api, work, "pool", [recording])
    assert (len(corpus(store).dev), corpus(store).pool) == (1, ())


def test_a_withdrawn_lexicon_is_left_out_of_later_rounds(api, work, store):
    upload(api, "lexicon", [("wrong.txt", b"kato\tk a t u\n"), ("right.txt", b"kato\tk a t o\n")])
    work()
    listed = {item["file"]: item["id"] for item in ok(api.get("/v1/projects/p/resources"))["items"]}
    ok(api.post("/v1/projects", json={"name": "other"}), 201)
    assert api.delete(f"/v1/projects/other/resources/{listed['wrong.txt']}").status_code == 404
    assert api.delete(f"/v1/projects/p/resources/{listed['wrong.txt']}").status_code == 204
    with store.reading() as session:
        [lexicon] = current_corpus(session, 1).lexicons
    assert b'"o"]' in read_blob(store.blobs, lexicon)
