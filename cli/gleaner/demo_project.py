"""The demo's project: synthetic speech, taken through a round by the service's own use cases."""

import shutil
import threading
from contextlib import suppress

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from gleaner_engine.corpus.batch import Role
from gleaner_engine.errors import InputError
from gleaner_service import jobs, models, projects, transcripts
from gleaner_service.errors import Conflict
from gleaner_service.uploads import Upload, store_uploads, upload_folder
from gleaner_service.views import Job
from gleaner_store.store import Store

PROJECT = "demo"
_PARTS: dict[Role, str] = {"seed": "seed", "dev": "dev", "pool": "pool", "text": "text.txt"}


def show_demo(store: Store, url: str, key_instruction: str, stop: threading.Event) -> bool:
    """Make the project or carry on with it, and print its results. Returns False if it was stopped."""
    console = Console(markup=False, highlight=False, emoji=False)
    job = _usable_round(store)
    if job is None:
        with console.status("Making synthetic speech"):
            job = _start(store)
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
        f"Every route is described at {url}/docs",
        soft_wrap=True,
    )
    return True


def _usable_round(store: Store) -> Job | None:
    """The project's latest round that has succeeded or still may."""
    with suppress(Conflict), store.writing() as session:
        projects.create_project(session, PROJECT)
    with store.reading() as session:
        past = jobs.list_jobs(session, PROJECT, cursor=None, limit=1000).items
    return next(
        (job for job in past if job.kind == "round" and job.state not in ("failed", "cancelled")), None
    )


def _start(store: Store) -> Job:
    # Imported here so that `serve` loads nothing of the synthesiser.
    from gleaner.synthetic import write_corpus

    folder = upload_folder(store.settings)
    try:
        write_corpus(folder)
        batches = {}
        for role, name in _PARTS.items():
            paths = sorted((folder / name).iterdir()) if (folder / name).is_dir() else [folder / name]
            batches[role] = store_uploads(store.blobs, (Upload(path.name, path) for path in paths))
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    with store.writing() as session:
        for role, files in batches.items():
            jobs.submit_batch(session, PROJECT, role, files)
        return jobs.submit_round(session, PROJECT, "hmm", {})


def _follow(store: Store, job: Job, console: Console, stop: threading.Event) -> bool:
    label = TextColumn("{task.description}", markup=False)
    with Progress(BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), label, console=console) as progress:
        bar = progress.add_task("", total=1)
        while job.finished_at is None:
            if stop.wait(0.2):
                return False
            with store.reading() as session:
                job = jobs.read_job(session, job.id)
            waiting = "Reading the uploads" if job.state == "queued" else None
            progress.update(bar, completed=job.progress, description=waiting or job.stage or "")
        progress.update(bar, completed=job.progress, description=f"The round {job.state}")
    if job.state != "succeeded":
        raise InputError(job.error or "The demo's round was cancelled. Run the demo again to start another.")
    return True


def _print_models(store: Store, console: Console) -> None:
    table = Table("Model", "Human speech", "Machine speech", "Dev WER", "Dev CER", "", box=None)
    with store.reading() as session:
        for model in models.list_models(session, PROJECT).items:
            errors = (f"{model.dev.wer:.1f}%", f"{model.dev.cer:.1f}%") if model.dev else ("", "")
            speech = (f"{model.human_seconds:.0f} s", f"{model.machine_seconds:.0f} s")
            table.add_row(str(model.version), *speech, *errors, "current" if model.current else "")
    console.print(table, "")


def _print_transcripts(store: Store, console: Console) -> None:
    table = Table("Audio", "Confidence", "Selected transcript", box=None)
    with store.reading() as session:
        page = transcripts.list_transcripts(
            session, PROJECT, selected=True, level="line", cursor=None, limit=5
        )
    for line in page.items:
        table.add_row(line.audio, f"{line.confidence:.2f}", line.text)
    console.print(table, "")
