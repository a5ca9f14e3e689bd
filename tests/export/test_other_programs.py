"""Exports as the programs that they are meant for read them."""

import csv
import json
import sys
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import av
import numpy as np
import pympi
import pytest
import soundfile
from praatio import textgrid

from tests.corpus.sounds import tone, wav
from tests.export.made import TYPED, all_lines, glide, human, machine, with_lines


def said(lines):
    return Counter((line.start_ms, line.end_ms, line.speaker, line.origin, line.text) for line in lines)


def test_lhotse_loads_its_manifests_and_their_audio(made):
    import lhotse

    corpus = made.corpus()
    path = made.export(corpus, "lhotse")
    recordings = lhotse.load_manifest(path / "recordings.jsonl").with_path_prefix(path)
    supervisions = lhotse.load_manifest(path / "supervisions.jsonl")
    lhotse.validate_recordings_and_supervisions(recordings, supervisions, read_data=True)
    found = [
        (round(1000 * own.start), round(1000 * own.end), own.speaker, own.origin, own.text)
        for own in supervisions
    ]
    assert Counter(found) == said(all_lines(corpus))
    cuts = lhotse.CutSet.from_manifests(recordings, supervisions).trim_to_supervisions().to_eager()
    (cut,) = (own for own in cuts if own.supervisions[0].text == "la kato dormas")
    assert np.abs(cut.load_audio()[0] - glide(9)[7 * 16_000 :]).max() < 0.01
    assert [word.symbol for word in cut.supervisions[0].alignment["word"]] == ["la", "kato", "dormas"]


def test_a_kaldi_folder_is_sorted_and_loads(made, monkeypatch):
    from lhotse import validate_recordings_and_supervisions
    from lhotse.kaldi import load_kaldi_data_dir

    corpus = made.corpus()
    monkeypatch.chdir(path := made.export(corpus, "kaldi"))
    recordings, supervisions, _ = load_kaldi_data_dir(path, 16_000)
    validate_recordings_and_supervisions(recordings, supervisions, read_data=True)
    assert sorted(own.text for own in supervisions) == sorted(
        " ".join(own.text.split()) for own in all_lines(corpus)
    )
    files = {own.name: own.read_bytes().splitlines() for own in path.iterdir() if own.is_file()}
    assert all(rows == sorted(rows) for rows in files.values())
    pairs = [tuple(row.split()) for row in files["utt2spk"]]
    assert pairs == sorted(pairs, key=lambda pair: pair[::-1])
    assert pairs == [(own, row.split()[0]) for row in files["spk2utt"] for own in row.split()[1:]]
    assert len(files["spk2utt"]) == 7, "Ana María and Ana_María stay apart"


def test_datasets_loads_clips_splits_and_card(made, monkeypatch, tmp_path):
    import datasets
    from huggingface_hub import DatasetCard

    # It imports torchcodec even to pass a path along, and torchcodec's wheel needs CUDA.
    monkeypatch.setitem(sys.modules, "torchcodec.encoders", SimpleNamespace(AudioEncoder=None))
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    corpus = made.corpus()
    path = made.export(corpus, "huggingface")
    loaded = datasets.load_dataset(str(path), cache_dir=tmp_path / "datasets")
    loaded = loaded.cast_column("audio", datasets.Audio(decode=False))
    assert {name: len(split) for name, split in loaded.items()} == {"train": 8, "validation": 1}
    rows = [*loaded["train"], *loaded["validation"]]
    for row, line in zip(rows, all_lines(corpus), strict=True):
        assert (row["transcription"], row["speaker"], row["origin"]) == (
            line.text,
            line.speaker or "",
            line.origin,
        )
        assert soundfile.info(row["audio"]["path"]).duration == line.span.seconds
        assert list(json.loads(row["uploader_columns"]).values()) == list(line.metadata.values())
    card = DatasetCard.load(path / "README.md")
    assert card.data.annotations_creators == ["found", "machine-generated"]
    assert "| train | A model | 4 |" in card.text and "10.0%" in card.text


