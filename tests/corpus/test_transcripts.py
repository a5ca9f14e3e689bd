"""Subtitles, manifests, Kaldi folders, timed tables and plain text beside the audio."""

import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gleaner_engine.corpus.assembly import standing
from gleaner_engine.corpus.marks import mark_of
from gleaner_engine.corpus.reader import files_to_send
from gleaner_engine.corpus.spans import SLACK_MS, Coverage, overlapped
from gleaner_engine.corpus.utterance import Span
from tests.corpus.annotations import eaf, part, reasons, spans
from tests.corpus.sounds import clip, write_files

AUDIO = {"clips/a.wav": clip(1, 6)}
EXPECTED = [(500, 2000, "Ana", "ngá yé"), (2200, 4000, "Bo", "wa bea")]


def jsonl(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


RECORDING = {"id": "r", "sources": [{"type": "file", "channels": [0], "source": "/data/clips/a.wav"}]}
SUPERVISIONS = [
    {"id": "1", "recording_id": "r", "start": 0.5, "duration": 1.5, "text": "Ngá yé", "speaker": "Ana"},
    {"id": "2", "recording_id": "r", "start": 2.2, "duration": 1.8, "text": "wa bea", "speaker": "Bo"},
]
NEMO = [
    {"audio_filepath": "clips/a.wav", "offset": own["start"]} | {key: own[key] for key in list(own)[3:]}
    for own in SUPERVISIONS
]
KALDI = {
    "data/wav.scp": "r clips/a.wav\n",
    "data/segments": "1 r 0.5 2\n2\tr\t2.2\t4.0\n",
    "data/text": "1 Ngá yé\r\n\r\n2 wa bea",
    "data/utt2spk": "1 Ana\n2 Bo\n",
    "data/spk2utt": "Ana 1\nBo 2\n",
}
LHOTSE = {
    "recordings.jsonl.gz": gzip.compress(jsonl(RECORDING).encode()),
    "supervisions.jsonl.gz": gzip.compress(jsonl(*SUPERVISIONS).encode()),
}
CUT = {"start": 0.25, "duration": 5, "channel": 0, "recording": RECORDING}


@pytest.mark.parametrize(
    "files",
    [
        KALDI,
        LHOTSE,
        {
            "cuts.jsonl": jsonl(
                CUT | {"supervisions": [o | {"start": str(o["start"] - 0.25)} for o in SUPERVISIONS]}
            )
        },
        {"manifest.json": jsonl(*NEMO)},
        {"manifest.json": json.dumps(NEMO, indent=2).encode("utf-16")},
        {"list.csv": "file;speaker;Start (s);End (s);text\na.wav;Ana;0,5;2;Ngá yé\na.wav;Bo;0:02,2;4;wa bea"},
        {
            "list.tsv": "file\tspk\tbegin_ms\tduration_ms\ttext\n"
            "a\tAna\t500\t1500\tNgá yé\na\tBo\t2200\t1800\twa bea"
        },
        {
            "clips/a.vtt": "WEBVTT\n\nNOTE no words\n\nfirst\n00:00.500 --> 00:02.000 align:start\n"
            "<v.loud Ana>Ngá&nbsp;<00:01.000><c>yé</c>\n\nNOTE nor these\n\n"
            "00:02.200 --> 00:04.000\n<v Bo>wa\nbea</v>"
        },
        {
            "subtitles/A.mdw.SRT": "1\r\n0:00:00.5 --> 0:00:02\r\n"
            "{\\an8}Ana: <font color=red>Ngá</font> yé\r\n"
            "2\r\n00:00:02,200 --> 00:00:04,000\r\n\r\nBo: wa bea\r\n"
        },
    ],
)
def test_every_format_gives_the_same_utterances(read, files):
    batch = read(AUDIO | files)
    assert (part(batch), batch.rejected) == (EXPECTED, ())
    assert part(batch, "pool") == [(4000, 6000, None, None)]


@pytest.mark.parametrize("files", [KALDI, LHOTSE])
def test_a_pool_gives_its_segments_and_says_that_its_text_is_unused(read, files):
    batch = read(AUDIO | files, "pool")
    assert part(batch, "pool") == [(*own[:3], None) for own in EXPECTED]
    assert "not learned from (2 in" in reasons(batch.notes)["clips/a.wav"]


def test_a_manifest_given_alone_brings_its_parts_and_its_audio(read, tmp_path):
    files = AUDIO | LHOTSE | {"other.wav": clip(2)}
    batch = read(files, name="supervisions.jsonl.gz")
    assert (part(batch), len(batch.recordings), batch.rejected) == (EXPECTED, 1, ())
    sent, _ = files_to_send(write_files(tmp_path / "in", files) / "supervisions.jsonl.gz", "seed")
    assert {file.name for file in sent} == files.keys() - {"other.wav"}


def test_text_beside_the_audio_is_kept_as_typed_and_a_table_adds_its_speaker(read):
    files = {"1/a.wav": clip(1), "1/a.txt": "Nga\u0301,\r\nyé!\n", "2/a.wav": clip(2), "2/A.lab": "ha"}
    files |= {"3/a.wav": clip(3), "metadata.csv": "file,speaker\n1/a.wav,Ana", "README.txt": "About it"}
    batch = read(files)
    assert [(own.utterance.speaker, own.text_as_typed) for own in batch.entries] == [
        ("Ana", "Nga\u0301,\nyé!"),
        (None, "ha"),
        (None, None),
    ]
    assert not batch.rejected and "joins the pool" in reasons(batch.notes)["3/a.wav"]


def test_a_row_without_times_does_not_cover_the_timed_rows_of_its_file(read):
    batch = read(AUDIO | {"m.csv": "file,start,end,text\na.wav,,,ha\na.wav,1,2,ho"})
    assert part(batch) == [(1000, 2000, None, "ho")] and not batch.entries[1].is_overlapped
    assert "line 2 of m.csv has no times" in reasons(batch.rejected)["clips/a.wav"]


def srt(*texts):
    return "".join(
        f"{at + 1}\n00:00:0{at},000 --> 00:00:0{at + 1},000\n{own}\n\n" for at, own in enumerate(texts)
    )


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (
            ["Li, Bo (she): ha", "ho", "Li, Bo (she): hi"],
            [("Li, Bo (she)", "ha"), (None, "ho"), ("Li, Bo (she)", "hi")],
        ),
        (["ANA: ha", "ho", "Ma: ta"], [("ANA", "ha"), (None, "ho"), (None, "ma ta")]),
        (["Ma: ta", "ho", "Ki: ta"], [(None, "ma ta"), (None, "ho"), (None, "ki ta")]),
        (["ha<br>ho", "ha\\Nho", "<v A>ha</v><v B>ho</v>"], [(None, "ha ho")] * 3),
    ],
)
def test_names_and_line_breaks_in_subtitles_are_not_words(read, texts, expected):
    assert [own[2:] for own in part(read(AUDIO | {"clips/a.srt": srt(*texts)}))] == expected


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": "file,text,onset,offset\nclips/a.wav,ha,0.5,2"},
        {"a.csv": "file,text,Start (mm:ss),End (mm:ss)\nclips/a.wav,ha,0:00.5,0:02"},
        {"clips/a.lab": "0.50 2.00 ha\n"},
    ],
)
def test_other_ways_to_write_times(read, files):
    assert part(read(AUDIO | files)) == [(500, 2000, None, "ha")]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"clips/a.fr.srt": srt("oui"), "clips/a.txt": "ha"}, "differ"),
        ({"clips/a.fr.vtt": srt("oui"), "clips/a.mdw.srt": srt("ha")}, "differ"),
        ({"french/a.srt": srt("oui"), "clips/a.txt": "ha"}, "differ"),
        ({"clips/a.translation.txt": "oui"}, "translation"),
        ({"Traductions/a.srt": srt("oui")}, "translation"),
        ({"clips/a.txt": srt("ha")}, ".srt"),
        ({"clips/a.txt": "tx\tAna\t00:00:00.500\t00:00:02.000\tha"}, "hold times"),
        ({"clips/a.lab": "#\n0.25 125 pau\n0.5 125 h\n"}, "hold times"),
    ],
)
def test_translations_and_times_are_not_learned_as_words(read, files, cause):
    batch = read(AUDIO | files)
    assert not part(batch)
    assert cause in batch.rejected[0].reason


