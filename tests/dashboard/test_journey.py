"""The whole job in Chromium, against a real `gleaner serve` and its real worker."""

import csv
import io
import re
import zipfile

from playwright.sync_api import expect

from tests.dashboard.looking import assert_accessible, follow, press
from tests.service.test_server import running

CORRECTION = "la ĉevalo vidas la ŝipon hodiaŭ"


def test_a_linguist_does_the_whole_job(browse, speech_corpus, tmp_path):
    with running("serve", "--home", tmp_path, "--port", 0, "--workers", 1) as server:
        link = next(line.strip() for line in server.stdout if "/sign-in" in line)
        page = browse(link, reduced_motion="reduce")
        for step in (
            sign_in,
            upload,
            run_a_round,
            browse_the_corpus,
            correct_a_line,
            run_again,
            compare,
            export,
        ):
            step(page, speech_corpus)


def see_it_succeed(page, text):
    """A job may have kernels to compile, but one that fails is not waited for."""
    page.get_by_text(text).or_(page.locator(".note.bad")).wait_for(timeout=600_000)
    assert page.locator(".note.bad").all_inner_texts() == []


def sign_in(page, _):
    assert_accessible(page)
    page.get_by_label("Name your first project").fill("Esperanto ĉe ni")
    page.keyboard.press("Enter")
    expect(page.get_by_text("What to do next")).to_be_visible()
    assert_accessible(page)


def upload(page, corpus):
    follow(page, "Add files")
    page.get_by_text("A test set, written text").click()
    for role in ("seed", "dev", "pool"):
        page.locator(f"#{role}-folder").set_input_files(corpus / role)
    page.locator("#text-files").set_input_files(corpus / "text.txt")
    expect(page.locator("#uploads .tag.succeeded")).to_have_count(4)
    assert_accessible(page)
    follow(page, "Transcribed recordings")
    expect(page.locator(".glyphs")).to_contain_text("ĉ")
    assert_accessible(page)


def run_a_round(page, _):
    follow(page, "Rounds")
    page.get_by_text("Recipe and parameters").click()
    page.locator("[name=recipe][value=hmm]").check()
    page.locator("[name='parameters.rounds']:enabled").fill("1")
    assert_accessible(page)
    press(page, "Start a round")
    see_it_succeed(page, "What it made")
    expect(page.locator(".stages")).to_contain_text("Transcribing the pool")
    assert_accessible(page)


def browse_the_corpus(page, _):
    follow(page, "See the transcripts")
    word = page.locator(".open .word[data-start]").last
    word.click()
    expect(page.locator(".why strong")).to_have_text(f"{word.inner_text()}:")
    expect(page.locator("sound-wave svg")).to_be_visible()
    assert_accessible(page)
    page.get_by_label("Which lines").select_option("unselected")
    page.get_by_label("Error allowed").press("Home")
    expect(page).to_have_url(re.compile(r"max_error=0\.01&show=unselected"))
    expect(page.locator("#results .tag.succeeded")).to_have_count(0)
    follow(page, "Sounds")
    assert_accessible(page)
    follow(page, "Find a word")
    page.get_by_label("Find a word wherever").fill("vidas")
    page.keyboard.press("Enter")
    expect(page.locator(".found").first).to_contain_text("vidas")
    assert_accessible(page)


def correct_a_line(page, _):
    follow(page, "Review")
    expect(page.locator("sound-wave svg")).to_be_visible()
    assert_accessible(page)
    page.get_by_label("Transcript", exact=True).fill(CORRECTION)
    with page.expect_response(lambda answer: answer.request.method == "PUT"):
        page.keyboard.press("Enter")
    follow(page, "History")
    expect(page.get_by_text(CORRECTION)).to_be_visible()
    assert_accessible(page)


def run_again(page, _):
    """The one button repeats the last round's recipe."""
    follow(page, "Rounds")
    expect(page.locator("[name=recipe]:checked")).to_have_value("hmm")
    press(page, "Start a round")
    expect(page.get_by_role("heading", name="Round 2")).to_be_visible()
    see_it_succeed(page, "What it made")
    follow(page, "Overview")
    expect(page.locator(".chart")).to_contain_text("Round 2")
    assert_accessible(page)


def compare(page, _):
    follow(page, "Models")
    assert_accessible(page)
    press(page, "Compare")
    see_it_succeed(page, "sign test")
    assert_accessible(page)


def export(page, _):
    follow(page, "Corpus")
    follow(page, "Export")
    page.get_by_label("For", exact=True).select_option("csv")
    page.get_by_label("Leave the recordings out").check()
    press(page, "Export")
    with page.expect_download() as download:
        follow(page, "Download")
    assert_accessible(page)
    with zipfile.ZipFile(download.value.path()) as archive:
        [name] = archive.namelist()
        rows = list(csv.DictReader(io.StringIO(archive.read(name).decode("utf-8-sig"))))
    assert [row["origin"] for row in rows if row["transcription"] == CORRECTION] == ["human"]
    assert any(
        row["origin"] == "machine" and re.fullmatch(r"pool-\d+\.wav", row["file_name"]) for row in rows
    )
