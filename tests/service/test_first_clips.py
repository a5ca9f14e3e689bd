"""Review of a long recording before any round has cut it."""

from itertools import pairwise

from tests.corpus.sounds import wav
from tests.segmentation.joined import clips_of, joined
from tests.service.client import items, new_key, ok, refused, upload
from tests.service.test_review import P, assert_totals_are_right, put, queue, undo


def test_a_first_set_is_cut_from_a_long_recording_and_boundaries_take_from_the_pool(
    api, store, work, speech_corpus
):
    samples, _ = joined(clips_of(speech_corpus / "seed")[:24])
    upload(api, "pool", [("long.wav", wav(samples))])
    work()
    whole = ok(api.get(P))["pool"]
    assert whole["utterances"] == 1 and queue(api, new_key(api, "reader", "p")) == []
    first, second, *_ = sorted(queue(api), key=lambda line: line["start"])
    assert first["end"] <= second["start"] and first["end"] - first["start"] < 15
    assert api.get(f"{P}/utterances/{first['id']}/audio").status_code == 200
    assert_totals_are_right(store)

    ok(put(api, second, text="two"))
    before = items(api, f"{P}/utterances")
    assert str(second["id"]) in refused(put(api, first, text="one", end=second["start"] + 0.5), 409)
    longer = ok(put(api, first, text="one", start=0))
    spans = sorted((own["start"], own["end"]) for own in items(api, f"{P}/utterances"))
    assert spans[0] == (0, first["end"]) and all(a[1] <= b[0] for a, b in pairwise(spans))
    assert_totals_are_right(store)
    ok(undo(api, longer))
    assert items(api, f"{P}/utterances") == before
    upload(api, "pool", [("long.wav", wav(samples))])
    work()
    assert items(api, f"{P}/utterances") == before
