"""Other recognisers' output, in each form that they write it."""

import json

import pytest

from gleaner_engine import artifacts
from gleaner_engine.corpus.hypotheses import GivenSystem, KnownRecording, read_given, save_systems
from gleaner_engine.corpus.hypothesis_files import Said
from gleaner_engine.corpus.normalising import normalise
from gleaner_engine.folder_blobs import FolderBlobs

NAMES = ["day 1/a b.wav", "c.flac", "x/twin.wav", "y/twin.wav"]
KNOWN = [KnownRecording(name, str(number) * 64, 9000) for number, name in enumerate(NAMES)]
WORDS = [
    {"word": "Où", "start": 0.5, "end": 0.75},
    {"word": "ça", "start": 1, "end": 1.5, "probability": 0.25},
]


def read(tmp_path, files):
    for name, content in files.items():
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_text(text, encoding="utf-8")
    transcripts, rejected = read_given(tmp_path, tmp_path, lambda _: KNOWN)
    return transcripts, " ".join(own.reason for own in rejected)


@pytest.mark.parametrize(
    "files",
    [
        {"h.ctm": ";; a comment\na b 1 0.50 0.25 Où\n\na b 1 1.00 0.50 ça 0.25\n"},
        {"h.CTM": "\ufeffA B.wav\tA\t1\t0,5\tça\t25\tlex\r\nA B.wav\tA\t0,5\t0,25\tOù\tNA\r\n"},
        {"ctm": "C:\\talk\\day 1\\a b.mp3 0 0.5 0.25 Où\nC:\\talk\\day 1\\a b.mp3 0 1 0.5 ça 0.25"},
        {"pool.jsonl": {"audio": "day 1/a b.wav", "channel": 0, "start": 0, "text": "", "words": WORDS}},
        {"a b.json": {"text": "Où ça", "segments": [{"words": WORDS[:1]}, {"words": WORDS[1:]}]}},
    ],
)
def test_each_form_gives_the_same_timed_words(tmp_path, files):
    [transcript], reasons = read(tmp_path, files)
    assert (transcript.recording, reasons) == (KNOWN[0].digest, "")
    assert transcript.said == (Said("Où", 0, 500, 750, None), Said("ça", 0, 1000, 1500, 0.25))


def test_a_line_without_times_fills_its_recording_and_a_prediction_beats_the_truth_beside_it(tmp_path):
    [transcript], _ = read(
        tmp_path, {"h.json": [{"audio_filepath": "c", "text": "true", "pred_text": "a b"}]}
    )
    assert transcript.said == (Said("a b", 0, 0, 9000, None),)


@pytest.mark.parametrize(("sure", "unsure"), [("1", "0.005"), ("100", "0.5"), ("0", "-5.3")])
def test_confidences_are_read_on_their_files_own_scale(tmp_path, sure, unsure):
    [transcript], _ = read(tmp_path, {"h.ctm": f"c 1 0 1 a {sure}\nc 1 1 1 b {unsure}"})
    assert [own.confidence for own in transcript.said] == pytest.approx([1, 0.005], abs=1e-4)


def test_a_negative_confidence_among_probabilities_stands_for_none(tmp_path):
    [transcript], _ = read(tmp_path, {"h.ctm": "c 1 0 1 a 0.4\nc 1 1 1 b -1"})
    assert [own.confidence for own in transcript.said] == [0.4, None]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("h.ctm", "c 1 0.5 word", "At line 1, the fields are not"),
        ("h.ctm", "", "It is empty"),
        ("h.ctm", "gone 1 0 1 word", "isn't here. Give the audio first"),
        ("h.ctm", "twin 1 0 1 word", "Several recordings"),
        ("h.ctm", "c 1 50000 300 word", "Times are seconds"),
        ("h.jsonl", '{"audio": "c", "text": "a b", "end": 60}', "whose words have no times"),
        ("h.txt", "c word", ".ctm, .jsonl and .json"),
        ("h.jsonl", '{"audio": "c", "text": "a", "start": 2, "end": 1}', "ends before it starts"),
        ("h.jsonl", '{"audio": "c", "text": "a", "start": NaN}', "is not a time"),
        ("h.jsonl", '{"audio": "c", "words": 7}', "wrong type"),
        ("h.jsonl", '{"text": "a"}', "no `audio`"),
    ],
)
def test_what_cannot_be_used_is_refused_with_its_cause(tmp_path, name, content, cause):
    transcripts, reasons = read(tmp_path, {name: content})
    assert not transcripts and cause in reasons


def test_files_are_one_system_until_two_speak_of_one_recording(tmp_path):
    files = {
        "a-dev.ctm": "c 1 0 1 One,",
        "a-pool.ctm": "a b 1 0 1 <sil>\nbad\na b 1 1 1 two",
        "b.ctm": "c 1 0 1 x",
    }
    transcripts, reasons = read(tmp_path, files)
    assert "left out, and the rest taken: 2." in reasons
    blobs = FolderBlobs(tmp_path / "blobs")
    systems = [
        artifacts.load(blobs, GivenSystem, own) for own in save_systems(blobs, transcripts[::-1], normalise)
    ]
    words = [[said.text for own in system.transcripts for said in own.said] for system in systems]
    assert words == [["one", "two"], ["x"]]
