"""The recipe, rounds with no seed or no dev, and A-stabil in other recipes."""

import gzip
import json
from dataclasses import replace

import av
import numpy as np
import pytest

from gleaner.inputs import Inputs
from gleaner.prompts import write_corpus
from gleaner.source_commands import print_mapping
from gleaner_engine import artifacts
from gleaner_engine.acoustic.gmm import Gmm
from gleaner_engine.acoustic.occupancy import Moments
from gleaner_engine.acoustic.transfer import map_adapted
from gleaner_engine.blobs import read_blob
from gleaner_engine.corpus.utterance import Corpus, Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.language.phone_map import PhoneMap, read_phone_map
from gleaner_engine.model import dump_model, load_model
from gleaner_engine.recipes.bootstrap_steps import as_native
from gleaner_engine.recipes.preparation import prepare
from gleaner_engine.recipes.source_parameters import Source
from gleaner_engine.recipes.step import Plan
from gleaner_engine.recipes.transfer_steps import Target
from gleaner_engine.search.ctc import CtcRecognizer
from gleaner_engine.selection.error_rates import score
from gleaner_engine.transcript import Hypothesis
from tests.cli.command import gleaner
from tests.cross_language.conftest import CYRILLIC
from tests.engine.bench import Bench
from tests.engine.test_stored_models import FORMATS
from tests.service.client import files_of, job, lines, models, ok, refused, upload


def loaded(bench, digest):
    return load_model(read_blob(bench.blobs, digest), "model")


def texts(bench, outcome):
    return [own.text for own in bench.hypotheses(outcome)]


@pytest.fixture
def sources(bench, source):
    """The source, and a poorer twin that takes its m for an n."""
    model = load_model(source, "source")
    twin = replace(model, card=replace(model.card, phone_map=(*model.card.phone_map, ("m", "n"))))
    return [Source("eo", bench.blobs.put(source)), Source("twin", bench.blobs.put(dump_model(twin)))]


def test_both_transfers_recognise_another_script_with_no_training(bench, sources):
    for transfer, unit in (("original", "ш"), ("modified", "ŝ")):
        outcome = bench.play(sources=sources, parameters={"transfer": transfer})
        [version] = outcome.versions
        recognizer = loaded(bench, outcome.final).recognizer
        assert version.dev.cer < 15 and unit in recognizer.lexicon.units
    best, poorer = outcome.report["sources"]
    assert {row["unit"]: row["source_units"] for row in best["mapping"]}["ч"] == ["ĉ"]
    assert 0.9 < best["polyphone_coverage"] > poorer["polyphone_coverage"]


def test_the_papers_framework_ends_in_an_hmm_and_dev_chooses_nothing(bench, sources):
    parameters = {"target": "hmm", "rounds": 1}
    scored = bench.play(sources=sources, parameters=parameters)
    steps = [own["step"] for own in scored.report["iterations"]]
    selected = [sum(one["selected_seconds"] for one in own["systems"]) for own in scored.report["iterations"]]
    assert steps == ["initial"] * (len(steps) - 2) + ["final"] * 2
    assert 0 < selected[-3] <= 1.05 * selected[-4]
    assert scored.versions[-1].dev.cer < 20 and scored.promise.is_calibrated
    assert scored.versions[-1].card.human_seconds == 0 < scored.versions[-1].card.machine_seconds

    blind = bench.play(sources=sources, parameters=parameters, dev=())
    assert texts(bench, blind) == texts(bench, scored)
    promise = blind.report["promise"]
    assert not promise["is_calibrated"] and "uncalibrated" in promise["notes"][0]
    assert not blind.promise.words and not blind.promise.lines


def test_a_source_that_speaks_the_language_already_teaches_round_1_itself(
    speech_corpus, tmp_path, monkeypatch
):
    monkeypatch.setenv("GLEANER_ENCODER_FOLDER", str(FORMATS / "tiny-encoder"))
    # With no LM this tiny model spells only its shortest words.
    monkeypatch.setattr("gleaner_engine.recipes.bootstrap_steps._LONG_WORD", 2)
    monkeypatch.setattr("gleaner_engine.recipes.bootstrap_steps._NATIVE_SHARE", 0.1)
    settings = {"encoder": f"{FORMATS / 'tiny-encoder'}@1", "effort": 0.01, "rounds": 1}
    bench = Bench(speech_corpus, tmp_path, recipe="cross-language", **settings)
    source = Source("eo", bench.blobs.put((FORMATS / "encoder-format-1.model").read_bytes()))
    pool = tuple(replace(own, text=None) for own in bench.corpus.seed[:12])
    [iteration] = bench.play(sources=[source], seed=(), dev=(), pool=pool).report["iterations"]
    lines = artifacts.load(bench.blobs, list[Hypothesis], iteration["systems"][0]["hypotheses"])
    truth = {own.span: own.words for own in bench.corpus.seed}
    assert iteration["step"] == "native"
    assert (
        score((truth[own.utterance.span], own.text.split()) for own in lines).cer
        < 10 + loaded(bench, source.model).card.dev.cer
    )

    foreign = bench.blobs.put(
        (speech_corpus / "text.txt").read_text(encoding="utf-8").translate(CYRILLIC).encode()
    )
    target = Target(artifacts.save(bench.blobs, Corpus, Corpus(texts=(foreign,))), {})
    drawn = artifacts.save(bench.blobs, list[Utterance], list(pool))
    assert Plan(bench).one("Trying", as_native(source.model, drawn, target)) is None


