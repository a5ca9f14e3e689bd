"""What a caller may count on, over REST and over gRPC alike."""

import errno
import hashlib
import io
import wave
from datetime import datetime

import pytest
from sqlalchemy.exc import OperationalError

from gleaner_service.uploads import Spool
from tests.contract.transports import refused

TEXT = [("a.txt", b"some words\n")]


def comparable(answer):
    """The two protocols write a time with different numbers of digits."""
    if isinstance(answer, list):
        return list(map(comparable, answer))
    if not isinstance(answer, dict):
        return answer
    return {
        name: datetime.fromisoformat(value) if name.endswith("_at") and value else comparable(value)
        for name, value in answer.items()
    }


def test_both_give_the_same_answers(rest, rpc, trained):
    about_the_project = [
        *("read_project", "read_normalising", "read_promise", "list_jobs", "list_models", "list_speakers"),
        *("list_recordings", "list_utterances", "list_transcripts"),
    ]
    asked = [(name, {"project": trained}) for name in about_the_project]
    asked += [("list_recipes", {}), ("list_keys", {}), ("list_projects", {})]
    asked += [("list_transcripts", {"project": trained, "origin": "human", "limit": 3})]
    for name, fields in asked:
        assert comparable(rpc.call(name, **fields)) == comparable(rest.call(name, **fields)), name


def test_projects_are_made_listed_read_and_deleted(api, project):
    made = api.create_project(name=f"हिन्दी {project}")
    assert api.read_project(project=made["name"]) == made
    assert made["pool"] == {"utterances": 0, "seconds": 0} and made["current_model_id"] is None
    assert made["name"] in [item["name"] for item in api.list_projects()["items"]]
    assert "already" in refused("conflict", api.create_project, name=project)
    for name in ("", "..", "a/b", "a\n", "a ", "x" * 65):
        assert "name" in refused("invalid", api.create_project, name=name)
    api.delete_project(project=made["name"])
    refused("not_found", api.read_project, project=made["name"])


def test_a_batch_takes_what_it_can_and_gives_the_same_bytes_back(api, finish, project, pool):
    name, audio = pool[0]
    files = [(f"día 1/{name}", audio), ("empty.wav", b"")]
    accepted = api.upload_batch(project=project, role="pool", files=files)["job"]
    assert (accepted["kind"], accepted["state"], accepted["result"]) == ("batch", "queued", None)
    finish(accepted)
    result = api.read_job(id=accepted["id"])["result"]
    assert result["utterances"] == 1 and [own["file"] for own in result["rejected"]] == ["empty.wav"]

    (recording,) = api.list_recordings(project=project, batch=accepted["id"])["items"]
    assert (recording["audio"], recording["digest"]) == (files[0][0], hashlib.sha256(audio).hexdigest())
    place = {"project": project, "id": recording["id"]}
    assert api.download_recording(**place) == audio
    assert api.download_recording(**place, offset=10, length=20) == audio[10:30]
    assert api.download_recording(**place, offset=10) == audio[10:]
    refused("out_of_range", api.download_recording, **place, offset=len(audio) + 1)
    (utterance,) = api.list_utterances(project=project, recording=recording["id"])["items"]
    with wave.open(io.BytesIO(api.download_utterance(project=project, id=utterance["id"]))) as clip:
        assert clip.getnframes() / clip.getframerate() == pytest.approx(utterance["end"], abs=0.01)


def test_uploads_past_a_limit_are_refused_and_leave_nothing(api, store, project):
    for files, setting in [([("a.wav", bytes(10_000_001))], "GB"), ([("a.wav", b"x")] * 201, "FILES")]:
        detail = refused("too_large", api.upload_batch, project=project, role="pool", files=files)
        assert f"GLEANER_MAX_UPLOAD_{setting}" in detail
    assert api.list_jobs(project=project)["items"] == [] and not [*store.settings.scratch.glob("upload-*")]


