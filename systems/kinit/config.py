"""The settings of an ensemble, and of every member that its vote may name."""

from typing import Any, ClassVar

from pydantic import Field, PositiveInt, field_validator

from common.settings import Settings
from systems.base import SystemConfig
from systems.kinit.adapter import AdapterConfig
from systems.kinit.languages import PAPER_LANGUAGES
from systems.kinit.votes import ADAPTERS, EXPERTS, STATISTICS, members_of
from systems.pretrained import EncoderConfig


class Obfuscation(Settings):
    share: float = Field(default=0.2, ge=0, le=1)
    """Of the robust members' training texts, in both classes."""
    homoglyph_rate: float = Field(default=0.05, ge=0, le=1)
    joiner_rate: float = Field(default=0.05, ge=0, le=1)


class EnsembleConfig(SystemConfig):
    parts: ClassVar = {
        "falcon": "kinit-falcon",
        "mistral": "kinit-mistral",
        "llama": "kinit-llama",
        "expert": "kinit-expert",
        "english_expert": "kinit-english-expert",
    }
    vote: str | list[Any] = "LLM2S3"
    learn_directions: bool = True
    """False follows the paper, where a higher entropy or rank always votes machine."""
    identifier: str
    languages: tuple[str, ...] = PAPER_LANGUAGES
    observer: str
    performer: str
    max_tokens: int = Field(default=512, ge=3)
    """For the statistical scores."""
    patience: PositiveInt = 5
    obfuscation: Obfuscation = Obfuscation()
    falcon: AdapterConfig
    mistral: AdapterConfig
    llama: AdapterConfig
    expert: EncoderConfig
    english_expert: EncoderConfig

    @field_validator("vote")
    @classmethod
    def _is_a_tree(cls, vote: str | list[Any]) -> str | list[Any]:
        members_of(vote)
        return vote

    @property
    def uses_statistics(self) -> bool:
        return any(member in STATISTICS for member in members_of(self.vote))

    def pretrained_models(self) -> dict[str, float]:
        models = dict.fromkeys([self.observer, self.performer] * self.uses_statistics, 4.0)
        for member in members_of(self.vote):
            name = member.removeprefix("r").removesuffix("-ES")
            experts = ["expert", "english_expert", "mistral"] * (name == EXPERTS)
            for field in [ADAPTERS[name]] if name in ADAPTERS else experts:
                models = getattr(self, field).pretrained_models() | models
        return models
