"""Which lines go out, and under which names."""

import csv
from dataclasses import replace
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gleaner_engine.corpus.marks import as_text_cell, from_text_cell
from gleaner_engine.errors import InputError
from gleaner_engine.export.options import ExportOptions, Format, Summary
from gleaner_engine.export.transcribed import Transcribed, chosen, selected_at, whole_or_pieces
from gleaner_engine.selection.promise import Thresholds
from tests.corpus.sounds import clip
from tests.export.made import human, machine


def texts(lines, **options):
    recording = chosen(
        Transcribed("a.wav", "", 9000, tuple(lines)), ExportOptions("csv", **options), Summary()
    )
    return [line.text for line in recording.lines]


def test_the_three_choices():
    lines = [
        machine(3000, 4000, "sure"),
        machine(4000, 5000, "unsure", confidence=0.2),
        human(0, 1000, "Typed"),
        human(1000, 2000, "Typed xxx", selected=False),
    ]
    assert texts(lines, include="selected") == ["Typed", "sure"]
    assert texts(lines, include="all") == ["Typed", "Typed xxx", "sure", "unsure"]
    assert texts(lines, include="human") == ["Typed", "Typed xxx"]


def test_a_correction_replaces_its_line_but_not_the_next():
    assert texts([machine(0, 2000, "old"), machine(2000, 4000, "next"), human(100, 2200, "New")]) == [
        "New",
        "next",
    ]


def test_at_word_level_runs_of_sure_words_are_lines():
    line = machine(0, 4000, "a b c d", confidence=0.4)
    words = tuple(
        replace(own, confidence=sure) for own, sure in zip(line.words, (0.9, 0.8, 0.1, 0.9), strict=True)
    )
    line = selected_at(Thresholds(line=0.7, word=0.7), replace(line, words=words))
    assert texts([line]) == [] and texts([line], level="word") == ["a b", "d"]


def test_a_long_line_is_cut_only_where_nothing_is_lost_or_it_is_too_long():
    pieces = [human(0, 9000, "Unu, du."), human(20_000, 29_000, "Kvar!")]
    assert whole_or_pieces(human(0, 40_000, "Unu, du.\nKvar!"), pieces) == pieces
    whole = human(0, 40_000, "Unu, du. Tri. Kvar!")
    assert whole_or_pieces(whole, pieces) == [whole]
    assert whole_or_pieces(whole.at(0, 600_000), pieces) == pieces


def test_an_empty_selection_says_what_to_do(made):
    recording = made.recording("a.wav", clip(0), 1, machine(0, 1000, "eble", confidence=0.2))
    with pytest.raises(InputError, match="none of the 1 lines is selected"):
        made.export([recording], "csv", "selected")


AWKWARD = (
    *("../../up.wav", "/root.wav", "C:\\x\\y.wav", "CON.wav", ".hidden.wav", "a\nb.wav", "é" * 300 + ".wav"),
    *(
        "a.wav",
        "A.WAV",
        "a.mp3",
        "a.wav/inside.wav",
        "a.srt",
        "transcripts.csv",
        "$(x) `y`;|.wav",
        "",
        "b",
        "b/c",
    ),
)


@pytest.mark.parametrize("form", get_args(Format))
def test_no_name_leaves_the_folder_or_replaces_another(made, form):
    recordings = [
        made.recording(name, clip(number, 0.2), 0.2, human(0, 200, f"a\0{number}", name + '\x01"<'))
        for number, name in enumerate(AWKWARD)
    ]
    before = set(made.folder.rglob("*"))
    path = made.export(recordings, form)
    new = set(made.folder.rglob("*")) - before - {path}
    names = [own.relative_to(path).as_posix() for own in new]
    assert len({name.casefold() for name in names}) == len(names)
    assert not [name for name in names if set(name) & set('<>:"|?*\\\n') or "/." in f"/{name}"]
    assert form == "ctm" or sum(own.is_file() and own.read_bytes()[:4] == b"RIFF" for own in new) == len(
        AWKWARD
    )


def test_each_row_names_its_own_audio(made):
    recordings = [made.recording(name, clip(n), 1, human(0, 1000, str(n))) for n, name in enumerate(AWKWARD)]
    path = made.export(recordings, "csv")
    with (path / "transcripts.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [(path / row["file_name"]).read_bytes() for row in csv.DictReader(file)] == [
            clip(number) for number in range(len(AWKWARD))
        ]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("'=+-@ \t\ra", max_size=5))
def test_a_guarded_cell_reads_back(cell):
    assert from_text_cell(as_text_cell(cell)) == cell
    assert as_text_cell(cell).lstrip()[:1] not in tuple("=+-@")