@pytest.mark.parametrize(
    ("name", "cues"),
    [
        (
            "a.vtt",
            [
                (0, 1.99, " \nha<00:00:00.500><c> ho</c>"),
                (1.99, 2, "ha ho\n "),
                (2, 2.99, "ha ho\nwa"),
                (2.99, 3, "wa\n "),
                (3, 3.99, "wa\nwa"),
                (3.99, 4, "wa\n "),
                (4, 6, "wa\nbea"),
            ],
        ),
        ("a.srt", [(0, 2, "ha ho"), (2, 3, "ha ho\nwa"), (3, 4, "ha ho\nwa\nwa"), (4, 6, "wa\nwa\nbea")]),
        ("a.srt", [(0, 3, "ha ho"), (2, 4, "wa"), (3, 6, "wa"), (4, 6, "bea")]),
        ("a.srt", [(0, 2, "ha\nho"), (2, 3, "wa"), (3, 4, "wa"), (4, 6, "bea")]),
    ],
)
def test_each_line_of_rolling_captions_is_said_once(read, name, cues):
    text = "".join(f"00:00:{start:06.3f} --> 00:00:{end:06.3f}\n{own}\n\n" for start, end, own in cues)
    batch = read({"a.wav": clip(1, 6), name: "WEBVTT\n\n" * name.endswith("vtt") + text})
    said = [(start, round(end, -2), words) for start, end, _, words in part(batch)]
    assert said == [(0, 2000, "ha ho"), (2000, 3000, "wa"), (3000, 4000, "wa"), (4000, 6000, "bea")]
    assert not batch.rejected and not any(entry.is_overlapped for entry in batch.entries)


