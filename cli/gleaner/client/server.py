"""A server as a whole: its projects, jobs and keys."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from gleaner.client.connection import Connection, Json, RemoteError
from gleaner.client.project import Project

DEFAULT_URL = "http://127.0.0.1:8000"
_SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.02, 2.0


class JobFailed(RemoteError):
    """The job failed or was cancelled."""

    def __init__(self, job: Json) -> None:
        ending = f"failed: {job['error']}" if job["state"] == "failed" else "was cancelled."
        super().__init__(f"Job {job['id']} {ending}")
        self.job = job


class Client:
    """`url` and `key` default to GLEANER_URL and GLEANER_API_KEY.

    Once the server has answered, an outage of up to `patience_seconds` only delays a call.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        patience_seconds: float = 600,
        show_progress: bool = False,
    ) -> None:
        url = url or os.environ.get("GLEANER_URL") or DEFAULT_URL
        key = os.environ.get("GLEANER_API_KEY", "") if key is None else key
        self._connection = Connection(url.strip(), key.strip(), patience_seconds, show_progress)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.http.close()

    def request(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: Mapping[str, Any] | None = None,
    ) -> Json:
        """Any route that answers JSON, by its path under /v1."""
        return self._connection.request(method, path, query, body)

    def create_project(self, name: str) -> Project:
        return self.project(self.request("POST", "/projects", body={"name": name})["name"])

    def project(self, name: str) -> Project:
        return Project(self._connection, name)

    def projects(self) -> Iterator[Json]:
        return self._connection.items("/projects")

    def job(self, job: Json | int) -> Json:
        """As it is now."""
        return self.request("GET", _job_path(job))

    def wait(self, job: Json | int, timeout_seconds: float | None = None) -> Json:
        """The job once it has succeeded. Raises JobFailed, or TimeoutError while the job carries on."""
        began, stage = time.monotonic(), None
        now = self.job(job)
        with self._connection.progress(f"Job {now['id']} ({now['kind']})") as report:
            while now["state"] in ("queued", "running"):
                if timeout_seconds is not None and time.monotonic() - began >= timeout_seconds:
                    raise TimeoutError(f"Job {now['id']} is still {now['state']}.")
                if now["stage"] not in (stage, None):
                    self._connection.tell(stage := now["stage"])
                report(now["progress"])
                # The end is seen at most a fifth late.
                pause = max((time.monotonic() - began) / 5, _SHORTEST_PAUSE_SECONDS)
                time.sleep(min(pause, _LONGEST_PAUSE_SECONDS))
                now = self.job(job)
            if now["state"] != "succeeded":
                raise JobFailed(now)
        return now

    def cancel(self, job: Json | int) -> Json:
        return self.request("POST", f"{_job_path(job)}/cancel")

    def retry(self, job: Json | int) -> Json:
        return self.request("POST", f"{_job_path(job)}/retry")

    def lines(self, job: Json | int) -> Iterator[Json]:
        """Those of a transcription that has succeeded."""
        return self._connection.items(f"{_job_path(job)}/lines", {"limit": 1000})

    def noise(self, job: Json | int) -> Iterator[Json]:
        """The signal-to-noise ratio of each recording in a `unit-search` round."""
        return self._connection.items(f"{_job_path(job)}/noise", {"limit": 1000})

    def comparison(self, job: Json | int) -> Json:
        """The scores of a comparison that has succeeded."""
        page = self.request("GET", f"{_job_path(job)}/comparison", {"limit": 1})
        return {name: value for name, value in page.items() if name not in ("items", "next_cursor")}

    def differences(self, job: Json | int) -> Iterator[Json]:
        """The lines that its two models heard differently."""
        return self._connection.items(f"{_job_path(job)}/comparison")

    def create_key(self, name: str, role: str, projects: Sequence[str] = ()) -> Json:
        """The answer's `key` is never shown again."""
        return self.request("POST", "/keys", body={"name": name, "role": role, "projects": projects})

    def keys(self) -> Iterator[Json]:
        return self._connection.items("/keys")

    def revoke_key(self, key_id: int) -> Json:
        return self.request("DELETE", f"/keys/{key_id:d}")


def _job_path(job: Json | int) -> str:
    return f"/jobs/{job if isinstance(job, int) else job['id']:d}"
