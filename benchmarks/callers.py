"""The same few things, done through each interface of a server as its users would do them."""

import io
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import grpc

from benchmarks.deployment import KEY, Deployment
from gleaner.client import Client
from gleaner_proto.v1 import batches_pb2, common_pb2, exports_pb2, finding_pb2, jobs_pb2, review_pb2
from gleaner_proto.v1.gleaner_pb2_grpc import GleanerStub
from gleaner_proto.v1.transcripts_pb2 import (
    ListTranscribedLinesRequest,
    ListTranscriptsRequest,
    TranscribeRequest,
)


def _files(path: Path) -> list[Path]:
    return sorted(path.iterdir()) if path.is_dir() else [path]


class Rest:
    def __init__(self, server: Deployment) -> None:
        self._server = server

    def details(self, project: str) -> None:
        self._get(f"/projects/{project}")

    def transcripts(self, project: str) -> None:
        self._every(f"/projects/{project}/transcripts")

    def speakers(self, project: str) -> None:
        self._every(f"/projects/{project}/speakers")

    def find(self, project: str, word: str) -> None:
        self._every(f"/projects/{project}/hits", word=word, min_score=0.99)

    def review(self, project: str) -> None:
        self._get(f"/projects/{project}/review", limit=8)

    def correct(self, project: str, line: int) -> None:
        self._server.ask("PUT", f"/utterances/{line}/transcript", json={"text": "some words"})

    def delete(self, project: str, recording: int) -> None:
        self._server.ask("DELETE", f"/projects/{project}/recordings/{recording}")

    def audio(self, project: str, line: int) -> None:
        self._get(f"/projects/{project}/utterances/{line}/audio")

    def upload(self, project: str, role: str, path: Path) -> None:
        self._job(f"/projects/{project}/batches?role={role}", files=self._form(path))

    def transcribe(self, project: str, path: Path) -> None:
        self._every(f"/jobs/{self._job(f'/projects/{project}/transcriptions', files=self._form(path))}/lines")

    def export(self, project: str, out: Path) -> None:
        job_id = self._job(f"/projects/{project}/exports", json={"format": "elan", "include": "all"})
        out.write_bytes(self._get(f"/projects/{project}/exports/{job_id}/file").content)

    def _get(self, path: str, **query: Any) -> Any:
        return self._server.api.get(f"/v1{path}", params=query).raise_for_status()

    def _every(self, path: str, **query: Any) -> None:
        cursor = ""
        while cursor is not None:
            cursor = self._get(path, limit=1000, cursor=cursor, **query).json()["next_cursor"]

    def _form(self, path: Path) -> list[Any]:
        return [("files", (own.name, io.BytesIO(own.read_bytes()))) for own in _files(path)]

    def _job(self, path: str, **request: Any) -> int:
        job_id = self._server.ask("POST", path, **request)["job"]["id"]
        self._get(f"/jobs/{job_id}/events")
        return self._server.succeeded(job_id)["id"]


class Rpc:
    def __init__(self, server: Deployment) -> None:
        channel = grpc.insecure_channel(f"127.0.0.1:{server.grpc_port}", [("grpc.enable_http_proxy", 0)])
        self._stub = GleanerStub(channel)  # type: ignore[no-untyped-call]

    def details(self, project: str) -> None:
        self._call("ReadProject", common_pb2.ProjectRequest(project=project))

    def transcripts(self, project: str) -> None:
        self._every("ListTranscripts", ListTranscriptsRequest(project=project))

    def speakers(self, project: str) -> None:
        self._every("ListSpeakers", common_pb2.ProjectPageRequest(project=project))

    def find(self, project: str, word: str) -> None:
        self._every("FindWord", finding_pb2.FindWordRequest(project=project, word=word, min_score=0.99))

    def review(self, project: str) -> None:
        self._call("ListReview", review_pb2.ListReviewRequest(project=project, limit=8))

    def correct(self, project: str, line: int) -> None:
        self._call("CorrectTranscript", review_pb2.CorrectTranscriptRequest(id=line, text="some words"))

    def delete(self, project: str, recording: int) -> None:
        self._call("DeleteRecording", common_pb2.ItemRequest(project=project, id=recording))

    def audio(self, project: str, line: int) -> None:
        list(self._call("DownloadUtterance", common_pb2.DownloadRequest(project=project, id=line)))

    def upload(self, project: str, role: str, path: Path) -> None:
        self._job("UploadBatch", self._stream(batches_pb2.UploadBatchRequest, path, project, role=role))

    def transcribe(self, project: str, path: Path) -> None:
        job_id = self._job("Transcribe", self._stream(TranscribeRequest, path, project))
        self._every("ListTranscribedLines", ListTranscribedLinesRequest(id=job_id))

    def export(self, project: str, out: Path) -> None:
        asked = exports_pb2.CreateExportRequest(project=project, format="elan", include="all")
        file = common_pb2.DownloadRequest(project=project, id=self._job("CreateExport", asked))
        out.write_bytes(b"".join(chunk.data for chunk in self._call("DownloadExport", file)))

    def _call(self, name: str, request: Any) -> Any:
        return getattr(self._stub, name)(request, metadata=[("authorization", f"Bearer {KEY}")])

    def _every(self, name: str, request: Any) -> None:
        request.limit = 1000
        while cursor := self._call(name, request).next_cursor:
            request.cursor = cursor

    def _stream(self, message: Any, path: Path, project: str, **options: str) -> Iterator[Any]:
        yield message(project=project, **options)
        for own in _files(path):
            with own.open("rb") as file:
                yield message(name=own.name, data=file.read(1 << 20))
                while data := file.read(1 << 20):
                    yield message(data=data)
        yield message(last=True)

    def _job(self, name: str, request: Any) -> int:
        *_, job = self._call("WatchJob", jobs_pb2.JobRequest(id=self._call(name, request).job.id))
        if job.state != "succeeded":
            raise RuntimeError(job.error)
        return job.id


