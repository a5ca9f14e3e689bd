"""The review queue, corrections and the audit over REST, with a recipe that is instant."""

import csv
import io
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import MetaData, func, insert, select

from gleaner_engine import artifacts
from gleaner_engine.corpus.utterance import Corpus
from gleaner_engine.recipes.catalog import execute
from gleaner_engine.recipes.language import language_of
from gleaner_engine.recipes.preparation import prepare
from gleaner_engine.recipes.runner import Workspace
from gleaner_service import review
from gleaner_service.rest.app import create_app
from gleaner_store import review_queue
from gleaner_store.corpus import current_corpus
from gleaner_store.database import for_writing, migrate
from gleaner_store.settings import Settings
from gleaner_store.store import open_store
from gleaner_store.tables.listing import TotalRow
from gleaner_store.tables.review import AskRow, AuditRow, CorrectionRow, HoldRow
from gleaner_store.tables.rounds import RoundRow
from gleaner_store.totals import recount
from tests.service import pretend
from tests.service.client import (
    AUTHORIZED,
    KEY,
    items,
    lines,
    new_key,
    ok,
    refused,
    start_round,
    table,
    upload,
)

P = "/v1/projects/p"


@pytest.fixture
def filled(api, store, work, clips, monkeypatch):
    pretend.pretend_rounds(monkeypatch, store.blobs)
    pretend.fill(api, clips)
    work()


@pytest.fixture
def heard(api, work, filled):
    """Pool lines by clip number. Clip N has a confidence of N tenths, so 5 to 7 are selected."""
    start_round(api)
    work()
    return {number(line): line for line in lines(api)}


def number(line):
    return int(line["audio"].split(".")[0])


def queue(api, headers=None, **query):
    return ok(api.get(f"{P}/review", params=query, headers=headers))["items"]


def put(api, line, headers=None, **body):
    return api.put(f"/v1/utterances/{line['id']}/transcript", json=body, headers=headers)


def read(api, line, what="transcript"):
    return ok(api.get(f"/v1/utterances/{line['id']}/{what}"))


def undo(api, line, headers=None):
    return api.post(f"/v1/utterances/{line['id']}/undo", headers=headers)


def corpus(store):
    with store.reading() as session:
        return current_corpus(session, 1)


def assert_totals_are_right(store):
    def totals(session):
        columns = (TotalRow.speaker, TotalRow.role, TotalRow.utterances, TotalRow.duration_ms)
        return set(session.execute(select(*columns))), session.scalars(select(RoundRow.selected_ms)).all()

    with store.writing() as session:
        kept = totals(session)
        recount(session, 1)
        assert totals(session) == kept


def test_the_queue_starts_with_doubt_and_is_the_same_when_asked_twice(api, heard):
    first = queue(api)
    assert sorted(map(number, first)) == [2, 3, 4, 5, 6, 7] and number(first[0]) in (2, 3)
    assert [line["purpose"] for line in first] == 5 * ["gain"] + ["audit"]
    assert "doubtful" in first[0]["merits"] and first[-1]["selected"]
    assert heard[number(first[0])].items() <= first[0].items()
    assert queue(api) == first and queue(api, limit=2) == first[:2]
    ok(put(api, first[0], text="fixed"))
    assert queue(api) == first[1:]


def test_reviewers_get_different_lines_until_a_hold_ends(api, heard, monkeypatch):
    editor, reader = new_key(api, "editor", "p"), new_key(api, "reader", "p")
    whole = queue(api, reader)
    assert [queue(api, limit=2), queue(api, editor, limit=2), queue(api, limit=2, reviewer="Ana")] == [
        whole[:2],
        whole[2:4],
        whole[4:],
    ]
    assert queue(api, reviewer="Ben") == []
    monkeypatch.setattr(review, "HOLD", timedelta(0))
    queue(api, limit=2)
    assert queue(api, editor, limit=3) == [*whole[2:4], whole[0]]


def test_a_skipped_line_goes_to_others_and_comes_back_after_a_round(api, work, heard):
    first, second = queue(api, limit=2)
    skip = f"/v1/utterances/{first['id']}/skip"
    assert api.post(skip).status_code == 204
    assert queue(api, limit=1) == [second]
    assert api.delete(skip).status_code == 204
    assert first in queue(api)
    api.post(skip)
    assert queue(api, new_key(api, "reader", "p"), limit=1) == [first]
    start_round(api)
    work()
    assert first["id"] in [line["id"] for line in queue(api)]


