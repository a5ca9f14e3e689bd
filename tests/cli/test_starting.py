"""What makes a command quick to start, checked without a clock."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=True, cwd=ROOT)


@pytest.mark.parametrize("command", ["", "run", "remote"])
def test_help_imports_nothing_heavy(command):
    lines = python("-X", "importtime", "-m", "gleaner", *command.split(), "--help").stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in imported and not imported & {"numpy", "av", "rich", "sqlalchemy"}
    assert command or "pydantic" not in imported  # Typer itself imports it to parse a command's options.


def test_a_second_transcription_compiles_nothing_and_imports_no_network(speech_corpus):
    words = (
        "transcribe",
        ROOT / "tests/engine/formats/hmm-format-1.model",
        min(speech_corpus.glob("dev/*.wav")),
    )
    python("-m", "gleaner", *words)
    line, facts = map(json.loads, python("-m", "benchmarks.watched", *words).stdout.splitlines())
    assert line["text"] and facts["compiled"] == []
    assert max(map(len, facts["signatures"].values())) == 1
    assert {"torch", "transformers", "onnxruntime", "sqlalchemy"}.isdisjoint(facts["imported"])


def test_processes_that_start_together_compile_a_kernel_once(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    script = (
        "import numpy; from gleaner_engine.features.frames import splice;"
        "print(flush=True); input(); splice(numpy.ones((3, 2), 'f4'), 1.0);"
        "print(sum(splice.stats.cache_misses.values()))"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    both = [subprocess.Popen([sys.executable, "-c", script], **pipes) for _ in range(2)]
    for process in both:
        process.stdout.readline()
    for process in both:
        process.stdin.write(b"\n")
    assert sorted(int(process.communicate()[0]) for process in both) == [0, 1]
