"""Long recordings in a project. They are really cut, and then given to a recipe that takes no time."""

import io
import zipfile

import pytest

from gleaner_engine import artifacts
from gleaner_engine.card import Card
from gleaner_engine.corpus.utterance import Corpus, Utterance
from gleaner_engine.model_file import ModelFile, write_model_file
from gleaner_engine.recipes import catalog
from gleaner_engine.recipes.outcome import Outcome, Shard, Version
from gleaner_engine.selection.decision import Decision, Reason
from gleaner_engine.selection.promise import Promise
from gleaner_engine.transcript import Hypothesis
from gleaner_store.corpus import correct
from gleaner_store.tables.corpus import UtteranceRow
from tests.corpus.sounds import wav
from tests.segmentation.joined import clips_of, joined
from tests.service.client import files_of, job, lines, ok, start_round, upload


@pytest.fixture
def seeds(store, monkeypatch):
    """The transcribed utterances that each round's recipe was given."""
    blobs, given, card = store.blobs, [], Card("hmm", 60.0, 0.0)

    def recipe(plan, prepared, start, parameters):
        corpus = artifacts.load(blobs, Corpus, prepared.transcribed)
        given.append({*corpus.seed, *corpus.dev})
        pool = [own for shard in prepared.shards for own in artifacts.load(blobs, list[Utterance], shard)]
        shard = Shard(
            artifacts.save(blobs, list[Hypothesis], [Hypothesis(own, (), 0.0) for own in pool]),
            artifacts.save(blobs, list[Decision], [Decision(Reason.DOUBTFUL, ())] * len(pool)),
        )
        model = blobs.put(write_model_file(ModelFile(card, "model", {})))
        report = {"left_out_seconds": prepared.left_out_seconds}
        return Outcome(
            (Version(model, card, None, True),), model, (shard,), Promise((), (), 0, 0), 0.1, report
        )

    monkeypatch.setitem(catalog._RECIPES, "hmm", recipe)
    return given


@pytest.fixture
def spoken(speech_corpus):
    return clips_of(speech_corpus / "seed")


def play(api, work, **parameters):
    started = start_round(api, **parameters)
    work()
    assert job(api, started)["state"] == "succeeded", job(api, started)


def places(found):
    return [(line["id"], line["start"], line["end"], line["speaker"]) for line in found]


def test_segments_last_through_rounds_uploads_and_corrections(api, store, work, seeds, spoken, speech_corpus):
    long = ("long.wav", wav(joined(spoken[:12])[0]))
    upload(api, "seed", files_of(speech_corpus / "dev"))
    upload(api, "pool", [long])
    play(api, work, hours=15 / 3600)
    some = places(lines(api))
    play(api, work)
    first = places(lines(api))
    assert len(first) == 12 and set() < set(some) < set(first) and all(own[3] for own in first)

    with store.writing() as session:
        correct(session, session.get(UtteranceRow, first[0][0]), "Saluton!")
    upload(api, "pool", [long])
    play(api, work, long_pause=10)
    assert places(lines(api)) == first
    assert [own["origin"] for own in lines(api)] == ["human"] + ["machine"] * 11
    assert [own.span.start_ms / 1000 for own in seeds[-1] if own.text == "saluton"] == [first[0][1]]


def test_a_recording_that_is_transcribed_while_a_round_cuts_it_leaves_the_pool(
    api, work, seeds, spoken, speech_corpus
):
    long = ("long.wav", wav(joined(spoken[:18])[0]))
    upload(api, "seed", files_of(speech_corpus / "dev"))
    upload(api, "pool", [long])
    work()
    started = start_round(api)
    work(1)
    upload(api, "seed", [long, ("long.srt", b"1\n00:00:00,000 --> 00:00:20,000\nSaluton\n")])
    work()
    assert job(api, started)["state"] == "succeeded"
    play(api, work)
    starts = [line["start"] for line in lines(api)]
    assert min(starts) >= 20 and len(set(starts)) == len(starts) > 4


def test_an_untimed_transcript_becomes_utterances_as_typed_until_it_is_revised(api, work, seeds, spoken):
    typed = [f"{text.capitalize()}!" for _, text, _ in spoken]
    files = [("long.wav", wav(joined(spoken)[0])), ("long.txt", "\n".join(typed).encode())]
    upload(api, "seed", files)
    play(api, work)
    first = lines(api, origin="human")
    assert len(first) > 0.9 * len(typed) and {line["text"] for line in first} <= set(typed)

    upload(api, "seed", files)
    play(api, work)
    assert lines(api, origin="human") == first and seeds[0] == seeds[1]

    upload(api, "seed", [files[0], ("long.txt", files[1][1].replace(b"!", b"?"))])
    play(api, work)
    revised = lines(api, origin="human")
    assert sorted(line["text"] for line in revised) == sorted(
        line["text"].replace("!", "?") for line in first
    )
    assert lines(api) == []


def test_a_corrected_piece_of_a_corrected_long_line_is_exported(api, work, seeds, spoken):
    text = " ".join(text for _, text, _ in spoken[:20])
    upload(api, "seed", [("long.wav", wav(joined(spoken[:20])[0])), ("long.txt", b"first try")])
    work()
    [whole] = lines(api, origin="human")
    assert 30 < whole["end"] < 120
    ok(api.put(f"/v1/utterances/{whole['id']}/transcript", json={"text": text}))
    play(api, work)
    piece, _, *_ = lines(api, origin="human")
    ok(api.put(f"/v1/utterances/{piece['id']}/transcript", json={"text": "saluton mondo"}))
    accepted = ok(
        api.post("/v1/projects/p/exports", json={"format": "csv", "include": "all", "audio": False}), 202
    )
    work()
    with zipfile.ZipFile(
        io.BytesIO(api.get(f"/v1/projects/p/exports/{accepted['job']['id']}/file").content)
    ) as archive:
        assert b"saluton mondo" in b"".join(map(archive.read, archive.namelist()))


def test_speech_that_an_untimed_transcript_lacks_joins_the_pool(api, work, seeds, spoken):
    samples, times = joined(spoken)
    texts = [text for _, text, _ in spoken]
    files = [("long.wav", wav(samples)), ("long.txt", "\n".join(texts[:20] + texts[23:]).encode())]
    found = []
    for _ in range(2):
        upload(api, "seed", files)
        play(api, work)
        found.append(places(lines(api)))
    assert found[0] == found[1]
    for start, end in times[20:23]:
        assert any(own[1] < (start + end) / 2 < own[2] for own in found[0])
    typed = lines(api, origin="human")
    assert not any(own[1] < line["end"] and line["start"] < own[2] for own in found[0] for line in typed)
