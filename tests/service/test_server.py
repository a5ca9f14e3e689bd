"""The main job over HTTP, through a real `gleaner serve` and its real workers."""

import os
import re
import shutil
import signal
import socket
import ssl
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import grpc
import httpx
import psutil
import pytest
from sqlalchemy import func, select

from gleaner_engine.blobs import digest_of
from gleaner_store.settings import Settings
from gleaner_store.store import open_store
from gleaner_store.tables.jobs import JobRow
from tests.contract.transports import Grpc, grpc_link
from tests.service.client import (
    AUTHORIZED,
    KEY,
    eventually,
    files_of,
    job,
    lines,
    models,
    ok,
    self_signed,
    start_round,
    upload,
    zipped,
)

GLEANER = [sys.executable, "-m", "gleaner"]


@contextmanager
def running(*arguments, urls=None):
    given = {f"GLEANER_{name.upper()}": url or "" for name, url in (urls or {}).items()}
    with subprocess.Popen(
        [*GLEANER, *map(str, arguments)], stdout=subprocess.PIPE, encoding="utf-8", env=os.environ | given
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def serving(home, workers, urls=None):
    with running("serve", "--home", home, "--port", 0, "--workers", workers, urls=urls) as process:
        url = re.search(r"http://\S+", process.stdout.readline())[0]
        key = (home / "api-key").read_text(encoding="utf-8").strip()
        headers = {"Authorization": f"Bearer {key}"}
        with httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as api:
            yield process, api


def fill(api, project, corpus):
    ok(api.post("/v1/projects", json={"name": project}), 201)
    upload(api, "seed", files_of(corpus / "seed"), project)
    upload(api, "dev", [("dev.zip", zipped(files_of(corpus / "dev")))], project)
    upload(api, "text", [("text.txt", (corpus / "text.txt").read_bytes())], project)
    return upload(api, "pool", [*files_of(corpus / "pool"), ("broken.wav", b"not audio")], project)


def succeeded(api, job_id):
    progress = []

    def finished():
        now = job(api, job_id)
        progress.append(now["progress"])
        return now["finished_at"] and now

    last = eventually(finished)
    assert last["state"] == "succeeded", last["error"]
    assert progress == sorted(progress) and progress[-1] == 1
    return last["result"]


def from_ledger(settings, query):
    store = open_store(settings)
    with store.reading() as session:
        value = session.scalar(query)
    store.engine.dispose()
    return value


def wait_for_a_step(settings):
    eventually(lambda: from_ledger(settings, select(JobRow.id).filter_by(kind="step", state="running")))


def workers_of(process):
    return psutil.Process(process.pid).children(recursive=True)


def have_exited(processes):
    try:
        return all(
            not process.is_running() or process.status() == psutil.STATUS_ZOMBIE for process in processes
        )
    except psutil.NoSuchProcess:
        return False


def contents(transcripts):
    return [(line["audio"], line["words"], line["selected"]) for line in transcripts]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory, speech_corpus, new_urls):
    """A server whose project p has been through a round."""
    home, urls = tmp_path_factory.mktemp("home"), new_urls()
    with serving(home, workers=2, urls=urls) as (_, api):
        pool = fill(api, "p", speech_corpus)
        yield api, Settings(home=home, **urls), pool, succeeded(api, start_round(api, rounds=1))


def test_a_round_transcribes_the_pool_and_scores_its_models(undisturbed, speech_corpus):
    api, _, pool, result = undisturbed
    assert [entry["file"] for entry in job(api, pool)["result"]["rejected"]] == ["broken.wav"]
    everything, selected = lines(api, limit=7), lines(api, selected=True, limit=7)
    names = {name for name, _ in files_of(speech_corpus / "pool")} - {"metadata.csv"}
    assert sorted(line["audio"] for line in everything) == sorted(names)
    assert selected == [line for line in everything if line["selected"]]
    assert len(selected) == result["selected"] > 0
    seed, retrained = models(api)
    assert retrained["parents"] == [seed["id"]]
    assert retrained["machine_seconds"] > seed["machine_seconds"] == 0
    (current,) = (model for model in models(api) if model["current"])
    assert current["dev"]["wer"] <= seed["dev"]["wer"] < 50
    assert {line["model_id"] for line in everything} == {current["id"]}


