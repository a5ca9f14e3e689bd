"""Tiers added to the user's own ELAN and TextGrid files. Set GLEANER_TEST_FORMATS to try more files."""

import os
from pathlib import Path

import pympi
import pytest
from lxml import etree
from praatio import textgrid

from gleaner_engine.corpus.textgrid import read_textgrid
from tests.corpus.sounds import clip
from tests.export.made import human, machine, with_lines

PUBLIC = Path(os.environ.get("GLEANER_TEST_FORMATS", Path(__file__).parents[3] / "shared/formats"))
SCHEMA = next(PUBLIC.rglob("EAFv3.0.xsd"), None)
NEW = (machine(100, 600, "la kato"), machine(600, 3000, "dormas", "bo"), human(3000, 4000, "Jes."))

EAF = """<?xml version="1.0" encoding="ISO-8859-1"?>
<!-- Kept. -->
<ANNOTATION_DOCUMENT AUTHOR="é" DATE="2020-01-01T00:00:00Z" FORMAT="3.0" VERSION="3.0"
 xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="EAFv3.0.xsd">
<HEADER TIME_UNITS="milliseconds">
<MEDIA_DESCRIPTOR MEDIA_URL="file:///old/a.wav" RELATIVE_MEDIA_URL="../wav/a.wav" MIME_TYPE="audio/x-wav"
 TIME_ORIGIN="1000"/></HEADER>
<TIME_ORDER><TIME_SLOT TIME_SLOT_ID="ts1" TIME_VALUE="0"/><TIME_SLOT TIME_SLOT_ID="ts3" TIME_VALUE="1500"/>
</TIME_ORDER>
<TIER TIER_ID="tx" LINGUISTIC_TYPE_REF="t" PARTICIPANT="ana"><ANNOTATION>
<ALIGNABLE_ANNOTATION ANNOTATION_ID="a7" TIME_SLOT_REF1="ts1" TIME_SLOT_REF2="ts3">
<ANNOTATION_VALUE> Saluton, é </ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="t" TIME_ALIGNABLE="true"/><LOCALE LANGUAGE_CODE="eo"/>
</ANNOTATION_DOCUMENT>""".encode("latin-1")

GRID = """File type = "ooTextFile"
Object class = "TextGrid"

-0.5 2 <exists> 2
"IntervalTier" "tx" -0.5 2 2
-0.5 0.00001 " a ""b""
c "
0.00001 2 ""
"TextTier" "tx" 0 1 1
0.25 "H*"
""".encode("utf-16")


def own_and_public(suffix, data):
    public = [pytest.param(path.read_bytes(), id=path.name) for path in sorted(PUBLIC.rglob(f"*{suffix}"))]
    return [pytest.param(data, id="own"), *public]


def assert_valid(path):
    if SCHEMA:
        etree.XMLSchema(etree.parse(SCHEMA)).assertValid(etree.parse(path))


def parts(root):
    """Every element and comment in order, with its place, attributes and text."""
    return [
        (
            [own.tag for own in node.iterancestors()],
            node.tag,
            dict(node.attrib),
            None if len(node) else node.text,
        )
        for node in root.xpath("//* | //comment()")
        if node.get("NAME") != "lastUsedAnnotationId"
    ]


def annotations(path):
    eaf = pympi.Eaf(str(path), suppress_version_warning=True)
    return {
        name: sorted(own[:3] for own in eaf.get_annotation_data_for_tier(name))
        for name in eaf.get_tier_names()
    }


def exported(made, name, data, form):
    recording = made.recording("a.wav", clip(0, 4), 4, *NEW, originals=[made.original(name, data)])
    return made.export([recording], form) / name


@pytest.mark.parametrize("data", own_and_public(".eaf", EAF))
def test_an_elan_file_loses_nothing(made, data):
    path = exported(made, "mine.eaf", data, "elan")
    assert_valid(path)
    after = iter(parts(etree.parse(path).getroot()))
    assert all(part in after for part in parts(etree.fromstring(data)))
    eaf = pympi.Eaf(str(path))
    assert eaf.get_annotation_data_for_tier("gleaner-machine@bo") == [(600, 3000, "dormas")]
    assert eaf.get_annotation_data_for_tier("gleaner-human@ana") == [(3000, 4000, "Jes.")]


@pytest.mark.parametrize("data", own_and_public(".TextGrid", GRID))
def test_a_textgrid_loses_nothing(made, data):
    (before := made.folder / "before.TextGrid").write_bytes(data)
    path = exported(made, "mine.TextGrid", data, "textgrid")
    old, new = read_textgrid(before).tiers, read_textgrid(path).tiers
    assert old and new[: len(old)] == old
    assert [
        entry for tier in new if tier.name == "gleaner-machine@bo" for entry in tier.entries if entry[2]
    ] == [(0.6, 3, "dormas")]
    if data != GRID:
        old, new = (textgrid.openTextgrid(own, True, "silence", "rename").tiers for own in (before, path))
        assert new[: len(old)] == old


