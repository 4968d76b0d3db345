"""A QLoRA sequence classifier: trained on the 4-bit model, and run on the unquantised one."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import Field, PositiveInt
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import pad

from common.data.document import Document
from common.errors import MgtkitError, import_extra
from common.lm.loading import import_bitsandbytes, load_model
from common.training.dropout import QuickDropout
from common.training.saved import WEIGHTS_FILE, check_identities, write_identities
from systems.base import require_two_classes
from systems.encoder import Encoder
from systems.pretrained import EncoderConfig


class AdapterConfig(EncoderConfig):
    targets: tuple[str, ...] | Literal["all-linear"]
    rank: PositiveInt = 64
    alpha: float = 16
    dropout: float = Field(default=0.1, ge=0, lt=1)
    bits: Literal[0, 4] = 4
    layers: PositiveInt | None = None
    """Keep only the model's first blocks, for a cheaper stand-in."""
    pooling: Literal["last", "mean"] = "last"
    """The paper reads the last token, which takes thousands of steps to learn to sum up a text."""
    recompute_activations: bool = True
    """Gradient checkpointing: far less memory, for a third more time."""

    def pretrained_models(self) -> dict[str, float]:
        return {self.model: 2.5}  # the unquantised model that predicts, and its adapter


class AdapterClassifier(Encoder[AdapterConfig]):
    config_type = AdapterConfig

    def _load_model(self, source: str, *, training: bool = False, **options: Any) -> Any:
        import_bitsandbytes()  # before peft imports it
        peft, config = import_extra("peft", "kinit"), self.config
        runtime = self.runtime.on_one_device(
            self.runtime.dtype if config.mixed_precision else torch.float32
        )
        bits = config.bits if training and config.bits else None
        self._tokenizer.pad_token = self._tokenizer.eos_token
        options |= {"num_labels": 1, "pad_token_id": self._tokenizer.eos_token_id}
        options |= {"num_hidden_layers": config.layers} if config.layers else {}
        model = load_model(self.auto_class, source, runtime, bits, use_cache=False, **options)
        if training:
            _prepare_for_training(model, config.recompute_activations)
        lora = peft.LoraConfig(
            r=config.rank,
            lora_alpha=config.alpha,
            lora_dropout=config.dropout,
            target_modules=config.targets,
            fan_in_fan_out=model.config.model_type == "gpt2" and not bits,
        )
        # peft's own handling of the head can lose it on reload, so it never sees the head.
        head, model.score = model.score, torch.nn.Identity()
        try:
            model = peft.get_peft_model(model, lora).get_base_model()
        except ValueError as error:
            raise MgtkitError(f"{source} has no such LoRA targets: {error}") from error
        model.score = torch.nn.Linear(head.in_features, 1, bias=False, device=runtime.device)
        torch.nn.init.zeros_(model.score.weight)
        model.score.register_forward_pre_hook(lambda _, inputs: inputs[0].float())
        if config.pooling == "mean":  # transformers takes the last token's, now the mean of all.
            model.score.register_forward_hook(lambda _, __, logits: _running_mean(logits))
        return model.eval()

    def _load_untrained(self, classes: int) -> None:
        self._load(self.config.model, training=True)

    def _load_trained(self, weights: dict[str, Tensor]) -> None:
        self._model = None  # One model in memory at a time.
        self._load(self.config.model)
        if weights.keys() != self._trained_weights().keys():
            raise MgtkitError(f"the saved adapter does not fit {self.config.model}")
        self._model.load_state_dict(weights, strict=False)

    def _trained_weights(self) -> dict[str, Tensor]:
        return {name: w.detach() for name, w in self._model.named_parameters() if w.requires_grad}

    def _forward(self, token_ids: list[list[int]]) -> Tensor:
        """With the human logit fixed at 0, cross-entropy is the paper's loss on the other."""
        filled = [ids or [self._tokenizer.eos_token_id] for ids in token_ids]
        # Activations are recomputed outside this context, where its draws would differ.
        with nullcontext() if self.config.recompute_activations else QuickDropout():
            return pad(super()._forward(filled), (1, 0))

    def fit(self, train_set: Sequence[Document], dev: Sequence[Document] = ()) -> None:
        require_two_classes(self.name, train_set, dev)
        super().fit(train_set, dev)
        self._load_trained(self._trained_weights())

    def write_state(self, folder: Path) -> None:
        save_file(self._trained_weights(), folder / WEIGHTS_FILE)
        write_identities(folder, [self.config.model])

    def read_state(self, folder: Path) -> None:
        check_identities(folder, [self.config.model])
        self._load_trained(load_file(folder / WEIGHTS_FILE))


def _running_mean(logits: Tensor) -> Tensor:
    return logits.cumsum(1) / torch.ones_like(logits).cumsum(1)


def _prepare_for_training(model: Any, recompute_activations: bool) -> None:
    for module in model.modules():
        if "Norm" in type(module).__name__:
            module.float()
        # On such a CPU, an evaluation would repack the weights in a form that has no gradient.
        if hasattr(module, "support_avx512bf16_for_cpu"):
            module.support_avx512bf16_for_cpu = False
    if recompute_activations:
        model.activation_checkpointing_enable({"use_reentrant": False})