def test_an_upload_carries_on_from_its_offset_and_is_used_once(api, finish, project):
    data = b"some words\n" * 30_000
    digest = hashlib.sha256(data).hexdigest()
    upload = api.create_upload(project=project, name="ẹ.txt", size=len(data), sha256=digest)
    place, batch = {"project": project, "id": upload["id"]}, {"project": project, "role": "text"}
    assert api.append_upload(**place, offset=0, data=data[:250_000])["offset"] == 250_000
    assert "250000" in refused("conflict", api.append_upload, **place, offset=0, data=data)
    assert "rest" in refused("conflict", api.upload_batch, **batch, uploads=[upload["id"]])
    assert api.append_upload(**place, offset=250_000, data=data[250_000:])["offset"] == len(data)
    finish(api.upload_batch(**batch, uploads=[upload["id"]], files=TEXT))
    assert {own["file"] for own in api.list_resources(project=project)["items"]} == {"ẹ.txt", "a.txt"}
    refused("not_found", api.upload_batch, **batch, uploads=[upload["id"]])


def test_a_request_that_is_sent_again_creates_nothing(api, rest, project):
    request = {"project": project, "role": "text", "idempotency_key": project.encode().hex()}
    first = api.upload_batch(**request, files=TEXT)
    assert api.upload_batch(**request, files=TEXT) == first
    assert rest.upload_batch(**request, files=TEXT)["job"]["id"] == first["job"]["id"]
    assert "another request" in refused("invalid", api.upload_batch, **request, files=[("a.txt", b"other")])
    assert len(api.list_jobs(project=project)["items"]) == 1


def test_jobs_are_paged_newest_first_cancelled_and_retried(api, finish, project):
    ids = [api.upload_batch(project=project, role="text", files=TEXT)["job"]["id"] for _ in range(3)]
    first = api.list_jobs(project=project, limit=2)
    second = api.list_jobs(project=project, limit=2, cursor=first["next_cursor"])
    assert [job["id"] for job in first["items"] + second["items"]] == ids[::-1]
    assert second["next_cursor"] is None
    for _ in range(2):
        assert api.cancel_job(id=ids[0])["state"] == "cancelled"
    assert [job["id"] for job in api.list_jobs(project=project, state="cancelled")["items"]] == ids[:1]
    assert finish(api.retry_job(id=ids[0]))["state"] == "succeeded"
    refused("conflict", api.cancel_job, id=ids[0])


def test_a_watcher_sees_the_job_until_it_ends(api, finish, project):
    accepted = api.upload_batch(project=project, role="text", files=TEXT)["job"]
    changes = api.watch_job(id=accepted["id"])
    assert next(changes) == accepted
    finish(accepted)
    assert list(changes)[-1] == api.read_job(id=accepted["id"])


def test_transcripts_are_filtered_paged_and_streamed(api, trained):
    def lines(**filters):
        return list(api.stream_transcripts(project=trained, limit=2, **filters))

    every = api.list_transcripts(project=trained)["items"]
    assert len(every) == 6 and lines() == every
    assert all(line["village"] == "Oyo" and line["words"] for line in every)
    for selected in (True, False):
        assert lines(selected=selected) == [line for line in every if line["selected"] == selected]
    assert lines(selected=True, max_error=1) == [line | {"selected": True} for line in lines(max_error=1)]
    assert lines(speaker="bé/2") == [line for line in every if line["speaker"] == "bé/2"] != []
    middle = sorted(line["confidence"] for line in every)[3]
    assert lines(min_confidence=middle) == [line for line in every if line["confidence"] >= middle]
    assert lines(max_confidence=0) == []


def test_a_model_moves_to_another_project_and_transcribes_there(api, finish, project, model_file, pool):
    refused("conflict", api.transcribe, project=project, files=pool[:1])
    assert "my.model" in refused("invalid", api.upload_model, project=project, files=[("my.model", b"junk")])
    model = api.upload_model(project=project, files=[model_file])
    assert (model["version"], model["origin"], model["current"], model["dev"]) == (1, "uploaded", True, None)
    assert api.download_model(project=project, id=model["id"]) == model_file[1]
    job = finish(api.transcribe(project=project, model_id=model["id"], files=pool[:1]))
    (line,) = api.list_transcribed_lines(id=job["id"])["items"]
    assert (
        line["audio"] == pool[0][0] and line["text"] == " ".join(own["word"] for own in line["words"]) != ""
    )


