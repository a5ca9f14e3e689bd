"""ELAN files and TextGrids: their forms, which tiers are taken, and what becomes of the rest of the audio."""

import os
import struct
from pathlib import Path

import pytest
from praatio import textgrid

from gleaner_engine.corpus.elan import read_elan
from gleaner_engine.corpus.files import File
from gleaner_engine.corpus.marks import TimedMarks, mark_of
from gleaner_engine.corpus.normalising import normalise
from gleaner_engine.corpus.report import report_on
from gleaner_engine.corpus.textgrid import parse_textgrid, read_praat, read_textgrid
from tests.corpus.annotations import eaf, grid, part, reasons
from tests.corpus.sounds import call, clip

PUBLIC = Path(os.environ.get("GLEANER_TEST_FORMATS", Path(__file__).parents[3] / "shared/formats"))
AUDIO = {"a.wav": clip(1, 10)}
ANA = [(500, 2000, "Ngá yé!"), (2200, 4000, "wa bea")]
BO = [(4500, 6000, "ha ho")]
FRENCH = [(500, 2000, "une phrase"), (2200, 4000, "une autre")]
NUMBERS = [(500, 2000, "story.001"), (2200, 4000, "story.002")]
WORDS = [(500, 1200, "Ngá"), (1200, 2000, "yé"), (2000, 2200, "sil"), (2200, 2900, "wa"), (2900, 4000, "bea")]


def said_by(speaker):
    return [(500, 2000, speaker, "ngá yé"), (2200, 4000, speaker, "wa bea")]


@pytest.mark.parametrize(
    ("tiers", "expected"),
    [
        ([("default", ANA, {"PARTICIPANT": "Ana"})], said_by("Ana")),
        (
            [
                ("ref@Ana", NUMBERS, {}),
                ("tx@Ana", ANA, {"PARENT_REF": "ref@Ana"}),
                ("ft@Ana", FRENCH, {"PARENT_REF": "tx@Ana"}),
                ("tx@Bo", BO, {}),
            ],
            [*said_by("Ana"), (4500, 6000, "Bo", "ha ho")],
        ),
        (
            [
                ("A_phrase-gls-fr", FRENCH, {"PARTICIPANT": "A"}),
                ("A_phrase-txt-mdw", ANA, {"PARTICIPANT": "A"}),
            ],
            said_by("A"),
        ),
        ([("Transcription", ANA, {}), ("French", FRENCH, {"PARENT_REF": "Transcription"})], said_by(None)),
        ([("Ana", ANA, {}), ("Free Translation", FRENCH, {})], said_by("Ana")),
        ([("Ana", ANA, {}), ("B", FRENCH, {"LINGUISTIC_TYPE_REF": "traduction"})], said_by("Ana")),
        ([("units", NUMBERS, {"PARTICIPANT": "Ana"}), ("x", ANA, {"PARENT_REF": "units"})], said_by("Ana")),
        ([("Ana", ANA, {}), ("MB", BO, {})], [*said_by("Ana"), (4500, 6000, "MB", "ha ho")]),
        ([("Ana - words", WORDS, {}), ("Ana - phones", [(500, 700, "ŋ")], {})], said_by("Ana")),
        ([("tx@Ana", ANA, {}), ("fr@Ana", FRENCH, {}), ("fr@Bo", BO, {})], said_by("Ana")),
        ([("default", ANA, {})], said_by(None)),
        ([("utterance", NUMBERS, {}), ("tx", ANA, {"PARENT_REF": "utterance"})], said_by(None)),
        ([("phrase@Ana", NUMBERS, {}), ("mdw@Ana", ANA, {"PARENT_REF": "phrase@Ana"})], said_by("Ana")),
        ([("Transcription - Ana", ANA, {}), ("Translation - Bo", BO, {})], said_by("Ana")),
        ([("A_tx", ANA, {}), ("B_tx", BO, {})], [*said_by("A_tx"), (4500, 6000, "B_tx", "ha ho")]),
        ([("words", WORDS, {}), ("sentence", ANA, {})], said_by(None)),
        ([("tx", [(500, 2000, ""), (2200, 4000, "")], {}), ("French", FRENCH, {})], []),
    ],
)
def test_the_transcription_tiers_are_found(read, tiers, expected):
    batch = read(AUDIO | {"a.eaf": eaf(*tiers)})
    assert (part(batch), batch.rejected) == (expected, ())


