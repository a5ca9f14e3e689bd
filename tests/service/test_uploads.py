"""Ways in that survive a bad link or copy nothing: tus, idempotency keys, and audio in place."""

import asyncio
import base64
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from gleaner_engine.blobs import digest_of
from tests.service.client import KEY, items, job, new_key, ok, refused, upload, zipped

P = "/v1/projects/p"


def create(api, name, size, **metadata):
    pairs = (
        f"{key} {base64.b64encode(value.encode()).decode()}"
        for key, value in {"filename": name, **metadata}.items()
    )
    headers = {"Tus-Resumable": "1.0.0", "Upload-Length": str(size), "Upload-Metadata": ",".join(pairs)}
    return api.post(f"{P}/uploads", headers=headers)


def append(api, url, offset, data):
    headers = {"Content-Type": "application/offset+octet-stream", "Upload-Offset": str(offset)}
    return api.patch(url, content=data, headers=headers)


def append_and_hang_up(api, url, data):
    headers = {"host": "localhost", "authorization": f"Bearer {KEY}", "upload-offset": "0"}
    headers["content-type"] = "application/offset+octet-stream"
    messages = [{"type": "http.disconnect"}, {"type": "http.request", "body": data, "more_body": True}]
    scope = {"type": "http", "method": "PATCH", "path": url, "query_string": b""}
    scope["headers"] = [(name.encode(), value.encode()) for name, value in headers.items()]

    async def receive():
        return messages.pop()

    async def send(_):
        pass

    asyncio.run(api.app(scope, receive, send))


def test_an_upload_carries_on_from_where_its_link_broke(api, work, store, clips):
    audio = clips[0][1]
    made = create(api, "día/a.wav", len(audio), sha256=digest_of(audio))
    url, use = made.headers["location"], f"{P}/batches?role=pool&uploads={ok(made, 201)['id']}"
    append_and_hang_up(api, url, audio[:1000])
    head = api.head(url).headers
    assert (head["upload-offset"], head["tus-resumable"], head["cache-control"]) == (
        "1000",
        "1.0.0",
        "no-store",
    )
    assert "only 1000" in refused(api.post(use), 409)
    assert "offset 1000" in refused(append(api, url, 0, audio), 409)
    refused(append(api, url, 1000, audio), 413)
    assert append(api, url, 1000, audio[1000:]).headers["upload-offset"] == str(len(audio))

    ok(api.post(use, files={"files": clips[1]}), 202)
    work()
    assert {own["audio"] for own in items(api, f"{P}/recordings")} == {"día/a.wav", clips[1][0]}
    assert items(api, f"{P}/uploads") == [] and not list(store.settings.scratch.iterdir())
    refused(api.post(use), 404)


def test_tus_refuses_what_the_protocol_says(api):
    options = api.options(f"{P}/uploads").headers
    assert (options["tus-version"], options["tus-max-size"]) == ("1.0.0", "10000000")
    assert "GLEANER_MAX_UPLOAD_GB" in refused(create(api, "a.wav", 10_000_001), 413)
    url = create(api, "a.wav", 2, sha256=digest_of(b"ab")).headers["location"]
    refused(api.patch(url, content=b"a", headers={"Upload-Offset": "0"}), 415)
    assert api.head(url, headers={"Tus-Resumable": "0.2.2"}).status_code == 412
    append(api, url, 0, b"ax")
    assert "sha256" in refused(api.post(f"{P}/batches?role=pool&uploads=1"), 409)
    assert api.post(url, headers={"X-HTTP-Method-Override": "DELETE"}).status_code == 204
    assert api.head(url).status_code == 404


def test_a_request_that_comes_again_creates_nothing_more(api, clips):
    def send(file=clips[0], headers=()):
        return api.post(
            f"{P}/batches?role=pool", files={"files": file}, headers={"Idempotency-Key": "k", **dict(headers)}
        )

    with ThreadPoolExecutor(4) as pool:
        answers = [ok(answer, 202) for answer in pool.map(lambda _: send(), range(4))]
    assert answers == answers[:1] * 4 and len(items(api, f"{P}/batches")) == 1
    assert "another request" in refused(send((clips[0][0], clips[1][1])), 422)
    assert ok(send(headers=new_key(api, "editor", "p")), 202) != answers[0]

    append(api, create(api, "a.txt", 2).headers["location"], 0, b"wa")
    for asked in (
        {"url": "/v1/projects", "json": {"name": "q"}},
        {"url": f"{P}/batches?role=text&uploads=1"},
    ):
        first, second = (api.post(**asked, headers={"Idempotency-Key": asked["url"]}) for _ in range(2))
        assert first.is_success and (first.json(), first.headers) == (second.json(), second.headers)


