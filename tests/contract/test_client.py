"""The Python client, against a real server and over a link that breaks."""

import io
import os
import socket
import subprocess
import sys
import tarfile
import threading
from contextlib import contextmanager, suppress
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gleaner.client import Client, JobFailed, Refused, RemoteError, Unreachable, transfers
from gleaner.client.parcel import Parcel
from gleaner_engine.corpus.files import list_files
from gleaner_engine.errors import InputError
from tests.service.client import KEY

TEXT = b"some words\n" * 100_000


@pytest.fixture
def client(url):
    with Client(url, KEY) as client:
        yield client


@pytest.fixture
def folder(tmp_path):
    """Two texts, of 1.1 MB each."""
    (tmp_path / "texts" / "día 1").mkdir(parents=True)
    (tmp_path / "texts" / "día 1" / "a.txt").write_bytes(TEXT)
    (tmp_path / "texts" / "b.txt").write_bytes(TEXT.upper() + b"more\n")
    (tmp_path / "texts" / ".DS_Store").write_bytes(b"junk")
    return tmp_path / "texts"


@contextmanager
def bad_link(url, breaks):
    """A relay to the server, which drops a connection when `breaks(bytes so far, data)`.

    Gives its URL, and a list of the sizes of all that it has passed on, either way.
    """
    passed = []

    def pump(source, sink):
        count = 0
        with suppress(OSError):
            while (data := source.recv(65536)) and not breaks(count := count + len(data), data):
                sink.sendall(data)
                passed.append(len(data))
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        source.close()

    def accept():
        with suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection(("127.0.0.1", int(url.split(":")[-1])))
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=pump, args=pair, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}", passed


def texts_of(api, project):
    return {own["file"]: own["size"] for own in api.list_resources(project=project)["items"]}


def test_importing_the_client_loads_nothing_heavy():
    heavy = "{'torch', 'numba', 'numpy', 'pydantic', 'sqlalchemy', 'grpc'}"
    check = f"import sys, gleaner.client; print({heavy} & {{*sys.modules}})"
    assert subprocess.check_output([sys.executable, "-c", check], encoding="utf-8").strip() == "set()"


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    sizes=st.lists(st.sampled_from([0, 1, 511, 512, 300_000]), min_size=2, max_size=4), cut=st.floats(0, 1)
)
def test_a_parcel_is_a_tar_that_reads_from_any_offset(tmp_path_factory, sizes, cut):
    folder = tmp_path_factory.mktemp("parcel")
    files = {f"{'ŋ' * 60}{number}.wav": os.urandom(size) for number, size in enumerate(sizes)}
    for name, data in files.items():
        (folder / name).write_bytes(data)
    parcel = Parcel(list_files(folder)[0])
    whole, offset = b"".join(parcel.read_from(0)), int(cut * parcel.size)
    assert len(whole) == parcel.size and b"".join(parcel.read_from(offset)) == whole[offset:]
    with tarfile.open(fileobj=io.BytesIO(whole), encoding="utf-8") as tar:
        assert {member.name: tar.extractfile(member).read() for member in tar} == files


def test_an_upload_outlasts_a_link_that_keeps_breaking(url, rpc, finish, project, folder):
    with bad_link(url, lambda count, _: count > 900_000) as (relay, _), Client(relay, KEY) as client:
        finish(client.project(project).upload(folder, "text"))
    assert texts_of(rpc, project).keys() == {"b.txt", "día 1/a.txt"}
    assert rpc.list_uploads(project=project)["items"] == []


def test_another_process_sends_only_the_rest_even_from_a_moved_folder(
    url, rpc, finish, project, folder, monkeypatch
):
    monkeypatch.setattr(transfers, "_REQUEST_BYTES", 500_000)
    with bad_link(url, lambda *_: sum(passed) > 1_700_000) as (relay, passed), pytest.raises(Unreachable):
        Client(relay, KEY, patience_seconds=0).project(project).upload(folder, "text")
    with bad_link(url, lambda *_: False) as (relay, passed), Client(relay, KEY) as client:
        finish(client.project(project).upload(folder.rename(folder.with_name("moved")), "text"))
    assert sum(passed) < len(TEXT) and len(texts_of(rpc, project)) == 2


def test_a_lost_answer_makes_no_second_job(url, rpc, project, folder):
    lost = []

    def loses_the_first_acceptance(_, data):
        return data.startswith(b"HTTP/1.1 202") and not lost and not lost.append(True)

    with bad_link(url, loses_the_first_acceptance) as (relay, _), Client(relay, KEY) as client:
        job = client.project(project).upload(folder / "b.txt", "text")
    assert lost and [own["id"] for own in rpc.list_jobs(project=project)["items"]] == [job["id"]]


