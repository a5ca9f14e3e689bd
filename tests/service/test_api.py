"""What holds for every route: keys, hosts, limits, problem documents and OpenAPI."""

import re
import subprocess
import sys

import pytest
from fastapi.testclient import TestClient

from gleaner_service import projects
from gleaner_service.access import authenticate
from gleaner_service.errors import Unauthenticated
from gleaner_service.keys import install_first_key, key_file
from tests.service.client import AUTHORIZED, KEY, job, ok, refused, upload

FORM = {"Content-Type": "multipart/form-data; boundary=b"}
PART = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a.wav"\r\n\r\n'
BATCHES = "/v1/projects/p/batches?role=pool"


def operations(api):
    paths = ok(api.get("/openapi.json"))["paths"]
    return [(method, path, operation) for path in paths for method, operation in paths[path].items()]


def test_no_body_is_read_without_a_key_or_a_project(api):
    read = []

    def body():
        read.append(True)
        yield PART

    refused(api.post(BATCHES, content=body(), headers=FORM | {"Authorization": "Bearer wrong"}), 401)
    refused(api.post("/v1/projects/other/batches?role=pool", content=body(), headers=FORM), 404)
    assert not read


def test_a_key_is_made_if_none_is_set_and_a_new_key_replaces_the_old(store):
    with store.writing() as session:
        for _ in range(2):
            install_first_key(session, store.settings.model_copy(update={"api_key": None}))
    key = key_file(store.settings).read_text(encoding="utf-8").strip()
    assert authenticate(store, f"Bearer {key}").is_admin
    with pytest.raises(Unauthenticated):
        authenticate(store, f"Bearer {KEY}")
    assert sys.platform == "win32" or key_file(store.settings).stat().st_mode & 0o077 == 0
    assert all(key.encode() not in path.read_bytes() for path in store.settings.home.glob("*.sqlite*"))


def test_only_named_hosts_are_answered(api):
    for host in ("localhost:8000", "127.0.0.1", "[::1]:8000", "LAB.test", "gpu.lab.test:1"):
        ok(api.get("/v1/projects", headers={"Host": host}))
    for host in ("other.test", "localhost.other.test", "*", ""):
        assert "GLEANER_ALLOWED_HOSTS" in refused(api.get("/v1/projects", headers={"Host": host}), 400)


def test_openapi_types_every_answer_and_names_the_key(api):
    for method, path, operation in operations(api):
        assert (operation.get("security") == [{"HTTPBearer": []}]) == (path != "/healthz")
        assert list(operation["responses"]["4XX"]["content"]) == ["application/problem+json"]
        for status, response in operation["responses"].items():
            assert status == "204" or method == "head" or all(response["content"].values())
    document = api.get("/openapi.json")
    assert (
        set(re.findall(r'schemas/([\w-]+)"', document.text))
        <= document.json()["components"]["schemas"].keys()
    )


def test_projects_are_made_listed_and_read(api):
    made = api.post("/v1/projects", json={"name": "हिन्दी 2"})
    assert ok(api.get(made.headers["location"])) == ok(made, 201)
    assert [project["name"] for project in ok(api.get("/v1/projects"))["items"]] == ["p", "हिन्दी 2"]
    assert "already" in refused(api.post("/v1/projects", json={"name": "p"}), 409)
    for name in ("", "..", "a/b", "a\n", "a ", "x" * 65, 7):
        assert "name" in refused(api.post("/v1/projects", json={"name": name}), 422)


