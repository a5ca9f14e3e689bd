"""Write the Python stubs of proto/gleaner/v1 as the package `gleaner_proto`: python proto/generate.py"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

PROTO = Path(__file__).resolve().parent
PACKAGE = PROTO.parent / "service" / "gleaner_proto" / "v1"


def stubs() -> dict[str, str]:
    """The text of each generated file, by its name."""
    sources = sorted(path.relative_to(PROTO).as_posix() for path in PROTO.glob("gleaner/v1/*.proto"))
    with tempfile.TemporaryDirectory() as out:
        protoc = [sys.executable, "-m", "grpc_tools.protoc", "--proto_path=."]
        subprocess.run([*protoc, f"--python_out={out}", f"--pyi_out={out}", *sources], cwd=PROTO, check=True)
        subprocess.run(
            [*protoc, f"--grpc_python_out={out}", "gleaner/v1/gleaner.proto"], cwd=PROTO, check=True
        )
        files = Path(out, "gleaner", "v1").iterdir()
        return {path.name: _renamed(path.read_text(encoding="utf-8")) for path in files}


def _renamed(code: str) -> str:
    """protoc names modules after their folder, but `gleaner` is the command's package."""
    return re.sub(r"gleaner(?=\.v1 import |\.v1\.\w+_pb2')", "gleaner_proto", code)


if __name__ == "__main__":
    generated = stubs()
    for stale in PACKAGE.glob("*_pb2*"):
        stale.unlink()
    for name, code in generated.items():
        (PACKAGE / name).write_text(code, encoding="utf-8", newline="\n")
