"""A migrated store with one project."""

import pytest

from gleaner_store.settings import Settings
from gleaner_store.store import open_store
from gleaner_store.tables.projects import ProjectRow


@pytest.fixture
def store(tmp_path, new_urls):
    store = open_store(Settings(home=tmp_path / "a 100% hôme", lease_seconds=3, max_attempts=3, **new_urls()))
    store.prepare()
    with store.writing() as session:
        session.add(ProjectRow(name="one"))
    yield store
    store.engine.dispose()