def test_a_correction_shows_at_once_and_outlives_a_round(api, store, work, heard):
    line, before = heard[6], ok(api.get(f"{P}/overview"))["hours"]
    fixed = ok(put(api, line, text=" Ŋá,\n <b>wó ", speaker="Cé"))
    assert (fixed["text"], fixed["origin"], fixed["speaker"]) == ("Ŋá, <b>wó", "human", "Cé")
    after, hours = ok(api.get(f"{P}/overview"))["hours"], (line["end"] - line["start"]) / 3600
    assert [after[own] - before[own] for own in after] == pytest.approx([hours, -hours, 0], abs=2e-6)
    assert ok(api.get(f"{P}/speakers/Cé"))["seed"]["utterances"] == 1
    assert ok(api.get(f"{P}/characters"))["items"] == ["ŋ", "á", "ó"]
    assert_totals_are_right(store)
    assert [own.text for own in corpus(store).seed if own.span in corpus(store).biased] == ["ŋá wó"]

    for _ in range(2):
        assert [own["text"] for own in lines(api, limit=2, selected=True)] == [
            "heard5",
            fixed["text"],
            "heard7",
        ]
        assert line["id"] not in [own["id"] for own in lines(api, origin="machine")]
        assert line["id"] in [own["id"] for own in lines(api, origin="human", limit=1)]
        start_round(api)
        work()
    job = ok(api.post(f"{P}/exports", json={"format": "csv", "audio": False}), 202)["job"]
    work()
    with zipfile.ZipFile(io.BytesIO(api.get(f"{P}/exports/{job['id']}/file").content)) as archive:
        [name] = [own for own in archive.namelist() if own.endswith(".csv")]
        cells = {cell for row in csv.reader(io.StringIO(archive.read(name).decode())) for cell in row}
    assert fixed["text"] in cells and "heard6" not in cells


def test_nobody_overwrites_what_they_have_not_seen(api, heard, monkeypatch):
    monkeypatch.setattr(review, "HOLD", timedelta(0))
    other = new_key(api, "editor", "p")
    [line] = queue(api, limit=1)
    assert queue(api, other, limit=1) == [line]
    response = put(api, line, {"If-Match": line["etag"]}, text="mine", reviewer="Ana")
    assert response.headers["etag"] == ok(response)["etag"] != line["etag"]

    assert "Ana" in refused(put(api, line, other | {"If-Match": line["etag"]}, text="theirs"), 412)
    assert "Ana" in refused(put(api, line, other, text="theirs"), 409)
    assert "Ana" in refused(undo(api, line, other), 409)
    assert read(api, line)["text"] == "mine"
    replaced = ok(put(api, line, other | {"If-Match": f"W/{response.headers['etag']}"}, text="theirs"))[
        "replaced"
    ]
    assert (replaced["text"], replaced["author"], replaced["reviewer"]) == ("mine", "first admin", "Ana")
    ok(put(api, line, other, text="theirs"))
    assert [own["text"] for own in read(api, line, "history")["items"]] == ["mine", "theirs"]


def test_undoing_goes_back_step_by_step_and_stays_in_the_history(api, store, heard):
    line = heard[5]
    steps = [read(api, line)]
    for body in ({"text": "one"}, {"mark": "not-speech"}, {"text": "two", "speaker": "", "start": 0.2}):
        steps.append(ok(put(api, steps[-1], **body)))
        assert_totals_are_right(store)
    assert steps[-1]["id"] != line["id"] and (steps[-1]["start"], steps[-1]["speaker"]) == (0.2, None)
    refused(put(api, line, text="late"), 404)

    now = steps.pop()
    for wanted in reversed(steps):
        now = ok(undo(api, now))
        assert all(now[name] == wanted[name] for name in now.keys() - {"etag"})
        assert_totals_are_right(store)
    refused(undo(api, line), 409)
    assert lines(api) == list(heard.values()) and ok(api.get(f"{P}/utterances/{line['id']}"))["text"] is None
    assert line["id"] in [own["id"] for own in queue(api)] and not corpus(store).biased
    history = read(api, line, "history")["items"]
    assert [own["action"] for own in history] == ["corrected", "marked", "corrected", *3 * ["undid"]]
    assert items(api, f"{P}/corrections", limit=4) == history[::-1]