def test_mistakes_get_problem_documents_that_name_the_cause(api):
    rounds, as_json = "/v1/projects/p/rounds", {"Content-Type": "application/json"}
    for response, status, cause in [
        (api.get("/v1/nothing"), 404, "Not Found"),
        (api.delete("/v1/recipes"), 405, "Not Allowed"),
        (api.get("/v1/jobs/9"), 404, "no job 9"),
        (api.get(f"/v1/jobs/{2**70}"), 422, "id"),
        (api.get("/v1/projects/q/models"), 404, "'q'"),
        (api.get("/v1/projects/p/models/1/file"), 404, "no model 1"),
        (api.get("/v1/projects/p/transcripts?cursor=x"), 422, "cursor"),
        (api.get("/v1/projects/p/transcripts?cursor=1-1"), 422, "cursor"),
        (api.get("/v1/projects/p/transcripts?selectd=true"), 422, "selectd"),
        (api.post("/v1/projects", data={"name": "q"}), 422, "application/json"),
        (api.post("/v1/projects", content="{", headers=as_json), 422, "JSON"),
        (api.post("/v1/projects", content=r'{"name": "\ud800"}', headers=as_json), 422, "name"),
        (api.post("/v1/projects", json={"name": "x" * 2_000_000}), 413, "1 MB"),
        (api.post(rounds, json={"recipe": "magic"}), 422, "'magic'"),
        (api.post(rounds, json={"recipe": "hmm", "parameters": {"bean": 1}}), 422, "'bean'"),
        (api.post(rounds, json={"recipe": "hmm", "rounds": 1}), 422, "rounds"),
        (api.post(rounds, json={"recipe": "hmm"}), 409, "role=seed"),
        (api.post("/v1/projects/p/batches?role=test", files={"files": b"x"}), 422, "role"),
        (api.post(BATCHES, content=b"RIFF"), 415, "multipart"),
        (api.post(BATCHES, files={"audio": b"x"}), 422, "'audio'"),
        (api.post(BATCHES, content=b"--b--\r\n", headers=FORM), 422, "no file"),
        (api.post(BATCHES, content=b"junk", headers=FORM), 400, "form"),
        (api.post(BATCHES, content=PART + b"half", headers=FORM), 400, "cut short"),
        (api.post("/v1/projects/p/models", files={"file": ("my.model", b"junk")}), 422, "my.model"),
    ]:
        assert cause in refused(response, status)
    assert ok(api.get("/v1/projects/p/jobs"))["items"] == []
    assert api.put("/v1/projects/p/models").headers["allow"] == "GET, HEAD, POST"


def test_a_crash_is_a_problem_document_that_tells_nothing(api, monkeypatch):
    monkeypatch.setattr(projects, "page_by_name", lambda *_: {}["secret"])
    client = TestClient(api.app, "http://localhost", raise_server_exceptions=False, headers=AUTHORIZED)
    assert "secret" not in refused(client.get("/v1/projects"), 500)


def test_uploads_past_a_limit_are_refused_and_leave_nothing(api, store):
    large = bytes(11_000_000)
    assert "GLEANER_MAX_UPLOAD_GB" in refused(api.post(BATCHES, files={"files": large}), 413)
    assert "GLEANER_MAX_UPLOAD_GB" in refused(
        api.post(BATCHES, content=iter([PART, large]), headers=FORM), 413
    )
    assert "GLEANER_MAX_UPLOAD_FILES" in refused(api.post(BATCHES, files=[("files", b"x")] * 1501), 413)
    assert not any(store.settings.scratch.iterdir()) and not list(store.blobs.listing())
    assert job(api, upload(api, "pool", [(f"{n}.wav", b"x") for n in range(1500)]))["state"] == "queued"


def test_jobs_are_listed_newest_first_and_can_be_cancelled(api):
    ids = [upload(api, "text", [("a.txt", b"word")]) for _ in range(3)]
    first = ok(api.get("/v1/projects/p/jobs?limit=2"))
    second = ok(api.get("/v1/projects/p/jobs", params={"limit": 2, "cursor": first["next_cursor"]}))
    assert [item["id"] for item in first["items"] + second["items"]] == ids[::-1]
    assert second["next_cursor"] is None
    for _ in range(2):
        assert ok(api.post(f"/v1/jobs/{ids[0]}/cancel"))["state"] == "cancelled"


def test_recipes_come_with_their_schemas(api):
    recipes = {recipe["name"]: recipe for recipe in ok(api.get("/v1/recipes"))["items"]}
    assert "rounds" in recipes["hmm"]["parameters"]["properties"]
    assert sum(recipe["default"] for recipe in recipes.values()) == 1


def test_the_api_process_loads_neither_torch_nor_numba():
    check = "import sys, gleaner.main, gleaner.serving; print({'torch', 'numba'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", check], encoding="utf-8").strip() == "set()"


def test_the_reference_page_needs_nothing_but_the_server(api):
    api.headers.pop("Authorization")
    links = re.findall(r'(?:src|href)="(.*?)"', api.get("/docs").text)
    assert len(links) >= 2 and all(link.startswith("/") and api.get(link).is_success for link in links)


def test_normalising_is_read_and_replaced(api):
    url = "/v1/projects/p/normalising"
    default = ok(api.get(url))
    assert ok(api.put(url, json={"case": "keep"})) == ok(api.get(url)) == default | {"case": "keep"}
    assert "case" in refused(api.put(url, json={"case": "upper"}), 422)
    assert ok(api.put(url, json={})) == default
