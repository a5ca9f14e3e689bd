"""A container's health: `healthcheck.py worker`, or `healthcheck.py [PORT]` for the API."""

import http.client
import os
import ssl
import sys
import time
from pathlib import Path


def is_worker_alive() -> bool:
    signs = Path(os.environ["GLEANER_HOME"]).glob(".*.alive")
    return any(time.time() - sign.stat().st_mtime < 60 for sign in signs)


def is_api_ready(port: int) -> bool:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=8)
    if os.environ.get("GLEANER_TLS_CERTIFICATE"):
        context = ssl.create_default_context()
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE  # It doesn't name loopback.
        connection = http.client.HTTPSConnection("127.0.0.1", port, timeout=8, context=context)
    connection.request("GET", "/healthz")
    return connection.getresponse().status == 200


if __name__ == "__main__":
    [what] = sys.argv[1:] or ["8000"]
    sys.exit(not (is_worker_alive() if what == "worker" else is_api_ready(int(what))))