def test_marks_and_speakers_survive_the_same_upload_again(api, store, work, clips, heard):
    seed = lines(api, origin="human")
    ok(put(api, heard[2], mark="other-language"))
    ok(put(api, seed[0], text="mended", speaker="Cé"))
    ok(put(api, seed[1], text="moved", start=0.3))
    before = corpus(store)
    assert len(before.pool) == 5 and not before.biased
    assert {(own.text, own.speaker) for own in before.seed} == {("mended", "Cé"), ("moved", "Ben/2")}
    pretend.fill(api, clips)
    work()
    assert corpus(store) == before
    assert [own["action"] for own in read(api, seed[0], "history")["items"]] == ["uploaded", "corrected"]
    assert read(api, heard[2])["mark"] == "other-language" and len(lines(api)) == 5


def test_a_line_of_dev_stays_in_dev_through_a_mark(api, store, work, clips, filled):
    upload(api, "dev", [clips[8], ("8.txt", b"eight")])
    work()
    [line] = items(api, f"{P}/utterances", role="dev")
    for body in ({"mark": "not-speech"}, {"mark": "other-language", "start": 0.1}, {"text": "acht"}):
        line = ok(put(api, line, **body))
    assert [own.text for own in corpus(store).dev] == ["acht"]


def test_a_bad_correction_changes_nothing(api, heard):
    for body in (
        {},
        {"text": " "},
        {"text": "a", "mark": "not-speech"},
        {"text": "a\x07"},
        {"text": "a", "end": 500},
        {"text": "a", "start": 1, "end": 0.5},
        {"text": "a", "origin": "human"},
    ):
        refused(put(api, heard[2], **body), 422)
    refused(put(api, {"id": 999}, text="a"), 404)
    assert lines(api) == list(heard.values())


def test_of_corrections_that_come_at_once_with_one_etag_one_is_taken(api, store, heard):
    etag = {"If-Match": read(api, heard[6])["etag"]}
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(lambda text: put(api, heard[6], etag, text=text), "abcd"))
        given = threads.map(lambda name: queue(api, limit=1, reviewer=name)[0]["id"], "abcd")
        assert len(set(given)) == 4
    assert sorted(own.status_code for own in answers) == [200, 412, 412, 412]
    assert_totals_are_right(store)


def test_a_correction_made_while_a_round_runs_stands_and_waits_for_the_next(api, store, work, heard):
    start_round(api)
    work(2)
    moved = ok(put(api, heard[6], text="fixed", start=0.2))
    work()
    assert [own["text"] for own in lines(api, selected=True)] == ["heard5", "heard7", "fixed"]
    assert ok(api.get(f"{P}/overview"))["unlearned_seconds"] == pytest.approx(moved["end"] - 0.2)
    assert len(queue(api)) == 5
    assert_totals_are_right(store)


def test_only_lines_that_the_audit_drew_are_measured(api, heard):
    audit = queue(api)[-1]
    for line in heard.values():
        if line["id"] != audit["id"]:
            ok(put(api, line, text="all wrong"))
    assert ok(api.get(f"{P}/audit")) == {"current": None, "overall": None, "items": []}

    def measured():
        current = ok(api.get(f"{P}/audit"))["current"]
        return current and (current["words"], current["measured"], current["predicted"], current["promised"])

    ok(put(api, audit, text=audit["text"].upper() + " more"))
    assert measured() == (2, 0.5, pytest.approx(1 - audit["confidence"]), 0.1)
    ok(api.put(f"{P}/max-error", json={"max_error": 0.3}))
    assert measured() is None and ok(api.get(f"{P}/audit"))["overall"]["promised"] == 0.1
    ok(api.put(f"{P}/max-error", json={"max_error": 0.1}))
    moved = ok(put(api, audit, text=audit["text"], start=0.1))
    assert measured()[:2] == (1, 0)
    ok(undo(api, ok(undo(api, moved))))
    assert measured() is None


