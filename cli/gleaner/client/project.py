"""One project on a server: its batches, rounds, transcripts, review, models and exports."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias
from urllib.parse import quote

from gleaner.client.connection import Connection, Json
from gleaner.client.transfers import download, post_parcel
from gleaner_engine.errors import InputError

if TYPE_CHECKING:
    from gleaner_engine.corpus.batch import Role

AnyPath: TypeAlias = str | os.PathLike[str]
_log = logging.getLogger("gleaner.client")


class Project:
    """Methods that start work give its job at once, for `Client.wait`. `filters` are the REST API's."""

    def __init__(self, connection: Connection, name: str) -> None:
        self.name = name
        self._connection = connection
        self._path = f"/projects/{segment(name)}"

    def details(self) -> Json:
        return self._connection.request("GET", self._path)

    def upload(self, path: AnyPath, role: "Role", *, tiers: Sequence[str] = ()) -> Json:
        """Send what `gleaner run` would read at `path`. Called again after a break, it resumes."""
        return self._post_files("/batches", Path(path), role, {"role": role, "tier": list(tiers)})["job"]

    def register(self, path: str, role: "Role", *, tiers: Sequence[str] = ()) -> Json:
        """A batch from a folder or an S3 prefix that the server can read, and an admin has allowed."""
        return self._start("/batches/in-place", {"path": path, "role": role, "tier": list(tiers)})

    def start_round(
        self,
        recipe: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        *,
        batches: Sequence[int] | None = None,
    ) -> Json:
        return self._start("/rounds", {"recipe": recipe, "parameters": parameters, "batches": batches})

    def transcribe(self, path: AnyPath, model_id: int | None = None) -> Json:
        """New audio, which joins no corpus. `Client.lines` gives the result."""
        return self._post_files("/transcriptions", Path(path), "pool", {"model_id": model_id})["job"]

    def jobs(self, **filters: Any) -> Iterator[Json]:
        return self._connection.items(f"{self._path}/jobs", filters)

    def recordings(self, **filters: Any) -> Iterator[Json]:
        return self._connection.items(f"{self._path}/recordings", filters)

    def transcripts(self, **filters: Any) -> Iterator[Json]:
        """Every line comes from the same round, even if another ends meanwhile."""
        return self._connection.items(f"{self._path}/transcripts", {"limit": 1000} | filters)

    def search(self, text: str, **filters: Any) -> Iterator[Json]:
        """The lines that hold a text."""
        return self._connection.items(f"{self._path}/search", {"text": text} | filters)

    def find(self, word: str, **filters: Any) -> Iterator[Json]:
        """Where a word is said, likeliest first, even where no transcript has it."""
        return self._connection.items(f"{self._path}/hits", {"word": word} | filters)

    def explain(self, line: Json | int, max_error: float | None = None) -> Json:
        """Why it and its words are selected or not."""
        return self._connection.request("GET", f"{_line_path(line)}/selection", {"max_error": max_error})

    def curve(self) -> Json:
        return self._connection.request("GET", f"{self._path}/curve")

    def set_max_error(self, max_error: float) -> Json:
        return self._connection.request("PUT", f"{self._path}/max-error", body={"max_error": max_error})

    def coverage(self, max_error: float | None = None) -> Json:
        return self._connection.request("GET", f"{self._path}/coverage", {"max_error": max_error})

    def overview(self) -> Json:
        return self._connection.request("GET", f"{self._path}/overview")

    def review(self, limit: int = 20, reviewer: str | None = None) -> list[Json]:
        """What to correct next. Those lines are held for this reviewer for a while."""
        return list(self._connection.items(f"{self._path}/review", {"limit": limit, "reviewer": reviewer}))

    def alternatives(self, line: Json | int) -> list[Json]:
        return list(self._connection.items(f"{_line_path(line)}/alternatives"))

    def correct(self, line: Json | int, text: str | None = None, **changes: Any) -> Json:
        """`changes` are `mark`, `speaker`, `start`, `end` and `reviewer`.

        A line that has an `etag` is refused, with status 412, if someone has changed it since.
        """
        route, body = f"{_line_path(line)}/transcript", {"text": text} | changes
        corrected = self._connection.request("PUT", route, body=body, headers=_unchanged(line))
        if (replaced := corrected["replaced"]) and not _unchanged(line):
            whose = replaced["reviewer"] or replaced["author"]
            _log.warning(
                "It replaced a correction of line %d by %r. `undo` restores that.", corrected["id"], whose
            )
        return corrected

    def undo(self, line: Json | int, reviewer: str | None = None) -> Json:
        route = f"{_line_path(line)}/undo"
        if not _unchanged(line):  # Or a request that is sent twice would undo twice.
            line = self._connection.request("GET", f"{_line_path(line)}/transcript")
        return self._connection.request("POST", route, {"reviewer": reviewer}, headers=_unchanged(line))

    def skip(self, line: Json | int, reviewer: str | None = None) -> None:
        self._connection.request("POST", f"{_line_path(line)}/skip", {"reviewer": reviewer})

    def history(self, line: Json | int) -> Iterator[Json]:
        return self._connection.items(f"{_line_path(line)}/history")

    def corrections(self) -> Iterator[Json]:
        return self._connection.items(f"{self._path}/corrections")

    def audit(self) -> Json:
        return self._connection.request("GET", f"{self._path}/audit")

    def start_check(self, recipe: str | None = None, encoder: str | None = None) -> Json:
        """Check people's transcripts against their audio. `doubts` gives the result."""
        return self._start("/checks", {"recipe": recipe, "encoder": encoder})

    def doubts(self) -> Iterator[Json]:
        return self._connection.items(f"{self._path}/doubts", {"limit": 200})

    def start_comparison(self, first_model_id: int, second_model_id: int) -> Json:
        """`Client.comparison` and `Client.differences` give the result."""
        return self._start(
            "/comparisons", {"first_model_id": first_model_id, "second_model_id": second_model_id}
        )

    def borrow_model(self, name: str, *, promote: bool = False) -> Json:
        """A CTC model on the Hugging Face hub, or in a folder of the server's."""
        return self._start("/borrowings", {"name": name, "promote": promote})

    def models(self) -> list[Json]:
        return list(self._connection.items(f"{self._path}/models"))

    def download_model(self, path: AnyPath, model_id: int | None = None, *, overwrite: bool = False) -> Path:
        """By default, the current model."""
        if model_id is None and (model_id := self.details()["current_model_id"]) is None:
            raise InputError(f"Project {self.name!r} has no current model. Start a round.")
        return download(self._connection, f"{self._path}/models/{model_id:d}/file", Path(path), overwrite)

    def upload_model(self, path: AnyPath, *, promote: bool = False) -> Json:
        if Path(path).is_dir():
            raise InputError(f"{path} is a folder. Give a model file, such as final.model.")
        return self._post_files("/models", Path(path), None, {"promote": promote})

    def promote(self, model_id: int) -> Json:
        return self._connection.request("POST", f"{self._path}/models/{model_id:d}/promote")

    def start_export(self, format: str, **options: Any) -> Json:
        """The export gets its job's id."""
        return self._start("/exports", {"format": format} | options)

    def exports(self) -> Iterator[Json]:
        return self._connection.items(f"{self._path}/exports")

    def download_export(self, path: AnyPath, export_id: int, *, overwrite: bool = False) -> Path:
        return download(self._connection, f"{self._path}/exports/{export_id:d}/file", Path(path), overwrite)

    def delete_recording(self, recording_id: int) -> Json:
        return self._connection.request("DELETE", f"{self._path}/recordings/{recording_id:d}")

    def delete_speaker(self, speaker: str, *, shared: bool = False) -> Json:
        """With `shared`, also the recordings in which others speak too."""
        route = f"{self._path}/speakers/{segment(speaker)}"
        return self._connection.request("DELETE", route, {"shared": shared})

    def _start(self, route: str, body: Json) -> Json:
        return self._connection.request("POST", self._path + route, body=body)["job"]

    def _post_files(self, route: str, path: Path, role: "Role | None", query: Json) -> Json:
        from gleaner.client.parcel import parcel_of  # Other commands start without the engine's reader.

        return post_parcel(self._connection, self._path, route, query, parcel_of(path, role))


def _line_path(line: Json | int) -> str:
    return f"/utterances/{line if isinstance(line, int) else line['id']:d}"


def _unchanged(line: Json | int) -> dict[str, str]:
    return {"If-Match": line["etag"]} if isinstance(line, dict) and "etag" in line else {}


def segment(name: str) -> str:
    """A name as one part of a path. Dots are escaped too, since `..` would lead to another route."""
    if not name:
        raise InputError("A name can't be empty.")
    return quote(name, safe="", errors="replace").replace(".", "%2E")
