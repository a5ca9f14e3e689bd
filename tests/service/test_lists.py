"""Pages and their filters, and audio."""

import io
import itertools
import wave

import pytest

from gleaner_service import transcripts
from tests.service.client import items, lines, ok, refused, start_round, upload
from tests.service.pretend import fill, pretend_rounds

P = "/v1/projects/p"


@pytest.fixture
def batches(api, work, store, clips, monkeypatch):
    pretend_rounds(monkeypatch, store.blobs)
    ids = fill(api, clips)
    start_round(api)
    work()
    return ids


def numbers(found):
    return sorted(int(own["audio"].split(".")[0]) for own in found)


@pytest.mark.parametrize("few", [1, 1000])
def test_any_filters_together_give_the_lines_that_pass_each(api, batches, monkeypatch, few):
    monkeypatch.setattr(transcripts, "FEW", few)
    every = lines(api)
    filters = [
        ({"min_confidence": 0.4}, lambda line: line["confidence"] >= 0.4),
        ({"max_confidence": 0.6}, lambda line: line["confidence"] <= 0.6),
        ({"speaker": "Ada"}, lambda line: line["speaker"] == "Ada"),
        ({"batch": batches[1]}, lambda line: numbers([line])[0] < 5),
        ({"recording": every[2]["recording_id"]}, lambda line: line == every[2]),
    ]
    selections = [
        ({}, lambda line: True),
        ({"selected": True}, lambda line: line["selected"]),
        ({"selected": False}, lambda line: not line["selected"]),
        ({"selected": True, "level": "word"}, lambda line: line["selected"] or line["words"][0]["selected"]),
    ]
    for selection, pair in itertools.product(selections, itertools.combinations_with_replacement(filters, 2)):
        queries, checks = zip(selection, *pair, strict=True)
        expected = [line for line in every if all(check(line) for check in checks)]
        assert lines(api, limit=3, **queries[0] | queries[1] | queries[2]) == expected


def test_peoples_lines_are_those_of_the_seed_and_dev(api, work, clips, batches):
    upload(api, "dev", [clips[8], ("metadata.csv", f"file_name,transcription\n{clips[8][0]},Wa!".encode())])
    work()
    human = lines(api, origin="human", limit=1)
    assert [(line["text"], line["origin"], line["model_id"]) for line in human] == [
        (text, "human", None) for text in ("typeda", "typedb", "Wa!")
    ]
    assert numbers(lines(api, origin="human", speaker="Ada", selected=True)) == [0]
    assert lines(api, origin="human", selected=False) == lines(api, origin="human", max_confidence=0.9) == []


def test_recordings_utterances_speakers_and_jobs_are_paged_filtered_and_read(api, batches):
    for kind in ("recordings", "utterances"):
        every = items(api, f"{P}/{kind}", limit=3)
        assert numbers(every) == list(range(8)) and ok(api.get(f"{P}/{kind}/{every[3]['id']}")) == every[3]
        assert numbers(items(api, f"{P}/{kind}", batch=batches[2], limit=2)) == [5, 6, 7]
        assert numbers(items(api, f"{P}/{kind}", speaker="Ada", limit=3)) == [0, 2, 4, 6]
        assert numbers(items(api, f"{P}/{kind}", speaker="Ada", batch=batches[1])) == [2, 4]
    assert [own["text"] for own in items(api, f"{P}/utterances", role="seed")] == ["typeda", "typedb"]
    speakers = items(api, f"{P}/speakers", limit=1)
    assert [(own["name"], own["seed"]["utterances"], own["pool"]["utterances"]) for own in speakers] == [
        ("Ada", 1, 3),
        ("Ben/2", 1, 3),
    ]
    assert ok(api.get(f"{P}/speakers/Ben%2F2")) == speakers[1]
    assert sum(own["pool"]["seconds"] for own in speakers) == pytest.approx(ok(api.get(P))["pool"]["seconds"])
    waiting = start_round(api)
    assert [own["id"] for own in items(api, f"{P}/batches", limit=2)] == list(batches)[::-1]
    assert [own["id"] for own in items(api, f"{P}/jobs", state="queued")] == [waiting]
    assert len(items(api, f"{P}/rounds", state="succeeded")) == 1


def test_audio_comes_whole_or_in_the_range_asked_for(api, work, clips):
    upload(api, "pool", [('día "1"/<b>.html.wav', audio := clips[0][1])])
    work()
    url, size = f"{P}/recordings/1/audio", len(audio)
    whole = api.get(url)
    assert (whole.content, whole.headers["content-type"]) == (audio, "audio/wav")
    assert whole.headers["content-disposition"].startswith('attachment; filename="%3Cb%3E.html.wav"')
    for asked, start, end in [
        ("0-0", 0, 1),
        ("10-", 10, size),
        ("-7", size - 7, size),
        ("5-99999999", 5, size),
    ]:
        part = api.get(url, headers={"Range": f"bytes={asked}", "If-Range": whole.headers["etag"]})
        assert (part.status_code, part.content) == (206, audio[start:end])
        assert part.headers["content-range"] == f"bytes {start}-{end - 1}/{size}"
    for ignored in (
        {"Range": "bytes=9-1"},
        {"Range": "bytes=0-1,5-6"},
        {"Range": "bytes=0-1", "If-Range": '"x"'},
    ):
        assert api.get(url, headers=ignored).content == audio
    assert api.head(url).headers["content-length"] == str(size)
    past = api.get(url, headers={"Range": f"bytes={size}-"})
    assert refused(past, 416) and past.headers["content-range"] == f"bytes */{size}"
    with wave.open(io.BytesIO(api.get(f"{P}/utterances/1/audio").content)) as clip:
        assert clip.getnframes() == round(16_000 * ok(api.get(f"{P}/utterances/1"))["end"])
