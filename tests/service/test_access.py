"""Keys and roles, for every route that the application has."""

import base64
import re

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import text

from gleaner_engine.blobs import digest_of
from gleaner_engine.card import Card
from gleaner_engine.errors import InputError
from gleaner_engine.features.encoder.presets import PRESETS
from gleaner_engine.model_file import ModelFile, write_model_file
from gleaner_service.access import authenticate
from gleaner_service.catalog import OPERATIONS
from gleaner_service.keys import install_first_key
from gleaner_service.rest.app import create_app
from gleaner_store.database import migrate
from gleaner_store.settings import Settings
from gleaner_store.store import open_store
from gleaner_store.tables.corpus import RecordingRow, UtteranceRow
from tests.service.client import KEY, items, new_key, ok, refused, upload

SOUND = {
    "create_project": {"json": {"name": "r"}},
    "create_key": {"json": {"name": "k", "role": "admin"}},
    "upload_batch": {"params": {"role": "pool"}},
    "register_batch": {"json": {"role": "pool", "path": "s3://bucket/audio"}},
    "allow_source": {"json": {"path": "s3://bucket"}},
    "set_normalising": {"json": {}},
    "download_clip": {"params": {"end": 1}},
    "choose_tiers": {"json": {"tier": ["a"]}},
    "correct_transcript": {"json": {"text": "a"}},
    "borrow_model": {"json": {"name": "a/b"}},
    "start_comparison": {"json": {"first_model_id": 1, "second_model_id": 2}},
    "search_transcripts": {"params": {"text": "a"}},
    "find_word": {"params": {"word": "a"}},
    "set_max_error": {"json": {"max_error": 0.2}},
    "create_export": {"json": {"format": "csv"}},
    "create_upload": {
        "headers": {"Upload-Length": "1", "Upload-Metadata": f"filename {base64.b64encode(b'a').decode()}"}
    },
    "append_upload": {"headers": {"Upload-Offset": "0"}},
}
"""What makes a request valid, so that only the key can be why it is refused."""
FOR_ANY_KEY = {"list_projects", "list_recipes", "read_caller"}
FOR_ADMINS = {"create_project", "delete_project", "allow_source", "delete_source", "read_metrics"} | {
    *("create_key", "list_keys", "read_key", "revoke_key", "borrow_model")
}


def answers(api, key):
    """Each route's name, method and answer to this key, for project p and its job 1."""
    for path, methods in ok(api.get("/openapi.json"))["paths"].items():
        for method, operation in methods.items():
            name, url = operation["operationId"], re.sub("{.*?}", "1", path.replace("{project}", "p"))
            sound = SOUND.get(name, {})
            if name != "read_health":
                headers = sound.get("headers", {}) | key
                yield name, method, api.request(method, url, **sound | {"headers": headers})


@pytest.fixture
def busy(api, store):
    """Project p has a job that has ended and an utterance, and there is another project."""
    assert ok(api.post(f"/v1/jobs/{upload(api, 'text', [('a.txt', b'word')])}/cancel"))["id"] == 1
    ok(api.post("/v1/projects", json={"name": "q"}), 201)
    with store.writing() as session:
        session.add(
            RecordingRow(project_id=1, batch_id=1, digest=store.blobs.put(b""), audio="a", duration_ms=9)
        )
        session.flush()
        session.add(
            UtteranceRow(project_id=1, batch_id=1, recording_id=1, channel=0, start_ms=0, end_ms=9, extras={})
        )


def test_every_operation_has_a_route_and_few_paths_are_left_out_of_the_document(api):
    paths = ok(api.get("/openapi.json"))["paths"]
    assert OPERATIONS.keys() <= {own["operationId"] for methods in paths.values() for own in methods.values()}
    api.headers.pop("Authorization")
    for path in ("/nothing", "/docs/oauth2-redirect", "/docs/static/a/b", "/healthz/", "/v1"):
        refused(api.get(path), 401)


@pytest.mark.parametrize("authorization", ["", "Bearer", "Bearer wrong", f"Basic {KEY}"])
def test_every_route_is_refused_without_a_key(api, authorization):
    for name, _, response in answers(api, {"Authorization": authorization}):
        assert (name, response.status_code, response.headers["www-authenticate"]) == (name, 401, "Bearer")


@pytest.mark.parametrize("role", ["editor", "reader"])
def test_every_route_is_refused_with_another_projects_key(api, busy, role):
    key = new_key(api, role, "q")
    for name, _, response in answers(api, key):
        assert (name, response.status_code) == (name, 200 if name in FOR_ANY_KEY else 403)
    assert [project["name"] for project in ok(api.get("/v1/projects", headers=key))["items"]] == ["q"]
    there, not_there = (refused(api.get(f"/v1/projects/{name}", headers=key), 403) for name in "pz")
    assert there == not_there.replace("'z'", "'p'")


def test_a_reader_changes_nothing_and_an_editor_administers_nothing(api, busy):
    for name, method, response in answers(api, new_key(api, "reader", "p")):
        is_for_uploading = "upload" in name or "_source" in name
        is_allowed = method == "get" and name not in FOR_ADMINS and not is_for_uploading
        assert (name, response.status_code != 403) == (name, is_allowed)
    for name, _, response in answers(api, new_key(api, "editor", "p")):
        assert (name, response.status_code == 403) == (name, name in FOR_ADMINS | {"register_batch"})


