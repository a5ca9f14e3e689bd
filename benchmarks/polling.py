"""Fifty clients poll a job and page through transcripts while an `hmm` round runs, on loopback."""

import asyncio
import os
import sys
import time
from collections import defaultdict

import httpx
import numpy as np
import psutil

from benchmarks.deployment import Deployment, corpus_of, parser, stack
from benchmarks.harness import fresh, print_table
from benchmarks.made_up_project import fill

_CLIENTS = 50


async def poll(server: Deployment, job_id: int, period: float) -> tuple[dict[str, list[float]], list[str]]:
    """The seconds that each kind of request took, and the errors."""
    seconds: dict[str, list[float]] = defaultdict(list)
    errors: list[str] = []

    async def client(number: int, api: httpx.AsyncClient) -> None:
        async def get(kind: str, path: str) -> dict[str, str]:
            start = time.perf_counter()
            try:
                return (await api.get(path)).raise_for_status().json()
            except httpx.HTTPError as error:
                errors.append(repr(error))
                return {}
            finally:
                seconds[kind].append(time.perf_counter() - start)

        await asyncio.sleep(period * number / _CLIENTS)
        cursor = ""
        while (
            not (await get("The round's job", f"/v1/jobs/{job_id}")).get("finished_at") and len(errors) < 999
        ):
            page = await get("A page of 50 lines", f"/v1/projects/p/transcripts?limit=50&cursor={cursor}")
            cursor = page.get("next_cursor") or ""
            await asyncio.sleep(period)

    async def connected(number: int) -> None:
        url, headers = server.api.base_url, server.api.headers
        async with httpx.AsyncClient(base_url=url, headers=headers, timeout=60, trust_env=False) as api:
            await client(number, api)

    await asyncio.gather(*map(connected, range(_CLIENTS)))
    return seconds, errors


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--period", type=float, default=2.0, help="the seconds that a client rests")
    given = arguments.parse_args()
    with stack(given.stack) as cluster, Deployment(fresh(given.work), cluster) as server:
        fill(server.store, 10_000)
        server.serve(workers=1)
        server.succeeded(server.add_project("q", corpus_of(given))[-1])
        job_id, start = server.start_round("q", rounds=1), time.perf_counter()
        seconds, errors = asyncio.run(poll(server, job_id, given.period))
        state = server.ask("GET", f"/jobs/{job_id}")["state"]
    print_table(
        ["Request", "Count", "p50 (ms)", "p99 (ms)"],
        ((kind, len(own), *np.round(1000 * np.percentile(own, [50, 99]))) for kind, own in seconds.items()),
    )
    load = f"The load was {psutil.getloadavg()[0]:.1f} on {os.cpu_count()} cores."
    print(
        f"\nThe round {state} in {time.perf_counter() - start:.0f} s. {load} Errors: {len(errors)}",
        *errors[:5],
    )
    sys.exit(bool(errors) or state != "succeeded")


if __name__ == "__main__":
    main()
