"""What only gRPC has: framing, statuses, its size limit, health, reflection, TLS and the port."""

import queue
import shutil

import grpc
import pytest
from google.rpc.error_details_pb2 import BadRequest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from grpc_status import rpc_status
from sqlalchemy import update
from sqlalchemy.exc import OperationalError

from gleaner_engine.errors import InputError
from gleaner_proto.v1.batches_pb2 import UploadBatchRequest as Piece
from gleaner_proto.v1.common_pb2 import DownloadRequest
from gleaner_proto.v1.gleaner_pb2_grpc import GleanerStub
from gleaner_proto.v1.jobs_pb2 import JobRequest
from gleaner_proto.v1.projects_pb2 import CreateProjectRequest
from gleaner_proto.v1.transcripts_pb2 import ListTranscriptsRequest
from gleaner_service.rpc import server
from gleaner_service.rpc.handlers import SERVICE
from gleaner_service.rpc.server import serving_grpc
from gleaner_store.store import Store
from gleaner_store.tables.corpus import UtteranceRow
from tests.contract.transports import Grpc, as_refusal, grpc_link, refused
from tests.service.client import KEY, eventually, self_signed

AUTHORIZED = [("authorization", f"Bearer {KEY}")]


@pytest.fixture
def stub(rpc):
    return GleanerStub(rpc.link)


def test_only_a_whole_and_well_formed_stream_is_kept(rpc, stub, store, project):
    def send(pieces):
        with as_refusal():
            stub.UploadBatch(iter(pieces), metadata=AUTHORIZED)

    first, last = Piece(project=project, role="text", name="a.txt", data=b"word"), Piece(last=True)
    for pieces, cause in [
        ([], "role"),
        ([first], "`last`"),
        ([first, last, Piece(data=b"more")], "after"),
        ([Piece(project=project, role="text", data=b"word"), last], "`name`"),
        ([first, Piece(role="seed", last=True)], "first message"),
        ([Piece(project=project, role="text", last=True)], "no file"),
    ]:
        assert cause in refused("invalid", send, pieces=pieces)

    pieces = queue.SimpleQueue()
    pieces.put(first)
    call = stub.UploadBatch.future(iter(pieces.get, None), metadata=AUTHORIZED)
    eventually(lambda: [*store.settings.scratch.glob("upload-*/0")])
    call.cancel()
    pieces.put(None)
    eventually(lambda: not [*store.settings.scratch.glob("upload-*")])
    assert rpc.list_jobs(project=project)["items"] == []


def test_an_upload_is_refused_at_its_first_message(stub):
    pieces = queue.SimpleQueue()
    pieces.put(Piece(project="no such project", role="pool"))
    with pytest.raises(grpc.RpcError) as caught:
        stub.UploadBatch(iter(pieces.get, None), metadata=AUTHORIZED, timeout=120)
    pieces.put(None)
    assert caught.value.code() == grpc.StatusCode.NOT_FOUND


def test_a_download_describes_its_file(rpc, stub, trained):
    model = rpc.list_models(project=trained)["items"][0]
    first, *rest = stub.DownloadModel(DownloadRequest(project=trained, id=model["id"]), metadata=AUTHORIZED)
    assert (first.name, first.sha256) == ("trained-v1.model", model["digest"])
    assert first.size == sum(len(chunk.data) for chunk in (first, *rest))
    (only,) = stub.DownloadModel(
        DownloadRequest(project=trained, id=model["id"], length=0), metadata=AUTHORIZED
    )
    assert (only.size, only.data) == (first.size, b"")


def test_statuses_name_the_field_and_fit_their_trailers(rpc, stub, project):
    with pytest.raises(grpc.RpcError) as caught:
        stub.ListTranscripts(ListTranscriptsRequest(project=project, level="x"), metadata=AUTHORIZED)
    faults = BadRequest()
    assert rpc_status.from_call(caught.value).details[1].Unpack(faults)
    assert [fault.field for fault in faults.field_violations] == ["level"]
    with pytest.raises(grpc.RpcError) as caught:
        stub.CreateProject(CreateProjectRequest(name=project), metadata=AUTHORIZED)
    assert caught.value.code() == grpc.StatusCode.ALREADY_EXISTS
    refused("not_found", rpc.read_project, project="語" * 4000)
    refused(
        "invalid", rpc.set_normalising, project=project, equivalents={"語" * n: "" for n in range(300, 400)}
    )
    refused("invalid", rpc.start_round, project=project, parameters={"rounds": float("inf")})


