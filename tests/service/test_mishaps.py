"""Real workers that crash, hang and sleep. Their jobs are batches, which start fast."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from sqlalchemy import select

from benchmarks.deployment import Deployment, eventually
from benchmarks.faults import allow_planting, other_work, pause, plant
from gleaner_store.tables.jobs import JobRow

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The planted faults use the C library.")


@pytest.fixture(scope="module")
def site(tmp_path_factory, cluster):
    limits = {"lease_seconds": 4, "stall_seconds": 8, "max_attempts": 1}
    with Deployment(tmp_path_factory.mktemp("site"), cluster, **limits) as site:
        allow_planting(site)
        site.poll_seconds = 0.5
        site.serve(workers=1)
        yield site


def ends_with(site, job_id, outcome, meanwhile=lambda: None):
    """A busy machine may miss so short a lease by itself, so the job has several tries."""
    for _ in range(5):
        meanwhile()
        job = site.ended(job_id)
        if outcome in (job["error"] or job["state"]):
            return True
        site.ask("POST", f"/jobs/{job_id}/retry")
    return False


def start_with(site, fault):
    site.add_project(fault)
    plant(site, fault, fault, "batch")
    return site.upload(fault, "text", {"a.txt": b"some words\n"})


@pytest.mark.parametrize(("fault", "reason"), [("crash", "exit status 70"), ("freeze", "stopped answering")])
def test_a_job_that_ruins_its_worker_fails_with_the_reason_and_the_rest_goes_on(site, fault, reason):
    job_id = start_with(site, fault)
    other = other_work(site)
    assert ends_with(site, job_id, reason) and ends_with(site, other, "succeeded")
    plant(site, "")
    assert ends_with(site, job_id, "succeeded")


def test_a_containers_health_check_sees_the_api_and_a_worker(site, tmp_path):
    def is_healthy(what, home):
        command = [sys.executable, "-I", Path(__file__).parents[2] / "docker" / "healthcheck.py", str(what)]
        return not subprocess.run(command, env=os.environ | {"GLEANER_HOME": str(home)}).returncode

    assert is_healthy(site.api.base_url.port, tmp_path) and not is_healthy("worker", tmp_path)
    eventually(lambda: is_healthy("worker", site.store.settings.home), pause=1)


def test_a_hanging_job_is_ended_by_its_lack_of_progress_and_not_by_a_sleep_past_its_lease(site):
    job_id = start_with(site, "hang")

    def sleep():
        eventually(lambda: site.read(select(JobRow.id).filter_by(id=job_id).where(JobRow.state != "queued")))
        pause(site, 9)

    assert ends_with(site, job_id, "no progress", meanwhile=sleep)