class Python:
    def __init__(self, server: Deployment) -> None:
        self._client = Client(str(server.api.base_url), KEY)

    def details(self, project: str) -> None:
        self._client.project(project).details()

    def transcripts(self, project: str) -> None:
        sum(1 for _ in self._client.project(project).transcripts())

    def find(self, project: str, word: str) -> None:
        list(self._client.project(project).find(word, min_score=0.99))

    def review(self, project: str) -> None:
        self._client.project(project).review(8)

    def correct(self, project: str, line: int) -> None:
        self._client.project(project).correct(line, "some words")

    def delete(self, project: str, recording: int) -> None:
        self._client.project(project).delete_recording(recording)

    def upload(self, project: str, role: Any, path: Path) -> None:
        self._client.wait(self._client.project(project).upload(path, role))

    def transcribe(self, project: str, path: Path) -> None:
        list(self._client.lines(self._client.wait(self._client.project(project).transcribe(path))))

    def export(self, project: str, out: Path) -> None:
        job = self._client.wait(self._client.project(project).start_export("elan", include="all"))
        self._client.project(project).download_export(out, job["id"], overwrite=True)


class Remote:
    """Each command starts a Python of its own."""

    def __init__(self, server: Deployment) -> None:
        self._environment = server.environment | {
            "GLEANER_URL": str(server.api.base_url),
            "GLEANER_API_KEY": KEY,
        }

    def details(self, project: str) -> None:
        self._run("models", project)

    def transcripts(self, project: str) -> None:
        self._run("transcripts", project)

    def find(self, project: str, word: str) -> None:
        self._run("find", project, word, "--min-score", 0.99)

    def upload(self, project: str, role: str, path: Path) -> None:
        self._run("upload", project, path, "--role", role)

    def transcribe(self, project: str, path: Path) -> None:
        self._run("transcribe", project, path)

    def export(self, project: str, out: Path) -> None:
        self._run("export", project, "--format", "elan", "--include", "all", "--out", out, "--overwrite")

    def _run(self, *arguments: object) -> None:
        python("-m", "gleaner", "remote", *arguments, environment=self._environment)


class Dashboard:
    """The pages themselves. What their scripts then ask for is REST."""

    def __init__(self, server: Deployment) -> None:
        self._api = server.api

    def details(self, project: str) -> None:
        self._page(project, "")

    def find(self, project: str, word: str) -> None:
        self._page(project, f"/corpus/find?word={word}")

    def review(self, project: str) -> None:
        self._page(project, "/review")

    def _page(self, project: str, path: str) -> None:
        self._api.get(f"/dashboard/p/{project}{path}").raise_for_status()


INTERFACES = {"REST": Rest, "gRPC": Rpc, "Python": Python, "`remote`": Remote, "Dashboard": Dashboard}


def python(*arguments: object, environment: dict[str, str] | None = None) -> None:
    """Run one, and drop what it prints."""
    command = [sys.executable, "-P", *map(str, arguments)]
    ran = subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if ran.returncode:
        raise RuntimeError(ran.stderr.decode(errors="replace"))