def test_a_failed_job_is_retried_and_followed_by_events(api, work, clips):
    batch = upload(api, "pool", clips[:1])
    refused(api.post(f"/v1/jobs/{batch}/retry"), 409)
    ok(api.post(f"/v1/jobs/{batch}/cancel"))
    assert ok(api.post(f"/v1/jobs/{batch}/retry"))["state"] == "queued"
    with ThreadPoolExecutor(1) as pool:
        stream = pool.submit(api.get, f"/v1/jobs/{batch}/events")
        work()
    assert stream.result().headers["content-type"].startswith("text/event-stream")
    events = [json.loads(line[5:]) for line in stream.result().text.splitlines() if line.startswith("data:")]
    assert events[-1] == job(api, batch) and events[-1]["state"] == "succeeded"
    refused(api.get("/v1/jobs/99/events"), 404)


@pytest.fixture
def field(api, tmp_path, clips):
    """A folder that project p may register from, beside one that it may not."""
    for folder, (name, audio) in zip(("field/day1", "field-private"), clips, strict=False):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / name).write_bytes(audio)
    ok(api.post(f"{P}/sources", json={"path": str(tmp_path / "field")}), 201)
    return tmp_path / "field"


def register(api, path):
    return api.post(f"{P}/batches/in-place", json={"role": "pool", "path": str(path)})


def test_audio_in_place_is_played_but_neither_copied_nor_deleted(api, work, store, clips, field):
    (field / "more.zip").write_bytes(zipped(clips[2:3]))
    ok(register(api, field), 202)
    work()
    found = {own["audio"]: own["id"] for own in items(api, f"{P}/recordings")}
    assert [own.size for own in store.blobs.listing() if own.digest == digest_of(clips[0][1])] < [1000]
    for name, audio in ((f"day1/{clips[0][0]}", clips[0][1]), clips[2]):
        assert api.get(f"{P}/recordings/{found[name]}/audio").content == audio
    ok(api.delete(P))
    assert (field / "day1" / clips[0][0]).read_bytes() == clips[0][1] and not list(store.blobs.listing())


def test_nothing_is_registered_from_outside_a_source(api, work, store, field):
    private = field.with_name("field-private")
    for path in (private, field / ".." / private.name, field.parent, "s3://bucket/audio"):
        assert "sources" in refused(register(api, path), 403)
    refused(register(api, "field"), 422)
    for path in (store.settings.home / "blobs", store.settings.home.parent):
        assert "own data" in refused(api.post(f"{P}/sources", json={"path": str(path)}), 422)
    missing = ok(register(api, field / "day2"), 202)["job"]["id"]
    try:
        (field / "day1" / "link").symlink_to(private)
    except OSError:
        pytest.skip("This account can't make links.")
    refused(register(api, field / "day1" / "link"), 403)
    linked = ok(register(api, field), 202)["job"]["id"]
    work()
    assert "no folder" in job(api, missing)["error"] and "outside" in job(api, linked)["error"]
    assert items(api, f"{P}/recordings") == []


def test_audio_under_an_s3_prefix_is_registered_in_place(api, work, store, clips, cluster):
    if cluster is None:
        pytest.skip("It needs --stack=cluster.")
    bucket, prefix = store.blobs.filesystem("s3://gleaner/field")
    bucket.pipe(
        {f"{prefix}/day 1/{clips[0][0]}": clips[0][1], f"{prefix}-private/{clips[1][0]}": clips[1][1]}
    )
    ok(api.post(f"{P}/sources", json={"path": "s3://gleaner/field/"}), 201)
    refused(register(api, "s3://gleaner/field-private"), 403)
    ok(register(api, "s3://gleaner/field"), 202)
    work()
    assert [own["audio"] for own in items(api, f"{P}/recordings")] == [f"day 1/{clips[0][0]}"]
    assert api.get(f"{P}/recordings/1/audio", headers={"Range": "bytes=9-"}).content == clips[0][1][9:]
    ok(api.delete(P))
    assert bucket.cat_file(f"{prefix}/day 1/{clips[0][0]}") == clips[0][1]
