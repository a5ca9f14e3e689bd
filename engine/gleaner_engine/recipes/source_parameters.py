"""Parameters about models of other languages. The schemas import without numba or torch."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from gleaner_engine.blobs import Digest
from gleaner_engine.errors import InputError
from gleaner_engine.language.phone_map import PhoneMap, phone_map_of, read_phone_map

CROSS_LANGUAGE = "cross-language"
MOST_SOURCES = 16
BUILD_SOURCES = "`gleaner sources` builds sources from Debian's Asterisk prompts; see docs/cross-language.md."
NO_SOURCE = (
    f"The cross-language recipe needs at least one source: a model of another language. {BUILD_SOURCES}"
)


@dataclass(frozen=True)
class Source:
    name: str
    """What reports and phone maps call it."""
    model: Digest


def _read_if_text(given: Any) -> Any:
    try:
        return read_phone_map(given, "its text") if isinstance(given, str) else given
    except InputError as error:
        raise ValueError(str(error).removesuffix(".")) from error


class PhoneMapParameters(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    phone_map: Annotated[dict[str, str], BeforeValidator(_read_if_text), AfterValidator(phone_map_of)] = (
        Field(
            default_factory=PhoneMap, description="The IPA of letters or phones that aren't written in IPA."
        )
    )


class JuryParameters(BaseModel):
    model_config = PhoneMapParameters.model_config

    confidence: Literal["model", "a-stabil"] = Field(
        default="model",
        description="What to learn from: what the model is sure of, or what it and other models agree on.",
    )
    sources: tuple[int, ...] = Field(
        default=(),
        max_length=MOST_SOURCES,
        description="On a server, the ids of the project's models of other languages, which A-stabil asks.",
    )


class BootstrapParameters(BaseModel):
    model_config = PhoneMapParameters.model_config

    target: Literal["encoder", "hmm"] = Field(
        default="encoder",
        description="The kind of model to end in. `hmm` is far worse, but needs no download.",
    )
    transfer: Literal["original", "modified"] = Field(
        default="original",
        description="Whether `hmm` sources seed the target's phones, or say its words in their own.",
    )
    bootstrap_hours: float = Field(
        default=0.5, gt=0, le=10, description="The sample of the pool that the sources work on."
    )
    agreement: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="The A-stabil that selects a word. By default, a little more than one source can give.",
    )
    adaptations: int = Field(default=5, ge=0, le=20, description="The most times that sources are adapted.")
    bootstraps: int | None = Field(
        default=None,
        ge=1,
        le=10,
        description="How many times each target system is trained. By default once, or for `hmm` twice.",
    )
