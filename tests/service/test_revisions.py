"""Annotated recordings in a project: revised files, returned exports, and a change of normalising."""

import json

import pytest
from sqlalchemy import select
from sqlalchemy import text as sql

from gleaner_engine.blobs import digest_of, read_blob
from gleaner_engine.corpus.marks import TimedMarks, mark_of
from gleaner_engine.corpus.normalising import Normalising
from gleaner_engine.errors import InputError
from gleaner_store.corpus import correct, set_normalising, utterances_of
from gleaner_store.database import migrate
from gleaner_store.settings import Settings
from gleaner_store.store import open_store
from gleaner_store.tables.corpus import HumanTranscriptRow, SourceRow, UtteranceRow
from gleaner_workers.freezing import frozen_corpus
from tests.corpus.annotations import eaf, spans
from tests.corpus.sounds import clip
from tests.service.client import job, ok

AUDIO = "a.wav", clip(1, 10)
FIRST = [(0, 2000, "Ngá yé"), (2000, 4000, "wa bea"), (4000, 6000, "ha ho")]


@pytest.fixture
def send(api, work):
    def send(role, *files, state="succeeded", **query):
        form = [("files", file) for file in files]
        accepted = ok(api.post("/v1/projects/p/batches", params={"role": role, **query}, files=form), 202)
        work()
        finished = job(api, accepted["job"]["id"])
        assert finished["state"] == state, finished["error"]
        return finished["result"]

    return send


def elan(lines, name="a.eaf"):
    return name, eaf(("tx", lines, {})).encode()


def frozen(store):
    with store.reading() as session:
        return frozen_corpus(store, session, 1, None)


def parts(store):
    corpus = frozen(store)
    return [[(a, b, text) for a, b, _, text in spans(own)] for own in (corpus.seed, corpus.dev, corpus.pool)]


def test_a_revised_file_supersedes_without_its_audio_and_history_stays(send, store):
    send("pool", AUDIO)
    send("seed", elan(FIRST))
    again = send("seed", AUDIO, elan(FIRST))
    assert (again["added"], again["updated"], again["unchanged"]) == (0, 0, 4)
    revised = elan([(0, 2000, "Ngá yéé"), (2000, 3500, "wa bea")], "a_v2.eaf")
    assert send("seed", revised)["superseded"] == 2
    assert parts(store) == [
        [(0, 2000, "ngá yéé"), (2000, 3500, "wa bea")],
        [],
        [(4000, 6000, None), (6000, 10000, None)],
    ]
    with store.reading() as session:
        assert len(session.scalars(select(HumanTranscriptRow)).all()) == 5
        sources = session.scalars(select(SourceRow.digest).order_by(SourceRow.id))
        assert [read_blob(store.blobs, own) for own in sources] == [elan(FIRST)[1], revised[1]]
    send("seed", elan(FIRST))
    assert parts(store)[::2] == [[(a, b, text.lower()) for a, b, text in FIRST], [(6000, 10000, None)]]


def test_one_recording_holds_seed_dev_and_pool_and_dev_stays_dev(send, store):
    send("seed", AUDIO, elan(FIRST[:2]))
    assert len(send("dev", AUDIO, elan(FIRST[2:]))["also_in_dev"]) == 1
    assert len(send("pool", AUDIO)["also_in_dev"]) == 1
    send("seed", elan([*FIRST[:2], (4200, 6500, "ha hi")]))
    assert parts(store) == [
        [(0, 2000, "ngá yé"), (2000, 4000, "wa bea")],
        [(4200, 6500, "ha hi")],
        [(6500, 10000, None)],
    ]


def test_neither_a_broken_file_nor_the_same_file_undoes_a_correction(send, store):
    send("seed", AUDIO, elan(FIRST))
    with store.writing() as session:
        correct(session, next(iter(utterances_of(session, 1))).row, "Mended")
    before = parts(store)
    assert before[0][0] == (0, 2000, "mended")
    send("seed", AUDIO, elan(FIRST))
    send("seed", AUDIO, ("a.eaf", b"<broken"), state="failed")
    send("pool", AUDIO, elan(FIRST[:1]))
    assert parts(store) == before


def test_an_unclear_tier_is_asked_for_and_then_taken(send, store):
    tiers = eaf(("Mboshi", FIRST, {}), ("French", [(a, b, "une phrase") for a, b, _ in FIRST], {}))
    files = AUDIO, ("a.eaf", tiers.encode())
    assert "'French' (une phrase)" in send("seed", *files, state="failed")["rejected"][0]["reason"]
    assert parts(store) == [[], [], []]
    assert send("seed", *files, tier="mbo*")["speakers"] == {"Mboshi": 6}


def test_overlaps_are_kept_but_not_learned_until_they_are_mended(send, store):
    for end, seed in ((3000, 0), (2000, 2)):
        tiers = eaf(("tx@A", [(0, end, "ngá yé")], {}), ("tx@B", FIRST[1:2], {}))
        assert len(send("seed", AUDIO, ("a.eaf", tiers.encode()))["set_aside"]) == 2 - seed
        assert (len(parts(store)[0]), parts(store)[2]) == (seed, [(4000, 10000, None)])


