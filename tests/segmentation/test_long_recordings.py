"""Long recordings as users give them: to `run`, `transcribe` and `align`."""

import json

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from typer.testing import CliRunner

from gleaner.main import app
from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.folder_blobs import FolderBlobs
from gleaner_engine.recipes.segmenting_parameters import SegmentingParameters
from gleaner_engine.segmentation.passages import find_passages
from tests.corpus.annotations import eaf
from tests.corpus.sounds import wav, write_files
from tests.segmentation.joined import clips_of, joined

UNSAID = "neniu diris tiun frazon laŭte"


def gleaner(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--threads", "1"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def lines_of(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture(scope="module")
def clips(speech_corpus):
    return clips_of(speech_corpus / "seed")


@pytest.fixture(scope="module")
def ran(speech_corpus, clips, tmp_path_factory):
    """The only seed is one recording, whose transcript lacks one sentence and has one too many."""
    folder = tmp_path_factory.mktemp("long")
    texts = [text for _, text, _ in clips]
    files = {
        "seed/long.wav": wav(joined(clips)[0]),
        "seed/long.txt": "\n".join([*texts[:5], *texts[6:20], UNSAID, *texts[20:]]),
        "pool/fluent.wav": wav(joined(clips[:24], pause=0.1)[0]),
        "pool/quiet.wav": wav(np.zeros(40 * 16_000)),
    }
    write_files(folder, files)
    given = ["--seed", folder / "seed", "--pool", folder / "pool", "--out", folder / "out"]
    gleaner("run", *given, "--dev", speech_corpus / "dev", "--recipe", "hmm", "--rounds", 0)
    return folder


def check_transcript(lines, clips):
    heard, truth = " ".join(line["text"] for line in lines), " ".join(text for _, text, _ in clips)
    assert Levenshtein.distance(heard, truth) < 0.1 * len(truth)
    times = [time for line in lines for time in (line["start"], line["end"])]
    assert times == sorted(times)


def test_an_untimed_transcript_is_enough_to_train_on(ran, clips):
    *lines, untranscribed = lines_of((ran / "out/pool.jsonl").read_text(encoding="utf-8"))
    check_transcript(lines, clips[:24])
    assert untranscribed["audio"] == "long.wav"
    assert Levenshtein.normalized_distance(untranscribed["text"], clips[5][1]) < 0.3
    result = CliRunner().invoke(
        app, ["export", str(ran / "out"), "--format", "csv", "--include", "all", "--out", str(ran / "table")]
    )
    assert result.exit_code == 0, result.output
    assert 3 < len(lines) < 15 and max(line["end"] - line["start"] for line in lines) < 20
    warnings = {
        own["file"]: own["reason"] for own in json.loads((ran / "out/report.json").read_bytes())["warnings"]
    }
    assert UNSAID in warnings["long.wav"] and "No speech" in warnings["quiet.wav"]


def test_pauses_between_annotations_get_no_line_but_speech_there_does(ran, clips, tmp_path):
    samples, times = joined(clips[:8], pause=1.5)
    said = [
        (round(1000 * a), round(1000 * b), text) for (a, b), (_, text, _) in zip(times, clips, strict=False)
    ]
    start_ms, end_ms, _ = said.pop(3)
    write_files(
        tmp_path / "pool", {"a.wav": wav(samples), "a.eaf": eaf(("Ana", said, {"PARTICIPANT": "Ana"}))}
    )
    given = ["--source", ran / "out/final.model", "--pool", tmp_path / "pool", "--out", tmp_path / "out"]
    gleaner("run", *given, "--recipe", "hmm", "--rounds", 0)
    lines = lines_of((tmp_path / "out/pool.jsonl").read_text(encoding="utf-8"))
    [gap] = [line for line in lines if not line["speaker"]]
    assert len(lines) == 8 and gap["start"] < start_ms / 1000 < end_ms / 1000 < gap["end"]
    assert json.loads((tmp_path / "out/report.json").read_bytes())["warnings"] == []


def test_transcribe_segments_as_it_is_told(ran, clips):
    whole, short = (
        lines_of(gleaner("transcribe", ran / "out/final.model", ran / "pool", *settings).stdout)
        for settings in ([], ["--set", "segment_seconds=1", "--set", "segment_words=2"])
    )
    for lines in (whole, short):
        check_transcript(lines, clips[:24])
    assert len(whole) < 15 and len(short) >= 20


def test_align_times_the_words_of_a_long_recording(ran, clips):
    result = gleaner("align", ran / "out/final.model", ran / "seed")
    lines, (_, times) = lines_of(result.stdout), joined(clips)
    said = {(text, own) for (_, text, _), own in zip(clips, times, strict=True)}
    assert len(lines) > 0.85 * len(clips) and UNSAID in result.stderr
    for line in lines:
        first, last = line["words"][0]["start"], line["words"][-1]["end"]
        assert any(
            line["text"] == text and start - 0.1 < first < last < end + 0.1 for text, (start, end) in said
        )
        for word in line["words"]:
            phones = word["phones"]
            assert "".join(phone["phone"] for phone in phones) == word["word"]
            assert [word["start"], *(own["end"] for own in phones)] == [
                *(own["start"] for own in phones),
                word["end"],
            ]


def test_align_takes_new_words_and_names_what_can_not_fit(ran, clips, tmp_path):
    _, text, samples = clips[0]
    files = {"a.wav": wav(samples), "a.txt": f"{text}n", "b.wav": wav(samples[:16_000]), "b.txt": "a" * 35}
    result = gleaner("align", ran / "out/final.model", write_files(tmp_path, files))
    new, crammed = lines_of(result.stdout)
    assert [phone["phone"] for phone in new["words"][-1]["phones"]] == [*text.split()[-1], "n"]
    assert crammed["words"] == [] and "b.wav" in result.stderr


def passages(tmp_path, *channels, channel=0, speaker=None):
    blobs = FolderBlobs(tmp_path / "blobs")
    span = Span(blobs.put(wav(*channels)), channel, 0, len(channels[0]) // 16, alone=len(channels) > 1)
    cache = FeatureCache(blobs, tmp_path / "cache", 10**9)
    [found] = find_passages(
        [Utterance(span, "a.wav", speaker)], cache, SegmentingParameters(), 1, lambda _: None
    )
    return found


@pytest.mark.parametrize("gain", [1, 0.01])
def test_speech_and_speakers_are_found_at_any_level(tmp_path, clips, gain):
    two = [clip for clip in clips if clip[0] in ("f2", "m1")]
    samples, times = joined(two)
    found = passages(tmp_path, gain * samples)
    assert len(found) == len(two)
    for own, (start, end) in zip(found, times, strict=True):
        assert (
            start - 0.4
            < own.span.start_ms / 1000
            < start + 0.3
            < end - 0.4
            < own.span.end_ms / 1000
            < end + 0.4
        )
    assert (
        len({own.speaker for own in found})
        == len({(a.speaker, b[0]) for a, b in zip(found, two, strict=True)})
        == 2
    )


def test_speech_that_never_pauses_is_cut_and_none_is_lost(tmp_path, clips):
    samples = np.concatenate([samples[6000:-6000] for _, _, samples in clips])
    found = passages(tmp_path, samples, speaker="ana")
    assert max(own.span.seconds for own in found) <= 30 and {own.speaker for own in found} == {"ana"}
    assert sum(own.span.seconds for own in found) == pytest.approx(len(samples) / 16_000, abs=0.5)


def test_a_voice_that_leaks_into_the_other_channel_is_heard_once(tmp_path, clips):
    samples, times = joined(clips[:12])
    is_left = np.searchsorted([end for _, end in times], np.arange(len(samples)) / 16_000) % 2 == 0
    sides = samples * np.where(is_left, 1, 0.2), samples * np.where(is_left, 0.2, 1)
    for channel in (0, 1):
        middles = [
            (own.span.start_ms + own.span.end_ms) / 2000
            for own in passages(tmp_path, *sides, channel=channel)
        ]
        assert middles == pytest.approx([sum(own) / 2 for own in times[channel::2]], abs=0.4)
