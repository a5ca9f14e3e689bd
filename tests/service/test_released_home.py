"""A home as the release of revision 0005 left it, with what its API answered. Never write it again.

Project p has clips and a revised ELAN file, a round, an export and a transcription, and is in mid-round.
"""

import json
import tarfile
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from gleaner_engine.blobs import digest_of
from gleaner_service.rest.app import create_app
from gleaner_store import backups, collection
from gleaner_store.database import connect, migrate, sqlite_url
from gleaner_store.settings import Settings
from gleaner_store.store import open_store
from gleaner_store.sweeper import Sweeper
from tests.service.client import AUTHORIZED, eventually, job, lines, ok


@pytest.fixture
def released(tmp_path):
    with tarfile.open(Path(__file__).parent / "formats" / "home-0005.tar.xz") as archive:
        archive.extractall(tmp_path / "released", filter="data")
    return tmp_path / "released"


@pytest.fixture
def store(released, tmp_path, cluster, new_urls):
    """On a cluster, the rows go to PostgreSQL at their own revision, and are migrated there."""
    store = open_store(Settings(home=tmp_path / "home" if cluster else released, **new_urls()))
    if cluster:
        migrate(store.engine, "0005")
        rows = connect(sqlite_url(released / "gleaner.sqlite"))
        with rows.connect() as source, store.engine.begin() as target:
            backups._copy_rows(source, target)
        rows.dispose()
        for path in filter(Path.is_file, (released / "blobs").rglob("*")):
            with path.open("rb") as file:
                store.blobs.objects.write(path.relative_to(released / "blobs").as_posix(), file)
    store.prepare()
    yield store
    store.engine.dispose()


def within(then, now):
    """What is answered now, without the fields that have been added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {name: within(then[name], own) for name, own in now.items() if name in then}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(within, then, now))
    return now


def test_it_answers_as_it_did_and_its_round_goes_on(store, released, work):
    then = json.loads((released / "answers.json").read_bytes())
    api = TestClient(create_app(store, "localhost"), "http://localhost", headers=AUTHORIZED)
    collection.collect(store)
    for path, answer in then["answers"].items():
        assert within(answer, ok(api.get(path))) == answer, path
    reader = {"Authorization": f"Bearer {then['reader']}"}
    assert {path: digest_of(api.get(path, headers=reader).content) for path in then["files"]} == then["files"]

    spoken = [line["id"] for line in lines(api) if line["text"]]  # The round drops the pauses.
    eventually(lambda: Sweeper(store).sweep() or work() or job(api, then["round"])["finished_at"])
    assert job(api, then["round"])["state"] == "succeeded"
    assert [line["id"] for line in lines(api)] == [*spoken, 23]
    assert ok(api.delete("/v1/projects/p"))["recordings"] == 19 and not list(store.blobs.listing())
