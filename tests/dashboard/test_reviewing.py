"""The review page, by keyboard."""

import pytest
from playwright.sync_api import expect

from tests.dashboard.looking import follow, press
from tests.service.client import eventually, items, ok

PLAYER = "import(new URL('sound.js', document.scripts[0].src)).then(({audio}) => %s)"


@pytest.fixture
def desk(heard, visit):
    page = visit("/review")
    expect(page.locator("sound-wave svg")).to_be_visible()
    return page


def text(page):
    return page.get_by_label("Transcript", exact=True)


def do(page, key):
    """Press a key that changes something, and wait for the server."""
    with page.expect_response(lambda answer: answer.request.method != "GET"):
        page.keyboard.press(key)


def changes(api):
    return items(api, "/v1/projects/p/corrections")[::-1]


def test_the_next_line_and_its_audio_are_there_before_they_are_asked_for(desk):
    clips = "performance.getEntriesByType('resource').filter(own => own.name.includes('/clip')).length"
    eventually(lambda: desk.evaluate(clips) == 4)
    desk.route("**/v1/**", lambda route: None)  # From here on the server answers nothing.
    seen = [(text(desk).input_value(), desk.evaluate(PLAYER % "audio.src"))]
    for _ in range(2):
        desk.keyboard.press("Enter")
        assert desk.locator("sound-wave svg").count() == 1
        seen.append((text(desk).input_value(), desk.evaluate(PLAYER % "audio.src")))
    assert all(len(set(own)) == 3 for own in zip(*seen, strict=True))


def test_a_line_is_fixed_with_its_speaker_and_bounds_and_undone(desk, api):
    before = text(desk).input_value()
    desk.get_by_label("Speaker").fill("نور")
    desk.get_by_label("From", exact=True).fill("0.25")
    text(desk).fill("قال  ɛ̃́ ")
    do(desk, "Enter")
    [made] = changes(api)
    assert (made["text"], made["speaker"], made["start"]) == ("قال ɛ̃́", "نور", 0.25)
    assert made["reviewer"] == desk.get_by_label("Reviewing as").input_value()
    do(desk, "Alt+u")
    expect(text(desk)).to_have_value("قال  ɛ̃́ ")
    assert text(desk).evaluate("box => getComputedStyle(box).direction") == "rtl"
    assert before in [line["text"] for line in items(api, "/v1/projects/p/transcripts")]
    do(desk, "Enter")
    assert [(own["action"], own["is_undone"]) for own in changes(api)][-1] == ("corrected", False)


def test_lines_are_marked_and_skipped_until_none_is_left(desk, api):
    for key in ("Alt+n", "Alt+o", "Alt+k", "Alt+k", "Alt+k", "Alt+k"):
        expect(text(desk)).to_be_visible()
        do(desk, key)
    expect(desk.get_by_text("Nothing is waiting")).to_be_visible()
    assert [own["mark"] for own in changes(api)] == ["not-speech", "other-language"]
    press(desk, "Undo")
    expect(text(desk)).to_be_visible()


def test_alternatives_and_special_characters_are_a_key_away(heard, api, visit):
    ok(api.put("/v1/utterances/1/transcript", json={"text": "ώ"}))
    page = visit()
    words = [
        {"word": word, "start": 0, "end": 0.5, "confidence": sure}
        for word, sure in (("wa", 0.9), ("mi", 0.2))
    ]
    line = ok(api.get("/v1/utterances/3/transcript")) | {"text": "wa mi", "words": words}
    offered = [{"text": own, "first": 1, "count": 1, "probability": 0.2} for own in ("", "ámi")]
    page.route("**/3/transcript", lambda route: route.fulfill(json=line))
    page.route("**/alternatives", lambda route: route.fulfill(json={"items": offered}))
    page.goto(f"{page.url}/review?line=3")
    expect(page.locator("#shading .doubtful")).to_have_text("mi")
    text(page).press("Home")
    page.keyboard.type("ko ")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#alternatives")).to_contain_text("2ámi")
    for key in ("2", "Alt+1", "1"):
        page.keyboard.press(key)
    expect(text(page)).to_have_value("ko wa ámiώ1")


def test_playback_keeps_to_the_dragged_bounds_looped_and_slowed(desk):
    desk.locator(".edge").last.drag_to(desk.locator("sound-wave"))
    desk.get_by_label("From", exact=True).fill(f"{float(desk.locator('#end').input_value()) - 0.5:.2f}")
    text(desk).focus()
    # New bounds are played when their audio arrives, which must not be after the keys below.
    eventually(lambda: desk.evaluate(PLAYER % "Math.round(20 * audio.duration) / 20") == 0.5)
    desk.keyboard.press("Alt+l")
    desk.keyboard.press("Alt+s")
    state = PLAYER % "[Math.round(20 * audio.duration) / 20, audio.loop, audio.playbackRate, audio.paused]"
    eventually(lambda: desk.evaluate(state) == [0.5, True, 0.65, False])
    desk.keyboard.press("Escape")
    assert desk.evaluate(state)[-1]


def test_another_reviewers_change_is_never_silently_replaced(desk, api):
    shown = text(desk).input_value()
    [line] = [own for own in items(api, "/v1/projects/p/transcripts") if own["text"] == shown]
    ok(api.put(f"/v1/utterances/{line['id']}/transcript", json={"text": "theirs"}))
    text(desk).fill("mine")
    desk.keyboard.press("Enter")
    expect(desk.get_by_role("alert")).to_contain_text("theirs")
    expect(text(desk)).to_have_value("mine")
    assert [own["text"] for own in changes(api)] == ["theirs"] and "412" in desk.faults.pop()
    do(desk, "Enter")
    assert [own["text"] for own in changes(api)] == ["theirs", "mine"]


def test_what_was_typed_outlasts_a_lost_connection(desk, api):
    desk.context.set_offline(True)
    text(desk).fill("mine")
    desk.keyboard.press("Enter")
    expect(desk.get_by_role("alert")).to_contain_text("wasn't saved")
    desk.context.set_offline(False)
    do(desk, "Enter")
    assert [own["text"] for own in changes(api)] == ["mine"]
    desk.faults[:] = [fault for fault in desk.faults if "ERR_INTERNET_DISCONNECTED" not in fault]


def test_a_line_is_edited_from_a_list_and_its_history_undone(heard, visit):
    page = visit("/corpus?speaker=Ada")
    follow(page, "Edit")
    expect(text(page)).to_have_value("heard2")
    text(page).fill("mended")
    page.keyboard.press("Enter")
    expect(page.locator("spoken-line").first).to_contain_text("mended")
    follow(page, "Edit")
    page.get_by_text("This line's history").click()
    press(page, "Undo the last change")
    expect(text(page)).to_have_value("heard2")


def test_speakers_are_deleted_from_the_corpus_and_their_lines_can_still_be_passed(desk, api):
    corpus = desk.context.new_page()
    corpus.on("dialog", lambda dialog: dialog.accept())
    for speaker in ("Ben/2", "Ada"):
        corpus.goto(desk.url.replace("/review", f"/corpus?speaker={speaker}"))
        press(corpus, "Delete this speaker")
        corpus.wait_for_url("**/corpus")
    assert items(api, "/v1/projects/p/recordings") == []
    gone = text(desk).input_value()
    text(desk).press("Enter")
    expect(desk.get_by_role("alert")).to_contain_text("Skip it")
    do(desk, "Alt+k")
    do(desk, "Alt+k")
    expect(text(desk)).not_to_have_value(gone)
    desk.faults[:] = [fault for fault in desk.faults if "404" not in fault]
