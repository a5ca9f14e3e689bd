import gzip
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gleaner_engine import artifacts
from gleaner_engine.corpus.normalising import normalise
from gleaner_engine.corpus.utterance import Pronunciation
from gleaner_engine.folder_blobs import FolderBlobs

LEXICON = [
    Pronunciation("café", ("K", "AE", "F", "EY")),
    Pronunciation("the", ("DH", "AH")),
    Pronunciation("the", ("DH", "IY")),
]
ARPA = "\\data\\\nngram 1=3\n\\1-grams:\n-99 <s>\n-0.3 </s>\n-0.3 YES\n\\end\\\n"


@pytest.mark.parametrize(
    ("typed", "normal"),
    [
        ("«Mo\u0301to, NGÁ 2015?»", "móto ngá 2015"),
        ("Bɔ̃ k’an\u00a0 ha' ' ʔa ʻōlelo ǃxóõ", "bɔ̃ k'an ha' ʔa ʻōlelo ǃxóõ"),
        ("Ta˧-ki˥ no˩˥=se˧, | pu˧~pu˩. - ma:ta", "ta˧-ki˥ no˩˥=se˧ pu˧~pu˩ ma:ta"),
        ("well--no—3.5 kg,then -ki", "well no 3.5 kg then ki"),
        ("می\u200cروم soft\u00adly ✅\ufe0f नमस्ते।", "می\u200cروم softly नमस्ते"),
    ],
)
def test_normalising_keeps_what_is_said(typed, normal):
    assert normalise(typed) == normal


@settings(derandomize=True, database=None, max_examples=300)
@given(st.text(st.characters() | st.sampled_from("-'.,1a\u0301\u0338= ")))
def test_normalising_twice_changes_nothing(text):
    once = normalise(text)
    assert normalise(once) == once == unicodedata.normalize("NFC", once)
    assert normalise.lines(f"{text}\n{text}") == 2 * [normalise(own) for own in text.split("\n")]


@pytest.mark.parametrize(
    "lexicon",
    [
        "!SIL SIL\n<unk> SPN\ncafé K AE F EY\nthe DH AH\nthe DH IY\nthe DH AH\n",
        "café 1 K AE F EY\nthe 1.0 DH AH\nthe 0.25 DH IY\n",
        ";;; A comment\nCAFÉ  K AE F EY # foreign\nTHE  DH AH\nTHE(2)  DH IY\n",
        "café\t0.99\t0.1\t1.0\t1.0\tK AE F EY\nthe\tDH AH\nthe DH IY\n",
        'My words;;\r\nGloss;Pronunciation;Word\r\nbar;K AE F EY;Café\r\n;;\r\n;"DH AH";the\r\n;/DH IY/;the',
        "cafe\u0301,K,AE,F,EY\nthe,DH,AH,,\nthe,DH,IY,,\n".encode("utf-16"),
    ],
)
def test_every_form_of_lexicon_gives_the_same_artifact(read, tmp_path, lexicon):
    batch = read({"lexicon.txt": lexicon}, "lexicon")
    blobs = FolderBlobs(tmp_path / "blobs")
    assert blobs.put(batch.resources[0].data) == artifacts.save(blobs, list[Pronunciation], LEXICON)
    assert not batch.rejected


def test_lines_left_out_of_a_lexicon_are_named(read):
    batch = read({"lexicon.txt": "My small lexicon\n\nthe DH AH\nlonely\ncat K AE T\n"}, "lexicon")
    assert batch.resources[0].size == 2
    assert batch.rejected[0].reason.endswith(": 1, 4.")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("text.txt", "Ngá yé.\r\n\r\n<s> Ha, ha </s>"),
        ("text.txt.gz", gzip.compress("Ngá yé\nha ha".encode())),
        ("text.csv", "id,sentence,source\n1,Ngá yé,book\n2,ha ha,radio"),
        ("text.csv", "Text\nNgá yé\nha, ha"),
    ],
)
def test_a_text_is_a_normalised_sentence_on_each_line(read, name, content):
    (text,) = read({name: content}, "text", name).resources
    assert (text.kind, text.data.decode(), text.size) == ("text", "ngá yé\nha ha\n", 2)


@pytest.mark.parametrize(
    "line",
    ["mbɔ́ngɔ́ έbέ ωsω", "ʔa˥ ŋ͡mã˧˩ tʰa᷈", "ሰላም ነው", "สวัสดีครับ", "người việt", "ᐃᓄᒃᑎᑐᑦ", "你好", "é", "ߒߞߏ"],
)
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_utf_8_is_never_taken_for_another_encoding(read, line, form):
    (text,) = read({"text.txt": unicodedata.normalize(form, line)}, "text").resources
    assert text.data.decode() == f"{normalise(line)}\n"


def test_an_arpa_model_is_known_by_its_content(read):
    (model,) = read({"words.txt": ARPA}, "text").resources
    assert model.kind == "arpa" and b"\tyes\n" in model.data


@pytest.mark.parametrize(
    ("role", "name", "content", "cause"),
    [
        ("text", "a.txt", " \n...\n", "no words"),
        ("text", "a.wav", b"RIFF\0\0\0\0WAVE" + bytes(range(256)), "not text"),
        ("text", "a.rtf", r"{\rtf1 hello}", "plain text"),
        ("text", "a.arpa", ARPA.removesuffix("\\end\\\n"), "cut short"),
        ("lexicon", "a.txt", ARPA, "not a lexicon"),
        ("lexicon", "a.txt", "<sil> SIL\n...\n", "no pronunciations"),
        ("lexicon", "a.csv", "word,ipa\ncats,kæts\ndogs,dɒgz\n", "spaces between units"),
        ("lexicon", "a.csv", "cat,K AE T,a pet\ndog,D AO G,a pet\n", "Add a header"),
    ],
)
def test_an_unusable_file_is_refused_with_its_cause(read, role, name, content, cause):
    batch = read({name: content}, role)
    assert not batch.resources
    assert [(own.file, cause in own.reason) for own in batch.rejected] == [(name, True)]
