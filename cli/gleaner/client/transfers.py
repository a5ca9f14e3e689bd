"""Files to and from a server, carried on from where a broken link or an earlier process left them."""

import base64
import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gleaner.client.connection import TIMEOUT_SECONDS, Connection, Json, Refused, RemoteError, Unreachable
from gleaner.progress import Report
from gleaner_engine.errors import InputError

if TYPE_CHECKING:
    from gleaner.client.parcel import Parcel

_TUS = {"Tus-Resumable": "1.0.0"}
_REQUEST_BYTES = 64 << 20
"""Proxies often refuse a larger body."""
_SLOWEST_STORING_BYTES_A_SECOND = 2e6


def post_parcel(
    connection: Connection, project: str, route: str, query: Mapping[str, Any], parcel: "Parcel"
) -> Json:
    """Send it by tus, then name it in a request to `route`. `project` is the project's path."""
    upload = _find_or_create(connection, f"{project}/uploads", parcel)
    place = f"{project}/uploads/{upload['id']}"
    if upload["offset"]:
        connection.tell(f"The server already has {upload['offset'] / 1e6:,.1f} MB of it.")
    with connection.progress(f"Sending {parcel.size / 1e6:,.1f} MB") as report:
        _send(connection, place, parcel, report)
    timeout = TIMEOUT_SECONDS + parcel.size / _SLOWEST_STORING_BYTES_A_SECOND
    try:
        return connection.request(
            "POST", project + route, {**query, "uploads": upload["id"]}, timeout=timeout
        )
    except Refused as error:
        if "sha256" not in error.detail:
            raise
        connection.request("DELETE", place)
        raise RemoteError("A file changed on its way, so none was kept. Upload them again.") from error


def _find_or_create(connection: Connection, uploads: str, parcel: "Parcel") -> Json:
    """An unfinished upload is known by its digest, so nothing about it is kept on this machine."""
    unfinished = list(connection.items(uploads))  # Refuses a wrong key or project before any long work.
    digest, done = hashlib.sha256(), 0
    with connection.progress("Reading the files") as report:
        for chunk in parcel.read_from(0):
            digest.update(chunk)
            done += len(chunk)
            report(done / parcel.size)
    same = {"name": parcel.name, "size": parcel.size, "sha256": digest.hexdigest()}
    for upload in unfinished:
        if same.items() <= upload.items():
            return upload
    metadata = {"filename": parcel.name, "sha256": digest.hexdigest()}
    encoded = ",".join(f"{key} {base64.b64encode(text.encode()).decode()}" for key, text in metadata.items())
    headers = _TUS | {"Upload-Length": str(parcel.size), "Upload-Metadata": encoded}
    return connection.request("POST", uploads, headers=headers)


def _send(connection: Connection, place: str, parcel: "Parcel", report: Report) -> None:
    offset = 0

    def body(chunks: Iterator[bytes]) -> Iterator[bytes]:
        position = offset
        while position < offset + _REQUEST_BYTES and (chunk := next(chunks, b"")):
            yield chunk
            position += len(chunk)
            report(position / parcel.size)

    def send_the_rest() -> None:
        nonlocal offset
        with connection.send("GET", place) as response:
            response.read()
        offset = response.json()["offset"]
        chunks = parcel.read_from(offset)
        while offset < parcel.size:
            headers = _TUS | {"Upload-Offset": str(offset), "Content-Type": "application/offset+octet-stream"}
            try:
                with connection.send("PATCH", place, headers=headers, content=body(chunks)) as response:
                    offset = int(response.headers["upload-offset"])
            except Refused as error:
                if error.status != 409:
                    raise
                # The last bytes of a broken connection have landed since the offset was read.
                raise Unreachable(error.detail) from error

    connection.persist(send_the_rest, lambda: offset)


def download(connection: Connection, route: str, path: Path, overwrite: bool) -> Path:
    """`path` appears only when it is whole and matches the server's digest."""
    check_destination(path, overwrite)
    part = path.with_name(f".{path.name}.part")

    def size() -> int:
        return part.stat().st_size if part.exists() else 0

    def fetch_the_rest() -> bool:
        """Whether the result is sound."""
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={size()}-"} if size() else {})
        with (
            connection.send("GET", route, headers=headers) as response,
            part.open("ab" if response.status_code == 206 else "wb") as file,
        ):
            total = file.tell() + int(response.headers.get("content-length", 0))
            for chunk in response.iter_bytes():
                file.write(chunk)
                report(file.tell() / max(total, file.tell()))
        with part.open("rb") as whole:
            return hashlib.file_digest(whole, "sha256").hexdigest() in response.headers.get("etag", "")

    with connection.progress(f"Fetching {path.name}") as report:
        # What an earlier process left may be of another file, so a second try starts from nothing.
        for _ in range(2):
            try:
                if connection.persist(fetch_the_rest, size):
                    check_destination(path, overwrite)
                    return part.replace(path)
            except Refused as error:
                if error.status != 416:
                    raise
            part.unlink()
    raise RemoteError(f"What came from {connection.url} doesn't match its digest, so it was not kept.")


def check_destination(path: Path, overwrite: bool) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder named {path.parent}.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} already exists. Choose another name, or ask to overwrite it.")
