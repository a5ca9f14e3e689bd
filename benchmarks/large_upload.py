"""The API's memory while it takes 5 GB, against 100 MB: in one form, and by tus over a link that breaks."""

import base64
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

import httpx

from benchmarks.deployment import Deployment, parser, stack
from benchmarks.harness import fresh, print_table

TARGET = 1.1
_BLOCK = 1_000_000


def blocks(count: int) -> Iterator[bytes]:
    block = os.urandom(_BLOCK)
    return (block for _ in range(count))


def by_form(server: Deployment, megabytes: int) -> int:
    def form() -> Iterator[bytes]:
        yield b'--boundary\r\nContent-Disposition: form-data; name="files"; filename="a.tar"\r\n\r\n'
        yield from blocks(megabytes)
        yield b"\r\n--boundary--\r\n"

    headers = {"Content-Type": "multipart/form-data; boundary=boundary"}
    answer = server.api.post("/v1/projects/p/batches?role=pool", content=form(), headers=headers)
    return answer.raise_for_status().json()["job"]["id"]


def by_tus(server: Deployment, megabytes: int) -> int:
    size = megabytes * _BLOCK
    headers = {
        "Upload-Length": str(size),
        "Upload-Metadata": f"filename {base64.b64encode(b'a.tar').decode()}",
    }
    upload_id = server.api.post("/v1/projects/p/uploads", headers=headers).raise_for_status().json()["id"]
    url = f"/v1/projects/p/uploads/{upload_id}"

    def until_the_link_breaks(left: int) -> Iterator[bytes]:
        for number, block in enumerate(blocks(-(-left // _BLOCK))):
            if number > megabytes / 3:
                raise ConnectionAbortedError
            yield block[: left - number * _BLOCK]

    while (offset := int(server.api.head(url).headers["Upload-Offset"])) < size:
        headers = {"Upload-Offset": str(offset), "Content-Type": "application/offset+octet-stream"}
        with suppress(ConnectionAbortedError, httpx.TransportError):
            server.api.patch(url, content=until_the_link_breaks(size - offset), headers=headers)
    return server.api.post(f"/v1/projects/p/batches?role=pool&uploads={upload_id}").json()["job"]["id"]


def measured(
    server: Deployment, send: Callable[[Deployment, int], int], megabytes: int
) -> tuple[int, float, float]:
    """The server's peak memory and CPU seconds, and the wall time."""
    peak, done = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.02):
            peak = max(peak, server.processes[0].memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    cpu, wall = sum(server.processes[0].cpu_times()[:2]), time.perf_counter()
    job_id = send(server, megabytes)
    done.set()
    cost = peak, sum(server.processes[0].cpu_times()[:2]) - cpu, time.perf_counter() - wall
    if [own.size for own in server.store.blobs.listing()] != [megabytes * _BLOCK]:
        sys.exit("The upload was not stored whole, once.")
    server.ask("POST", f"/jobs/{job_id}/cancel")
    server.ask("DELETE", f"/jobs/{job_id}")
    return cost


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--megabytes", type=int, default=5000)
    given = arguments.parse_args()
    rows, worst = [], 0.0
    with stack(given.stack) as cluster, Deployment(fresh(given.work), cluster) as server:
        server.serve(workers=0)
        server.add_project("p")
        for name, send in (("A multipart form", by_form), ("tus, broken twice", by_tus)):
            (small, *_), (large, cpu, wall) = (measured(server, send, own) for own in (100, given.megabytes))
            worst = max(worst, large / small)
            rows.append(
                (name, small // _BLOCK, large // _BLOCK, f"{large / small:.2f}", round(cpu), round(wall))
            )
    sizes = [f"Peak for {own:,} MB (MB)" for own in (100, given.megabytes)]
    print_table(["Sent as", *sizes, "Ratio", "Server CPU (s)", "Time (s)"], rows)
    sys.exit(worst > TARGET)


if __name__ == "__main__":
    main()
