"""Another recogniser's transcripts are calibrated, combined, selected, reviewed and learned from."""

import csv
import json
import random

import pytest
from sqlalchemy import select

from gleaner_engine.selection.error_rates import score
from gleaner_store.tables.given import GivenRow
from tests.encoder.conftest import tiny_encoder  # noqa: F401
from tests.encoder.test_borrowing import saved
from tests.service.client import files_of, job, lines, models, new_key, ok, refused, start_round, upload

P = "/v1/projects/p"


@pytest.fixture(scope="module")
def truth(speech_corpus):
    """By part, the words of each file."""
    tables = {"dev": "dev/metadata.csv", "pool": "pool-truth.csv"}
    rows = {
        part: (speech_corpus / name).read_text(encoding="utf-8").splitlines() for part, name in tables.items()
    }
    return {part: {row[0]: row[-1].split() for row in csv.reader(own[1:])} for part, own in rows.items()}


def other_recogniser(truth, *parts):
    """It gets one word in twelve wrong, and gives no times."""
    draw = random.Random(0)
    heard = (
        {"audio": name, "text": " ".join(word if draw.random() > 1 / 12 else "wrong" for word in words)}
        for part in parts
        for name, words in truth[part].items()
    )
    return [("-".join(parts) + ".jsonl", "\n".join(map(json.dumps, heard)).encode())]


def test_with_no_seed_its_lines_are_selected_reviewed_and_learned_but_never_a_persons(
    api,
    work,
    store,
    speech_corpus,
    truth,
    tiny_encoder,  # noqa: F811
):
    for part in ("dev", "pool"):
        upload(api, part, files_of(speech_corpus / part))
    [(_, given)] = files = other_recogniser(truth, "dev", "pool")
    batch, bad = upload(api, "hypotheses", files), upload(api, "hypotheses", [("h.ctm", b"gone 1 0 1 a")])
    first = start_round(api, max_error=0.3)
    work()
    assert job(api, batch)["result"]["systems"][0]["recordings"] == len(truth["dev"]) + len(truth["pool"])
    assert "Left out: gone" in job(api, bad)["error"]
    said = {own["audio"]: own["text"] for own in map(json.loads, given.splitlines())}
    assert {own["audio"]: own["text"] for own in lines(api)} == {name: said[name] for name in truth["pool"]}
    assert {own["origin"] for own in lines(api, selected=True)} == {"machine"}
    assert ok(api.get(f"{P}/review"))["items"][0]["text"] in said.values()
    assert ok(api.get(P))["seed"]["utterances"] == 0 and not any(own["current"] for own in models(api))
    model = job(api, first)["result"]["model_id"]
    assert "can't hear new ones" in refused(api.post(f"{P}/models/{model}/promote"), 409)

    parameters = {"encoder": f"{tiny_encoder('whisper')}@1", "effort": 0.01, "rounds": 1, "hours": 0.01}
    ok(api.post(f"{P}/rounds", json={"parameters": parameters}), 202)
    work()
    [student] = [own for own in models(api) if own["current"]]
    assert (student["recipe"], student["human_seconds"]) == ("encoder", 0) and student["machine_seconds"]
    ok(api.delete(f"/v1/jobs/{batch}"))
    with store.reading() as session:
        assert not session.scalars(select(GivenRow)).all()


def test_it_votes_with_the_projects_model_once_dev_can_test_it(api, work, speech_corpus, truth):
    def round_with(*parts):
        upload(api, "hypotheses", other_recogniser(truth, *parts))
        started = start_round(api, rounds=0)
        work()
        heard = lines(api)
        error = score((truth["pool"][own["audio"]], own["text"].split()) for own in heard).wer
        return error, heard[0]["model_id"], job(api, started)["result"]["report"]["warnings"]

    for part in ("seed", "dev", "pool"):
        upload(api, part, files_of(speech_corpus / part))
    alone, first, [warning] = round_with("pool")
    assert warning["file"] == "pool.jsonl" and "can't be calibrated" in warning["reason"]
    together, second, warnings = round_with("dev")
    assert together < alone and not warnings
    assert [(own["id"], own["recipe"], own["current"]) for own in models(api)] == [
        (first, "hmm", True),
        (second, "hypotheses", False),
    ]


def test_only_an_admin_borrows_a_model_and_a_round_waits_for_it(api, work, clips, tmp_path):
    body = {"name": saved(tmp_path / "theirs")[1]}
    refused(api.post(f"{P}/borrowings", json=body, headers=new_key(api, "editor", "p")), 403)
    upload(api, "pool", clips[:2])
    ok(api.post(f"{P}/borrowings", json=body), 202)
    ok(api.post(f"{P}/rounds", json={"parameters": {"rounds": 0}}), 202)
    work()
    [model] = models(api)
    assert (model["recipe"], model["current"], model["human_seconds"]) == ("borrowed", True, 0)
    assert [(own["model_id"], own["selected"]) for own in lines(api)] == [(model["id"], False)] * 2
