"""The parameters of the search for units. They import without numba or torch."""

import re
import unicodedata
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, field_validator


class SearchingParameters(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    folds: int = Field(default=10, ge=2, le=50, description="Of the cross-validation.")
    most_states: int = Field(default=7, ge=1, le=7, description="The most emitting states of a unit.")
    most_gaussians: int = Field(default=50, ge=1, le=50, description="The most Gaussians of a state.")
    groups: str = Field(
        default="",
        max_length=10_000,
        description="Units to model as one, as in `i+j u+w`. By default, confused ones are tried.",
    )
    join: bool = Field(default=True, description="Whether frequent neighbours are tried as one unit.")
    drop_early: bool = Field(default=True, description="Whether poor designs are spared the later folds.")
    search_hours: float = Field(default=1.0, gt=0, le=10, description="The most seed audio that trials use.")

    @field_validator("groups", mode="before")
    @classmethod
    def _as_text(cls, given: Any) -> Any:
        """JSON may give a list of lists."""
        if isinstance(given, list):
            return " ".join("+".join(map(str, own)) if isinstance(own, list) else str(own) for own in given)
        return given

    @field_validator("groups")
    @classmethod
    def _are_groups(cls, given: str) -> str:
        groups = re.sub(r"\s*\+\s*", "+", re.sub("[,;]", " ", unicodedata.normalize("NFC", given))).split()
        members = [unit for group in groups for unit in group.split("+")]
        if not all(members) or not all("+" in group for group in groups):
            raise ValueError("put + between the units of a group, and a space between groups, as in i+j u+w")
        if twice := sorted({unit for unit in members if members.count(unit) > 1}):
            raise ValueError(f"{twice[0]} is named twice, but a unit can be in only one group")
        return " ".join(groups)