@pytest.mark.parametrize("changed", [TEXT.upper(), TEXT[:-1], TEXT + b"!"], ids=["same size", "less", "more"])
def test_a_file_that_changes_on_its_way_makes_no_batch(client, rpc, project, folder, monkeypatch, changed):
    def change_then_send(*arguments, send=transfers._send):
        (folder / "día 1" / "a.txt").write_bytes(changed)
        send(*arguments)

    monkeypatch.setattr(transfers, "_send", change_then_send)
    with pytest.raises((RemoteError, InputError), match="changed"):
        client.project(project).upload(folder, "text")
    assert rpc.list_jobs(project=project)["items"] == []


def test_a_table_alone_takes_only_the_audio_that_it_names(client, finish, project, pool, tmp_path):
    for name, data in pool[:2]:
        (tmp_path / name).write_bytes(data)
    (tmp_path / "metadata.csv").write_text(f"file_name\n{pool[1][0]}\n", encoding="utf-8")
    finish(client.project(project).upload(tmp_path / "metadata.csv", "pool"))
    (recording,) = client.project(project).recordings()
    assert recording["audio"] == pool[1][0]


def test_a_download_resumes_is_checked_and_replaces_nothing(url, client, trained, model_file, tmp_path):
    path, whole = tmp_path / "a.model", model_file[1]
    with bad_link(url, lambda count, _: count > len(whole) // 2 + 65536) as (relay, passed):
        Client(relay, KEY).project(trained).download_model(path)
    assert path.read_bytes() == whole and 2 * 65536 < sum(passed) < 1.2 * len(whole)
    with pytest.raises(InputError, match="exists"):
        client.project(trained).download_model(path)
    for of_another_file in (b"junk", whole + b"junk"):
        (tmp_path / ".a.model.part").write_bytes(of_another_file)
        assert client.project(trained).download_model(path, overwrite=True).read_bytes() == whole
    assert list(tmp_path.iterdir()) == [path]


def test_waiting_ends_with_the_job_or_the_time(client, finish, project, folder):
    job = client.project(project).upload(folder / "b.txt", "text")
    with pytest.raises(TimeoutError):
        client.wait(job, timeout_seconds=0.1)
    client.cancel(job)
    with pytest.raises(JobFailed, match="cancelled"):
        client.wait(job["id"])
    worker = threading.Thread(target=finish, args=[client.retry(job)])
    worker.start()
    assert client.wait(job)["state"] == "succeeded"
    worker.join()


def test_names_stay_names(client, finish, project, pool, tmp_path):
    (tmp_path / pool[0][0]).write_bytes(pool[0][1])
    (tmp_path / "metadata.csv").write_text(f"file_name,speaker\n{pool[0][0]},a/../b?c#\n", encoding="utf-8")
    finish(client.project(project).upload(tmp_path, "pool"))
    for speaker in ("..", ".", "a"):
        with pytest.raises(Refused, match="no speaker"):
            client.project(project).delete_speaker(speaker)
    assert client.project(project).delete_speaker("a/../b?c#")["recordings"] == 1


def test_mistakes_are_told_at_once(url, client, project, tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(Unreachable, match="can't be reached"):
            list(Client(f"127.0.0.1:{unused.getsockname()[1]}", KEY).projects())
    with pytest.raises(Refused, match="key") as caught:
        list(Client(f"{url}/v1/", "wrong").projects())
    assert caught.value.status == 401
    for mistake, cause in [
        (partial(Client, url, ""), "GLEANER_API_KEY"),
        (partial(Client, "ftp://127.0.0.1", KEY), "address"),
        (partial(client.project(project).upload, tmp_path, "pool"), "no file"),
        (partial(client.project(project).upload, tmp_path / "absent", "pool"), "absent"),
        (partial(client.project(project).download_model, tmp_path / "a.model"), "no current model"),
    ]:
        with pytest.raises(InputError, match=cause):
            mistake()


def test_a_line_is_reviewed_and_never_overwritten_from_a_stale_copy(client, rpc, finish, project, pool):
    finish(rpc.upload_batch(project=project, role="pool", files=pool))
    own = client.project(project)
    line, other = own.review(2, "ana")
    own.skip(other, "ana")
    assert own.correct(line, "some words", reviewer="ana")["text"] == "some words"
    with pytest.raises(Refused) as refusal:
        own.correct(line, "other words")
    assert refusal.value.status == 412 and own.overview()["hours"]["people"] > 0
    assert own.undo(line["id"], "ana")["text"] == "" and own.alternatives(line) == []
    assert [change["action"] for change in own.history(line)] == ["corrected", "undid"]
    assert len(list(own.corrections())) == 2 and own.audit()["items"] == []


def test_a_blind_correction_warns_of_what_it_replaced(client, rpc, finish, project, pool, caplog):
    finish(rpc.upload_batch(project=project, role="pool", files=pool[:1]))
    own = client.project(project)
    [line] = own.review()
    own.correct(line, "hers", reviewer="Ana")
    assert not caplog.text
    assert (
        own.correct(line["id"], "his", reviewer="Ben")["replaced"]["text"] == "hers" and "Ana" in caplog.text
    )