def test_mixed_sources_end_in_an_encoder_model_that_goes_on_without_a_seed(bench, sources, tiny_encoder):
    small = {"encoder": f"{tiny_encoder('whisper')}@1", "effort": 0.01}
    bench.parameters |= small
    first = bench.play(sources=sources[:1], parameters={"rounds": 1, "adaptations": 0}, dev=())
    assert isinstance(loaded(bench, first.final).recognizer, CtcRecognizer)

    both = [sources[0], Source("head", first.final)]
    mixed = bench.play(sources=both, parameters={"rounds": 1, "adaptations": 1, "agreement": 0.4})
    assert [own["kind"] for own in mixed.report["sources"]] == ["hmm", "encoder"]
    assert [own["step"] for own in mixed.report["iterations"]] == ["initial", "initial", "final"]

    bench.recipe = "encoder"
    more = bench.play(start=first.final, parameters={"rounds": 1})
    assert [own.name for own in more.versions] == [
        "the given model",
        "the given model, fitted",
        "round 1's model",
    ]
    assert more.promise.is_calibrated and not first.promise.is_calibrated


def test_a_stabil_chooses_another_recipes_lessons_and_leaves_its_confidences(speech_corpus, tmp_path, source):
    bench = Bench(speech_corpus, tmp_path, sure=0.9, selection="confidence", level="word")
    start, corpus = bench.blobs.put(source), {"seed": (), "dev": (), "pool": bench.corpus.pool[:10]}
    plain = bench.play(start=start, **corpus)
    judged = bench.play(
        start=start, sources=[Source("eo", start)], parameters={"confidence": "a-stabil"}, **corpus
    )
    assert bench.hypotheses(judged) == bench.hypotheses(plain)
    assert 0 < judged.report["training"][0]["seconds"] != plain.report["training"][0]["seconds"]


def test_what_is_missing_is_named(bench, sources):
    with pytest.raises(InputError, match=r"`gleaner sources`.*docs/cross-language.md"):
        bench.play()
    with pytest.raises(InputError, match="needs text"):
        bench.play(sources=sources, texts=())
    warned = bench.play(
        sources=sources[:1], pool=(), dev=(), parameters={"phone_map": {"q": "k", "а": "a fr=a"}}
    )
    assert [own["reason"][:4] for own in warned.report["warnings"]] == ["'q':", "'fr'"]


def test_map_moves_a_mean_by_its_share_of_the_frames():
    ones = np.ones((2, 1), np.float32)
    adapted = map_adapted(
        Gmm(np.array([1, 1]), ones[:, 0], ones, ones), Moments(np.array([[30, 150, 0], [0, 0, 0.0]]))
    )
    np.testing.assert_allclose(adapted.means[:, 0], [4, 1])


def test_biased_corrections_always_train_and_are_never_held_out(speech_corpus, tmp_path):
    bench = Bench(speech_corpus, tmp_path)
    fair, biased = bench.corpus.seed[:20], bench.corpus.seed[20:]

    def parts(seed):
        corpus = Corpus(seed=seed, biased=tuple(own.span for own in biased))
        prepared = Plan(bench).one("", prepare(artifacts.save(bench.blobs, Corpus, corpus), True, None))
        return [artifacts.load(bench.blobs, Corpus, own) for own in (prepared.transcribed, *prepared.folds)]

    assert len(parts(fair)) == 4
    for without, mixed in zip(parts(fair), parts(fair + biased), strict=True):
        assert mixed.dev == without.dev and set(mixed.seed) == {*without.seed, *biased}
    assert [(len(own.seed), own.dev) for own in parts(biased)] == [(len(biased), ())]