def test_a_line_that_is_said_twice_is_kept_twice(read):
    cues = "00:00:00,000 --> 00:00:02,000\nwa\n\n00:00:02,000 --> 00:00:04,000\nwa\nbea\n"
    assert [text for *_, text in part(read({"a.wav": clip(1, 4), "a.srt": cues}))] == ["wa", "wa bea"]


@pytest.mark.parametrize(
    ("names", "rows", "expected"),
    [
        (["bo/1", "ana/2"], ["ana/1"], {}),
        (["bo/1", "cy/2"], ["ana/1", "cy/2"], {"cy/2": "cy/2"}),
        (["bo/1"], ["ana/1", "bo/1"], {"bo/1": "bo/1"}),
        (["bo/day/1", "bo/day/2"], ["ana/day/1", "bo/day/2"], {"bo/day/2": "bo/day/2"}),
        (["1"], ["ana/1", "bo/1"], {}),
        (["renamed/1", "renamed/2"], ["ana/1", "bo/2"], {"renamed/1": "ana/1", "renamed/2": "bo/2"}),
    ],
)
def test_a_path_from_another_computer_is_not_given_to_a_namesake(read, names, rows, expected):
    table = "file_name,text,start,end\n" + "".join(f"/data/{own}.wav,{own},0,1\n" for own in rows)
    batch = read({f"{name}.wav": clip(n) for n, name in enumerate(names)} | {"metadata.csv": table})
    typed = {own.utterance.audio[:-4]: own.text_as_typed for own in batch.entries if own.role == "seed"}
    assert typed == expected
    assert set(reasons(batch.rejected)) == {
        f"/data/{own}.wav" for own in rows if own not in expected.values()
    }


def test_subtitles_come_before_a_text_of_the_same_name(read):
    for names in (
        ("clips/a.srt", "clips/a.txt"),
        ("clips/a.srt", "clips/a.fr.txt"),
        ("srt/a.srt", "txt/a.txt"),
    ):
        assert part(read(AUDIO | dict(zip(names, (srt("ha"), "ho"), strict=True)))) == [(0, 1000, None, "ha")]


def test_audacity_labels_are_timed(read):
    batch = read(AUDIO | {"clips/a.txt": "0.500000\t2.000000\tNgá yé\n\\\t100.0\t900.0\n"})
    assert part(batch) == [(500, 2000, None, "ngá yé")]


def test_a_common_voice_folder_gives_only_what_was_not_voted_down(read):
    header = "client_id\tpath\tsentence\tup_votes\n"
    files = {"clips/a.mp3": clip(1), "clips/b.mp3": clip(2), "invalidated.tsv": header + "y\tb.mp3\twrong\t0"}
    files |= dict.fromkeys(("train.tsv", "validated.tsv"), header + 'x\ta.mp3\t"Ngá" yé\t2')
    batch = read(files | {"clip_durations.tsv": "clip\tduration[ms]\na.mp3\t1000", "reported.tsv": "id"})
    assert (part(batch), batch.rejected) == ([(0, 1000, "x", "ngá yé")], ())