def test_with_no_model_the_first_set_takes_speakers_in_turn_and_may_be_held_out(api, store, filled):
    first = queue(api)
    assert {(line["text"], line["purpose"]) for line in first} == {("", "variety")}
    assert len(first) == 6 and len({line["speaker"] for line in first[:3]}) == 2
    ok(put(api, first[0], text="typed"))
    assert len(corpus(store).seed) == 3 and not corpus(store).biased
    assert [line["text"] for line in lines(api)] == ["typed"]


def test_with_no_calibration_the_queue_first_draws_lines_by_lot(api, store, work, filled, monkeypatch):
    monkeypatch.setattr(pretend, "PROMISE", pretend.Promise((), (), 0, 1))
    seed_seconds = ok(api.get(P))["seed"]["seconds"]
    monkeypatch.setattr(review_queue, "CALIBRATION_SECONDS", seed_seconds + 0.1)
    start_round(api)
    work()
    overview = ok(api.get(f"{P}/overview"))
    assert (overview["advice"]["action"], overview["max_error"]) == ("calibrate", None)
    drawn, ranked = queue(api, limit=2, reviewer="a name that is then changed")
    assert not drawn["calibrated"] and not ok(api.get(f"{P}/promise"))["is_calibrated"]
    assert (drawn["purpose"], ranked["purpose"]) == ("calibration", "gain")
    ok(put(api, ranked, text="ranked"))
    assert ok(api.get(f"{P}/overview"))["advice"]["action"] == "calibrate"
    ok(put(api, drawn, text="drawn"))
    assert ok(api.get(f"{P}/overview"))["advice"]["action"] == "start-round"
    frozen = corpus(store)
    assert not frozen.dev and [own.text for own in frozen.seed if own.span in frozen.biased] == ["ranked"]


def test_corrections_teach_the_next_round_and_are_never_held_out(api, store, heard, tmp_path):
    def prepared():
        call = prepare(artifacts.save(store.blobs, Corpus, corpus(store)), True, None).call
        done = execute(call, Workspace(store.blobs, tmp_path, 10**8, 1, lambda _: None))
        return artifacts.load(store.blobs, Corpus, done.value["transcribed"])

    before = prepared()
    for line in heard.values():
        ok(put(api, line, text="Novel words"))
    after = prepared()
    assert before.dev and after.dev == before.dev and len(after.seed) == len(before.seed) + len(heard)
    language = language_of(after, store.blobs, 2)
    assert "novel" in language.lexicon.pronunciations and "novel" in language.model.ids


def test_advice_follows_the_project(api, store, work, clips, monkeypatch):
    def action():
        return ok(api.get(f"{P}/overview"))["advice"]["action"]

    pretend.pretend_rounds(monkeypatch, store.blobs)
    seen = [action()]
    for step in (lambda: pretend.fill(api, clips), work, lambda: (start_round(api), work())):
        step()
        seen.append(action())
    for line in lines(api, selected=False):
        ok(put(api, line, text="fixed"))
        seen.append(action())
    assert seen == ["upload", "wait", "transcribe", "review", "start-round", "start-round", "export"]


def test_a_round_of_the_last_release_gets_its_queue_and_hours(api, store, heard, tmp_path, new_urls):
    old = open_store(Settings(home=tmp_path / "old", api_key=KEY, **new_urls()))
    migrate(old.engine, "0005")
    with store.engine.connect() as source, for_writing(old.engine).begin() as target:
        tables = MetaData()
        tables.reflect(target)
        for own in tables.sorted_tables:
            if own.name not in ("alembic_version", "installation"):
                for row in source.execute(select(own).order_by(*own.primary_key)).mappings():
                    target.execute(insert(own).values(**row))
    old.blobs.put(b"in use")
    old.prepare()
    with TestClient(create_app(old, "127.0.0.1"), "http://localhost", headers=AUTHORIZED) as migrated:
        assert lines(migrated) == lines(api) and queue(migrated) == queue(api)
        assert ok(migrated.get(f"{P}/overview")) == ok(api.get(f"{P}/overview"))
    old.engine.dispose()


