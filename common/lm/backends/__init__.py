"""Ways to run a language model in two parts: a body for hidden states, and a head for logits."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import torch
from torch import Tensor

from common.errors import MgtkitError
from common.lm.backends.gpt2 import Gpt2
from common.lm.backends.llama import Llama
from common.lm.backends.neox import NeoX
from common.lm.backends.roberta import Roberta
from common.lm.backends.stock import StockBackend
from common.lm.loading import Runtime, load_model
from common.lm.request import Request
from common.lm.revisions import check_access, model_file

_LONGEST, _DEPTH = "max_position_embeddings", "num_hidden_layers"


class Backend(Protocol):
    def body(
        self, sequences: Sequence[Tensor], layers: Sequence[int], *, for_head: bool
    ) -> list[Tensor]:
        """The states at `layers`, then the head's input if asked; each (all tokens, width)."""

    def head(self, states: Tensor, targets: Tensor) -> Tensor:
        """Logits, up to a constant in each row. `targets` are the tokens that come next."""


@torch.no_grad()
def load_backend(model_name: str, request: Request, runtime: Runtime) -> Backend:
    """The packed backend where the model and the processor allow it, else the stock one."""
    can_pack = runtime.device.type == "cpu" and not request.bits
    check_access(model_name)
    if can_pack and (path := model_file(model_name, "config.json")):
        _check(model_name, config := json.loads(path.read_bytes()), request)
        for family in (Llama, Roberta):
            if backend := family.from_files(model_name, config, request, runtime.dtype):
                return backend
    model = load_model("AutoModelForCausalLM", model_name, runtime, request.bits).eval()
    config = model.config.get_text_config()
    _check(model_name, {key: getattr(config, key, None) for key in (_LONGEST, _DEPTH)}, request)
    if can_pack and not getattr(model.config, "quantization_config", None):
        return (
            Llama.from_model(model, request)
            or Gpt2.from_model(model, request)
            or NeoX.from_model(model, request)
            or StockBackend(model)
        )
    return StockBackend(model)


def _check(model: str, config: Mapping[str, Any], request: Request) -> None:
    if request.max_tokens > (limit := config.get(_LONGEST) or 0) > 0:
        raise MgtkitError(f"{model} reads at most {limit} tokens; lower max_tokens")
    if (depth := config.get(_DEPTH)) and not set(request.hidden_layers) <= set(range(depth + 1)):
        raise MgtkitError(f"{model} has hidden layers 0 to {depth}")