def test_a_downloaded_model_serves_another_project_without_a_seed(undisturbed, speech_corpus):
    api, *_ = undisturbed
    (current,) = (model for model in models(api) if model["current"])
    data = api.get(f"/v1/projects/p/models/{current['id']}/file").content
    assert digest_of(data) == current["digest"]
    ok(api.post("/v1/projects", json={"name": "q"}), 201)
    assert ok(api.post("/v1/projects/q/models", files={"file": ("p.model", data)}), 201)["current"]
    upload(api, "pool", files_of(speech_corpus / "pool"), "q")
    succeeded(api, start_round(api, "q", rounds=0))
    assert [line["text"] for line in lines(api, "q")] == [line["text"] for line in lines(api)]


def test_the_workers_go_on_after_a_cancel(undisturbed, speech_corpus):
    api, settings, *_ = undisturbed
    fill(api, "r", speech_corpus)
    round_id = start_round(api, "r", rounds=3)
    wait_for_a_step(settings)
    assert ok(api.post(f"/v1/jobs/{round_id}/cancel"))["state"] == "cancelled"
    succeeded(api, upload(api, "text", [("a.txt", b"more words\n")], "r"))
    assert (job(api, round_id)["state"], models(api, "r"), lines(api, "r")) == ("cancelled", [], [])


def test_kills_and_restarts_change_nothing(undisturbed, speech_corpus, tmp_path, cluster, new_urls):
    settings = Settings(home=tmp_path, **(urls := new_urls()))
    with serving(tmp_path, workers=1, urls=urls) as (process, api):
        fill(api, "p", speech_corpus)
        round_id = start_round(api, rounds=1)
        wait_for_a_step(settings)
        workers_of(process)[-1].kill()
        eventually(lambda: from_ledger(settings, select(JobRow.id).filter_by(failures=1, attempt=2)))
        orphans = workers_of(process)
        process.kill()
        eventually(lambda: have_exited(orphans))
    workers_home = tmp_path / "another machine" if cluster else tmp_path
    with (
        serving(tmp_path, workers=0, urls=urls) as (_, api),
        running("worker", "--home", workers_home, urls=urls),
    ):
        for daemon in (cluster.redis, cluster.postgresql) if cluster else ():
            wait_for_a_step(settings)
            daemon.kill()
            daemon.start()
            daemon.wait_until_ready()
        succeeded(api, round_id)
        assert contents(lines(api)) == contents(lines(undisturbed[0]))
        assert [model["digest"] for model in models(api)] == [
            model["digest"] for model in models(undisturbed[0])
        ]
    assert from_ledger(settings, select(func.sum(JobRow.failures))) <= (2 if cluster else 1)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows can't send these signals to one process.")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_server_and_its_workers(tmp_path, stop):
    with serving(tmp_path, workers=1) as (process, api):
        ok(api.get("/healthz"))
        workers = eventually(lambda: workers_of(process))
        os.kill(process.pid, stop)
        assert process.wait() == 0
        assert have_exited(workers)


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate.")
def test_rest_and_grpc_are_served_over_tls_and_the_health_check_follows(tmp_path, monkeypatch):
    certificate, key = self_signed(tmp_path)
    for name, value in {"TLS_CERTIFICATE": certificate, "TLS_KEY": key, "API_KEY": KEY}.items():
        monkeypatch.setenv(f"GLEANER_{name}", str(value))
    with running("serve", "--home", tmp_path, "--port", 0, "--grpc-port", 0, "--workers", 0) as process:
        port = re.search(r"https://127.0.0.1:(\d+)", process.stdout.readline())[1]
        grpc_port = next(line for line in process.stdout if "gRPC" in line).split(":")[-1].strip()
        with httpx.Client(
            verify=ssl.create_default_context(cafile=certificate), trust_env=False, timeout=120
        ) as api:
            ok(api.post(f"https://127.0.0.1:{port}/v1/projects", json={"name": "p"}, headers=AUTHORIZED), 201)
            with pytest.raises(httpx.TransportError):
                api.get(f"http://127.0.0.1:{port}/healthz")
        with grpc_link(grpc_port, grpc.ssl_channel_credentials(certificate.read_bytes())) as link:
            assert [own["name"] for own in Grpc(link).list_projects()["items"]] == ["p"]
        subprocess.run(
            [sys.executable, Path(__file__).parents[2] / "docker/healthcheck.py", port], check=True
        )


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        command = [*GLEANER, "serve", "--home", str(tmp_path), "--port", port]
        ended = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert ended.returncode == 1
    assert f"Port {port} is already in use" in ended.stderr
