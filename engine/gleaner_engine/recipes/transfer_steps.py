"""The steps that make a source recognise the target language, and that let several systems vote."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from gleaner_engine import artifacts
from gleaner_engine.acoustic.transfer import seeded_head, seeded_model
from gleaner_engine.blobs import Blobs, Digest, read_blob
from gleaner_engine.card import Card
from gleaner_engine.corpus.utterance import Corpus, Pronunciation, Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.language.ipa import Segments, sounds_of
from gleaner_engine.language.kneser_ney import estimate
from gleaner_engine.language.lexicon import Lexicon, lexicon_of, spell
from gleaner_engine.language.ngram import SPECIAL_SYMBOLS, NgramModel
from gleaner_engine.language.phone_map import PhoneMap
from gleaner_engine.language.phone_mapping import Match, map_units, polyphone_coverage
from gleaner_engine.model import Member, Model, dump_model, load_model
from gleaner_engine.recipes.language import completed, given_language_model, given_pronunciations, sentences
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.source_parameters import CROSS_LANGUAGE, Source
from gleaner_engine.recipes.step import step
from gleaner_engine.recipes.stored import feature_cache, reporting, stored_model
from gleaner_engine.recipes.vocabulary import open_vocabulary_of
from gleaner_engine.search.beam_search import Beams
from gleaner_engine.search.ctc import CtcRecognizer
from gleaner_engine.search.hmm_recognizer import HmmRecognizer
from gleaner_engine.search.lattice import Weights
from gleaner_engine.search.recognizer import recognize_all
from gleaner_engine.selection.a_stabil import Readings, a_stabil, readings
from gleaner_engine.transcript import Hypothesis

HMM_WEIGHTS, HMM_BEAMS = Weights(lm_weight=10.0, word_penalty=-2.5), Beams(beam=10.0, most_tokens=800)
_CTC_WEIGHTS = Weights(lm_weight=1.5, word_penalty=-1.0, unit_penalty=-2.0)
QUICK_BEAM, QUICK_TOKENS = 8.0, 40
"""With models this poor, a wider search finds nothing better."""
_LM_ORDER = 3


@dataclass(frozen=True)
class Target:
    """The language to transfer to, as a step's argument."""

    transcribed: Digest
    phone_map: dict[str, str]


class TargetLanguage:
    """Its words, units and sounds. They come from its texts, since there may be no seed."""

    def __init__(self, target: Target, blobs: Blobs) -> None:
        self.corpus, self._blobs = artifacts.load(blobs, Corpus, target.transcribed), blobs
        self.phone_map = PhoneMap(target.phone_map)
        self.sentences = sentences(self.corpus, blobs)
        if not self.sentences:
            raise InputError(
                "A model of another language needs text in this one, to know its words. "
                "Add some, a sentence on each line: a thousand sentences are a good start."
            )
        self.counts = self.sentences.counts

    @cached_property
    def letters(self) -> dict[str, Segments]:
        """The sounds of its characters, which are a CTC head's units. Figures are not silent, but unknown."""
        sounds = sounds_of(sorted(set("".join(self.counts))), self.phone_map.ipa, is_spelled=True)
        return {own: ipa for own, ipa in sounds.items() if own in self.phone_map or not own.isdecimal()}

    @cached_property
    def phones(self) -> dict[str, Segments]:
        """The sounds of an HMM's units: a lexicon's phones, or letters and digraphs."""
        return sounds_of(self._said.units, self.phone_map.ipa, is_spelled=not self._listed.entries)

    @cached_property
    def lexicon(self) -> Lexicon:
        """Without silent units."""
        return respelled(self._said, {unit: (unit,) * bool(own) for unit, own in self.phones.items()})

    def word_model(self, lexicon: Lexicon) -> NgramModel:
        if not lexicon.entries:
            raise InputError("No letter of the texts has a known sound. Give their IPA in a phone map.")
        given = given_language_model(self.corpus, self._blobs)
        if given and given.ids.keys().isdisjoint(lexicon.pronunciations):
            raise InputError(
                "The ARPA model has no word of the texts. Check that both are for this language."
            )
        return given or estimate(self.sentences, lexicon.pronunciations, _LM_ORDER)

    @cached_property
    def _listed(self) -> Lexicon:
        return lexicon_of(given_pronunciations(self.corpus, self._blobs))

    @cached_property
    def _said(self) -> Lexicon:
        digraphs = (*self.corpus.digraphs, *(unit for unit in self.phone_map if len(unit) > 1))
        guess = self._listed.guess if self._listed.entries else lambda word: spell(word, digraphs).units
        return completed(self._listed, self.counts, guess)


@dataclass(frozen=True)
class Transferred:
    """A source as a recogniser of the target language."""

    source: Source
    kind: Literal["encoder", "hmm"]
    model: Digest
    ipa: dict[str, str]
    mapping: dict[str, Match]
    """Both are for each of the target's units."""
    polyphone_coverage: float


