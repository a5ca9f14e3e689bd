"""The parameters of each recipe. Their schemas import without numba or torch."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gleaner_engine.errors import InputError


class Parameters(BaseModel):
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

    selection: Literal["phone-frequency", "confidence"] = Field(
        default="phone-frequency", description="Whether rare phones earn a lower threshold."
    )
    level: Literal["utterance", "word"] = Field(
        default="utterance", description="What is kept or left as a whole."
    )
    sure_share: float = Field(
        default=0.7, ge=0, le=1, description="The most confident share of the speech, which is always kept."
    )
    fairly_sure_share: float = Field(
        default=0.95, ge=0, le=1, description="The most confident share within which rare phones are kept."
    )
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


class SelfTrainingParameters(SelectionParameters, Parameters):
    """What the recipes that label the pool and retrain have in common."""


class HmmTrainingParameters(BaseModel):
    model_config = Parameters.model_config

    features: Literal["mfcc", "plp"] = Field(default="mfcc", description="The kind of cepstra.")
    size: float = Field(
        default=1.0, ge=0.1, le=10, description="Scales the numbers of tied states and Gaussians."
    )
    lm_order: int = Field(default=3, ge=1, le=6, description="The length of the language model's n-grams.")
    beam: float = Field(
        default=12.0, ge=4, le=30, description="Wider is slower, and makes fewer search errors."
    )
    most_tokens: int = Field(
        default=2500, ge=50, le=50_000, description="The most paths that search keeps alive."
    )


class HmmParameters(HmmTrainingParameters, SelfTrainingParameters):
    """GMM-HMM self-training. It needs no download and no pretrained model."""


RECIPES: dict[str, type[Parameters]] = {"hmm": HmmParameters}
DEFAULT_RECIPE = "hmm"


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
