import threading

import pytest

from gleaner.local_runner import LocalRunner
from gleaner.out_folder import OutFolder
from gleaner.synthetic import write_corpus
from gleaner.terminal import plain
from gleaner_engine.errors import InputError
from gleaner_engine.folder_blobs import FolderBlobs
from gleaner_engine.recipes.runner import Call, Done, Stage, Workspace


def runner(folder, execute):
    return LocalRunner(folder, Workspace(FolderBlobs(folder), folder, 0, 2, print), execute)


def stage(*numbers):
    return Stage("Counting", [Call("count", 1, {"number": number}) for number in numbers], 0, 1)


def test_finished_calls_are_reused_and_a_lone_one_gets_every_thread(tmp_path):
    executed = []

    def execute(call, workspace):
        executed.append((call.arguments["number"], workspace.threads))
        return Done(call.arguments, 0, 0)

    runner(tmp_path, execute).run(stage(1, 2))
    results = runner(tmp_path, execute).run(stage(3, 2, 1))
    assert [done.value["number"] for done in results] == [3, 2, 1]
    assert sorted(executed) == [(1, 1), (2, 1), (3, 2)]


def test_a_failure_stops_the_other_calls(tmp_path):
    both_started = threading.Barrier(2)

    def execute(call, workspace):
        both_started.wait()
        while call.arguments["number"] == 1:
            workspace.report(0.5)
        raise InputError("the cause")

    with pytest.raises(InputError, match="the cause"):
        runner(tmp_path, execute).run(stage(1, 2))


def test_only_an_untouched_output_is_replaced(tmp_path):
    out, pool = OutFolder(tmp_path), tmp_path / "pool.jsonl"
    with out.claimed():
        out.write("pool.jsonl", [b"first"])
    with out.claimed():
        out.write("pool.jsonl", [b"second"])
        assert pool.read_bytes() == b"second"
        pool.write_bytes(b"edited during the run")
        with pytest.raises(InputError, match=r"pool\.jsonl"):
            out.write("pool.jsonl", [b"third"])
    with pytest.raises(InputError, match=r"pool\.jsonl"), out.claimed():
        pass
    assert pool.read_bytes() == b"edited during the run"


def test_a_file_name_cannot_command_the_terminal():
    assert plain("é\x1b[2J\n.wav") == r"é\x1b[2J\n.wav"


def test_the_synthetic_corpus_is_always_the_same(tmp_path):
    def written(folder):
        write_corpus(folder, 8, 8, 8)
        return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}

    assert written(tmp_path / "first") == written(tmp_path / "second") != {}
