"""Export jobs, and exports that are uploaded again."""

import csv
import io
import zipfile
from dataclasses import replace

from sqlalchemy import select

from gleaner_engine import artifacts
from gleaner_engine.blobs import digest_of
from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.recipes.outcome import Cut
from gleaner_engine.segmentation.as_typed import letters_digest
from gleaner_store.tables.corpus import UtteranceRow
from gleaner_store.totals import recount
from gleaner_workers.cuts import replace_wholes
from tests.corpus.sounds import clip
from tests.service.client import files_of, job, lines, ok, refused, start_round, table, upload, zipped

EXPORTS = "/v1/projects/p/exports"


def export(api, work, form, **options):
    job_id = ok(api.post(EXPORTS, json={"format": form, **options}), 202)["job"]["id"]
    work()
    assert job(api, job_id)["state"] == "succeeded", job(api, job_id)["error"]
    with zipfile.ZipFile(io.BytesIO(api.get(f"{EXPORTS}/{job_id}/file").content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rows(files):
    return list(csv.DictReader(io.StringIO(files["transcripts.csv"].decode("utf-8-sig"), newline="")))


def test_an_export_waits_for_its_batch_and_can_be_deleted(api, work):
    upload(
        api,
        "seed",
        [("a.wav", clip(0)), table(("file_name", "transcription", "village"), ("a.wav", "Jes, =ja!", "Ŭo"))],
    )
    export_id = ok(api.post(EXPORTS, json={"format": "csv", "include": "human"}), 202)["job"]["id"]
    assert "until it has succeeded" in refused(api.get(f"{EXPORTS}/{export_id}/file"), 409)
    files = export(api, work, "csv")
    assert files["a.wav"] == clip(0)
    assert [(own["transcription"], own["origin"], own["village"]) for own in rows(files)] == [
        ("Jes, =ja!", "human", "Ŭo")
    ]
    assert [own["human_lines"] for own in ok(api.get(EXPORTS))["items"]] == [1, 1]
    assert api.delete(f"{EXPORTS}/{export_id}").status_code == 204
    refused(api.get(f"{EXPORTS}/{export_id}"), 404)

    (recording,) = ok(api.get("/v1/projects/p/recordings"))["items"]
    assert ok(api.delete(f"/v1/projects/p/recordings/{recording['id']}"))["exports"] == 1
    assert ok(api.get(EXPORTS))["items"] == []


def test_what_cannot_be_exported_is_explained(api, work):
    assert "audio" in refused(api.post(EXPORTS, json={"format": "kaldi", "audio": False}), 422)
    job_id = ok(api.post(EXPORTS, json={"format": "elan"}), 202)["job"]["id"]
    work()
    assert "nothing to export" in job(api, job_id)["error"]


def test_an_export_comes_back_unchanged_and_then_corrected(api, work, speech_corpus, clips):
    for role in ("seed", "dev"):
        upload(api, role, files_of(speech_corpus / role))
    upload(api, "pool", clips[:12])
    start_round(api, rounds=0)
    before = rows(export(api, work, "csv", include="all", audio=False))
    selected = [own for own in rows(export(api, work, "csv", max_error=0.5)) if own["origin"] == "machine"]
    assert selected and sorted(own["transcription"] for own in selected) == sorted(
        own["text"] for own in lines(api, selected=True, max_error=0.5)
    )
    for form in ("elan", "textgrid", "srt", "vtt", "csv", "kaldi", "nemo", "lhotse", "huggingface"):
        batch = upload(api, "seed", [("back.zip", zipped(export(api, work, form, include="all").items()))])
        work()
        result = job(api, batch)["result"]
        assert (form, result["rejected"], result["added"], result["updated"]) == (form, [], 0, 0)
    assert rows(export(api, work, "csv", include="all", audio=False)) == before

    line = next(own for own in before if own["origin"] == "machine")
    name = line["file_name"].rpartition(".")[0] + ".eaf"
    eaf = export(api, work, "elan", include="all")[name]
    upload(api, "seed", [(name, eaf.replace(line["transcription"].encode(), b"Tute alia."))])
    after = rows(export(api, work, "csv", include="all", audio=False))
    assert [(own["transcription"], own["origin"]) for own in after if own not in before] == [
        ("Tute alia.", "human")
    ]
    assert len(after) == len(before)
    assert export(api, work, "elan", include="all")[name].count(b"Tute alia.") == 1


def test_a_cut_transcript_goes_out_whole_until_a_piece_is_corrected(api, store, work):
    upload(api, "seed", [("a.wav", clip(0, 40)), ("a.txt", b"Unu, du. Tri.")])
    work()
    with store.writing() as session:
        whole = session.scalars(select(UtteranceRow)).one()
        cut = Cut(span := Span(digest_of(clip(0, 40)), 0, 0, 40_000), "", 0.7, letters_digest("unu du tri"))
        assert (whole.start_ms, whole.end_ms) == (span.start_ms, span.end_ms)
        place = {name: getattr(whole, name) for name in ("project_id", "batch_id", "recording_id", "channel")}
        session.add(piece := UtteranceRow(**place, start_ms=0, end_ms=9000, extras={}))
        session.add(other := UtteranceRow(**place, start_ms=9000, end_ms=12_000, extras={}))
        pieces = [
            Utterance(replace(span, end_ms=9000), "a.wav", None, "unu"),
            Utterance(replace(span, start_ms=9000, end_ms=12_000), "a.wav", None, "du"),
        ]
        cut = replace(cut, pieces=artifacts.save(store.blobs, list[Utterance], pieces))
        replace_wholes(session, store.blobs, whole.project_id, [cut])
        recount(session, whole.project_id)
    assert piece.role == "seed"
    assert [own["transcription"] for own in rows(export(api, work, "csv"))] == ["Unu, du. Tri."]
    ok(api.put(f"/v1/utterances/{other.id}/transcript", json={"mark": "not-speech"}))
    assert [own["transcription"] for own in rows(export(api, work, "csv"))] == ["Unu,"]
    ok(api.post(f"/v1/utterances/{other.id}/undo"))
    ok(api.put(f"/v1/utterances/{piece.id}/transcript", json={"text": "Uno"}))
    assert [own["transcription"] for own in rows(export(api, work, "csv"))] == ["Uno", "du."]


def test_an_annotation_that_was_taken_for_a_pause_returns_with_a_speaker(api, store, work):
    def pool_speakers(speaker):
        row = f"file_name,start,end,speaker\na.wav,1,3,{speaker}\n"
        upload(api, "pool", [("a.wav", clip(0, 5)), ("metadata.csv", row.encode())])
        work()
        with store.reading() as session:
            return session.scalars(select(UtteranceRow.speaker).filter_by(role="pool", start_ms=1000)).all()

    assert pool_speakers("") == [None]
    with store.writing() as session:
        span = Span(digest_of(clip(0, 5)), 0, 1000, 3000)
        replace_wholes(session, store.blobs, 1, [Cut(span, artifacts.save(store.blobs, list[Utterance], []))])
        recount(session, 1)
    assert pool_speakers("") == []
    assert pool_speakers("Ana") == ["Ana"]
