"""Normalising as a setting, scripts without spaces, encodings, and the report on a batch."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from gleaner.inputs import Inputs, read_inputs, read_options
from gleaner.main import app
from gleaner_engine.blobs import read_blob
from gleaner_engine.corpus.normalising import Normaliser, Normalising, normalise
from gleaner_engine.corpus.text_file import decode
from gleaner_engine.corpus.unspaced import join_words, split_words
from gleaner_engine.errors import InputError
from gleaner_engine.folder_blobs import FolderBlobs
from gleaner_engine.language.lexicon import spell
from tests.corpus.sounds import clip, tone, wav, write_files


@pytest.mark.parametrize(
    ("setting", "typed", "normal"),
    [
        ({}, "Ha [laughs loudly] ho<noise> 好[笑]好 {cough}", "ha ho 好 好"),
        ({"notes": ["(*)", "&=*"]}, "[ha] (laughs) &=coughs ho", "ha ho"),
        ({}, "k&#39;an&nbsp;\x1b[32mha\x1b[0m R&D;", "k'an ha r d"),
        ({}, "İki", "iki"),
        ({"case": "turkish"}, "IŞIK I\u0307ki", "ışık iki"),
        ({"case": "keep"}, "taSa, Tasa", "taSa Tasa"),
        ({"keep": "!|:"}, "!Xóõ |a ta:.", "!xóõ |a ta:"),
        ({"equivalents": {"Ş": "ș", "?": "ʔ", "a": "b", "b": "a", "ab": "c"}}, "şa?b ab", "șbʔa c"),
        ({"equivalent_words": {"OK": "okay", "um": ""}}, "Ok, um, book", "okay book"),
    ],
)
def test_a_setting_decides_the_spelling(setting, typed, normal):
    assert Normaliser(Normalising(**setting))(typed) == normal


def test_only_a_mark_that_stands_alone_is_unintelligible():
    assert all(
        map(normalise.is_unintelligible, ["a XXX b", "a (xxx)", "??? b", "[inaudible 0:12]", "a<unk>"])
    )
    assert not any(map(normalise.is_unintelligible, ["what???", "taxxxa", "a [laughs]", "a * b"]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('case = "upper"', "'turkish'"),
        ("cases = 1", "cases"),
        ('notes = ["*"]', "at most one"),
        ("a b", "TOML"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_options(None, write_files(tmp_path, {"n.toml": text}) / "n.toml")


def inputs_of(folder, files, setting=""):
    write_files(folder, {"seed/a.wav": clip(1), "pool/b.wav": clip(2), "n.toml": setting} | files)
    options = read_options(None, folder / "n.toml")
    inputs = Inputs(folder / "seed", folder / "pool", None, [folder / "text"], [folder / "lexicon"], options)
    blobs = FolderBlobs(folder / "blobs")
    return read_inputs(inputs, blobs, folder / "scratch", 1, ()).corpus, blobs


def test_one_setting_spells_transcripts_texts_and_lexicons(tmp_path):
    files = {"seed/a.txt": "Ng7a!", "text": "Ng7a (ha).", "lexicon": "Ng7a N ? a"}
    setting = 'case = "keep"\nnotes = ["(*)"]\ndigraphs = ["Ng"]\n[equivalents]\n7 = "ʔ"'
    corpus, blobs = inputs_of(tmp_path, files, setting)
    assert corpus.seed[0].text == read_blob(blobs, corpus.texts[0]).decode().strip() == "Ngʔa"
    assert json.loads(read_blob(blobs, corpus.lexicons[0]))[0]["word"] == "Ngʔa"
    assert spell(corpus.seed[0].text, corpus.digraphs).units == ("Ng", "ʔ", "a")


def test_an_arpa_model_follows_the_setting(read):
    arpa = "\\data\\\nngram 1=4\n\\1-grams:\n-99 <s>\n-0.3 </s>\n-0.6 Ta\n-0.6 ta\n\\end\\\n"
    (model,) = read({"lm.arpa": arpa}, "text", normalising=Normalising(case="keep")).resources
    assert {b"Ta", b"ta"} <= set(model.data.split())


def test_unspaced_text_is_cut_into_the_lexicons_words_or_characters(tmp_path):
    files = {"seed/a.txt": "我是学生,用iPad。", "text": "学生们好", "lexicon": "学生 x ue sh eng\n我 w o"}
    corpus, blobs = inputs_of(tmp_path, files)
    assert corpus.seed[0].words == ("我", "是", "学生", "用", "ipad")
    assert read_blob(blobs, corpus.texts[0]).decode() == "学生 们 好\n"
    assert split_words("น้ำดี") == "น้ ำ ดี"
    assert join_words(["น้", "ำ", "ดี", "ipad", "好"]) == "น้ำดี ipad 好"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("ma˧-ki˥", "utf-8"),
        ("ascii\n" * 50_000 + "ŋ", "utf-8"),
        ("a+AGE- ~{ab~}", "ascii"),
        ("ngá yé bɔ̃", "utf-16-le"),
        ("el niño comió piña", "cp1252"),
        ("ngá yé", "cp1252"),
        ("l’été “chaud”", "cp1252"),
        ("Ñanderu ha'e tupã", "cp1252"),
        ("wa ámitúúngá obia itsúwe s éléngé\n" * 40, "cp1252"),
        ("я иду домой сегодня вечером", "cp1251"),
        ("今日はいい天気ですね", "shift_jis"),
    ],
    ids=lambda own: own[:12],
)
def test_an_encoding_that_can_be_told_is_read(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_an_encoding_that_cannot_be_told_is_named():
    with pytest.raises(InputError, match="Windows-1250 and Windows-1252"):
        decode("zażółć gęślą jaźń, dzień dobry państwu".encode("cp1250"))


def test_inspect_reports_on_a_batch(tmp_path):
    loud = np.clip(10 * tone(12) * (np.arange(192_000) > 96_000), -1, 1)
    rows = f"a.wav,Ana,{'Ngá yé ' * 60}ngа [laughs]?\nlost.wav,Ana,ha"
    write_files(
        tmp_path, {"a.wav": wav(loud), "b.wav": clip(2), "metadata.csv": f"file,speaker,text\n{rows}"}
    )
    report = json.loads(CliRunner().invoke(app, ["inspect", str(tmp_path), "--json"]).stdout)
    assert [(own["audio"], own["end"], own["role"]) for own in report["utterances"]] == [
        ("a.wav", 12, "seed"),
        ("b.wav", 1, "pool"),
    ]
    assert (report["utterances"][1]["text"], report["utterances"][1]["level_db"]) == (None, -13.5)
    assert [own["file"] for own in report["rejected"]] == ["lost.wav"]
    assert (report["speakers"], report["hours"]["seed"]) == ({"Ana": 12}, 0.0033)
    assert [(own["name"], own["word"]) for own in report["rare_characters"]] == [
        ("CYRILLIC SMALL LETTER A", "ngа")
    ]
    assert (report["removed_characters"], report["removed_notes"]) == ({"?": 1}, {"[laughs]": 1})
    assert (list(report["clipped"]), list(report["noisy"])) == (["a.wav"], ["b.wav"])
    shown = CliRunner().invoke(app, ["inspect", str(tmp_path)]).stdout
    assert all(
        own in shown for own in ("CYRILLIC", "Clipped: a.wav", "lost.wav", "b.wav: It has no transcript")
    )