def test_a_new_elan_file_is_valid(made):
    if not SCHEMA:
        pytest.skip("ELAN's schema is not at hand")
    for path in made.export(made.corpus(), "elan").rglob("*.eaf"):
        assert_valid(path)


def test_elan_times_follow_the_media_offset(made):
    lines = (
        human(1000, 2500, "Saluton, é", source="eaf/a.eaf"),
        machine(0, 900, "tro frue"),
        machine(3000, 4000, "jes"),
    )
    original = made.original("eaf/a.eaf", EAF, offset_ms=1000)
    path = made.export([made.recording("wav/a.wav", clip(0, 4), 4, *lines, originals=[original])], "elan")
    assert annotations(path / "eaf/a.eaf") == {
        "tx": [(0, 1500, " Saluton, é ")],
        "gleaner-machine@ana": [(2000, 3000, "jes")],
        "gleaner-confidence@ana": [(2000, 3000, "0.90")],
    }
    assert made.summary.unplaced_lines == 1
    back = [own.utterance.span for own in made.read(path).entries if own.origin == "machine"]
    assert [(span.start_ms, span.end_ms) for span in back] == [(3000, 4000)]


def first_and_second(texts):
    return [machine(2000 * number, 2000 * number + 1800, text) for number, text in enumerate(texts)]


def test_a_second_elan_export_keeps_all_that_a_person_did(made):
    first = made.export([made.recording("a.wav", clip(0, 8), 8, *first_and_second("abc"))], "elan")
    eaf = pympi.Eaf(str(first / "a.eaf"))
    tier = eaf.tiers["gleaner-machine@ana"][0]
    name = next(name for name, own in tier.items() if own[2] == "a")
    tier[name] = (*tier[name][:2], "Edited", tier[name][3])
    eaf.add_linguistic_type("free", "Symbolic_Association", False)
    eaf.add_tier("translation", "free", "gleaner-machine@ana")
    eaf.add_ref_annotation("translation", "gleaner-machine@ana", 2500, "Bee")
    (first / "a.eaf").unlink()
    eaf.to_file(str(first / "a.eaf"))

    second = made.export([with_lines(made.read_again(first), *first_and_second("wxyz"))], "elan")
    assert_valid(second / "a.eaf")
    assert {name: [own[2] for own in found] for name, found in annotations(second / "a.eaf").items()} == {
        "gleaner-machine@ana": ["Edited", "b", "y", "z"],
        "gleaner-confidence@ana": ["human", "0.90", "0.90", "0.90"],
        "translation": ["Bee"],
    }
    assert [own.text for own in made.read_again(second).lines] == ["Edited"]


def test_a_second_textgrid_export_keeps_all_that_a_person_did(made):
    lines = first_and_second(["a b", "c d", "e f"])
    path = made.export([made.recording("a.wav", clip(0, 8), 8, *lines)], "textgrid") / "a.TextGrid"
    path.write_bytes(path.read_bytes().replace(b'"a b"', b'"Edited"').replace(b"= 2.9 ", b"= 2.875 "))

    again = with_lines(made.read_again(path.parent), *first_and_second(["w", "c d", "y"]))
    path = made.export([again], "textgrid") / "a.TextGrid"
    tiers = {tier.name: [entry for entry in tier.entries if entry[2]] for tier in read_textgrid(path).tiers}
    assert tiers["gleaner-human@ana"] == [(0, 1.8, "Edited")]
    assert tiers["gleaner-machine@ana"] == [(2, 3.8, "c d"), (4, 5.8, "y")]
    assert tiers["gleaner-words@ana"] == [
        (0, 1.8, "Edited"),
        (2, 2.875, "c"),
        (2.875, 3.8, "d"),
        (4, 5.8, "y"),
    ]
    assert [own.text for own in made.read_again(path.parent).lines] == ["Edited"]


def test_a_correction_over_an_empty_annotation_is_no_overlap(made):
    original = made.original("eaf/a.eaf", EAF.replace(" Saluton, é ".encode("latin-1"), b""), offset_ms=1000)
    recording = made.recording(
        "wav/a.wav", clip(0, 4), 4, machine(1000, 2500, "salato"), originals=[original]
    )
    path = made.export([recording], "elan")
    eaf = path / "eaf/a.eaf"
    eaf.write_bytes(eaf.read_bytes().replace(b"salato", b"Saluton"))
    people = [own for own in made.read(path).entries if own.role != "pool"]
    assert [(own.text_as_typed, own.is_overlapped) for own in people] == [("Saluton", False)]
