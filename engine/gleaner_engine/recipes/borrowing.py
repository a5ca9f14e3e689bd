"""Borrowed models: a Hugging Face CTC model as a Gleaner model, which names its weights and holds none."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gleaner_engine.acoustic.ctc_head import CtcHead
from gleaner_engine.card import Card
from gleaner_engine.corpus.normalising import normalise
from gleaner_engine.errors import InputError
from gleaner_engine.features.encoder.frozen import FrozenEncoder
from gleaner_engine.language.kneser_ney import estimate
from gleaner_engine.language.ngram import UNKNOWN
from gleaner_engine.language.open_vocabulary import OpenVocabulary
from gleaner_engine.model import Member, Model
from gleaner_engine.search.ctc import CtcRecognizer
from gleaner_engine.search.lattice import Weights

if TYPE_CHECKING:
    from gleaner_engine.features.encoder.checkpoint import Checkpoint

RECIPE = "borrowed"
_VOCABULARY, _TOKENIZER = "vocab.json", "tokenizer_config.json"
_WANTED = "Choose a wav2vec2, MMS or w2v-BERT model that was fine-tuned to spell with CTC."


def borrowed_model(choice: str) -> Model:
    """`choice` is a name on the hub or a folder, then `@LANGUAGE` for MMS. This downloads its weights."""
    # Imported here so that other recipes load neither torch nor the hub's client.
    from gleaner_engine.features.encoder.architectures import describe
    from gleaner_engine.features.encoder.choice import find_checkpoint, name_and_suffix

    name, language = name_and_suffix(choice)
    checkpoint = replace(find_checkpoint(name), language=language)
    architecture, config = describe(checkpoint)
    width = config[architecture.width_key]
    if architecture.top is None or not any(
        own.endswith("ForCTC") for own in config.get("architectures") or ()
    ):
        raise InputError(f"{name} has no CTC output layer, so it can't transcribe. {_WANTED}")
    if config.get("add_adapter") and (config.get("adapter_act"), config["output_hidden_size"]) != (
        "relu",
        width,
    ):
        raise InputError(f"{name} ends in a kind of adapter that Gleaner doesn't run. {_WANTED}")

    letters, rows = _outputs(checkpoint, config)
    kernel, bias = (checkpoint.weight(f"lm_head.{part}") for part in ("weight", "bias"))
    if not all(isinstance(row, int) and 0 <= row < len(bias) for row in rows):
        raise InputError(f"The {_VOCABULARY} of {name} doesn't fit its output layer. {_WANTED}")
    unchanged = np.zeros(width, np.float32), np.ones(width, np.float32)
    head = CtcHead(letters, *unchanged, (kernel[rows][:, None],), (bias[rows],))
    revision, whole = checkpoint.revision or checkpoint.identity(), config[architecture.depth_key] + 1
    encoder = FrozenEncoder(checkpoint.source, revision, whole, width, language)
    return Model(Card(RECIPE, 0.0, 0.0), (Member(CtcRecognizer(encoder, (head,), *_no_language(letters))),))


def _outputs(checkpoint: "Checkpoint", config: Mapping[str, Any]) -> tuple[tuple[str, ...], list[Any]]:
    """The letters in lower case, and the output layer's rows for the blank, the space and each letter."""
    name, tokens = checkpoint.source, checkpoint.settings(_VOCABULARY)
    if languages := [code for code, own in tokens.items() if isinstance(own, dict)]:
        if checkpoint.language not in languages:
            raise InputError(
                f"{name} speaks {len(languages)} languages, such as {', '.join(languages[:5])}. "
                f"Name one of those in its {_VOCABULARY}, as in {name}@{languages[0]}."
            )
        tokens = tokens[checkpoint.language]
    elif checkpoint.language:
        raise InputError(f"{name} speaks only one language. Leave out @{checkpoint.language}.")
    settings = checkpoint.settings(_TOKENIZER)
    blank = tokens.get(_token(settings, "pad_token", "<pad>"), config.get("pad_token_id"))
    space = tokens.get(_token(settings, "word_delimiter_token", "|"), tokens.get(" "))
    pieces = sorted((token, row) for token, row in tokens.items() if row not in (blank, space))
    # Only what can stand within a word: neither punctuation nor marks such as <unk>.
    letters = [
        (word[1:-1], row)
        for token, row in pieces
        if (word := normalise(f"q{token}q"))[1:-1] and " " not in word
    ]
    if space is None or not letters or sum(len(letter) > 1 for letter, _ in letters) > len(letters) / 2:
        raise InputError(f"{name} has no {_VOCABULARY} of letters and a space between words. {_WANTED}")
    return tuple(letter for letter, _ in letters), [blank, space, *(row for _, row in letters)]


def _token(settings: Mapping[str, Any], name: str, usual: str) -> str:
    token = settings.get(name) or usual
    return str(token.get("content") if isinstance(token, dict) else token)


def _no_language(letters: tuple[str, ...]) -> tuple[OpenVocabulary, Weights]:
    """A vocabulary in which all letters are alike, and weights that cancel its costs."""
    alphabet = sorted({*letters, " "})
    characters, words = estimate([alphabet], alphabet, 1), estimate([[""]], (), 1)
    letter_cost, word_cost = float(characters.cost[1 + characters.ids[" "]]), float(words.cost[1 + UNKNOWN])
    weights = Weights(1.0, word_penalty=-letter_cost - word_cost, unit_penalty=-letter_cost)
    return OpenVocabulary(words, characters, characters, text_share=1e-6), weights