def test_deleting_a_speaker_takes_their_recordings_and_no_others(api, finish, project, pool):
    finish(api.upload_batch(project=project, role="pool", files=pool))
    gone = api.list_recordings(project=project, speaker="bé/2")["items"]
    assert api.delete_speaker(project=project, speaker="bé/2")["recordings"] == len(gone) == 3
    refused("not_found", api.download_recording, project=project, id=gone[0]["id"])
    (left,) = api.list_speakers(project=project)["items"]
    assert (left["name"], left["pool"]["utterances"]) == ("ana", 3)


def test_a_setting_tells_an_empty_list_from_a_missing_one(api, project):
    default = api.read_normalising(project=project)
    changes = {"notes": [], "equivalents": {"ş": "ș"}, "digraphs": ["ng"], "unintelligible": ["??"]}
    assert default["notes"] and api.set_normalising(project=project, **changes) == default | changes
    assert api.set_normalising(project=project) == default


def test_mistakes_are_refused_with_their_cause(api, project):
    p = {"project": project}
    for kind, call, fields, cause in [
        ("not_found", api.read_job, {"id": 10**9}, "no job"),
        ("invalid", api.read_job, {"id": 0}, "id"),
        ("not_found", api.list_models, {"project": "q"}, "'q'"),
        ("not_found", api.upload_batch, {"project": "q", "role": "text", "files": TEXT}, "'q'"),
        ("invalid", api.upload_batch, p | {"role": "test", "files": TEXT}, "role"),
        ("invalid", api.list_transcripts, p | {"cursor": "x"}, "cursor"),
        ("invalid", api.list_transcripts, p | {"limit": 1001}, "limit"),
        ("invalid", api.list_transcripts, p | {"max_error": 0}, "max_error"),
        ("invalid", api.list_transcripts, p | {"min_confidence": float("nan")}, "min_confidence"),
        ("invalid", api.list_transcripts, p | {"batch": 0}, "batch"),
        ("invalid", api.list_utterances, p | {"speaker": "a\0"}, "NUL"),
        ("invalid", api.start_round, p | {"recipe": "magic"}, "'magic'"),
        ("invalid", api.start_round, p | {"recipe": "hmm", "parameters": {"bean": 1}}, "'bean'"),
        ("conflict", api.start_round, p | {"recipe": "hmm"}, "role=seed"),
        ("not_found", api.read_promise, p, "round"),
    ]:
        assert cause in refused(kind, call, **fields)
    assert api.list_jobs(**p)["items"] == []


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (KeyError("secret"), "internal"),
        (OperationalError("secret", None, Exception(), connection_invalidated=True), "unavailable"),
        (OSError(errno.ENOSPC, "secret"), "full"),
    ],
)
def test_the_servers_own_faults_are_named_and_tell_nothing(api, project, monkeypatch, error, kind):
    def fail(*_):
        raise error

    monkeypatch.setattr(Spool, "write", fail)
    assert "secret" not in refused(kind, api.upload_batch, project=project, role="text", files=TEXT)


def test_a_correction_needs_a_fresh_etag_and_keeps_the_uploaders_columns(api, finish, project, pool):
    finish(api.upload_batch(project=project, role="pool", files=pool))
    [line] = api.list_review(project=project, limit=1)["items"]
    fixed = api.correct_transcript(id=line["id"], if_match=line["etag"], text="Ŋá wó", speaker="", start=0.1)
    assert (fixed["text"], fixed["speaker"], fixed["start"], fixed["village"]) == ("Ŋá wó", None, 0.1, "Oyo")
    refused("changed", api.correct_transcript, id=line["id"], if_match=line["etag"], mark="not-speech")
    assert api.undo_correction(id=fixed["id"])["speaker"] == line["speaker"]
    assert [own["action"] for own in api.list_history(id=line["id"])["items"]] == ["corrected", "undid"]
