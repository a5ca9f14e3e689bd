import csv
import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import jiwer
import pytest
from praatio import textgrid

from gleaner.out_folder import OUTPUTS, OutFolder
from gleaner_engine.language.arpa import read_arpa
from tests.cli.command import gleaner


@dataclass
class Run:
    arguments: list
    pool: Path
    out: Path
    result: subprocess.CompletedProcess


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def table(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def options(corpus, out, **changes):
    given = {"seed": corpus / "seed", "pool": corpus / "pool", "recipe": "hmm", "out": out} | changes
    return ["run", *(part for name, value in given.items() for part in (f"--{name}", value))]


@pytest.fixture(scope="module")
def run(speech_corpus, tmp_path_factory):
    """One round, on a pool that holds a broken file and the out folder."""
    pool = shutil.copytree(speech_corpus / "pool", tmp_path_factory.mktemp("run") / "pool")
    (pool / "[bold]broken.wav").write_bytes(b"<html>")
    more = {"dev": speech_corpus / "dev", "text": speech_corpus / "text.txt", "pool": pool, "rounds": 1}
    arguments = options(speech_corpus, pool / "out", **more)
    result = gleaner(*arguments)
    assert result.returncode == 0, result.stderr
    return Run(arguments, pool, pool / "out", result)


def test_the_pool_is_transcribed_in_the_order_of_its_table(run, speech_corpus):
    lines = json_lines((run.out / "pool.jsonl").read_text(encoding="utf-8"))
    truth = table(speech_corpus / "pool-truth.csv")
    assert [(own["audio"], own["speaker"]) for own in lines] == [
        (t["file_name"], t["speaker"]) for t in truth
    ]
    assert jiwer.wer([row["transcription"] for row in truth], [line["text"] for line in lines]) < 0.4
    assert any(line["selected"] for line in lines)


def test_the_report_has_scores_and_refusals(run):
    report = json.loads((run.out / "report.json").read_bytes())
    (final,) = (version for version in report["versions"] if version["final"])
    assert len(report["versions"]) == 2
    assert final["dev"]["wer"] <= report["versions"][0]["dev"]["wer"]
    assert [(own["role"], own["file"]) for own in report["rejected"]] == [("pool", "[bold]broken.wav")]
    assert "[bold]broken.wav" in run.result.stderr


def test_a_second_run_resumes_and_does_not_read_its_own_output(run):
    def state():
        steps = {path: path.stat().st_mtime_ns for path in run.out.glob(".gleaner-run/done/*")}
        report = json.loads((run.out / "report.json").read_bytes())
        return steps, report["rejected"], [(run.out / name).read_bytes() for name in OUTPUTS[:3]]

    before = state()
    assert gleaner(*run.arguments, "--threads", 1).returncode == 0
    assert before[0] and state() == before


def test_transcribe_prints_utf_8_in_any_locale(run, speech_corpus):
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = gleaner("transcribe", run.out / "final.model", speech_corpus / "dev", **ascii_locale)
    lines, truth = json_lines(result.stdout), table(speech_corpus / "dev" / "metadata.csv")
    assert [line["audio"] for line in lines] == [row["file_name"] for row in truth]
    assert jiwer.wer([row["transcription"] for row in truth], [line["text"] for line in lines]) < 0.4
    assert not result.stdout.isascii() and "selected" not in result.stdout


def test_a_printed_language_model_reads_back(run):
    printed = gleaner("arpa", run.out / "seed.model").stdout
    assert "ĉevalo" in read_arpa(printed.splitlines(), "printed").symbols


def test_a_corrupt_model_is_named(run, tmp_path):
    (tmp_path / "cut.model").write_bytes((run.out / "final.model").read_bytes()[:-10])
    result = gleaner("transcribe", tmp_path / "cut.model", run.pool)
    assert result.returncode == 1 and "cut.model" in result.stderr and not result.stdout


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"set": "colour=red"}, "no parameter named 'colour'"),
        ({"set": "rounds"}, "NAME=VALUE"),
        ({"set": "rounds=2", "rounds": 1}, "Give it once"),
        ({"rounds": -1}, "'rounds'"),
        ({"recipe": "magic"}, "no recipe named 'magic'"),
        ({"dev": "nowhere"}, "nowhere"),
    ],
)
def test_options_are_checked_before_any_work(speech_corpus, tmp_path, changes, cause):
    result = gleaner(*options(speech_corpus, tmp_path / "out", **changes))
    assert result.returncode == 1 and cause in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_seed_without_transcripts_is_explained(speech_corpus, tmp_path):
    result = gleaner(*options(speech_corpus, tmp_path, seed=speech_corpus / "pool"))
    assert result.returncode == 1 and "no transcription column" in result.stderr


