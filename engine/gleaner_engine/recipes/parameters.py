"""The parameters of each recipe. Their schemas import without numba or torch."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from gleaner_engine.errors import InputError
from gleaner_engine.recipes.searching_parameters import SearchingParameters
from gleaner_engine.recipes.segmenting_parameters import SegmentingParameters
from gleaner_engine.recipes.source_parameters import (
    CROSS_LANGUAGE,
    MOST_SOURCES,
    BootstrapParameters,
    JuryParameters,
    PhoneMapParameters,
)

SureShare = Annotated[float, Field(ge=0, le=1, description="The most confident share, which is always kept.")]
FairlySureShare = Annotated[
    float, Field(ge=0, le=1, description="The most confident share within which rare phones are kept.")
]
Selecting = Annotated[
    Literal["phone-frequency", "confidence"], Field(description="Whether rare phones earn a lower threshold.")
]
Effort = Annotated[float, Field(ge=0.01, le=20, description="Scales the number of training steps.")]
TrainingHours = Annotated[float, Field(gt=0, description="The most pool audio that a network trains on.")]
WordLevel = Literal["utterance", "word"]
_LEVEL = "What is kept or left as a whole."


class Parameters(PhoneMapParameters, SegmentingParameters):
    """What every recipe takes."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    rounds: int | None = Field(
        default=None,
        ge=0,
        le=50,
        description="Rounds of self-training. By default they go on while dev improves.",
    )
    max_error: float = Field(
        default=0.1, gt=0, le=1, description="The error promised for what is marked `selected`."
    )
    hours: float | None = Field(
        default=None, gt=0, description="Use a sample of the pool this long. By default, all."
    )


class SelectionParameters(BaseModel):
    """What is trained on. Thresholds follow from shares of the pool, so they suit any corpus."""

    model_config = Parameters.model_config

    selection: Selecting = "phone-frequency"
    level: Literal["utterance", "word", "fragment"] = "utterance"
    sure_share: SureShare = 0.7
    fairly_sure_share: FairlySureShare = 0.95
    rare_share: float = Field(
        default=0.5, ge=0, le=1, description="The share of the speech that counts as rare."
    )
    sure: float | None = Field(
        default=None, ge=0, le=1, description="A confidence to use in place of `sure_share`."
    )
    fairly_sure: float | None = Field(
        default=None, ge=0, le=1, description="A confidence to use in place of `fairly_sure_share`."
    )
    rare_below: float | None = Field(
        default=None,
        ge=0,
        description="A phone frequency to use in place of `rare_share`. The seed's average is 1.",
    )


class SelfTrainingParameters(JuryParameters, SelectionParameters, Parameters):
    """What the recipes that label the pool and retrain have in common."""


class WordSelfTrainingParameters(SelfTrainingParameters):
    level: WordLevel = Field(default="utterance", description=_LEVEL)


class HmmTrainingParameters(BaseModel):
    model_config = Parameters.model_config

    features: Literal["mfcc", "plp", "mvdr", "mfcc-energy"] = Field(
        default="mfcc", description="The kind of cepstra."
    )
    size: float = Field(
        default=1.0, ge=0.1, le=10, description="Scales the numbers of tied states and Gaussians."
    )
    lm_order: int = Field(default=3, ge=1, le=6, description="The length of the language model's n-grams.")
    beam: float = Field(
        default=13.0, ge=4, le=30, description="Wider is slower, and makes fewer search errors."
    )
    most_tokens: int = Field(
        default=600, ge=50, le=50_000, description="The most paths that search keeps alive."
    )


class HmmParameters(HmmTrainingParameters, WordSelfTrainingParameters):
    """GMM-HMM self-training. It needs no download and no pretrained model."""


class UnitSearchParameters(SearchingParameters, HmmParameters):
    """A search for the units and states that recognise phones best, then `hmm` with those."""


class NetworkParameters(BaseModel):
    model_config = Parameters.model_config

    network: Literal["default", "paper"] = Field(
        default="default", description="The paper's MLP has one hidden layer and phone targets."
    )
    effort: Effort = 1.0
    training_hours: TrainingHours = 12.0


