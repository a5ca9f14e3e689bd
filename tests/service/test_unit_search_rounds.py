"""A real, tiny search for units as a server's round."""

from dataclasses import replace
from xml.etree import ElementTree

from sqlalchemy import text

from gleaner_store.tables.jobs import JobRow
from gleaner_workers import rounds
from tests.service import pretend
from tests.service.client import files_of, items, job, models, ok, refused, start_round, upload

SMALL = {"rounds": 0, "folds": 2, "most_states": 2, "most_gaussians": 1, "join": False, "size": 0.3}


def dots(api, round_id):
    answer = api.get(f"/v1/jobs/{round_id}/plots/snr.svg")
    assert answer.headers["content-type"] == "image/svg+xml"
    return len(ElementTree.fromstring(answer.content).findall("{*}circle"))


def test_the_winner_is_a_version_and_its_plots_forget_a_deleted_recording(api, work, speech_corpus, clips):
    upload(api, "seed", files_of(speech_corpus / "dev"))
    upload(api, "pool", clips[:2])
    plain = start_round(api, rounds=0, size=0.3)
    body = {"recipe": "unit-search", "parameters": SMALL}
    searched = ok(api.post("/v1/projects/p/rounds", json=body), 202)["job"]["id"]
    assert "no plots" in refused(api.get(f"/v1/jobs/{searched}/plots/snr.svg"), 404)
    work()
    assert [model["recipe"] for model in models(api)] == ["hmm", "unit-search"]
    assert set(job(api, searched)["result"]["report"]["states_per_unit"].values()) <= {1, 2}
    assert "no plots" in refused(api.get(f"/v1/jobs/{plain}/plots/snr.svg"), 404)
    assert "topologies.svg" in refused(api.get(f"/v1/jobs/{searched}/plots/other.svg"), 404)

    noise = items(api, f"/v1/jobs/{searched}/noise", limit=3)
    assert noise == job(api, searched)["result"]["report"]["snr"] and not items(
        api, f"/v1/jobs/{plain}/noise"
    )

    before = dots(api, searched)
    gone = next(own for own in items(api, "/v1/projects/p/recordings") if own["audio"] == clips[0][0])
    ok(api.delete(f"/v1/projects/p/recordings/{gone['id']}"))
    assert dots(api, searched) == before - 2
    assert gone["audio"] not in [row["audio"] for row in job(api, searched)["result"]["report"]["snr"]]
    assert items(api, f"/v1/jobs/{searched}/noise") == [row for row in noise if row["audio"] != gone["audio"]]


def test_a_report_holds_only_a_sample_of_many_recordings_noise(api, store, work, clips, monkeypatch):
    pretend.pretend_rounds(monkeypatch, store.blobs)
    row = {"channel": 0, "role": "pool", "seconds": 1.0, "nist_db": 20.0, "wada_db": None}
    rows = [row | {"audio": f"{number}.wav"} for number in range(4001)]

    def run_recipe(*arguments, run=rounds.run_recipe):
        outcome = run(*arguments)
        return replace(outcome, report=outcome.report | {"snr": rows})

    monkeypatch.setattr(rounds, "run_recipe", run_recipe)
    pretend.fill(api, clips)
    round_id = start_round(api)
    work()
    assert job(api, round_id)["result"]["report"]["snr"] == rows[::3]
    assert items(api, f"/v1/jobs/{round_id}/noise", limit=1000) == rows


def test_the_noise_in_an_earlier_releases_report_is_listed(api, store, work, clips, monkeypatch):
    pretend.pretend_rounds(monkeypatch, store.blobs)
    pretend.fill(api, clips)
    round_id = start_round(api)
    work()
    rows = [{"audio": "a.wav", "channel": 0, "role": "pool", "seconds": 1.0, "nist_db": 2.0, "wada_db": None}]
    with store.writing() as session:
        session.get(JobRow, round_id).result = {"report": {"snr": rows}}
        session.execute(text("DROP TABLE noise_levels"))
        session.execute(text("DROP INDEX ix_sources_batch_id"))
        session.execute(text("ALTER TABLE review_queues DROP COLUMN changes"))
        session.execute(text("UPDATE alembic_version SET version_num = '0010'"))
    store.prepare()
    assert items(api, f"/v1/jobs/{round_id}/noise") == rows
