"""`gleaner remote`, against a real server."""

import json
import zipfile
from dataclasses import replace
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from gleaner.client import Client, JobFailed, Refused
from gleaner.main import app
from gleaner_engine.card import Card
from gleaner_engine.model import load_model
from gleaner_workers import borrowing, examinations
from tests.service.client import KEY, table


@pytest.fixture
def remote(url, finish, monkeypatch):
    """Runs a command, whose jobs are done as it waits for them. Gives what it prints, and its messages."""
    monkeypatch.setenv("GLEANER_URL", url)
    monkeypatch.setenv("GLEANER_API_KEY", KEY)
    monkeypatch.setattr(Client, "wait", lambda self, job, wait=Client.wait: wait(self, finish(job)))

    def run(*arguments):
        result = CliRunner().invoke(app, ["remote", *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        run.told = result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]

    return run


def test_the_commands_take_a_project_from_files_to_transcripts(remote, trained, pool, tmp_path):
    (audio := tmp_path / "pool").mkdir()
    for name, data in [*pool, ("broken.wav", b"junk")]:
        (audio / name).write_bytes(data)
    assert remote("create", "by hand")[0] in remote("projects")
    (batch,) = remote("upload", "by hand", audio, "--role", "pool")
    assert batch["result"]["utterances"] == 6 and "broken.wav" in remote.told

    remote("download-model", trained, "--out", tmp_path / "a.model")
    (model,) = remote("upload-model", "by hand", tmp_path / "a.model")
    assert remote("promote", "by hand", model["id"]) == remote("models", "by hand") == [model]
    (line,) = remote("transcribe", "by hand", audio / pool[0][0])
    assert line["audio"] == pool[0][0] and line["text"]
    assert remote("lines", remote("jobs", "by hand")[0]["id"]) == [line]

    (job,) = remote("round", "by hand", "--recipe", "hmm", "--rounds", 0, "--batch", batch["id"], "--no-wait")
    assert remote("cancel", job["id"]) == remote("jobs", "by hand")[:1]
    with pytest.raises(JobFailed):
        remote("wait", job["id"])
    assert remote("retry", job["id"])[0]["result"]["transcripts"] == 6
    every = remote("transcripts", "by hand")
    assert len(every) == 6
    assert remote("transcripts", "by hand", "--unselected") == [own for own in every if not own["selected"]]

    (job,) = remote("export", "by hand", "--format", "srt", "--include", "all", "--out", tmp_path / "a.zip")
    (export,) = remote("exports", "by hand")
    assert (export["id"], export["format"], export["audio"]) == (job["id"], "srt", True)
    remote("download-export", "by hand", job["id"], "--out", tmp_path / "b.zip")
    assert (tmp_path / "a.zip").read_bytes() == (tmp_path / "b.zip").read_bytes()
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        assert sum(name.endswith(".srt") for name in archive.namelist()) == 6


def test_the_commands_search_and_explain_a_project(remote, trained):
    line = remote("transcripts", trained)[0]
    word = line["words"][0]["word"]
    assert line in remote("search", trained, word, "--whole-words")
    assert line["id"] in [hit["id"] for hit in remote("find", trained, word, "--origin", "machine")]
    assert remote("why", trained, line["id"])[0]["line"]["selected"] == line["selected"]
    assert len(remote("max-error", trained)) == 50
    units = remote("coverage", trained)
    assert all(own["pool"] >= max(own["selected"], own["training"]) for own in units)
    assert sum(own["pool"] for own in units) == sum(
        len(own["text"].replace(" ", "")) for own in remote("transcripts", trained)
    )


def test_the_commands_manage_keys(remote, url, project):
    (key,) = remote("keys", "create", project, "--role", "reader", "--project", project)
    with Client(url, key.pop("key")) as reader:
        assert [own["name"] for own in reader.projects()] == [project] and key in remote("keys", "list")
        remote("keys", "revoke", key["id"])
        with pytest.raises(Refused, match="revoked"):
            reader.project(project).details()


def test_a_folder_is_registered_only_under_a_source(remote, rpc, project, pool, tmp_path):
    (tmp_path / pool[0][0]).write_bytes(pool[0][1])
    with pytest.raises(Refused, match="sources"):
        remote("register", project, tmp_path, "--role", "pool")
    rpc.allow_source(project=project, path=str(tmp_path))
    assert remote("register", project, tmp_path, "--role", "pool")[0]["result"]["added"] == 1


@pytest.fixture
def with_dev(rpc, finish, project, pool):
    said = table(["file_name", "transcription"], *([name, "some words"] for name, _ in pool[:2]))
    finish(rpc.upload_batch(project=project, role="dev", files=[*pool[:2], said]))
    return project


def test_a_check_prints_its_doubts_and_they_go_once_corrected(remote, rpc, with_dev, monkeypatch):
    def check_transcripts(runner, blobs, corpus, encoder):
        found = {"score": 1.0, "words": [], "heard": encoder}
        doubts = [SimpleNamespace(utterance=own, finding=lambda: found) for own in corpus.dev]
        return SimpleNamespace(doubts=doubts, too_long=0)

    monkeypatch.setattr(examinations, "check_transcripts", check_transcripts)
    assert remote("doubts", with_dev) == []
    first, second = remote("check", with_dev, "--encoder", "fast")
    assert (first["text"], first["heard"]) == ("some words", "fast")
    rpc.correct_transcript(id=first["id"], text="other words")
    assert remote("doubts", with_dev) == [second]


def test_a_borrowed_model_is_compared_with_another(remote, rpc, with_dev, model_file, monkeypatch):
    twin = replace(load_model(model_file[1], ""), card=Card("borrowed", 1, 0))
    monkeypatch.setattr(borrowing, "borrowed_model", {"someone/model": twin}.__getitem__)
    first = rpc.upload_model(project=with_dev, files=[model_file])["id"]
    second = remote("borrow", with_dev, "someone/model", "--promote")[0]["result"]["model_id"]
    assert [own["id"] for own in remote("models", with_dev) if own["current"]] == [second]
    [scores] = remote("compare", with_dev, first, second)
    assert scores["first"] == scores["second"] and scores["first"]["words"] == 4
    assert (scores["second_model_id"], scores["lines"], scores["p_value"]) == (second, 2, 1)
