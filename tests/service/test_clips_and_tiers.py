"""Two things that a browser needs of the API: any stretch of audio, and tiers chosen from their text."""

import io
import wave

import numpy as np

from gleaner_store import collection
from tests.corpus.annotations import eaf
from tests.corpus.sounds import call, clip
from tests.service.client import items, job, ok, refused, upload, zipped


def samples(response):
    with wave.open(io.BytesIO(response.content)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), np.int16)


def session(name, number, **tiers):
    own = [(tier, [(100, 900, f"{text} a"), (1000, 1900, f"{text} b")], {}) for tier, text in tiers.items()]
    return [(f"{name}.wav", clip(number, 2)), (f"{name}.eaf", eaf(*own, media=f'MEDIA_URL="{name}.wav"'))]


def test_a_clip_is_any_stretch_of_a_recording(api, work):
    upload(api, "pool", [("a.wav", data := call(3, [(1000, 2000, "")]))])
    work()
    whole, url = np.frombuffer(data[44:], np.int16), "/v1/projects/p/recordings/1/clip"
    assert np.abs(samples(api.get(url, params={"start": 0.5, "end": 9})) - whole[8000:]).max() <= 1
    assert "3.0 s" in refused(api.get(url, params={"start": 3, "end": 4}), 422)


def test_unclear_tiers_are_chosen_from_their_text_without_a_second_upload(api, work, store):
    files = [
        *session("a", 1, Mboshi="wa", French="oui"),
        *session("b", 2, Mboshi="nga", French="moi"),
        *session("c", 3, transcription="ko", French="là"),
    ]
    first = upload(api, "seed", [("all.zip", zipped(files))])
    work()
    assert job(api, first)["result"]["unclear_tiers"] == [
        {"name": "Mboshi", "texts": ["wa a", "wa b"], "annotations": 4, "files": 2},
        {"name": "French", "texts": ["oui a", "oui b"], "annotations": 4, "files": 2},
    ]
    collection.collect(store)
    url = f"/v1/projects/p/batches/{first}/tiers"
    second = ok(api.post(url, json={"tier": ["Mboshi"]}), 202)["job"]["id"]
    work()
    assert job(api, second)["result"]["rejected"] == []
    texts = [line["text"] for line in items(api, "/v1/projects/p/utterances", role="seed")]
    assert sorted(texts) == ["ko a", "ko b", "nga a", "nga b", "wa a", "wa b"]
    refused(api.post(url, json={"tier": ["French"]}), 409)
