"""schemathesis on the OpenAPI document of a real server: no 5xx, and no answer that the document denies.

The server has no workers, so no path or encoder that a generated request names is ever opened.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.api_server import KEY, empty_settings, fill, parser, serving

_CONFIGURATION = """
[checks.positive_data_acceptance]
# A schema can't say that a cursor must be one that the list gave, or that a recipe must exist.
enabled = false

[[operations]]
include-path-regex = "/v1/projects/"
exclude-operation-id = "delete_project"
parameters = { "path.project" = "p" }

[[operations]]
# With no workers, the stream of any job that has not ended would never end.
include-operation-id = "watch_job"
parameters = { "path.id" = 11 }
"""


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--examples", type=int, default=25, help="for each operation and phase")
    given, others = arguments.parse_known_args()
    with (
        empty_settings(given.cluster) as [settings],
        serving(settings) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        fill(server.store, 10_000)
        Path(folder, "schemathesis.toml").write_text(_CONFIGURATION, encoding="utf-8")
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.api.base_url}/openapi.json"]
        command += ["-H", f"Authorization: Bearer {KEY}", "--seed", "1", "-n", str(given.examples), *others]
        status = subprocess.run(command, cwd=folder, check=False).returncode
    sys.exit(status)


if __name__ == "__main__":
    main()