def test_a_users_own_file_stops_the_run_before_any_work(speech_corpus, tmp_path):
    (tmp_path / "report.json").write_bytes(b"mine")
    result = gleaner(*options(speech_corpus, tmp_path))
    assert result.returncode == 1 and "report.json" in result.stderr and "Reading" not in result.stderr
    assert (tmp_path / "report.json").read_bytes() == b"mine"


def test_two_runs_never_share_a_folder(speech_corpus, tmp_path):
    with OutFolder(tmp_path).claimed():
        result = gleaner(*options(speech_corpus, tmp_path))
    assert result.returncode == 1 and "Another run" in result.stderr


def test_an_export_has_the_runs_lines_and_peoples_as_typed(run, speech_corpus, tmp_path):
    result = gleaner("export", run.out, "--format", "csv", "--out", tmp_path / "new")
    assert result.returncode == 0, result.stderr
    rows = table(tmp_path / "new/transcripts.csv")
    pool = json_lines((run.out / "pool.jsonl").read_text(encoding="utf-8"))
    typed = [row for role in ("seed", "dev") for row in table(speech_corpus / role / "metadata.csv")]
    assert [(row["transcription"], row["origin"]) for row in rows] == [
        *((row["transcription"], "human") for row in typed),
        *((line["text"], "machine") for line in pool if line["selected"]),
    ]
    again = gleaner("export", run.out, "--format", "srt", "--out", tmp_path / "new")
    assert again.returncode == 1 and "edits" in again.stderr and not list(tmp_path.rglob("*.srt"))


def test_an_exported_textgrid_has_phones_inside_words(run, tmp_path):
    gleaner("export", run.out, "--format", "TextGrid", "--include", "all", "--no-audio", "--out", tmp_path)
    paths = list(tmp_path.iterdir())
    assert len(paths) > 10
    for path in paths:
        grid = textgrid.openTextgrid(path, includeEmptyIntervals=False)
        (line,), words, phones = (grid.tiers[place].entries for place in (0, -2, -1))
        assert [word.label for word in words] == line.label.split()
        assert {word.start for word in words} < {phone.start for phone in phones}


def test_audio_that_has_moved_is_found_by_its_bytes(run, tmp_path):
    clip = min(run.pool.glob("*[0-9].*"))
    export = ["export", run.out, "--format", "vtt", "--include", "all", "--out", tmp_path / "new"]
    moved = clip.rename(tmp_path / "renamed.bin")
    try:
        lost = gleaner(*export)
        assert lost.returncode == 1 and clip.name in lost.stderr and list(tmp_path.iterdir()) == [moved]
        archive = shutil.make_archive(tmp_path / "packed", "zip", tmp_path, moved.name)
        assert gleaner(*export, "--audio-from", archive).returncode == 0
        assert (tmp_path / "new" / clip.name).read_bytes() == moved.read_bytes()
    finally:
        moved.rename(clip)


def test_an_out_folder_of_the_first_release_is_explained(tmp_path):
    with OutFolder(tmp_path / "old").claimed():
        pass
    result = gleaner("export", tmp_path / "old", "--format", "csv", "--out", tmp_path / "new")
    assert result.returncode == 1 and "`gleaner run` command again" in result.stderr
