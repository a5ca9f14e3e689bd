"""`gleaner backup`, `restore`, `collect` and `doctor`."""

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select, text
from typer.testing import CliRunner

from gleaner.main import app
from gleaner_engine.blobs import digest_of, read_blob
from gleaner_engine.errors import InputError
from gleaner_service.rest.app import create_app
from gleaner_store import backups, collection
from gleaner_store.database import migrate
from gleaner_store.settings import Settings
from gleaner_store.store import open_store
from gleaner_store.tables.columns import Row
from tests.service.client import AUTHORIZED, job, ok, upload, zipped


def gleaner(settings, *arguments):
    urls = {f"GLEANER_{name.upper()}": url or "" for name, url in settings if name.endswith("_url")}
    return CliRunner().invoke(app, [*map(str, arguments), "--home", str(settings.home)], env=urls)


def rows(store):
    tables = [table for table in Row.metadata.sorted_tables if table.name != "installation"]
    with store.reading() as session:
        return {
            table.name: session.execute(select(table).order_by(*table.primary_key)).all() for table in tables
        }


@pytest.fixture
def filled(store, api, work, clips):
    upload(api, "pool", [("clips.zip", zipped(clips[:2]))])
    upload(api, "text", [("ŋ.txt", "ŋa wɔ\n".encode())])
    work()
    return store


@pytest.mark.parametrize("to", ["the same stack", "sqlite"])
def test_a_restored_server_is_the_same_and_carries_on(filled, api, clips, new_urls, tmp_path, to):
    last_id = upload(api, "text", [("gone.txt", b"gone")])
    ok(api.post(f"/v1/jobs/{last_id}/cancel"))
    ok(api.delete(f"/v1/jobs/{last_id}"))
    assert gleaner(filled.settings, "backup", tmp_path / "copy").exit_code == 0
    settings = Settings(home=tmp_path / "new", **({} if to == "sqlite" else new_urls()))
    assert gleaner(settings, "restore", tmp_path / "copy").exit_code == 0
    restored = open_store(settings)
    restored.prepare()
    assert rows(restored) == rows(filled)
    assert read_blob(restored.blobs, digest_of(clips[0][1])) == clips[0][1]
    with TestClient(create_app(restored, "127.0.0.1"), "http://localhost", headers=AUTHORIZED) as client:
        assert job(client, upload(client, "text", [("b.txt", b"more")]))["id"] > last_id
    assert "replaces nothing" in str(gleaner(settings, "restore", tmp_path / "copy").exception)


def test_a_later_backup_copies_what_is_new_and_drops_what_was_deleted(filled, api, clips, tmp_path):
    backups.back_up(filled, tmp_path / "copy")
    ok(api.delete("/v1/projects/p/recordings/1"))
    collection.collect(filled)
    upload(api, "text", [("b.txt", b"more")])
    assert backups.back_up(filled, tmp_path / "copy").files == 1
    kept = [path.read_bytes() for path in (tmp_path / "copy" / "blobs").glob("*/*")]
    assert sum(data in own for _, data in clips[:2] for own in kept) == 1


def test_nothing_is_collected_during_a_backup(filled, tmp_path):
    collected = []
    backups.back_up(
        filled, tmp_path / "copy", lambda _: collected or collected.append(collection.collect(filled))
    )
    assert collected[0].files == 0 < collection.collect(filled).files


def test_a_backup_goes_only_into_its_own_folder_and_damage_is_named(filled, clips, new_urls, tmp_path):
    with pytest.raises(InputError, match="not empty"):
        backups.back_up(filled, tmp_path)
    backups.back_up(filled, tmp_path / "copy")
    other = open_store(Settings(home=tmp_path / "other", **new_urls()))
    other.prepare()
    with pytest.raises(InputError, match="another installation"):
        backups.back_up(other, tmp_path / "copy")
    digest = digest_of(clips[0][1])
    (tmp_path / "copy" / "blobs" / digest[:2] / digest[2:]).write_bytes(b"rotten")
    assert digest[2:] in str(gleaner(other.settings, "restore", tmp_path / "copy").exception)
    assert "1 are missing" in gleaner(other.settings, "doctor").output


def test_the_first_release_can_be_backed_up_before_it_is_migrated(new_urls, tmp_path):
    old = open_store(Settings(home=tmp_path / "old"))
    migrate(old.engine, "0001")
    digest = old.blobs.put(b"sound")
    with old.writing() as session:
        session.execute(text("INSERT INTO projects VALUES (7, 'old', '2026-01-02 03:04:05.000006')"))
    backups.back_up(old, tmp_path / "copy")
    restored = open_store(Settings(home=tmp_path / "new", **new_urls()))
    backups.restore(restored, tmp_path / "copy")
    old.prepare()
    assert rows(restored) == rows(old) and read_blob(restored.blobs, digest) == b"sound"


def test_collect_removes_an_archive_whose_recordings_are_stored(filled):
    assert "Would remove" in gleaner(filled.settings, "collect", "--dry-run").output
    before = len(list(filled.blobs.listing()))
    assert gleaner(filled.settings, "collect").exit_code == 0
    assert len(list(filled.blobs.listing())) < before
    assert "ok    files     3 recordings" in gleaner(filled.settings, "doctor").output


def test_doctor_names_what_is_wrong(filled, api, tmp_path):
    upload(api, "text", [("b.txt", b"more")])
    examined = gleaner(filled.settings, "doctor")
    assert examined.exit_code == 1 and "FAULT workers   1 jobs wait" in examined.output
    astray = filled.settings.model_copy(update={"storage_url": str(tmp_path / "nowhere")})
    assert "FAULT storage" in gleaner(astray, "doctor").output and not (tmp_path / "nowhere").exists()