@pytest.mark.parametrize(
    "tiers",
    [
        [("Mboshi", ANA, {}), ("French", FRENCH, {})],
        [("Mboshi", ANA, {"PARTICIPANT": "Ana"}), ("French", FRENCH, {"PARTICIPANT": "Translator"})],
        [("Mboshi", ANA, {}), ("text", FRENCH, {})],
        [("Mboshi", ANA, {}), ("French", [(400, 4400, "une phrase, une autre")], {})],
        [("Mboshi", ANA, {"PARTICIPANT": "Ana"}), ("remarques", BO, {})],
        [("translation", FRENCH, {})],
        [("Translation - French", FRENCH, {})],
        [("Naxi", [(500, 2000, "ma33"), (2200, 4000, "ta55")], {}), ("French", FRENCH, {})],
        [("tx", [], {}), ("French", FRENCH, {})],
    ],
)
def test_unclear_tiers_are_named_and_none_is_learned(read, tiers):
    batch = read(AUDIO | {"a.eaf": eaf(*tiers)})
    assert not part(batch)
    assert all(name in reasons(batch.rejected)["a.eaf"] for name in ("--tier", *(own[0] for own in tiers)))
    assert not read(AUDIO | {"a.eaf": eaf(*tiers)}, "dev").entries


@pytest.mark.parametrize("beside", ["Mboshi", "Transcription"])
def test_a_lone_tier_that_is_a_translation_in_other_files_is_not_learned(read, beside):
    files = AUDIO | {"a.TextGrid": grid({beside: ANA, "French": FRENCH})}
    files |= {"b.wav": clip(2, 10), "b.TextGrid": grid({"French": FRENCH})}
    assert "may be a translation" in reasons(read(files).rejected)["b.TextGrid"]
    for batch in (read(files), read(files, tiers_if_unclear=(beside,))):
        assert "une phrase" not in [text for *_, text in part(batch)]
    assert "une phrase" in [text for *_, text in part(read(files, tiers_if_unclear=("French",)))]


def test_one_unclear_file_casts_no_doubt_on_many(read):
    files = AUDIO | {"a.TextGrid": grid({"Ana": ANA, "French": FRENCH})}
    for number, name in enumerate("bc", 2):
        files |= {f"{name}.wav": clip(number, 10), f"{name}.TextGrid": grid({"Ana": ANA})}
    assert part(read(files)) == 2 * said_by("Ana")


def test_globs_choose_the_tiers(read):
    files = AUDIO | {"a.eaf": eaf(("Mboshi [1]@Ana", ANA, {}), ("French@Ana", FRENCH, {}))}
    for glob in ("mbo*", "Mboshi [1]@Ana"):
        assert part(read(files, tiers=("other", glob))) == said_by("Ana")
    assert "French@Ana" in reasons(read(files, tiers=("tx",)).rejected)["a.eaf"]


def test_times_count_from_the_offset_of_the_linked_medium(read):
    media = 'MEDIA_URL="file:///E:/my%20tapes/T%C3%A1pe.WAV" TIME_ORIGIN="400"'
    batch = read({"audio/tápe.flac": clip(1, 10), "notes/a.eaf": eaf(("Bo", BO, {}), media=media)})
    assert part(batch) == [(4900, 6400, "Bo", "ha ho")]
    assert [(own.name, own.offset_ms, own.tiers) for own in batch.sources] == [("notes/a.eaf", 400, ("Bo",))]


def test_the_recording_beside_a_file_comes_before_a_namesake_of_its_link(read):
    batch = read({"day 1/a.wav": clip(1, 10), "story.wav": clip(2, 10), "story.eaf": eaf(("Bo", BO, {}))})
    assert [own.utterance.audio for own in batch.entries if own.role == "seed"] == ["story.wav"]


