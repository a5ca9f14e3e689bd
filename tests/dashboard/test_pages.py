"""Every page in every state, without a browser, and forms from schemas."""

import re
from typing import Literal

import pytest
from pydantic import BaseModel

from gleaner_service.dashboard import wording
from gleaner_service.dashboard.fields import fields_of
from tests.dashboard.looking import PAGES
from tests.service.client import ok, start_round, upload
from tests.service.pretend import fill


def text_of(api, path, status=200):
    page = api.get(f"/dashboard/p/p{path}")
    assert (path, page.status_code, page.headers["content-type"]) == (
        path,
        status,
        "text/html; charset=utf-8",
    )
    return page.text


def test_every_page_shows_when_empty_and_before_a_round(api, clips, work):
    assert "Add recordings" in text_of(api, "")
    for advance in (lambda: None, lambda: fill(api, clips), work):
        advance()
        for path in PAGES:
            text_of(api, path)
    assert "typeda" in text_of(api, "/corpus")
    assert "7.wav" in text_of(api, "/corpus?show=untranscribed")


def test_a_failure_gives_its_reason_and_a_way_on(api, work):
    batch, failed = upload(api, "seed", [("a.wav", b"not audio")]), start_round(api)
    assert "Cancel" in text_of(api, f"/rounds/{failed}") and "data-live" in text_of(api, "/files")
    work()
    assert "Save it again as WAV" in text_of(api, f"/files/{batch}")
    page = text_of(api, f"/rounds/{failed}")
    assert "The round failed" in page and f"/v1/jobs/{failed}/retry" in page and "data-live" not in page


def test_a_bad_address_gets_a_page_that_says_why(api, heard):
    assert "has no round 1" in text_of(api, "/rounds/1", 404)
    assert "no page at this address" in text_of(api, "/rounds/first", 404)
    assert "cursor" in text_of(api, "/corpus?cursor=x", 422)
    assert "max_error" in text_of(api, "/corpus?max_error=nan", 422)
    for path in PAGES:
        assert api.get(f"/dashboard/p/nowhere{path}").status_code == 404


def test_the_corpus_is_filtered(api, heard):
    def shown(query):
        page = text_of(api, f"/corpus?{query}")
        return [number for number in range(8) if f">heard{number}<" in page]

    assert shown("") == [2, 3, 4, 5, 6, 7]
    assert shown("show=selected") == [5, 6, 7]
    assert shown("show=selected&speaker=Ada") == [6]
    assert shown("show=selected&max_error=0.01") == []
    assert shown("text=heard3") == [3]
    assert [">typeda<" in text_of(api, f"/corpus?text=typed&show={own}") for own in ("all", "human")] == [
        False,
        True,
    ]
    assert "DELETE /v1/projects/p/recordings/3" in text_of(api, "/corpus?recording=3")


def test_reports_that_a_deletion_emptied_still_show(api, heard):
    for recording in (1, 3):
        ok(api.delete(f"/v1/projects/p/recordings/{recording}"))
    for path in (*PAGES, "/files/1", "/files/2", "/rounds/4"):
        text_of(api, path)


def test_a_browser_may_keep_the_files_that_a_page_names(api, heard):
    paths = re.findall(r'"(/dashboard/static/[^"#]+)', text_of(api, "/review"))
    answers = [api.get(path, headers={"Authorization": ""}) for path in set(paths)]
    assert len(answers) > 5
    assert all(own.status_code == 200 and "immutable" in own.headers["cache-control"] for own in answers)


def test_a_schema_becomes_fields():
    class Example(BaseModel):
        passes: int | None = None
        share: float = 1.0
        adapt: bool | None = None
        width: Literal[3, 5] = 3
        names: tuple[str, ...] = ("a", "b")
        letters: dict[str, str] = {}
        groups: list[list[str]] = []

    fields = fields_of(Example.model_json_schema(), {"letters": {"c": "tʃ"}, "width": 5})
    assert [(own.kind, own.default, own.value) for own in fields] == [
        ("number", "", ""),
        ("number", "1", "1"),
        ("choice", "null", "null"),
        ("choice", "3", "5"),
        ("lines", "a\nb", "a\nb"),
        ("pairs", "", "c = tʃ"),
        ("json", "[]", "[]"),
    ]
    assert fields[2].choices == {"true": "Yes", "false": "No", "null": "Automatic"}


@pytest.mark.parametrize(
    ("seconds", "duration", "clock"),
    [
        (0, "0 s", "0:00.0"),
        (59.97, "1 min", "1:00.0"),
        (330, "5.5 min", "5:30.0"),
        (3599, "1 h", "59:59.0"),
        (8532.4, "2 h 22 min", "2:22:12.4"),
    ],
)
def test_times_are_said_plainly(seconds, duration, clock):
    assert (wording.duration(seconds), wording.clock(seconds)) == (duration, clock)
