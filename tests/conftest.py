"""Fixtures that tests of every layer share."""

import pytest

from gleaner.synthetic import write_corpus


def pytest_addoption(parser):
    parser.addoption(
        "--stack",
        choices=["embedded", "cluster"],
        default="embedded",
        help="What the service's tests run on. `cluster` starts PostgreSQL, Redis and SeaweedFS.",
    )


def pytest_collection_modifyitems(config, items):
    """Only tests that use a store can tell the stacks apart."""
    if config.getoption("--stack") == "cluster":
        config.hook.pytest_deselected(items=[item for item in items if "cluster" not in item.fixturenames])
        items[:] = [item for item in items if "cluster" in item.fixturenames]


@pytest.fixture(scope="session")
def cluster(request):
    """The three servers, or None on the embedded stack."""
    if request.config.getoption("--stack") == "embedded":
        yield None
        return
    from benchmarks.cluster import running_cluster

    with running_cluster() as running:
        yield running


@pytest.fixture(scope="session")
def new_urls(cluster):
    """Each call gives the three URLs of an empty store, as arguments of `Settings`."""
    return (
        cluster.new_urls if cluster else lambda: dict.fromkeys(["database_url", "broker_url", "storage_url"])
    )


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
