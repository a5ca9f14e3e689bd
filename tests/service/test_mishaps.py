"""Real workers that crash, hang and sleep. Their jobs are batches, which start fast."""

import sys

import pytest
from sqlalchemy import select

from benchmarks.deployment import Deployment, eventually
from benchmarks.faults import allow_planting, other_work, pause, plant
from gleaner_store.tables.jobs import JobRow

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The planted faults use the C library.")


@pytest.fixture(scope="module")
def site(tmp_path_factory, cluster):
    with Deployment(
        tmp_path_factory.mktemp("site"), cluster, lease_seconds=4, stall_seconds=8, max_attempts=1
    ) as site:
        allow_planting(site)
        site.poll_seconds = 0.2
        site.serve(workers=1)
        yield site


def start_with(site, fault, project):
    site.add_project(project)
    plant(site, fault, project, "batch")
    return site.upload(project, "text", {"a.txt": b"some words\n"})


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("crash", "exit status 70"), ("hang", "no progress"), ("freeze", "stopped answering")],
)
def test_a_job_that_ruins_its_worker_fails_with_the_reason_and_the_rest_goes_on(site, fault, reason):
    job_id = start_with(site, fault, fault)
    other = other_work(site)
    assert reason in site.ended(job_id)["error"]
    site.succeeded(other)
    plant(site, "")
    site.ask("POST", f"/jobs/{job_id}/retry")
    site.succeeded(job_id)


def test_a_server_that_sleeps_past_its_leases_loses_no_attempt(site):
    job_id = start_with(site, "hang", "sleepy")
    running = select(JobRow.heartbeats).filter_by(id=job_id, state="running", attempt=1)
    eventually(lambda: site.read(running))
    before = site.read(running)
    pause(site, 9)
    eventually(lambda: site.read(running) not in (before, before + 1))
    assert site.read(running) > before + 1