@step(version=2)
def transfer(workspace: Workspace, source: Source, target: Target, is_modified: bool) -> Transferred:
    """Section 3 of the paper. A head has no units in context, so both transfers are one for it."""
    blobs, language = workspace.blobs, TargetLanguage(target, workspace.blobs)
    model = load_model(read_blob(blobs, source.model), f"The source {source.name}")
    recognizer, given = model.single, dict(model.card.phone_map)
    chosen = language.phone_map.choices().get(source.name, {})
    if isinstance(recognizer, CtcRecognizer):
        sounds = language.letters
        heard: Sequence[Sequence[str]] = recognizer.language_model.symbols[len(SPECIAL_SYMBOLS) :]
        mapping = map_units(sounds, sounds_of(recognizer.alphabet, given, True), heard, chosen, source.name)
        units = {letter: match.units for letter, match in mapping.items()}
        heads = tuple(seeded_head(head, units) for head in recognizer.heads)
        vocabulary = open_vocabulary_of(language.corpus, blobs)
        said = {
            word: tuple(own for letter in word for own in units.get(letter, ())) for word in language.counts
        }
        recognizer = CtcRecognizer(
            recognizer.encoder, heads, vocabulary, _CTC_WEIGHTS, QUICK_BEAM, QUICK_TOKENS
        )
    else:
        sounds, own = language.phones, recognizer.lexicon
        is_spelled = 2 * sum(map(_is_spelling, own.entries)) > len(own.entries)
        heard, acoustic = [entry.units for entry in own.entries], recognizer.acoustic
        mapping = map_units(sounds, sounds_of(own.units, given, is_spelled), heard, chosen, source.name)
        lexicon = respelled(language.lexicon, {unit: match.units for unit, match in mapping.items()})
        said = {entry.word: entry.units for entry in lexicon.entries}
        if not is_modified:
            lexicon, acoustic = language.lexicon, seeded_model(acoustic, seeds(language.lexicon, mapping))
        recognizer = HmmRecognizer(acoustic, lexicon, language.word_model(lexicon), HMM_WEIGHTS, HMM_BEAMS)
    card, spoken = Card(CROSS_LANGUAGE, 0.0, 0.0, (source.model,)), Counter[tuple[str, ...]]()
    for word, count in language.counts.items():
        spoken[said.get(word, ())] += count
    return Transferred(
        source,
        "encoder" if isinstance(recognizer, CtcRecognizer) else "hmm",
        blobs.put(dump_model(Model(card, (Member(recognizer),)))),
        {unit: "".join(own) for unit, own in sounds.items()},
        mapping,
        round(polyphone_coverage(spoken, heard), 4),
    )


def _is_spelling(entry: Pronunciation) -> bool:
    """A unit search may have joined letters, with a space between them."""
    return "".join(entry.units).replace(" ", "") == entry.word


def seeds(lexicon: Lexicon, mapping: Mapping[str, Match]) -> dict[str, tuple[str, ...]]:
    """The source units that each unit's model starts from. One that was mapped to none starts as silence."""
    return {unit: mapping[unit].units or ("",) for unit in lexicon.units}


def respelled(lexicon: Lexicon, units: Mapping[str, Sequence[str]]) -> Lexicon:
    return lexicon_of(
        Pronunciation(entry.word, tuple(new for old in entry.units for new in units[old]))
        for entry in lexicon.entries
    )


@step(version=2)
def listen(workspace: Workspace, model: Digest, shard: Digest) -> Digest:
    """An artifact of `list[Readings]`."""
    recognizer = stored_model(workspace, model).recognizer
    utterances = artifacts.load(workspace.blobs, list[Utterance], shard)
    lattices = recognize_all(recognizer, utterances, feature_cache(workspace), workspace.threads)
    heard = [readings(*pair, recognizer.weights) for pair in reporting(workspace, lattices, utterances)]
    return artifacts.save(workspace.blobs, list[Readings], heard)


@step(version=1)
def rescore(workspace: Workspace, hypotheses: Digest, heard: Sequence[Digest]) -> Digest:
    """An artifact of `list[Hypothesis]`: these, with A-stabil among the systems that `heard` them."""
    given = artifacts.load(workspace.blobs, list[Hypothesis], hypotheses)
    jury = _jury(workspace.blobs, heard)
    scored = [a_stabil(own, jury[own.utterance]) for own in given]
    return artifacts.save(workspace.blobs, list[Hypothesis], scored)


@dataclass(frozen=True)
class Verdict:
    """One system's own reference hypotheses, and what A-stabil selects of them."""

    hypotheses: Digest
    """An artifact of `list[Hypothesis]`, with A-stabil as confidence."""
    threshold: float
    words: int
    selected_words: int
    selected_seconds: float
    agreement: float
    """The mean A-stabil of its words, by their duration."""


@step(version=1)
def judge(workspace: Workspace, heard: Sequence[Digest], threshold: float) -> list[Verdict]:
    jury, verdicts = _jury(workspace.blobs, heard), []
    for system in range(len(heard)):
        scored = [a_stabil(own[system].best, own) for own in jury.values()]
        words = [
            (own.confidence, (own.end_ms - own.start_ms) / 1000) for line in scored for own in line.tokens
        ]
        selected = [seconds for score, seconds in words if score >= threshold]
        agreement = sum(score * seconds for score, seconds in words) / (sum(own for _, own in words) or 1)
        digest = artifacts.save(workspace.blobs, list[Hypothesis], scored)
        verdicts.append(
            Verdict(
                digest, threshold, len(words), len(selected), round(sum(selected), 2), round(agreement, 4)
            )
        )
    return verdicts


def _jury(blobs: Blobs, heard: Sequence[Digest]) -> dict[Utterance, list[Readings]]:
    jury: dict[Utterance, list[Readings]] = {}
    for digest in heard:
        for own in artifacts.load(blobs, list[Readings], digest):
            jury.setdefault(own.best.utterance, []).append(own)
    return jury
