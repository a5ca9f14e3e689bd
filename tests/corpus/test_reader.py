import unicodedata

import pytest

from gleaner_engine.blobs import digest_of
from gleaner_engine.corpus import taking
from gleaner_engine.corpus.reader import read_batch
from gleaner_engine.errors import InputError
from tests.corpus.sounds import clip, write_files

HEADER = "file_name,speaker,transcription\n"
CLIPS = {"clips/é.wav": clip(1), "clips/b.wav": clip(2)}
TABLE = f'{HEADER}clips/é.wav,007,"Ngá, yé"\nclips/b.wav,,ha\n'
CLEAN = [("clips/é.wav", "007", "ngá yé"), ("clips/b.wav", None, "ha")]


def taken(batch):
    return [(own.utterance.audio, own.utterance.speaker, own.utterance.text) for own in batch.entries]


def reasons(batch):
    return {rejection.file: rejection.reason for rejection in batch.rejected}


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        TABLE.encode("utf-8-sig"),
        TABLE.encode("utf-16"),
        TABLE.encode("cp1252"),
        TABLE.replace("\n", "\r"),
        unicodedata.normalize("NFD", TABLE),
        "Recording;;\n;;\nFile_Name;Speaker ;TEXT\r\nclips\\é.wav;007;Ngá, yé\r\n;;\r\nclips\\b.wav;;ha",
        'sentence\tclient_id\tpath\n"Ngá yé\t007\té.wav\nha"\t\tb.wav\n',
        'text, audio, spk\n"Ngá\nyé", ./CLIPS/É.WAV, 007\nha, b,\n',
        f"sep=,\n{HEADER}C:\\Users\\me\\clips\\é.wav,007,Ngá yé\n{HEADER}clips/b.wav,,ha\nclips/b.wav,,ha\n",
        f'{HEADER}clips/é.wav,007,"Ngá yé\nclips/b.wav,,ha"\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, table):
    batch = read(CLIPS | {"Metadata.csv": table})
    assert (taken(batch), batch.rejected) == (CLEAN, ())


def test_names_that_macos_decomposed_match_the_table(read):
    clips = {unicodedata.normalize("NFD", name): data for name, data in CLIPS.items()}
    assert taken(read(clips | {"metadata.csv": TABLE})) == CLEAN


def test_an_entry_keeps_what_the_user_typed(read):
    batch = read({"a.wav": clip(1, 1.5), "metadata.csv": "file_name,Village,text\na.wav,Abala,Yes!"})
    (entry,), (recording,) = batch.entries, batch.recordings
    assert (entry.text_as_typed, entry.metadata) == ("Yes!", {"Village": "Abala"})
    assert recording.digest == entry.utterance.span.recording == digest_of(recording.file.read_bytes())
    assert recording.duration_ms == entry.utterance.span.end_ms == 1500


@pytest.mark.parametrize(
    ("rows", "files", "name", "cause"),
    [
        ("lost.wav,x,ha", {}, "lost.wav", "line 4 of metadata.csv"),
        ("other/c.wav,x,ha", {"clips/c.wav": clip(3)}, "other/c.wav", "no such file"),
        ("../c.wav,x,ha", {"../c.wav": clip(3)}, "../c.wav", "no such file"),
        ("c.wav,x,ha", {"1/c.wav": clip(3), "2/c.wav": clip(4)}, "c.wav", "could mean 1/c.wav or 2/c.wav"),
        ("c.wav,x,ha\nc.wav,x,ho", {"c.wav": clip(3)}, "c.wav", "differ"),
        ("c.wav,x,ha, ho", {"c.wav": clip(3)}, "c.wav", "more or fewer cells"),
        ("c.wav,ha", {"c.wav": clip(3)}, "c.wav", "more or fewer cells"),
        ("c.wav,x," + "word " * 20, {"c.wav": clip(3)}, "c.wav", "too long for its audio"),
        ("c.wav,x,ha", {"c.wav": "<html>Not found</html>"}, "c.wav", "not audio"),
        ("c.wav,x,ha", {"c.wav": clip(3, 0)}, "c.wav", "too little"),
        ("c.wav,x,ha", {"c.wav": clip(2)}, "c.wav", "same audio as clips/b.wav"),
        ("", {"copy.csv": TABLE}, "copy.csv", "read instead"),
    ],
)
def test_a_fault_is_refused_by_name_and_the_rest_is_kept(read, rows, files, name, cause):
    batch = read(CLIPS | files | {"metadata.csv": TABLE + rows})
    assert [own for own in taken(batch) if own[2]] == CLEAN
    assert cause in reasons(batch)[name]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("a.wav,x,ha", "no file_name column"),
        ("file_name,translation\na.wav,ha", "no transcription column"),
        ("file_name,text,Text\na.wav,ha,ho", "two columns"),
        ("file_name,text\na.wav,привет как дела".encode("cp1251"), "UTF-8"),
    ],
)
def test_an_ambiguous_table_is_not_guessed_at(read, table, cause):
    batch = read({"a.wav": clip(1), "metadata.csv": table})
    assert not batch.is_of_use("seed")
    first = [*batch.rejected, *batch.why_of_no_use("seed")][0]
    assert first.file == "metadata.csv" and cause in first.reason


def test_copies_with_different_transcripts_are_both_refused(read):
    batch = read({"a.wav": clip(1), "b.wav": clip(1), "metadata.csv": f"{HEADER}a.wav,,ha\nb.wav,,ho"})
    assert not batch.entries
    assert reasons(batch).keys() == {"a.wav", "b.wav"}


def test_the_pool_has_no_text_and_needs_no_rows(read):
    batch = read(CLIPS | {"a.wav": clip(3), "metadata.csv": TABLE + "clips/b.wav,x,y,z"}, "pool")
    assert taken(batch) == [("clips/é.wav", "007", None), ("clips/b.wav", None, None), ("a.wav", None, None)]
    assert all(entry.text_as_typed is None and not entry.metadata for entry in batch.entries)


def test_a_long_recording_is_handed_over_whole(read):
    files = {"a.wav": clip(1, 125), "metadata.csv": f"{HEADER}a.wav,,ha"}
    for role in ("seed", "pool"):
        assert [entry.utterance.span.seconds for entry in read(files, role).entries] == [125]


def test_a_table_given_alone_takes_only_what_it_names(read):
    batch = read(CLIPS | {"other.wav": clip(3), "metadata.csv": "", "some.csv": TABLE}, name="some.csv")
    assert (taken(batch), batch.rejected) == (CLEAN, ())


def test_other_processes_change_nothing_and_progress_reaches_one(tmp_path, monkeypatch):
    folder = write_files(
        tmp_path / "in", CLIPS | {"metadata.csv": TABLE, "bad.wav": b"RIFF", "z.wav": clip(9)}
    )
    alone, shares = read_batch(folder, "seed", tmp_path), []
    monkeypatch.setattr(taking, "_OPENING_SECONDS", 1)
    monkeypatch.setattr(taking, "take", None)  # Only the other processes have it.
    assert read_batch(folder, "seed", tmp_path, shares.append, 2) == alone
    assert shares == sorted(shares) and shares[-1] == 1


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(InputError, match="nowhere"):
        read_batch(tmp_path / "nowhere", "pool", tmp_path)
