"""Where each operation is under /v1. A field of its request is in the path if the path names it."""

from gleaner_service import (
    batches,
    deletion,
    exports,
    jobs,
    keys,
    models,
    normalising,
    projects,
    recordings,
    resources,
    resumable,
    rounds,
    transcriptions,
    transcripts,
)
from gleaner_service.rest.endpoints import Route

P = "/projects/{project}"
_JOB = "/jobs/{job.id}"

ROUTES: dict[str, list[Route]] = {
    "projects": [
        Route("POST", "/projects", projects.create_project, 201, json=True, location="/projects/{name}"),
        Route("GET", "/projects", projects.list_projects),
        Route("GET", P, projects.read_project),
        Route("DELETE", P, deletion.delete_project),
        Route("GET", P + "/normalising", normalising.read_normalising),
        Route("PUT", P + "/normalising", normalising.set_normalising, json=True),
    ],
    "batches": [
        Route("POST", P + "/batches", batches.upload_batch, 202, form="files", location=_JOB),
        Route("POST", P + "/batches/in-place", batches.register_batch, 202, json=True, location=_JOB),
        Route("POST", P + "/batches/{id}/tiers", batches.choose_tiers, 202, json=True, location=_JOB),
        Route("GET", P + "/batches", jobs.list_jobs, kind="batch", name="list_batches"),
        Route("POST", P + "/sources", batches.allow_source, 201, json=True),
        Route("GET", P + "/sources", batches.list_sources),
        Route("GET", P + "/sources/{id}", batches.read_source),
        Route("DELETE", P + "/sources/{id}", batches.delete_source, 204),
        Route("GET", P + "/resources", resources.list_resources),
        Route("GET", P + "/resources/{id}", resources.read_resource),
        Route("DELETE", P + "/resources/{id}", resources.withdraw_resource, 204),
    ],
    "uploads": [
        Route("GET", P + "/uploads", resumable.list_uploads),
        Route("GET", P + "/uploads/{id}", resumable.read_upload),
        Route("DELETE", P + "/uploads/{id}", resumable.delete_upload, 204),
    ],
    "recordings": [
        Route("GET", P + "/recordings", recordings.list_recordings),
        Route("GET", P + "/recordings/{id}", recordings.read_recording),
        Route("GET", P + "/recordings/{id}/audio", recordings.download_recording),
        Route("GET", P + "/recordings/{id}/clip", recordings.download_clip),
        Route("DELETE", P + "/recordings/{id}", deletion.delete_recording),
        Route("GET", P + "/utterances", recordings.list_utterances),
        Route("GET", P + "/utterances/{id}", recordings.read_utterance),
        Route("GET", P + "/utterances/{id}/audio", recordings.download_utterance),
        Route("GET", P + "/speakers", projects.list_speakers),
        Route("GET", P + "/speakers/{speaker:path}", projects.read_speaker),
        Route("DELETE", P + "/speakers/{speaker:path}", deletion.delete_speaker),
    ],
    "rounds": [
        Route("POST", P + "/rounds", rounds.start_round, 202, json=True, location=_JOB),
        Route("GET", P + "/rounds", jobs.list_jobs, kind="round", name="list_rounds"),
        Route("GET", "/recipes", rounds.list_recipes),
    ],
    "jobs": [
        Route("GET", P + "/jobs", jobs.list_jobs),
        Route("GET", "/jobs/{id}", jobs.read_job),
        Route("POST", "/jobs/{id}/cancel", jobs.cancel_job),
        Route("POST", "/jobs/{id}/retry", jobs.retry_job),
        Route("DELETE", "/jobs/{id}", deletion.delete_job),
    ],
    "transcripts": [
        Route("GET", P + "/transcripts", transcripts.list_transcripts),
        Route("GET", P + "/promise", transcripts.read_promise),
        Route("POST", P + "/transcriptions", transcriptions.transcribe, 202, form="files", location=_JOB),
        Route("GET", P + "/transcriptions", jobs.list_jobs, kind="transcription", name="list_transcriptions"),
        Route("GET", "/jobs/{id}/lines", transcriptions.list_transcribed_lines),
    ],
    "exports": [
        Route("POST", P + "/exports", exports.create_export, 202, json=True, location=_JOB),
        Route("GET", P + "/exports", exports.list_exports),
        Route("GET", P + "/exports/{id}", exports.read_export),
        Route("GET", P + "/exports/{id}/file", exports.download_export),
        Route("DELETE", P + "/exports/{id}", exports.delete_export, 204),
    ],
    "models": [
        Route("GET", P + "/models", models.list_models),
        Route("POST", P + "/models", models.upload_model, 201, form="file"),
        Route("GET", P + "/models/{id}", models.read_model),
        Route("GET", P + "/models/{id}/file", models.download_model),
        Route("POST", P + "/models/{id}/promote", models.promote_model),
        Route("DELETE", P + "/models/{id}", deletion.delete_model, 204),
    ],
    "keys": [
        Route("POST", "/keys", keys.create_key, 201, json=True, location="/keys/{id}"),
        Route("GET", "/keys", keys.list_keys),
        Route("GET", "/keys/{id}", keys.read_key),
        Route("DELETE", "/keys/{id}", keys.revoke_key),
        Route("GET", "/caller", keys.read_caller),
    ],
}