def test_tiers_that_share_a_name_can_be_chosen(read):
    files = AUDIO | {"a.TextGrid": grid({"text": FRENCH, "other": ANA}).replace("other", "text")}
    assert "'text #2'" in reasons(read(files).rejected)["a.TextGrid"]
    assert part(read(files, tiers=("text #2",))) == said_by(None)


@pytest.mark.parametrize("pause", ["sil", "#", "silent"])
def test_labelled_pauses_are_not_words_and_overlap_nothing(read, pause):
    ana = [(0, 500, pause), ANA[0], (2000, 2200, pause), ANA[1], (4000, 10000, pause)]
    bo = [(0, 4500, pause), *BO, (6000, 10000, pause)]
    batch = read(AUDIO | {"a.TextGrid": grid({"Ana": ana, "Bo": bo})})
    assert part(batch) == [*said_by("Ana"), (4500, 6000, "Bo", "ha ho")]
    assert not any(entry.is_overlapped for entry in batch.entries)


def test_what_praat_found_sounding_is_pool_until_it_is_typed_over(read):
    labels = [(0, 500, "silent"), ANA[0], (2000, 2200, "silent"), (2200, 10000, "sounding")]
    batch = read(AUDIO | {"a.TextGrid": grid({"silences": labels})})
    assert (part(batch), part(batch, "pool")) == (said_by(None)[:1], [(2000, 10000, None, None)])


def test_annotations_that_share_an_unaligned_slot_are_joined(read):
    text = eaf(("tx", ANA, {})).replace(' TIME_VALUE="2000"', "").replace('REF1="s2"', 'REF1="e1"')
    assert part(read(AUDIO | {"a.eaf": text})) == [(500, 4000, None, "ngá yé wa bea")]


def test_what_is_not_transcribed_joins_the_pool_and_what_is_unclear_stays_out(read):
    ana = [
        (0, 1000, "ngá"),
        (980, 2000, "yé yé"),
        (2000, 3000, "wa xxx"),
        (3000, 4000, "bea"),
        (5000, 6000, "ha"),
    ]
    bo = [(3500, 4500, "ho ho"), (5000, 6000, "hi hi"), (6000, 6600, ""), (6600, 7000, "[laughs]")]
    batch = read(AUDIO | {"a.eaf": eaf(("tx@Ana", ana, {}), ("tx@Bo", bo, {}))})
    assert part(batch, "pool") == [(6000, 6600, "Bo", None), (7000, 10000, None, None)]
    report = report_on(batch, "seed", normalise)
    assert [(own.start, own.reason.split()[-1]) for own in report.set_aside] == [
        (2, "speech."),
        *((start, "channel.") for start in (3, 3.5, 5, 5)),
        (6.6, "punctuation."),
    ]
    assert len({entry.utterance.span for entry in batch.entries}) == len(batch.entries) == 10


def test_the_two_sides_of_a_call_may_speak_at_once(read):
    ana, bo = [(0, 3000, "ngá yé"), (6000, 8000, "wa bea")], [(2500, 5500, "ha ho")]
    batch = read({"a.wav": call(10, bo, ana), "a.eaf": eaf(("tx@Ana", ana, {}), ("tx@Bo", bo, {}))})
    seed = [entry for entry in batch.entries if entry.role == "seed"]
    assert [(own.utterance.span.channel, own.utterance.span.alone, own.is_overlapped) for own in seed] == [
        (channel, True, False) for channel in (1, 0, 1)
    ]


@pytest.mark.parametrize("role", ["seed", "pool"])
def test_only_edited_lines_of_an_export_are_a_persons(read, role):
    marks = TimedMarks([(500, 2000, mark_of("ngá yé")), (2200, 4000, mark_of("wa bee"))])
    lines = [(450, 2000, "ngá  yé"), (2200, 4000, "wa bea")]
    header = f'<PROPERTY NAME="gleaner-marks">{marks}</PROPERTY>'
    text = eaf(("gleaner-machine@Ana", lines, {}), ("tx@Bo", BO, {}), header=header)
    batch = read(AUDIO | {"a.eaf": text}, role)
    assert part(batch) == [(2200, 4000, "Ana", "wa bea"), (4500, 6000, "Bo", "ha ho")]
    assert [entry.origin for entry in batch.entries][:3] == ["machine", "correction", "human"]
    assert not part(read(AUDIO | {"a.eaf": text}, "pool", annotations=False))