def test_each_side_of_a_call_is_its_own_signal(made):
    left, right = tone(2, 300), tone(2, 700)
    sides = [machine(0, 2000, "jes", "ana"), machine(500, 1500, "ne", "bo")]
    sides = [replace(own, span=replace(own.span, channel=n, alone=True)) for n, own in enumerate(sides)]
    path = made.export([made.recording("call.wav", wav(left, right), 2, *sides)], "nemo")
    rows = [json.loads(row) for row in (path / "manifest.jsonl").read_bytes().splitlines()]
    assert [(row["offset"], row["duration"], row["source_channel"]) for row in rows] == [
        (0, 2, 0),
        (0.5, 1, 1),
    ]
    for row, side in zip(rows, (left, right), strict=True):
        assert np.abs(soundfile.read(path / row["audio_filepath"])[0] - side).max() < 0.001


def test_pympi_reads_tiers_and_confidences(made):
    corpus = made.corpus()
    eaf = pympi.Eaf(str(made.export(corpus, "elan") / "day 1/ĉapitro #1.eaf"))
    found = [
        (start, end, about["PARTICIPANT"], about["LINGUISTIC_TYPE_REF"].removeprefix("gleaner-"), text)
        for name in eaf.get_tier_names()
        if "PARENT_REF" not in (about := eaf.get_parameters_for_tier(name))
        for start, end, text in eaf.get_annotation_data_for_tier(name)
    ]
    assert Counter(found) == said(corpus[0].lines)
    assert [own[2:4] for own in eaf.get_annotation_data_for_tier("gleaner-confidence@Ana")] == [
        ("0.90", "ĉu ne"),
        ("0.25", "eble ne"),
    ]
    assert eaf.linguistic_types["gleaner-machine"]["TIME_ALIGNABLE"] == "true"


def test_praatio_reads_lines_words_and_phones(made):
    recording = with_lines(made.corpus()[0], machine(8000, 8800, "samtempe", "Ana María"))
    path = made.export([recording], "textgrid") / "day 1/ĉapitro #1.TextGrid"
    assert textgrid.openTextgrid(path, includeEmptyIntervals=True).validate("error")
    grid = textgrid.openTextgrid(path, includeEmptyIntervals=False)
    labels = {tier.name: [entry.label for entry in tier.entries] for tier in grid.tiers}
    assert labels["gleaner-human@Ana María"] == [TYPED[0]]
    assert labels["gleaner-machine@Ana María"] == ["la kato dormas"]
    assert labels["gleaner-machine-2@Ana María"] == labels["gleaner-words-2@Ana María"] == ["samtempe"]
    assert labels["gleaner-words@=Bo <b>"] == ["=ki", "ta-se"]
    assert labels["gleaner-phones@Ana"] == list("ĉxnxexnx")
    assert tuple(grid.getTier("gleaner-words@Ana").entries[1]) == (9.75, 10.5, "ne")


@pytest.mark.parametrize("form", ["srt", "vtt"])
def test_a_player_finds_one_cue_for_each_line(made, form):
    trap = human(13_000, 14_000, "a\n\n9\n00:00:01,000 --> 00:00:02,000\nb", "x\n\n00:01.000 --> 00:02.000")
    recording = with_lines(made.corpus()[0], trap)
    with av.open(made.export([recording], form) / f"day 1/ĉapitro #1.{form}") as container:
        cues = [(own.pts, own.pts + own.duration) for own in container.demux() if own.size]
    assert cues == [(line.start_ms, line.end_ms) for line in recording.lines]


def test_a_spreadsheet_computes_nothing(made):
    with (made.export(made.corpus(), "csv") / "transcripts.csv").open(
        encoding="utf-8-sig", newline=""
    ) as file:
        rows = list(csv.DictReader(file))
    assert not [cell for row in rows for cell in (*row, *row.values()) if cell.lstrip()[:1] in tuple("=+-@")]
    assert (rows[0]["transcription"], rows[0]["origin"], rows[0]["metadata_origin"]) == (
        TYPED[0],
        "human",
        "Lima",
    )
    assert (rows[1]["transcription"], rows[1]["'=note"]) == ("'=ki ta-se", "'@home")


def test_ctm_keeps_people_and_the_model_apart(made):
    path = made.export(made.corpus()[1:], "ctm")

    def rows(origin):
        lines = (path / f"{origin}.ctm").read_text(encoding="utf-8").splitlines()
        return [line.split()[1:] for line in lines if not line.startswith(";;")]

    assert rows("human") == [["1", "0.000", "1.000", "Bonan"], ["1", "1.000", "1.000", "tagon."]]
    assert rows("machine") == [
        ["1", "0.000", "1.000", "jes", "0.9000"],
        ["1", "1.000", "1.000", "ja", "0.9000"],
    ]