def test_what_new_boundaries_leave_over_is_asked_for_in_the_end(api, heard):
    longest = max(heard.values(), key=lambda line: line["end"])
    for line in queue(api):
        ok(put(api, line, text="fixed", **({"end": 0.5} if line["id"] == longest["id"] else {})))
    [rest] = queue(api)
    assert (rest["start"], rest["end"], rest["text"]) == (0.5, longest["end"], "")


def test_a_queue_that_is_worked_through_draws_a_new_sample(api, work, filled, monkeypatch):
    monkeypatch.setattr(review_queue, "SAMPLE", 3)
    monkeypatch.setattr(review_queue, "_MOST_CORRECTIONS", 2)
    start_round(api)
    work()
    assert len(queue(api)) == 3
    while found := queue(api, limit=1):
        ok(put(api, found[0], text="fixed"))
    assert ok(api.get(P))["pool"]["utterances"] == 0


def test_deleting_a_recording_takes_its_corrections(api, store, heard):
    line = queue(api)[-1]
    ok(put(api, line, text="secret"))
    ok(api.delete(f"{P}/recordings/{line['recording_id']}"))
    with store.reading() as session:
        for rows in (CorrectionRow, AuditRow, HoldRow, AskRow):
            assert not session.scalar(select(func.count()).where(rows.utterance_id == line["id"]))
    assert len(queue(api)) == 5


def test_a_blind_correction_says_what_it_replaced_and_loses_none_of_it(api, heard):
    line = heard[4]
    assert ok(put(api, line, text="first", speaker="Cé"))["replaced"] is None
    assert ok(put(api, line, text="second"))["replaced"]["text"] == "first"  # Others may have the same key.
    assert ok(put(api, line, text="third", reviewer="Ana"))["replaced"]["text"] == "second"
    assert ok(put(api, line, text="fourth", reviewer="Ana"))["replaced"] is None
    other = new_key(api, "editor", "p")
    assert ok(put(api, line, other, mark="not-speech", speaker=""))["replaced"]["reviewer"] == "Ana"
    restored = ok(undo(api, line, other))
    assert (restored["text"], restored["speaker"]) == ("fourth", "Cé")

    [held] = queue(api, limit=1)
    for text in ("one", "two"):
        ok(put(api, held, text=text))
    ok(undo(api, held))
    assert ok(put(api, held, text="three"))["replaced"]["text"] == "one"


def test_a_correction_whose_answer_was_lost_can_be_sent_again(api, heard):
    etag = {"If-Match": read(api, heard[4])["etag"]}
    assert ok(put(api, heard[4], etag, text="once")) == ok(put(api, heard[4], etag, text="once"))
    refused(put(api, heard[4], etag, text="once", speaker="Cé"), 412)
    refused(put(api, heard[4], etag, text="once", reviewer="Ana"), 412)
    assert len(read(api, heard[4], "history")["items"]) == 1
    etag, typed = {"If-Match": read(api, heard[4])["etag"]}, {"text": "twice", "speaker": "Ce\u0301"}
    assert ok(put(api, heard[4], etag, **typed)) == ok(put(api, heard[4], etag, **typed))


def test_the_project_takes_changes_while_its_queue_is_ranked(api, store, work, clips, heard, monkeypatch):
    def change_meanwhile(*arguments):
        monkeypatch.undo()
        ok(api.delete(f"{P}/recordings/{heard[2]['recording_id']}"))
        ok(put(api, heard[3], text="fixed"))
        upload(api, "pool", clips[9:10])
        work()
        return review_queue.review_order(*arguments)

    upload(api, "pool", clips[8:9])
    work()
    monkeypatch.setattr(review_queue, "review_order", change_meanwhile)
    assert sorted(map(number, queue(api))) == [4, 5, 6, 7, 8]
    assert sorted(map(number, queue(api))) == [4, 5, 6, 7, 8, 9]
    assert_totals_are_right(store)


def test_a_batch_that_moves_and_renames_lines_keeps_the_totals(api, store, work, clips, heard):
    rows = [clips[6][0], "Cé", "six"], [clips[7][0], "Cé", ""], [clips[8][0], "Ada", "eight"]
    upload(api, "dev", [*clips[6:9], table(["file_name", "speaker", "transcription"], *rows)])
    work()
    assert ok(api.get(P))["dev"]["utterances"] == 2
    assert_totals_are_right(store)