def test_annotations_past_the_audio_are_cut_to_it_or_named(read):
    batch = read(AUDIO | {"a.TextGrid": grid({"Ana": [(8000, 10300, "ngá yé"), (12000, 14000, "wa bea")]})})
    assert part(batch) == [(8000, 10000, "Ana", "ngá yé")]
    assert "12.0 to 14.0 s" in reasons(batch.rejected)["a.TextGrid"]


LABEL = 'ŋá "item [1]" ! 𞤀'


def binary_grid():
    label = struct.pack(">HH", 0xFFFF, len(LABEL)) + LABEL.encode("utf-16-be")
    tier = b"\x0cIntervalTier\0\3Ana" + struct.pack(">ddidd", -1, 10, 1, -0.00005, 2) + label
    return b"ooBinaryFile\x08TextGrid" + struct.pack(">dd?i", -1, 10, True, 1) + tier


@pytest.mark.parametrize(
    "data",
    [
        grid({"Ana": [(-0.05, 2000, LABEL)]}).encode("utf-16"),
        grid({"Ana": [(-0.05, 2000, LABEL)]}).replace("\n", "\r\n").encode("utf-8-sig"),
        '"Praat chronological TextGrid text file"\n0 10 ! Time domain.\n1 ! Number of tiers.\n'
        '"IntervalTier" "Ana" 0 10\n\n! Ana:\n1 -5e-05 2\n  "ŋá ""item [1]"" ! 𞤀"'.encode(),
        binary_grid(),
    ],
)
def test_every_form_of_textgrid_gives_the_same(data):
    (tier,) = parse_textgrid(data).tiers
    assert (tier.name, tier.entries) == ("Ana", [(-0.00005, 2, LABEL)])


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
def test_what_praatio_writes_is_read(tmp_path, form):
    written = textgrid.Textgrid()
    written.addTier(textgrid.IntervalTier("tier 1", [(0.5, 2, 'a "b"\nc 1')], 0, 3))
    written.addTier(textgrid.PointTier("pitch", [(1.25, "120")], 0, 3))
    written.save(str(tmp_path / "a"), form, True)
    assert [tier.entries for tier in read_textgrid(tmp_path / "a").tiers] == [
        [(0, 0.5, ""), (0.5, 2, 'a "b"\nc 1'), (2, 3, "")],
        [(1.25, 1.25, "120")],
    ]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.eaf", eaf(("tx", ANA, {}))[:-40], "not a whole ELAN file"),
        ("a.eaf", eaf(("tx", ANA, {})).replace('ID="s1"', 'ID="s9"'), "lacks 's1'"),
        ("a.eaf", '<!DOCTYPE a [<!ENTITY b SYSTEM "a.wav">]><ANNOTATION_DOCUMENT/>', "entities"),
        ("a.TextGrid", grid({"Ana": ANA})[:-12], "cut short"),
        ("a.TextGrid", grid({"Ana": ANA}).replace("0.5", "0,5"), "number is missing before line 15"),
        ("a.TextGrid", binary_grid()[:-3], "not a whole TextGrid"),
    ],
)
def test_a_damaged_file_is_named(read, name, text, cause):
    batch = read(AUDIO | {name: text})
    assert not part(batch)
    assert cause in reasons(batch.rejected)[name]


def test_an_elan_file_is_read_in_the_encoding_that_it_declares(read):
    text = eaf(("tx", [(0, 2000, "żółć")], {})).replace("UTF-8", "ISO-8859-2")
    for encoding in ("iso-8859-2", "utf-16"):
        assert part(read(AUDIO | {"a.eaf": text.encode(encoding)})) == [(0, 2000, None, "żółć")]


@pytest.mark.parametrize(
    "path", sorted([*PUBLIC.rglob("*.eaf"), *PUBLIC.rglob("*.TextGrid")]), ids=lambda p: p.name
)
def test_other_projects_files_are_read(path):
    document = (read_elan if path.suffix == ".eaf" else read_praat)(File(path.name, path), ["*"])
    assert any(own.is_transcript and own.start_ms < own.end_ms for own in document.annotations)
