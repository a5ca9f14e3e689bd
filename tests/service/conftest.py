"""The API in the test's own process, with a worker that runs only when the test says so."""

import os

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select

from gleaner_service.keys import install_first_key
from gleaner_service.rest.app import create_app
from gleaner_store.settings import Settings
from gleaner_store.store import open_store
from gleaner_store.tables.jobs import JobRow
from gleaner_workers.jobs import run_job
from tests.service.client import AUTHORIZED, KEY, files_of, ok


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    for name in Settings.model_fields:
        if f"GLEANER_{name.upper()}" in os.environ:
            monkeypatch.delenv(f"GLEANER_{name.upper()}")


@pytest.fixture
def store(tmp_path, new_urls):
    limits = {"max_upload_gb": 0.01, "max_upload_files": 1500, "max_attempts": 2}
    store = open_store(
        Settings(
            home=tmp_path / "home",
            api_key=KEY,
            allowed_hosts="lab.test:80, *.lab.test",
            **limits,
            **new_urls(),
        )
    )
    store.prepare()
    with store.writing() as session:
        install_first_key(session, store.settings)
    yield store
    store.engine.dispose()


@pytest.fixture
def api(store):
    """A client with a key, and a project named p."""
    with TestClient(create_app(store, "127.0.0.1"), "http://localhost", headers=AUTHORIZED) as client:
        ok(client.post("/v1/projects", json={"name": "p"}), 201)
        yield client


@pytest.fixture
def work(store):
    """Runs so many queued jobs, or all of them."""

    def run(jobs=1000):
        ready = select(JobRow.id).filter_by(state="queued", due_at=None).order_by(JobRow.id)
        for _ in range(jobs):
            with store.reading() as session:
                job_id = session.scalar(ready)
            if job_id is None:
                return
            run_job(store, job_id, "test")

    return run


@pytest.fixture(scope="session")
def clips(speech_corpus):
    """Short recordings of speech, as (name, bytes)."""
    audio = [file for file in files_of(speech_corpus / "pool") if file[0] != "metadata.csv"]
    return [(f"{index}.{name.split('.')[-1]}", data) for index, (name, data) in enumerate(audio)]
