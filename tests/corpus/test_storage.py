import pytest

from gleaner_engine.blobs import digest_of, read_blob
from gleaner_engine.errors import InputError
from gleaner_engine.features.cache_settings import cache_budget_bytes
from gleaner_engine.folder_blobs import FolderBlobs, written_whole


def test_a_blob_outlives_the_object_that_stored_it(tmp_path):
    assert read_blob(FolderBlobs(tmp_path), FolderBlobs(tmp_path).put(b"data")) == b"data"


def test_a_registered_file_is_not_copied_and_must_not_change(tmp_path):
    blobs, file = FolderBlobs(tmp_path / "blobs"), tmp_path / "a.wav"
    file.write_bytes(b"sound")
    blobs.register(digest_of(b"sound"), file)
    assert read_blob(blobs, digest_of(b"sound")) == b"sound"
    assert list(tmp_path.iterdir()) == [file]
    file.write_bytes(b"another sound")
    with pytest.raises(InputError, match=r"a\.wav was changed"):
        blobs.open(digest_of(b"sound"))


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "file").write_bytes(b"old")
    with pytest.raises(OSError, match="full"), written_whole(tmp_path / "file") as file:
        file.write(b"new")
        raise OSError("full")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_the_cache_budget_is_a_number_of_gigabytes(monkeypatch):
    monkeypatch.setenv("GLEANER_CACHE_GB", "0.5")
    assert cache_budget_bytes() == 500_000_000
    for wrong in ("lots", "-1", "inf", "nan"):
        monkeypatch.setenv("GLEANER_CACHE_GB", wrong)
        with pytest.raises(InputError, match="GLEANER_CACHE_GB"):
            cache_budget_bytes()