class TwoStageParameters(NetworkParameters, HmmParameters):
    """Self-training of an MLP, then of GMM-HMMs on its features. It needs no download."""

    stages: Literal["both", "mlp", "hmm"] = Field(default="both", description="What learns from the pool.")
    adapt: bool = Field(default=True, description="Whether the MLP is then trained on the seed alone.")
    network_level: WordLevel = Field(
        default="word", description="What is kept or left as a whole, for the MLP."
    )

    @model_validator(mode="before")
    @classmethod
    def _the_paper_hears_plp(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        return {"features": "plp", **given} if given.get("network") == "paper" else given

    @property
    def network_selection(self) -> SelectionParameters:
        return self.model_copy(update={"level": self.network_level})


class InventoryParameters(BaseModel):
    model_config = Parameters.model_config

    longest_fragment: int = Field(default=6, ge=1, le=12, description="In phones.")
    least_gain: float = Field(
        default=4.0,
        gt=0,
        description="The log likelihood that a fragment must save. Less gives more of them.",
    )


class FragmentParameters(InventoryParameters, HmmTrainingParameters, SelfTrainingParameters):
    """GMM-HMM self-training on the fragments of words that are sure. It needs no download."""

    selection: Selecting = "confidence"
    level: Literal["utterance", "word", "fragment"] = Field(default="fragment", description=_LEVEL)

    @property
    def by_words(self) -> SelfTrainingParameters:
        """For the transcripts that the user gets, which have no fragments."""
        return self.model_copy(update={"level": "word"}) if self.level == "fragment" else self


class AdaptiveParameters(BaseModel):
    model_config = Parameters.model_config

    context: int | None = Field(
        default=None,
        ge=3,
        le=5,
        description="3 for triphones, 5 for quinphones. By default it follows the amount of audio.",
    )
    distributions: float | None = Field(
        default=None,
        ge=1,
        le=16,
        description="For each codebook of Gaussians. By default it follows the amount of audio.",
    )
    mmi_iterations: int = Field(default=3, ge=0, le=10, description="Of discriminative training.")
    later_shift_ms: int = Field(default=8, ge=5, le=10, description="The frame shift after the first stage.")


class MultiPassParameters(AdaptiveParameters, HmmParameters):
    """Eight GMM-HMMs that adapt on each other's words and vote. It needs no download."""

    lm_order: int = Field(default=4, ge=1, le=6, description="The length of the language model's n-grams.")
    found_text: Literal["auto", "all", "none"] = Field(
        default="auto", description="Which texts are filtered, and used only in the last stage."
    )
    automatic_text: bool = Field(
        default=False, description="Whether the pool's transcripts are a source for the language model."
    )


class EncoderParameters(WordSelfTrainingParameters):
    """Self-training of a small CTC head on a frozen pretrained encoder."""

    encoder: str = Field(
        default="default",
        max_length=4096,
        description="`default`, `fast`, or a Whisper, wav2vec2 or w2v-BERT name or folder, then any @LAYER.",
    )
    effort: Effort = 1.0
    training_hours: TrainingHours = 12.0
    sure_share: SureShare = 0.9
    fairly_sure_share: FairlySureShare = 1.0


class CrossLanguageParameters(BootstrapParameters, EncoderParameters):
    """A recogniser from no transcripts at all, by way of models of other languages."""

    rounds: int | None = Field(
        default=None, ge=0, le=50, description="By default 2. With 0 there is only the first decode."
    )
    sources: tuple[int, ...] = Field(
        default=(),
        max_length=MOST_SOURCES,
        description="On a server, the ids of models of other languages. By default, all uploaded ones.",
    )


RECIPES: dict[str, type[Parameters]] = {
    "encoder": EncoderParameters,
    "hmm": HmmParameters,
    "two-stage": TwoStageParameters,
    "fragments": FragmentParameters,
    "multi-pass": MultiPassParameters,
    "unit-search": UnitSearchParameters,
    CROSS_LANGUAGE: CrossLanguageParameters,
}
DEFAULT_RECIPE = "encoder"


def parse_parameters(recipe: str, given: Mapping[str, Any]) -> Parameters:
    """Check a user's parameters. Values may be strings, as they are on a command line."""
    if recipe not in RECIPES:
        raise InputError(f"There is no recipe named {recipe!r}. The recipes are: {', '.join(RECIPES)}.")
    schema = RECIPES[recipe]
    if unknown := sorted(given.keys() - schema.model_fields.keys()):
        raise InputError(
            f"The {recipe} recipe has no parameter named {', '.join(map(repr, unknown))}. "
            f"It takes: {', '.join(schema.model_fields)}."
        )
    try:
        return schema.model_validate(given)
    except ValidationError as error:
        faults = (f"Parameter {fault['loc'][0]!r}: {fault['msg']}." for fault in error.errors())
        raise InputError(" ".join(faults)) from error
