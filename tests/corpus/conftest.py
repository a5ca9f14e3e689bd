import tempfile
from pathlib import Path

import pytest

from gleaner_engine.corpus.batch import ReadOptions
from gleaner_engine.corpus.reader import read_batch
from tests.corpus.sounds import write_files


@pytest.fixture
def read(tmp_path):
    """Writes files to a new folder, and reads it, or the one of them that is named, as a batch."""

    def read(files, role="seed", name="", **options):
        folder = write_files(Path(tempfile.mkdtemp(dir=tmp_path)), files)
        return read_batch(folder / name, role, tmp_path / "scratch", options=ReadOptions(**options))

    return read
