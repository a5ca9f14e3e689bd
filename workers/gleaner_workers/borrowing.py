"""A borrowing job: fetch a Hugging Face model, and make it one of the project's versions."""

from gleaner_engine.artifacts import from_json
from gleaner_engine.model import dump_model
from gleaner_engine.recipes.borrowing import borrowed_model
from gleaner_store import ledger
from gleaner_store.models import add_model, latest_promotion, promote
from gleaner_store.requests import BorrowingRequest
from gleaner_workers.lease import Lease


def run_borrowing(lease: Lease) -> None:
    request = from_json(BorrowingRequest, lease.claim.request)
    lease.begin("Fetching the model")
    model = borrowed_model(request.name)
    digest = lease.store.blobs.put(dump_model(model))
    with lease.writing() as (session, job):
        version = add_model(session, job.project_id, digest, model.card, round_id=None)
        if request.promote or latest_promotion(session, job.project_id) is None:
            promote(session, version, round_id=None)
        ledger.succeed(session, job, {"model_id": version.id})
