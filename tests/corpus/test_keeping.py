"""A recording is decoded once, and what is kept of it is what decoding gives."""

import io

import numpy as np
import pytest

from gleaner.inputs import read_part
from gleaner_engine.corpus import audio
from gleaner_engine.corpus.keeping import keeping_in
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.folder_blobs import FolderBlobs
from tests.corpus.sounds import call, encoded, tone, write_files

FILES = {
    "a.opus": encoded(tone(12.3, rate=48_000), 48_000, "ogg", "libopus"),
    "b.wav": call(11, [(0, 3000, "")], [(4000, 9000, "")]),
    "c.mp3": encoded(tone(1, rate=8000), 8000, "mp3", "libmp3lame"),
}
TIMES_MS = [(0, 700), (900, 10_500), (10_900, 13_000)]


@pytest.fixture
def heard(tmp_path, monkeypatch):
    """Reads the files and some stretches of each. Gives the batch, the samples, and how often it decoded."""
    folder, opened, real = write_files(tmp_path / "in", FILES), [], audio.opened
    monkeypatch.setattr(audio, "opened", lambda file: opened.append(file) or real(file))

    def heard(keeping, times_ms=TIMES_MS):
        blobs = FolderBlobs(tmp_path / "blobs")
        opened.clear()
        batch = read_part(folder, "pool", blobs, tmp_path, 1, keeping=keeping)
        cache = FeatureCache(blobs, tmp_path, 0)
        samples = [part for own in batch.recordings for part in cache.channels(own.digest, times_ms)]
        return batch, [part.tobytes() for part in samples if np.any(part)], len(opened)

    return heard


@pytest.mark.parametrize(("budget_bytes", "decodes"), [(10**9, 3), (2_000_000, 4), (0, 6)])
def test_what_is_kept_within_the_budget_changes_nothing(heard, tmp_path, budget_bytes, decodes):
    *plain, _ = heard(None)
    with keeping_in(tmp_path / "cache", budget_bytes) as keeping:
        assert heard(keeping) == (*plain, decodes)
        assert sum(file.stat().st_size for file in keeping.folder.iterdir()) <= budget_bytes / 2
    assert not keeping.folder.exists()


def test_a_second_reading_decodes_nothing(heard, tmp_path):
    for decodes in (3, 0):
        with keeping_in(tmp_path / "cache", 10**9) as keeping:
            assert heard(keeping, []) == (heard(None, [])[0], [], decodes)


def test_a_cache_that_cannot_be_written_keeps_nothing(tmp_path):
    (tmp_path / "file").touch()
    with keeping_in(tmp_path / "file" / "cache", 10**9) as keeping:
        assert keeping is None


def test_samples_that_a_cleaner_removed_or_cut_are_never_mistaken_for_others(tmp_path):
    with keeping_in(tmp_path, 10**9) as keeping:
        keeping = keeping.shared_among(1)
        _, first = keeping.survey(io.BytesIO(FILES["c.mp3"]), "1" * 64)
        first.file.write_bytes(b"")
        with pytest.raises(OSError, match="cut short"):
            first.stretch(0, 100)
        first.file.unlink()
        assert keeping.survey(io.BytesIO(FILES["b.wav"]), "2" * 64)[1] is None
        keeping.folder.rmdir()
        assert keeping.shared_among(1).room_bytes == 0
