"""The demo's project: synthetic speech, taken through a round by the service's own use cases."""

import shutil
import threading
from collections.abc import Callable
from contextlib import suppress

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from gleaner_engine.corpus.batch import Role
from gleaner_engine.errors import InputError
from gleaner_service import batches, jobs, models, projects, rounds, transcripts
from gleaner_service.errors import Conflict
from gleaner_service.keys import first_admin
from gleaner_service.requests import InProject, JobId
from gleaner_service.uploads import Upload, upload_folder
from gleaner_service.views import Job
from gleaner_store.store import Store

PROJECT = "demo"
_PARTS: dict[Role, str] = {"seed": "seed", "dev": "dev", "pool": "pool", "text": "text.txt"}


def show_demo(
    store: Store, url: str, key_instruction: str, stop: threading.Event, begun: Callable[[], None]
) -> bool:
    """Make the project or carry on with it, and print its results. Returns False if it was stopped.

    `begun` is called once there is a round to watch.
    """
    console = Console(markup=False, highlight=False, emoji=False)
    job = _usable_round(store)
    if job is None:
        with console.status("Making synthetic speech"):
            job = _start(store)
    begun()
    if not _follow(store, job, console, stop):
        return False
    console.print()
    _print_models(store, console)
    _print_transcripts(store, console)
    curl = 'curl -H "Authorization: Bearer $GLEANER_API_KEY"'
    console.print(
        f"{key_instruction}\n\nThen try:\n"
        f'  {curl} "{url}/v1/projects/{PROJECT}/transcripts?selected=true&limit=3"\n'
        f"  {curl} {url}/v1/projects/{PROJECT}/models\n\n"
        f"The dashboard is at {url}, and every route is described at {url}/docs",
        soft_wrap=True,
    )
    return True


def _usable_round(store: Store) -> Job | None:
    """The project's latest round that has succeeded or still may."""
    admin = first_admin(store)
    with suppress(Conflict):
        projects.create_project(store, admin, projects.CreateProject(name=PROJECT))
    past = jobs.list_jobs(store, admin, jobs.ListJobs(project=PROJECT, kind="round")).items
    return next((job for job in past if job.state not in ("failed", "cancelled")), None)


def _start(store: Store) -> Job:
    # Imported here so that `serve` loads nothing of the synthesiser.
    from gleaner.synthetic import write_corpus

    admin, folder = first_admin(store), upload_folder(store.settings)
    try:
        write_corpus(folder)
        for role, name in _PARTS.items():
            paths = sorted((folder / name).iterdir()) if (folder / name).is_dir() else [folder / name]
            files = [Upload(path.name, path) for path in paths]
            batches.upload_batch(store, admin, batches.UploadBatch(project=PROJECT, role=role), files)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    return rounds.start_round(store, admin, rounds.StartRound(project=PROJECT, recipe="hmm")).job


def _follow(store: Store, job: Job, console: Console, stop: threading.Event) -> bool:
    label = TextColumn("{task.description}", markup=False)
    with Progress(BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), label, console=console) as progress:
        bar = progress.add_task("", total=1)
        while job.finished_at is None:
            if stop.wait(0.2):
                return False
            job = jobs.read_job(store, first_admin(store), JobId(id=job.id))
            waiting = "Reading the uploads" if job.state == "queued" else None
            progress.update(bar, completed=job.progress, description=waiting or job.stage or "")
        progress.update(bar, completed=job.progress, description=f"The round {job.state}")
    if job.state != "succeeded":
        raise InputError(job.error or "The demo's round was cancelled. Run the demo again to start another.")
    return True


def _print_models(store: Store, console: Console) -> None:
    table = Table("Model", "Human speech", "Machine speech", "Dev WER", "Dev CER", "", box=None)
    for model in models.list_models(store, first_admin(store), InProject(project=PROJECT)).items:
        errors = (f"{model.dev.wer:.1f}%", f"{model.dev.cer:.1f}%") if model.dev else ("", "")
        speech = (f"{model.human_seconds:.0f} s", f"{model.machine_seconds:.0f} s")
        table.add_row(str(model.version), *speech, *errors, "current" if model.current else "")
    console.print(table, "")


def _print_transcripts(store: Store, console: Console) -> None:
    table = Table("Audio", "Confidence", "Selected transcript", box=None)
    request = transcripts.ListTranscripts(project=PROJECT, selected=True, limit=5)
    for line in transcripts.list_transcripts(store, first_admin(store), request).items:
        table.add_row(line.audio, f"{line.confidence:.2f}", line.text)
    console.print(table, "")