def test_another_projects_rows_are_not_reached_through_ones_own(api, work, clips):
    ok(api.post("/v1/projects", json={"name": "q"}), 201)
    upload(api, "pool", clips[:1])
    upload(api, "text", [("a.txt", b"word")])
    work()
    ok(api.post("/v1/projects/p/models", files={"file": model_on("x")}), 201)
    ok(api.post("/v1/projects/p/uploads", **SOUND["create_upload"]), 201)
    ok(api.post("/v1/projects/p/sources", **SOUND["allow_source"]), 201)
    for path, methods in ok(api.get("/openapi.json"))["paths"].items():
        for method, operation in methods.items() if "{project}" in path and "{id}" in path else ():
            sound = SOUND.get(operation["operationId"], {})
            assert api.request(method, path.format(project="q", id=1), **sound).status_code == 404
    refused(api.post("/v1/projects/q/batches?role=pool&uploads=1"), 404)
    refused(api.post("/v1/projects/q/transcriptions?model_id=1", files={"files": clips[0]}), 404)
    for query in ({"recording": 1}, {"batch": 1}):
        assert items(api, "/v1/projects/p/utterances", **query)
        assert not items(api, "/v1/projects/q/utterances", **query)
    assert not items(api, "/v1/projects/q/recordings", batch=1)


def test_a_key_is_shown_once_kept_hashed_and_refused_once_revoked(api, store):
    body, again = {"name": "Ada", "role": "reader", "projects": ["p"]}, {"Idempotency-Key": "k"}
    made = ok(api.post("/v1/keys", json=body, headers=again), 201)
    key = {"Authorization": f"Bearer {made['key']}"}
    assert "only once" in refused(api.post("/v1/keys", json=body, headers=again), 409)
    assert ok(api.get("/v1/caller", headers=key)) | {"key": made["key"]} == made
    assert made["key"] not in api.get("/v1/keys").text
    assert all(made["key"].encode() not in own.read_bytes() for own in store.settings.home.glob("*.sqlite*"))
    assert ok(api.delete(f"/v1/keys/{made['id']}"))["revoked_at"]
    assert "revoked" in refused(api.get("/v1/projects/p", headers=key), 401)
    assert "GLEANER_API_KEY" in refused(api.delete(f"/v1/keys/{ok(api.get('/v1/caller'))['id']}"), 409)
    refused(api.post("/v1/keys", json=body | {"name": "Ben", "projects": []}), 422)
    refused(api.post("/v1/keys", json=body | {"name": "Ben", "projects": ["z"]}), 404)


def test_a_key_gets_no_access_to_a_new_project_of_the_same_name(api):
    key = new_key(api, "editor", "p")
    ok(api.delete("/v1/projects/p"))
    ok(api.post("/v1/projects", json={"name": "p"}), 201)
    refused(api.get("/v1/projects/p", headers=key), 403)


def test_a_readers_key_in_the_servers_environment_does_not_become_an_admins(api, store):
    header = new_key(api, "reader", "p")["Authorization"]
    with pytest.raises(InputError, match="GLEANER_API_KEY"), store.writing() as session:
        install_first_key(session, Settings(home=store.settings.home, api_key=header.split()[1]))
    assert not authenticate(store, header).is_admin


def model_on(source, revision="0"):
    encoder = {"type": "FrozenEncoder", "source": source, "revision": revision}
    return write_model_file(ModelFile(Card("encoder", 1.0, 0.0), {"members": [{"encoder": encoder}]}, {}))


def test_only_an_admin_names_an_encoder_to_fetch_or_a_folder(api, tmp_path):
    editor = new_key(api, "editor", "p")
    ok(api.post("/v1/projects/p/models", files={"file": model_on(*PRESETS["fast"][:2])}, headers=editor), 201)
    for name in ("someone/model", str(tmp_path)):
        for asked in (
            {"url": "/v1/projects/p/models", "files": {"file": model_on(name)}},
            {"url": "/v1/projects/p/rounds", "json": {"recipe": "encoder", "parameters": {"encoder": name}}},
        ):
            assert "admin" in refused(api.post(**asked, headers=editor), 403)
            assert api.post(**asked).is_success
    for parameters in ({}, {"encoder": "Fast@4"}):
        ok(api.post("/v1/projects/p/rounds", json={"parameters": parameters}, headers=editor), 202)


def test_what_the_first_release_stored_keeps_its_admin_and_its_totals(tmp_path):
    store = open_store(Settings(home=tmp_path / "old"))
    when, audio = "'2026-01-01 00:00:00.000000'", store.blobs.put(b"audio")
    migrate(store.engine, "0001")
    with store.engine.begin() as connection:
        for statement in (
            f"api_keys VALUES (1, 'first admin', '{digest_of(b'old')}', {when})",
            f"projects VALUES (1, 'p', {when})",
            "jobs (project_id, kind, request, state, attempt, failures, heartbeats, progress, stage_to, "
            "step_share, steps_left, created_at) "
            f"VALUES (1, 'batch', '{{}}', 'succeeded', 1, 0, 0, 1, 0, 0, 0, {when})",
            f"recordings VALUES (1, 1, 1, '{audio}', 'a.wav', 9000)",
            "utterances VALUES (1, 1, 1, 1, 0, 0, 2000, 'pool', 'Ada', '{}')",
            "utterances VALUES (2, 1, 1, 1, 0, 2000, 5000, 'pool', NULL, '{}')",
        ):
            connection.execute(text(f"INSERT INTO {statement}"))
    store.prepare()
    api = TestClient(
        create_app(store, "localhost"), "http://localhost", headers={"Authorization": "Bearer old"}
    )
    assert ok(api.get("/v1/caller"))["role"] == "admin"
    assert ok(api.get("/v1/projects/p"))["pool"] == {"utterances": 2, "seconds": 5}
    assert ok(api.get("/v1/projects/p/speakers/Ada"))["pool"] == {"utterances": 1, "seconds": 2}
    assert ok(api.delete("/v1/projects/p/speakers/Ada"))["utterances"] == 2
    store.engine.dispose()
