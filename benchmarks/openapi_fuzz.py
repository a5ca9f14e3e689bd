"""schemathesis on the OpenAPI document of a real server: no 5xx, and no answer that the document denies.

The server has no workers, so no path or encoder that a generated request names is ever opened.
"""

import subprocess
import sys
from pathlib import Path

from sqlalchemy import update

from benchmarks.deployment import Deployment, corpus_of, parser, stack
from benchmarks.harness import fresh
from benchmarks.made_up_project import fill
from gleaner_engine.card import Card
from gleaner_engine.model_file import ModelFile, write_model_file
from gleaner_store.tables.corpus import RecordingRow, ResourceRow

_HOOKS = """
import schemathesis

schemathesis.serializer.alias("application/offset+octet-stream", "application/octet-stream")


@schemathesis.hook
def before_call(context, case, kwargs):
    # Valid names are turned to what exists. Invalid ones stay, to be refused.
    path = case.path_parameters or {}
    if 0 < len(str(path.get("project", ""))) < 4096:
        path["project"] = "p"
    # Only one recording has audio, and with no workers only the stream of a job that has ended ends.
    pinned = {"audio": 1, "clip": 1, "events": 4}.get(case.path.rpartition("/")[2])
    if pinned and str(path.get("id")).isdecimal() and 0 < int(path["id"]) < 2**63:
        path["id"] = pinned
"""
_CONFIGURATION = """
hooks = "hooks.py"

[checks.positive_data_acceptance]
# A schema can't say that a cursor must be one that the list gave, or that a file must be a model.
enabled = false

[checks.negative_data_rejection]
expected-statuses = ["4xx"]

[[operations]]
# Its input is in headers, and the check wants an unknown header refused, which HTTP doesn't.
include-operation-id = "create_upload"
checks.negative_data_rejection.enabled = false
"""


def furnish(server: Deployment, folder: Path) -> None:
    """One of everything, so that requests reach past a 404."""
    fill(server.store, 3000)
    server.serve(workers=0)
    audio = server.store.blobs.put_file(min(folder.glob("pool/*.wav")))
    text = server.store.blobs.put("ngá yé\n".encode())
    with server.store.writing() as session:
        session.execute(update(RecordingRow).filter_by(id=1).values(digest=audio))
        session.add(ResourceRow(project_id=1, batch_id=1, kind="text", digest=text, file="a.txt", size=1))
    model = write_model_file(ModelFile(Card("hmm", 1.0, 0.0), {}, {}))
    server.ask("POST", "/projects/p/models", files={"file": model})
    server.ask("POST", "/projects/p/sources", json={"path": str(folder.absolute() / "pool")})
    headers = {"Upload-Length": "99", "Upload-Metadata": "filename YQ=="}
    server.api.post("/v1/projects/p/uploads", headers=headers).raise_for_status()


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--examples", type=int, default=25, help="for each operation and phase")
    given, others = arguments.parse_known_args()
    with stack(given.stack) as cluster, Deployment(fresh(given.work), cluster) as server:
        folder = server.folder
        furnish(server, corpus_of(given))
        Path(folder, "hooks.py").write_text(_HOOKS, encoding="utf-8")
        Path(folder, "schemathesis.toml").write_text(_CONFIGURATION, encoding="utf-8")
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.api.base_url}/openapi.json"]
        key = f"Authorization: {server.api.headers['Authorization']}"
        command += ["-H", key, "--seed", "1", "-n", str(given.examples), *others]
        # What deletes comes last, or the rest would find nothing to work on.
        parts = (
            ["--exclude-method", "DELETE"],
            ["--include-method", "DELETE", "--exclude-operation-id", "delete_project"],
            ["--include-operation-id", "delete_project"],
        )
        statuses = [subprocess.run(command + part, cwd=folder, check=False).returncode for part in parts]
    sys.exit(max(statuses))


if __name__ == "__main__":
    main()