def test_a_round_says_so_if_no_correction_can_test_a_new_model(speech_corpus, tmp_path, source):
    bench = Bench(speech_corpus, tmp_path)
    seed, start = bench.corpus.dev[3:6], bench.blobs.put(source)
    outcome = bench.play(
        start, {"rounds": 1}, seed=seed, biased=tuple(own.span for own in seed), dev=(), pool=()
    )
    assert outcome.final == start and "Nothing was trained" in outcome.report["warnings"][0]["reason"]


def test_the_printed_mapping_can_be_edited_and_given_back(source, speech_corpus, tmp_path, capsys):
    (tmp_path / "eo.model").write_bytes(source)
    (tmp_path / "text.txt").write_text("ша ча", encoding="utf-8")
    inputs = Inputs(None, None, None, [tmp_path / "text.txt"], [], sources=[str(tmp_path / "eo.model")])

    def printed(phone_map):
        print_mapping(inputs, phone_map)
        return capsys.readouterr().out

    first = printed(PhoneMap())
    assert first.splitlines()[2:] == ["а\ta\t# eo=a", "ч\tt͡ʃ\t# eo=ĉ", "ш\tʃ\t# eo=ŝ"]
    assert printed(read_phone_map(first, "map")) == first
    edited = first.replace("\tʃ", "\ts").replace("# eo=ĉ", "eo=t+s")
    assert printed(read_phone_map(edited, "map")).splitlines()[3:] == [
        "ч\tt͡ʃ\teo=t+s\t# eo=t+s",
        "ш\ts\t# eo=s",
    ]


def test_the_command_line_runs_with_sources_in_place_of_a_seed(source, speech_corpus, tmp_path):
    (tmp_path / "eo.model").write_bytes(source)
    common = ["run", "--pool", min((speech_corpus / "pool").glob("*.wav")), "--out", tmp_path / "out"]
    assert "gleaner sources" in gleaner(*common).stderr
    given = ["--source", tmp_path / "eo.model", "--text", speech_corpus / "text.txt", "--rounds", 0]
    result = gleaner(*common, *given)
    assert "uncalibrated" in result.stdout and "eo=a" in result.stderr
    line = json.loads((tmp_path / "out" / "pool.jsonl").read_bytes())
    assert line["text"] and line["calibrated"] is False and not line["selected"]


def test_a_server_takes_its_uploaded_models_as_sources(api, work, source, speech_corpus):
    def start(**parameters):
        return api.post("/v1/projects/p/rounds", json={"recipe": "cross-language", "parameters": parameters})

    text = (speech_corpus / "text.txt").read_text(encoding="utf-8").translate(CYRILLIC)
    upload(api, "text", [("text.txt", text.encode())])
    upload(api, "pool", files_of(speech_corpus / "pool")[1:3])
    assert "gleaner sources" in refused(start(), 422)
    uploaded = ok(api.post("/v1/projects/p/models", files={"file": source}), 201)["id"]
    assert "not this project's" in refused(start(sources=[uploaded + 1]), 422)
    started = ok(start(rounds=0, phone_map={"ш": "ʃ v1=s"}), 202)["job"]["id"]
    work()
    report = job(api, started)["result"]["report"]
    assert {row["unit"]: row["source_units"] for row in report["sources"][0]["mapping"]}["ш"] == ["s"]
    assert [(own["current"], own["parents"]) for own in models(api)] == [(False, []), (True, [uploaded])]
    assert [bool(set(own["text"]) & set("аео")) and not own["selected"] for own in lines(api)] == [True] * 2


def test_prompts_become_a_corpus_without_those_that_are_not_said_as_written(tmp_path):
    said = {"digits/1": "Uno", "hi": "Hola, señor.", "press": "Marque 3", "beep": "un bip", "letters/a": "a"}
    script = tmp_path / "usr/share/doc/asterisk-core-sounds-es/core-sounds-es.txt.gz"
    script.parent.mkdir(parents=True)
    script.write_bytes(
        gzip.compress("\ufeff; A title\n".encode() + "".join(f"{n}: {t}\n" for n, t in said.items()).encode())
    )
    with pytest.raises(InputError, match="apt-get download"):
        write_corpus(tmp_path, "es", tmp_path / "out")
    for name in said:
        path = tmp_path / f"usr/share/asterisk/sounds/es_MX/{name}.g722"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(range(250)) * 32)
    write_corpus(tmp_path, "es", tmp_path / "out")
    tables = [
        (tmp_path / "out" / part / "metadata.csv").read_text(encoding="utf-8") for part in ("dev", "seed")
    ]
    assert [table.splitlines()[1:] for table in tables] == [
        ["digits-1.wav,es,Uno"],
        ['hi.wav,es,"Hola, señor."'],
    ]
    with av.open(tmp_path / "out/seed/hi.wav") as audio:
        assert audio.duration == av.time_base
