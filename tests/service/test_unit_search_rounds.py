"""A real, tiny search for units as a server's round."""

from xml.etree import ElementTree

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

    before = dots(api, searched)
    gone = next(own for own in items(api, "/v1/projects/p/recordings") if own["audio"] == clips[0][0])
    ok(api.delete(f"/v1/projects/p/recordings/{gone['id']}"))
    assert dots(api, searched) == before - 2
    assert gone["audio"] not in [row["audio"] for row in job(api, searched)["result"]["report"]["snr"]]
