"""The parameters of each recipe. Their schemas import without numba or torch."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gleaner_engine.errors import InputError


class Parameters(BaseModel):
    """What every recipe takes."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    rounds: int | None = Field(
        None, ge=0, le=50, description="Rounds of self-training. By default they go on while dev improves."
    )


class HmmParameters(Parameters):
    features: Literal["mfcc", "plp"] = Field("mfcc", description="The kind of cepstra.")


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
