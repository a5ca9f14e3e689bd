"""Exports that come back to Gleaner, as they left or with a person's edits."""

import pytest

from gleaner_engine.corpus.marks import TimedMarks, mark_of
from tests.export.made import all_lines

READ_BACK = ["elan", "textgrid", "srt", "vtt", "csv", "kaldi", "nemo", "lhotse", "huggingface"]
_EDITED = {
    **{
        "elan": "*.eaf",
        "textgrid": "*.TextGrid",
        "srt": "*.srt",
        "vtt": "*.vtt",
        "csv": "*.csv",
        "kaldi": "text",
    },
    **{"nemo": "*.jsonl", "lhotse": "*.jsonl", "huggingface": "*.jsonl"},
}


def spaced(form, text):
    """Kaldi has no line breaks."""
    return " ".join(text.split()) if form == "kaldi" else text


def times(form, start_ms, end_ms):
    return (0, end_ms - start_ms) if form == "huggingface" else (start_ms, end_ms)


def entries(batch, is_wanted):
    return sorted(
        (
            own.utterance.span.start_ms,
            own.utterance.span.end_ms,
            own.utterance.speaker or "",
            own.text_as_typed or "",
        )
        for own in batch.entries
        if is_wanted(own)
    )


@pytest.mark.parametrize("form", READ_BACK)
def test_nothing_changes(made, form):
    corpus = made.corpus()
    batch = made.read(made.export(corpus, form))
    assert not batch.rejected
    assert entries(batch, lambda own: own.role != "pool") == sorted(
        (*times(form, line.start_ms, line.end_ms), line.speaker or "", spaced(form, line.text))
        for line in all_lines(corpus)
        if line.is_human
    )
    assert entries(batch, lambda own: own.origin == "machine" and own.utterance.text is None) == sorted(
        (*times(form, line.start_ms, line.end_ms), line.speaker or "", "")
        for line in all_lines(corpus)
        if not line.is_human
    )


@pytest.mark.parametrize("form", READ_BACK)
def test_only_what_was_edited_is_a_persons(made, form):
    path = made.export(made.corpus(), form)
    for file in path.rglob(_EDITED[form]):
        file.write_bytes(
            file.read_bytes().replace(b"la kato dormas", b"La hundo dormas.").replace(b"jes ja", b"jes  ja")
        )
    batch = made.read(path)
    assert entries(
        batch, lambda own: own.origin == "correction" and own.utterance.text == "la hundo dormas"
    ) == [(*times(form, 7000, 9000), "Ana María", "La hundo dormas.")]
    assert len(entries(batch, lambda own: own.origin == "machine")) == 3


@pytest.mark.parametrize("form", ["csv", "nemo", "lhotse", "huggingface"])
def test_the_uploaders_columns_come_back_and_ours_do_not(made, form):
    batch = made.read(made.export(made.corpus(), form))
    found = [{name: cell for name, cell in own.metadata.items() if cell} for own in batch.entries]
    assert list(filter(None, found)) == [
        {"date": "2019-03-01", "metadata_origin": "Lima"},
        {"=note": "@home"},
    ]


@pytest.mark.parametrize(
    ("text", "start_ms", "end_ms", "is_a_models"),
    [
        ("la kato", 300, 1400, True),
        ("la kato dormas", 0, 2000, True),
        ("la katodormas", 0, 2000, True),
        ("la kato ne dormas", 0, 2000, False),
        ("la kato", 1000, 2000, False),  # The phrase was said again, and corrected to the first's words.
    ],
)
def test_moving_or_merging_is_not_correcting(text, start_ms, end_ms, is_a_models):
    marks = TimedMarks([(0, 1000, mark_of("la kato")), (1000, 2000, mark_of("dormas"))])
    assert TimedMarks.parse(str(marks)).is_a_models(text, start_ms, end_ms) == is_a_models