def test_an_export_that_comes_back_adds_only_its_edits(send, store):
    send("seed", AUDIO, elan([FIRST[0], (2000, 4000, ""), (4000, 6000, "")]))
    marks = TimedMarks((a, b, mark_of(text)) for a, b, text in FIRST)
    header = f'<PROPERTY NAME="gleaner-marks">{marks}</PROPERTY>'
    for last, updated in (("ha ho", 0), ("ha hi", 1), ("ha hi", 0)):
        returned = eaf(("gleaner-machine", [FIRST[1], (4000, 6000, last)], {}), header=header)
        assert send("pool", ("a.eaf", returned.encode()))["updated"] == updated
    assert parts(store) == [
        [(0, 2000, "ngá yé"), (4000, 6000, "ha hi")],
        [],
        [(2000, 4000, None), (6000, 10000, None)],
    ]


def test_an_exports_clips_return_to_their_place_in_the_recording(send, store):
    send("dev", AUDIO, elan([FIRST[0], (2000, 4000, "")]))
    source = {"source_recording": digest_of(AUDIO[1]), "source_channel": 0}
    lines = [
        {"file_name": "0.wav", "text": "Ngá yé", "gleaner_mark": "human", "source_start": 0, "source_end": 2},
        {
            "file_name": "1.wav",
            "text": "wa bea",
            "gleaner_mark": mark_of("wa"),
            "source_start": 2,
            "source_end": 4,
        },
    ]
    table = "metadata.jsonl", "\n".join(json.dumps(line | source) for line in lines).encode()
    assert send("seed", ("0.wav", clip(2, 2)), ("1.wav", clip(3, 2)), table)["added"] == 0
    assert parts(store) == [[(2000, 4000, "wa bea")], [(0, 2000, "ngá yé")], [(4000, 10000, None)]]
    assert frozen(store).seed[0].audio == "a.wav"


def test_the_pieces_of_a_cut_transcript_stay_until_it_changes(send, store):
    send("seed", AUDIO, ("a.txt", b"ha ho"))
    with store.writing() as session:
        whole = session.scalars(select(UtteranceRow)).one()
        whole.role, whole.is_cut = None, True
        place = {name: getattr(whole, name) for name in ("project_id", "batch_id", "recording_id", "channel")}
        session.add(piece := UtteranceRow(start_ms=1000, end_ms=3000, role="seed", extras={}, **place))
        correct(session, piece, "ha")
    assert send("seed", AUDIO, ("a.txt", b"ha ho"))["unchanged"] == 1
    send("pool", AUDIO)
    assert parts(store) == [[(1000, 3000, "ha")], [], []]
    send("seed", ("a.txt", b"ha hi"))
    assert parts(store) == [[(0, 10000, "ha hi")], [], []]


def test_a_new_setting_starts_again_from_what_was_typed(api, send, store):
    send("seed", AUDIO, elan([(0, 2000, "TaSa (ha)"), (2000, 4000, "wa zzz")]))
    send("text", ("t.txt", b"TaSa (ha)"))
    send("lexicon", ("l.txt", b"TaSa T a S a"))
    default = frozen(store)
    setting = {"case": "keep", "notes": ["(*)"], "unintelligible": ["zzz"]}
    ok(api.put("/v1/projects/p/normalising", json=setting))
    corpus = frozen(store)
    assert [own.text for own in corpus.seed] == ["TaSa"]
    assert read_blob(store.blobs, corpus.texts[0]) == b"TaSa\n"
    assert b'"TaSa"' in read_blob(store.blobs, corpus.lexicons[0])
    assert not send("text", ("t.txt", b"TaSa (ha)"))["resources"][0]["added"]
    ok(api.put("/v1/projects/p/normalising", json={}))
    assert frozen(store) == default


def test_what_the_first_release_stored_follows_a_new_setting_or_says_why_not(tmp_path):
    store = open_store(Settings(home=tmp_path / "old"))
    typed, normal, packed = (store.blobs.put(own) for own in (b"TaSa!", b"tasa\n", b"ha\n"))
    when, request = (
        "'2026-01-01 00:00:00.000000'",
        json.dumps({"files": [{"name": "t.txt", "digest": typed}]}),
    )
    migrate(store.engine, "0001")
    with store.engine.begin() as connection:
        for statement in (
            f"projects VALUES (1, 'p', {when})",
            "jobs (project_id, kind, request, state, attempt, failures, heartbeats, progress, stage_to, "
            "step_share, steps_left, created_at) "
            f"VALUES (1, 'batch', '{request}', 'succeeded', 1, 0, 0, 1, 0, 0, 0, {when})",
            f"recordings VALUES (1, 1, 1, '{typed}', 'a.wav', 2000)",
            "utterances VALUES (1, 1, 1, 1, 0, 0, 2000, 'seed', NULL, '{}')",
            f"human_transcripts VALUES (1, 1, 1, 0, 0, 2000, 'tasa', 'TaSa', {when})",
            f"resources VALUES (1, 1, 1, 'text', '{normal}', 't.txt', 1)",
            f"resources VALUES (2, 1, 1, 'text', '{packed}', 'packed.txt', 1)",
        ):
            connection.execute(sql(f"INSERT INTO {statement}"))
    store.prepare()
    assert (parts(store)[0], set(frozen(store).texts)) == ([(0, 2000, "tasa")], {normal, packed})
    with store.writing() as session:
        set_normalising(session, 1, Normalising(case="keep"))
    with pytest.raises(InputError, match=r"packed\.txt .* upload it again"):
        frozen(store)
    with store.writing() as session:
        session.execute(sql("DELETE FROM resources WHERE id = 2"))
    assert (parts(store)[0], read_blob(store.blobs, *frozen(store).texts)) == ([(0, 2000, "TaSa")], b"TaSa\n")
    store.engine.dispose()
