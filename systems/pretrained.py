"""What fine-tuned systems share: loading, running and saving a pretrained model."""

from pathlib import Path
from typing import Any, ClassVar

import torch
from pydantic import Field

from common.lm.loading import load_model, load_tokenizer
from common.training.loop import Schedule
from systems.base import System, SystemConfig

_SUBFOLDER = "encoder"


class EncoderConfig(SystemConfig):
    model: str
    max_tokens: int = Field(default=512, ge=3)
    mixed_precision: bool = True
    """Compute in bfloat16 where the device has it."""
    schedule: Schedule

    def pretrained_models(self) -> dict[str, float]:
        return {self.model: 20}  # weights, gradients, two moments and the best checkpoint


class Pretrained[ConfigT: EncoderConfig](System[ConfigT]):
    config_type: ClassVar[type[SystemConfig]] = EncoderConfig
    auto_class: ClassVar[str]

    def _load(self, source: str, **options: Any) -> None:
        self._tokenizer = load_tokenizer(source)
        on_cpu = self.runtime.device.type == "cpu"
        if on_cpu:  # There, torch's fused attention is the slower one in bfloat16.
            options["attn_implementation"] = "eager"
        self._model = self._load_model(source, **options)
        self._tokens_per_pass = 1024 if on_cpu else 16384

    def _load_model(self, source: str, **options: Any) -> Any:
        runtime = self.runtime.on_one_device(torch.float32)
        return load_model(self.auto_class, source, runtime, **options)

    def _forward(self, token_ids: list[list[int]]) -> torch.Tensor:
        batch = self._tokenizer.pad(
            {"input_ids": token_ids}, padding_side="right", return_tensors="pt"
        )
        with self.runtime.autocast(self.config.mixed_precision):
            logits: torch.Tensor = self._model(**batch.to(self._model.device)).logits
        return logits.float()

    def write_state(self, folder: Path) -> None:
        self._model.save_pretrained(folder / _SUBFOLDER)
        self._tokenizer.save_pretrained(folder / _SUBFOLDER)

    def read_state(self, folder: Path) -> None:
        self._load(str(folder / _SUBFOLDER))