def test_a_message_that_the_server_cannot_wholly_read_is_refused(rpc, project):
    def send(data):
        with as_refusal():
            rpc.link.unary_unary(f"/{SERVICE.full_name}/ListTranscripts")(data, metadata=AUTHORIZED)

    with_field_15 = ListTranscriptsRequest(project=project).SerializeToString() + bytes([15 << 3, 1])
    assert "field 15" in refused("invalid", send, data=with_field_15)
    assert "ListTranscriptsRequest" in refused("invalid", send, data=b"\xff")


def test_a_page_is_cut_to_what_a_client_accepts(rpc, store, finish, project, pool):
    batch = finish(rpc.upload_batch(project=project, role="pool", files=pool))
    with store.writing() as session:
        session.execute(
            update(UtteranceRow).filter_by(batch_id=batch["id"]).values(extras={"a": "x" * 10**6})
        )
    first = rpc.list_utterances(project=project)
    second = rpc.list_utterances(project=project, cursor=first["next_cursor"])
    assert (len(first["items"]), len(second["items"]), second["next_cursor"]) == (3, 3, None)


def test_a_stream_ends_when_its_key_is_revoked(rpc, project):
    key = rpc.create_key(name=project, role="reader", projects=[project])
    job = rpc.upload_batch(project=project, role="text", files=[("a.txt", b"word")])["job"]
    changes = rpc.using(key["key"]).watch_job(id=job["id"])
    next(changes)
    rpc.revoke_key(id=key["id"])
    refused("unauthenticated", lambda: changes)


def test_health_needs_no_key_and_follows_the_database(rpc, monkeypatch):
    def fail(_):
        raise OperationalError("", None, Exception())

    health = HealthStub(rpc.link)
    assert health.Check(HealthCheckRequest()).status == HealthCheckResponse.SERVING
    changes = health.Watch(HealthCheckRequest(service=SERVICE.full_name), timeout=120)
    assert next(changes).status == HealthCheckResponse.SERVING
    with monkeypatch.context() as patch:
        patch.setattr(Store, "reading", fail)
        assert next(changes).status == HealthCheckResponse.NOT_SERVING
    assert next(changes).status == HealthCheckResponse.SERVING
    changes.cancel()


def test_reflection_describes_the_service(rpc):
    reflected = ProtoReflectionDescriptorDatabase(rpc.link)
    assert {SERVICE.full_name, "grpc.health.v1.Health"} <= set(reflected.get_services())
    (service,) = reflected.FindFileContainingSymbol(SERVICE.full_name).service
    assert [method.name for method in service.method] == list(SERVICE.methods_by_name)


def test_stopping_ends_open_streams_and_leaves_nothing(rpc, store, project, monkeypatch, caplog):
    monkeypatch.setattr(server, "_GRACE_SECONDS", 0.1)
    job = rpc.upload_batch(project=project, role="text", files=[("a.txt", b"word")])["job"]
    pieces = queue.SimpleQueue()
    pieces.put(Piece(project=project, role="text", name="a.txt", data=b"word"))
    with serving_grpc(store, "127.0.0.1", 0) as port:
        own = GleanerStub(grpc_link(port))
        changes = own.WatchJob(JobRequest(id=job["id"]), metadata=AUTHORIZED)
        upload = own.UploadBatch.future(iter(pieces.get, None), metadata=AUTHORIZED)
        next(changes)
        eventually(lambda: [*store.settings.scratch.glob("upload-*/0")])
    pieces.put(None)
    assert changes.code() == upload.code() == grpc.StatusCode.UNAVAILABLE
    assert not [*store.settings.scratch.glob("upload-*")] and "ERROR" not in caplog.text


def test_a_port_is_never_shared(store, grpc_port):
    with pytest.raises(InputError, match="--grpc-port"), serving_grpc(store, "127.0.0.1", grpc_port):
        pass


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate.")
def test_with_tls_only_tls_is_answered(store, tmp_path):
    certificate, key = self_signed(tmp_path)
    with serving_grpc(store, "127.0.0.1", 0, (certificate, key)) as port:
        with grpc_link(port, grpc.ssl_channel_credentials(certificate.read_bytes())) as link:
            assert Grpc(link).read_caller()["role"] == "admin"
        with grpc_link(port) as link, pytest.raises(grpc.RpcError):
            HealthStub(link).Check(HealthCheckRequest(), timeout=120)
    with pytest.raises(InputError, match="PEM"), serving_grpc(store, "127.0.0.1", 0, (key, certificate)):
        pass