@pytest.mark.parametrize(
    ("files", "name", "cause"),
    [
        (KALDI | {"data/wav.scp": "r sox clips/a.wav -t wav - |"}, "data/wav.scp", "r is a command"),
        (KALDI | {"data/text": "1 a\n1 b"}, "data/wav.scp", "Lines 1 and 2 of data/text"),
        (KALDI | {"data/wav.scp": "r ../../b.wav", "../b.wav": clip(2)}, "../../b.wav", "no such file"),
        ({"m.jsonl": jsonl({"audio_filepath": "../a.wav", "text": "a"})}, "../a.wav", "no such file"),
        ({"m.jsonl": jsonl(RECORDING).replace('"file"', '"command"')}, "m.jsonl", "never run"),
        ({"m.json": "[" * 100_000}, "m.json", "not a JSON object"),
        ({"m.csv": "file,start,end,text\na.wav,500,2000,a"}, "clips/a.wav", "times are in seconds"),
        ({"m.csv": "file,start,end,text\na.wav,soon,2,a"}, "clips/a.wav", "'soon' is not a time"),
        ({"m.csv": f"file,start,end,text\na.wav,1,{'9' * 400},a"}, "clips/a.wav", "is not a time"),
        ({"m.csv": "file,start,end,text\na.wav,1,,a"}, "clips/a.wav", "no end"),
        ({"m.csv": "file,text\na.wav,#NAME?"}, "clips/a.wav", "formula"),
        ({"m.csv": "file,text" + "\n" * 2_000_001}, "m.csv", "more than 2,000,000 lines"),
        (
            {"clips/a.TextGrid": '"" "TextGrid" 0 1 1 "TextTier" "" 0 1 2000001'},
            "clips/a.TextGrid",
            "Split it",
        ),
        ({"clips/a.srt": "1\n00:00:01,000 --> later\nha"}, "clips/a.srt", "Line 2"),
        ({"clips/a.txt": "0 46797 She had"}, "clips/a.txt", "times in samples"),
        ({"clips/b.txt": "ha"}, "clips/b.txt", "No recording"),
        ({"clips/a.xlsx": "ha"}, "clips/a.xlsx", "CSV"),
        (
            {f"clips/a.{own}.srt": f"1\n00:00:01,000 --> 00:00:02,000\n{own}" for own in ("en", "fr")},
            "clips/a.wav",
            "both transcribe it",
        ),
    ],
)
def test_what_cannot_be_used_is_named(read, files, name, cause):
    batch = read(AUDIO | files)
    assert not part(batch)
    assert cause in reasons(batch.rejected)[name]


def test_lines_that_a_model_wrote_are_learned_only_once_edited(read):
    words = [{"word": "wa"}, {"word": "bee"}]
    line = {"audio": "clips/a.wav", "start": 0.5, "end": 2, "text": "wa bee", "confidence": 1, "words": words}
    mark = mark_of("=wa bee")
    for files in (
        {"pool.jsonl": jsonl(line, line | {"start": 2.2, "end": 4, "text": "wa bea"})},
        {"m.csv": f"file,start,end,text,gleaner_mark\na,0.5,2,'=wa bee,{mark}\na,2.2,4,wa bea,{mark}"},
    ):
        batch = read(AUDIO | files, "dev")
        assert (part(batch), part(batch, "dev")) == ([(2200, 4000, None, "wa bea")], [])
        assert not any(entry.metadata for entry in batch.entries)


def test_a_models_line_is_confirmed_by_changing_its_origin(read):
    rows = f"a,0,2,ha,Human,{mark_of('ha')}\na,2,4,ha,machine,{mark_of('ha')}"
    batch = read(AUDIO | {"m.csv": f"file,start,end,text,origin,gleaner_mark\n{rows}"}, "pool")
    assert part(batch) == [(0, 2000, None, "ha")]


def test_batches_that_share_a_recording_put_none_of_it_in_the_pool_twice(read):
    seed = read(AUDIO | {"a.eaf": eaf(("Ana", [(0, 1000, "ngá yé"), (1000, 2000, "")], {}))})
    dev = read(AUDIO | {"a.eaf": eaf(("Bo", [(3000, 4000, "wa bea")], {}))}, "dev")
    entries = standing([seed, dev, read(AUDIO, "pool")])
    assert sorted(spans(own.utterance for own in entries if own.role == "pool")) == [
        (1000, 2000, "Ana", None),
        (2000, 3000, None, None),
        (4000, 6000, None, None),
    ]
    clips = AUDIO | {"clips/a.txt": "ha"}
    assert [own.role for own in standing([read(clips), read(clips, "pool")])] == ["seed", "pool"]


SPANS = st.builds(
    lambda start, length, side: Span("r", side or 0, 1000 * start, 1000 * (start + length), side is not None),
    st.integers(0, 12),
    st.integers(1, 5),
    st.sampled_from([None, 0, 1]),
)


def cells(span):
    channels = [span.channel] if span.alone else [0, 1]
    return {
        (channel, time) for channel in channels for time in range(span.start_ms, span.end_ms, SLACK_MS * 20)
    }


@settings(derandomize=True, database=None, max_examples=200)
@given(st.lists(SPANS, max_size=6), SPANS)
def test_coverage_agrees_with_counting_each_second(taken, span):
    blocked = {time for own in taken for _, time in cells(own) & cells(span)}
    free = {time for own in Coverage(taken).free(span) for _, time in cells(own)}
    assert free == {time for _, time in cells(span)} - blocked
    assert Coverage(taken).overlaps(span) == bool(blocked)
    assert overlapped(taken) == {
        at for at, own in enumerate(taken) if any(cells(own) & cells(o) for o in taken[:at] + taken[at + 1 :])
    }
