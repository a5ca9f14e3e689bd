"""Blob storage, its tie to a database, and the collection of what nothing needs."""

import io
import json
import os
import threading
from dataclasses import replace

import pytest
from sqlalchemy import select

from gleaner_engine.artifacts import to_json
from gleaner_engine.blobs import digest_of, read_blob
from gleaner_engine.errors import InputError
from gleaner_engine.recipes.runner import Call, Done, Stage
from gleaner_store import collection, ledger
from gleaner_store.blob_storage import open_storage
from gleaner_store.collection import collect
from gleaner_store.collector import Collector
from gleaner_store.settings import Settings
from gleaner_store.store import open_store
from gleaner_store.tables.corpus import RecordingRow
from gleaner_store.tables.jobs import JobRow
from gleaner_store.tables.projects import ProjectRow
from gleaner_store.tables.rounds import RoundRow
from tests.store.playing import act, claim, submit


def stored(store):
    return {own.digest for own in store.blobs.listing()}


def add_recording(store, project_id, data):
    with store.writing() as session:
        session.add(job := JobRow(project_id=project_id, kind="batch", request={}, state="succeeded"))
        session.flush()
        recording = {"digest": digest_of(data), "audio": "a.wav", "duration_ms": 1}
        session.add(RecordingRow(project_id=project_id, batch_id=job.id, **recording))
    return store.blobs.put(data)


def test_a_blob_can_be_read_from_anywhere_in_it(store, tmp_path):
    (tmp_path / "sound").write_bytes(data := bytes(range(256)) * 100)
    [digest] = store.blobs.put_files({digest_of(data): tmp_path / "sound"})
    with store.blobs.open(digest) as file:
        assert (file.seek(-300, io.SEEK_END), file.read(2)) == (len(data) - 300, data[-300:-298])
    assert store.blobs.size(digest) == len(data) and read_blob(store.blobs, store.blobs.put(b"")) == b""
    collect(store)
    with pytest.raises(FileNotFoundError):
        store.blobs.open(digest)


def test_a_write_that_fails_leaves_nothing(store):
    class Broken(io.BytesIO):
        def read(self, size):
            return super().read(3) or 1 / 0

    with pytest.raises(ZeroDivisionError):
        store.blobs.objects.write("ab/cd", Broken(b"half of it"))
    assert not list(store.blobs.listing())


def test_a_file_in_place_is_served_until_it_changes_and_is_never_deleted(store, cluster, tmp_path):
    url = f"s3://gleaner/{tmp_path.name}/a.wav" if cluster else str(tmp_path / "a.wav")
    (files, path), digest = store.blobs.filesystem(url), digest_of(b"sound")
    files.pipe_file(path, b"sound")
    store.blobs.link(digest, url)
    files.pipe_file(path, b"sound")
    assert (read_blob(store.blobs, digest), store.blobs.size(digest)) == (b"sound", 5)
    files.pipe_file(path, b"another")
    with pytest.raises(InputError, match="changed or moved"):
        store.blobs.open(digest)
    assert collect(store).files == 1 and files.cat_file(path) == b"another"


@pytest.mark.parametrize("url", ["ftp://host/a", "s3://", "s3://id:secret@bucket", "s3://bucket?secret=a"])
def test_a_storage_url_that_cannot_work_is_refused_without_being_repeated(url):
    with pytest.raises(InputError, match="GLEANER_STORAGE_URL") as refusal:
        open_storage(url)
    assert "secret" not in str(refusal.value)


def test_a_database_and_a_storage_that_do_not_belong_together_are_refused(store, new_urls, tmp_path):
    digest = add_recording(store, 1, b"sound")
    other = open_store(Settings(home=tmp_path / "other", **new_urls()))
    with pytest.raises(InputError, match="another's files"):
        replace(other, blobs=store.blobs).prepare()
    with pytest.raises(InputError, match="not the one"):
        replace(store, blobs=other.blobs).prepare()
    other.prepare()
    with pytest.raises(InputError, match="not the one"):
        collect(replace(other, blobs=store.blobs))
    assert stored(store) == {digest}


def test_collection_keeps_what_any_project_or_retry_needs_and_what_is_not_gleaners(store):
    with store.writing() as session:
        session.add(ProjectRow(name="two"))
    theirs, unused = add_recording(store, 2, b"sound"), store.blobs.put(b"unused")
    failed, finished = store.blobs.put(b"failed upload"), store.blobs.put(b"finished upload")
    act(store, claim(store, submit(store, "batch", {"files": [failed]})), ledger.fail, "no room")
    act(store, claim(store, submit(store, "batch", {"files": [finished]})), ledger.succeed, {})
    store.blobs.objects.write("ab/notes.txt", io.BytesIO(b"someone's"))
    assert collect(store, is_trial=True).files == 2 and unused in stored(store)
    assert collect(store).bytes == len(b"unused" + b"finished upload")
    assert stored(store) == {theirs, failed, None}


