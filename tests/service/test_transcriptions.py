"""Transcribing new audio with a real model."""

import io
import wave
from pathlib import Path

from gleaner_store import collection
from tests.service.client import items, job, ok, refused, table, upload, zipped

P = "/v1/projects/p"
MODEL = Path(__file__).parents[1] / "engine" / "formats" / "hmm-format-1.model"


def transcribe(api, *files, **query):
    return api.post(f"{P}/transcriptions", params=query, files=[("files", file) for file in files])


def test_audio_is_transcribed_and_only_its_lines_are_kept(api, work, store, clips, tmp_path, monkeypatch):
    monkeypatch.setenv("GLEANER_CACHE_DIR", str(tmp_path / "cache"))
    assert "no model" in refused(transcribe(api, clips[0]), 409)
    model = ok(api.post(f"{P}/models", files={"file": MODEL.read_bytes()}), 201)
    archive = zipped([*clips[:3], table(["file_name", "speaker"], [clips[2][0], "Ada"]), ("bad.wav", b"x")])
    job_id = ok(transcribe(api, ("all.zip", archive), model_id=model["id"]), 202)["job"]["id"]
    refused(api.get(f"/v1/jobs/{job_id}/lines"), 409)
    refused(api.delete(f"{P}/models/{model['id']}"), 409)
    work()

    found = items(api, f"/v1/jobs/{job_id}/lines", limit=2)
    assert [line["audio"] for line in found] == [name for name, _ in clips[:3]]
    assert all(line["text"] == " ".join(word["word"] for word in line["words"]) for line in found)
    assert any(line["words"] for line in found)
    assert [own["file"] for own in job(api, job_id)["result"]["rejected"]] == ["bad.wav"]
    collection.collect(store)
    assert [own.digest for own in store.blobs.listing()] == [model["digest"]]
    assert items(api, f"{P}/recordings") == [] and not list(tmp_path.glob("**/*.npy"))

    upload(api, "pool", clips[:1])
    work()
    ok(api.delete(f"{P}/recordings/1"))
    ok(api.delete(f"{P}/speakers/Ada"))
    assert items(api, f"/v1/jobs/{job_id}/lines") == found[1:2]

    nothing = ok(transcribe(api, ("notes.wav", b"x")), 202)["job"]["id"]
    work()
    assert "notes.wav" in job(api, nothing)["error"]


def test_a_long_recording_is_segmented(api, work, clips):
    ok(api.post(f"{P}/models", files={"file": MODEL.read_bytes()}), 201)
    joined = io.BytesIO()
    with wave.open(joined, "wb") as writer, wave.open(io.BytesIO(clips[0][1])) as first:
        writer.setparams(first.getparams())
        for _, audio in clips:
            with wave.open(io.BytesIO(audio)) as clip:
                writer.writeframes(clip.readframes(clip.getnframes()) + bytes(2 * clip.getframerate()))
            if writer.tell() > 32 * writer.getframerate():
                break
    job_id = ok(transcribe(api, ("long.wav", joined.getvalue())), 202)["job"]["id"]
    work()
    found = items(api, f"/v1/jobs/{job_id}/lines")
    assert len(found) > 1 and all(line["end"] - line["start"] <= 30 for line in found)
    assert [line["start"] for line in found] == sorted(line["start"] for line in found)
