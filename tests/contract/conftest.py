"""One server for all of these tests, on both protocols. Each test has a project of its own."""

import itertools
import shutil

import pytest
from sqlalchemy import select

from gleaner_service.keys import install_first_key
from gleaner_service.rpc.server import serving_grpc
from gleaner_store.settings import Settings
from gleaner_store.store import open_store
from gleaner_store.tables.jobs import JobRow
from gleaner_workers.jobs import run_job
from tests.contract.transports import Grpc, Grpcurl, Rest, grpc_link, rest_link, serving_rest
from tests.service.client import KEY, files_of, table

_numbers = itertools.count(1)


@pytest.fixture(scope="session")
def store(tmp_path_factory, new_urls):
    limits = {"max_upload_gb": 0.01, "max_upload_files": 200}
    store = open_store(Settings(home=tmp_path_factory.mktemp("home"), api_key=KEY, **limits, **new_urls()))
    store.prepare()
    with store.writing() as session:
        install_first_key(session, store.settings)
    yield store
    store.engine.dispose()


@pytest.fixture(scope="session")
def url(store):
    with serving_rest(store) as url:
        yield url


@pytest.fixture(scope="session")
def grpc_port(store):
    with serving_grpc(store, "127.0.0.1", 0) as port:
        yield port


@pytest.fixture(scope="session")
def rest(url):
    with rest_link(url) as link:
        yield Rest(link)


@pytest.fixture(scope="session")
def rpc(grpc_port):
    with grpc_link(grpc_port) as link:
        yield Grpc(link)


@pytest.fixture
def grpcurl(grpc_port):
    if not shutil.which("grpcurl"):
        pytest.skip("grpcurl is not installed.")
    return Grpcurl(grpc_port)


@pytest.fixture(params=["rest", "rpc"])
def api(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def project(rpc):
    return rpc.create_project(name=f"projét {next(_numbers)}")["name"]


@pytest.fixture(scope="session")
def finish(store, rpc):
    """Runs queued jobs until this one has ended, and gives it as it is then."""

    def run(accepted):
        ready = select(JobRow.id).filter_by(state="queued", due_at=None).order_by(JobRow.id)
        while not (job := rpc.read_job(id=accepted.get("job", accepted)["id"]))["finished_at"]:
            with store.reading() as session:
                job_id = session.scalars(ready.limit(1)).one()
            run_job(store, job_id, "test")
        return job

    return run


@pytest.fixture(scope="session")
def pool(speech_corpus):
    """Six clips of two speakers, and their table with a column of the uploader's own."""
    # The third is in a voice that the tiny seed can make nothing of.
    audio = [
        file for file in files_of(speech_corpus / "pool") if file[0] not in ("metadata.csv", "pool-0003.wav")
    ][:6]
    rows = ([name, ["ana", "bé/2"][index % 2], "Oyo"] for index, (name, _) in enumerate(audio))
    return [*audio, table(["file_name", "speaker", "village"], *rows)]


@pytest.fixture(scope="session")
def trained(rpc, finish, speech_corpus, pool):
    """A project after a real round. Tests must not change it."""
    name = rpc.create_project(name="trained")["name"]
    rpc.upload_batch(project=name, role="seed", files=files_of(speech_corpus / "seed"))
    rpc.upload_batch(project=name, role="pool", files=pool)
    job = finish(rpc.start_round(project=name, recipe="hmm", parameters={"rounds": 0, "max_error": 0.5}))
    assert job["state"] == "succeeded", job["error"]
    return name


@pytest.fixture(scope="session")
def model_file(rpc, trained):
    current = rpc.read_project(project=trained)["current_model_id"]
    return "final.model", rpc.download_model(project=trained, id=current)
