"""Users' text stays text, and another site's form does nothing, in a real browser."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect

from gleaner_service.rest import browsers
from tests.corpus.annotations import eaf
from tests.corpus.sounds import clip
from tests.dashboard.looking import PAGES, assert_accessible, follow, press
from tests.service.client import items, ok, start_round, table, upload
from tests.service.pretend import pretend_rounds

HOSTILE = "\"'><img class=planted src=x onerror=alert(1)>{{7*7}}&lt;"


def test_hostile_text_stays_text_even_without_the_policy(api, store, work, clips, visit, monkeypatch):
    monkeypatch.delitem(browsers._PAGE_HEADERS, "content-security-policy")
    pretend_rounds(monkeypatch, store.blobs)
    ok(api.put("/v1/projects/p/normalising", json={"notes": [], "keep": "<>\"'"}))
    for role, numbers in (("seed", (0, 1)), ("pool", (2, 3, 4))):
        files = [(f"{number}.{HOSTILE}.wav", clips[number][1]) for number in numbers]
        rows = [[name, HOSTILE, f"{HOSTILE}</textarea>" * (role == "seed")] for name, _ in files]
        upload(api, role, [*files, table(["file_name", "speaker", "transcription"], *rows), (HOSTILE, b"?")])
    tiers = [(name, [(100, 900, HOSTILE)], {}) for name in (HOSTILE, "French")]
    unclear = upload(api, "seed", [("a.wav", clip(1)), ("a.eaf", eaf(*tiers))])
    finished = start_round(api)
    work()
    ok(api.put("/v1/utterances/3/transcript", json={"text": HOSTILE, "reviewer": HOSTILE}))

    page = visit()
    project = page.url
    showing = ("/files/1", f"/files/{unclear}", f"/rounds/{finished}", "/corpus", "/review?line=3")
    for path in (*PAGES, *showing, f"/corpus?show=human&text={HOSTILE}&speaker={HOSTILE}"):
        page.goto(project + path)
        if path in ("/corpus", "/review", "/review?line=3"):
            expect(page.locator("sound-wave svg")).to_be_visible()
        if path in showing:
            expect(page.locator("main")).to_contain_text(HOSTILE)
        assert (path, page.locator(".planted").count()) == (path, 0)


def test_a_tier_is_picked_from_its_text(api, work, visit):
    tiers = [(name, [(100, 900, text)], {}) for name, text in (("Mboshi", "wa ámi"), ("French", "oui"))]
    page = visit("/files")
    files = {"a.wav": clip(1), "a.eaf": eaf(*tiers).encode()}
    with page.expect_response("**/batches?role=seed"):
        page.evaluate(
            """files => {
                const dataTransfer = new DataTransfer();
                for (const [name, bytes] of files)
                    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
                document.querySelector("file-drop").dispatchEvent(new DragEvent("drop", {dataTransfer}));
            }""",
            [[name, list(data)] for name, data in files.items()],
        )
    work()
    follow(page, "Choose the tiers")
    press(page, "Use these tiers")
    expect(page.get_by_role("alert")).to_have_text("Tick at least one tier.")
    assert_accessible(page)
    page.get_by_text("wa ámi", exact=True).click()
    press(page, "Use these tiers")
    page.wait_for_url("**/files/2")
    work()
    expect(page.get_by_text("What came in")).to_be_visible()
    assert [line["text"] for line in items(api, "/v1/projects/p/utterances", role="seed")] == ["wa ámi"]


def test_a_form_on_another_port_is_refused_although_it_carries_the_cookie(api, heard, visit, site, tmp_path):
    (folder := tmp_path / "other site").mkdir()
    form = f'<form method="post" action="{site}/v1/projects/p/rounds"><button>Go</button></form>'
    (folder / "index.html").write_text(form, encoding="utf-8")
    page = visit().context.new_page()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as other:
        threading.Thread(target=other.serve_forever).start()
        try:
            page.goto(f"http://127.0.0.1:{other.server_port}/")
            with page.expect_response("**/rounds") as answer:
                press(page, "Go")
        finally:
            other.shutdown()
    assert "gleaner-" in answer.value.request.header_value("cookie") and answer.value.status == 403
    assert len(items(api, "/v1/projects/p/rounds")) == 1