def test_collection_keeps_all_that_a_round_can_reach_until_its_project_is_idle(store):
    put, round_id = store.blobs.put, submit(store, "round")
    text, inner = put(b"a text"), put(b"named only by an artifact")
    corpus, artifact = put(json.dumps([text]).encode()), put(json.dumps({"shard": inner}).encode())
    with store.writing() as session:
        session.add(RoundRow(id=round_id, project_id=1, corpus=corpus))
    calls = [Call("prepare", 1, {}), Call("train", 1, {})]
    act(store, claim(store, round_id), ledger.start_stage, Stage("", calls, 0, 1), calls)
    act(store, claim(store, round_id + 1), ledger.succeed, to_json(Done, Done(artifact, 0, 0)))
    for call in calls:
        store.blobs.objects.write(f"{collection.checkpoint_stem(1, call.key)}.step", io.BytesIO(b"state"))
    assert collect(store, keep_days=0).files == 1  # The finished step's checkpoint.
    assert stored(store) == {text, inner, corpus, artifact}

    act(store, claim(store, round_id + 2), ledger.fail, "unlucky")
    collect(store, keep_days=1)
    assert stored(store) == {inner, corpus, artifact}
    assert collect(store, keep_days=0, is_trial=True).files == collect(store, keep_days=0).files == 3
    with store.reading() as session:
        assert session.scalars(select(JobRow.id)).all() == [round_id]


def test_what_a_running_writer_stored_is_collected_only_after_it_has_ended(store):
    old, again = store.blobs.put(b"old"), store.blobs.put(b"stored again")
    collection._next_tick(store.blobs)
    held, collector = claim(store, submit(store, "batch")), Collector(store)
    store.blobs.objects.mark(
        f"holds/{collection.holder(held.job_id, held.attempt)}"
    )  # As a killed one leaves it.
    fresh = store.blobs.put(b"not yet committed")
    store.blobs.put(b"stored again")
    collector.collect_if_due()
    assert stored(store) == {old, again, fresh}
    with store.writing() as session:
        collection.request(session)
    collector.collect_if_due()
    assert stored(store) == {again, fresh}
    act(store, held, ledger.cancel)
    collector.collect_if_due()
    assert stored(store) == set()


def test_an_upload_keeps_its_files_until_it_ends_or_its_server_is_killed(store):
    with store.blobs.held():
        digest = store.blobs.put(b"on its way")
        assert collect(store).files == 0
        [hold] = store.blobs.objects.under("holds")
    store.blobs.objects.mark(hold.name)
    store.blobs.put(b"on its way")
    assert collect(store).waiting_for == {hold.name}  # It may be another machine's.
    (store.settings.home / hold.name).touch()
    assert stored(store) == {digest} and collect(store).files == 1


def test_a_blob_that_is_stored_again_just_as_it_is_deleted_survives(store, monkeypatch):
    digest, objects = store.blobs.put(b"wanted after all"), store.blobs.objects
    delete, refresh, is_refreshed = objects.delete, objects.refresh, threading.Event()
    writer = threading.Thread(target=store.blobs.put, args=[b"wanted after all"])

    def delete_late(name):
        if name.startswith(digest[:2] + "/"):
            writer.start()
            is_refreshed.wait()
        delete(name)

    monkeypatch.setattr(objects, "refresh", lambda *given: (refresh(*given), is_refreshed.set()))
    monkeypatch.setattr(objects, "delete", delete_late)
    assert collect(store).files == 1
    writer.join()
    assert stored(store) == {digest}


def test_audio_in_place_outlives_another_projects_copy_and_never_names_it(store, tmp_path):
    digest, paths = digest_of(b"sound"), [tmp_path / "ours.wav", tmp_path / "theirs.wav"]
    for path in paths:
        path.write_bytes(b"sound")
        store.blobs.link(digest, str(path))
    paths[1].unlink()
    paths[1].symlink_to(paths[1])  # Neither there nor missing, even for root.
    assert read_blob(store.blobs, digest) == b"sound"
    paths[0].unlink()
    with pytest.raises(InputError, match="changed or moved") as refusal:
        store.blobs.open(digest)
    assert "theirs" not in str(refusal.value)


def test_only_scratch_files_become_blobs_without_a_copy_and_they_count_as_new(store, tmp_path):
    users, ours = tmp_path / "sound", store.settings.scratch / "sound"
    users.write_bytes(b"a user's")
    digest = store.blobs.put_file(users)
    users.write_bytes(b"changed")
    assert read_blob(store.blobs, digest) == b"a user's"

    ours.write_bytes(b"ours")
    os.utime(ours, (0, 0))
    with store.blobs.held():
        digest = store.blobs.put_file(ours)
        assert ours.stat().st_nlink == (1 if store.settings.storage_url else 2)
        ours.unlink()
        collect(store)
    assert read_blob(store.blobs, digest) == b"ours"
