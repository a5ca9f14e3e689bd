"""Fixtures that tests of every layer share."""

import pytest

from gleaner.synthetic import write_corpus


@pytest.fixture(scope="session", autouse=True)
def _own_feature_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GLEANER_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def speech_corpus(tmp_path_factory):
    """A folder with seed/, dev/, pool/, text.txt and pool-truth.csv. Tests must not change it."""
    folder = tmp_path_factory.mktemp("speech")
    write_corpus(folder, seed_seconds=90, dev_seconds=40, pool_seconds=120)
    return folder
