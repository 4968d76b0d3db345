"""The one place where pretrained models and tokenizers are loaded."""

import logging
import os
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any
from unittest.mock import patch

import torch

from common.errors import MgtkitError, import_extra
from common.lm.request import Bits
from common.lm.revisions import check_access, name_and_revision

_FALCON_LINEAR = "transformers.models.falcon.modeling_falcon.FalconLinear"
_DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


@dataclass(frozen=True)
class Runtime:
    """Where a model runs. Plain "cuda" spreads a frozen model over every GPU."""

    device: torch.device
    dtype: torch.dtype

    @classmethod
    def choose(cls, device: str | None = None, dtype: str | None = None) -> Runtime:
        """By default the best device, in bfloat16 where it has instructions for that."""
        if dtype is not None and dtype not in _DTYPES:
            raise MgtkitError(f"unknown dtype {dtype!r}; choose from {', '.join(_DTYPES)}")
        place = torch.device(device or _best_device())
        return cls(place, _DTYPES[dtype or ("bfloat16" if _has_bfloat16(place) else "float32")])

    @property
    def dtype_name(self) -> str:
        return str(self.dtype).removeprefix("torch.")

    def on_one_device(self, dtype: torch.dtype) -> Runtime:
        """For training, which needs the whole model in one place."""
        return Runtime(torch.device("cuda:0") if str(self.device) == "cuda" else self.device, dtype)

    def autocast(self, wanted: bool) -> torch.autocast:
        """Mixed precision for models that are trained, whose weights stay float32."""
        return torch.autocast(
            self.device.type, torch.bfloat16, wanted and self.dtype == torch.bfloat16
        )


def _best_device() -> str:
    if torch.cuda.is_available():
        return f"cuda:{os.environ['LOCAL_RANK']}" if "LOCAL_RANK" in os.environ else "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


def _from_pretrained(auto_class: str, model: str, **options: Any) -> Any:
    import transformers

    check_access(model)
    name, revision = name_and_revision(model)
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    try:
        return getattr(transformers, auto_class).from_pretrained(
            name, revision=revision, trust_remote_code=False, **options
        )
    except (OSError, ValueError) as error:
        raise MgtkitError(f"could not load {name}: {error}") from error


def load_skeleton(model: str) -> Any:
    """The model's body with no weights, for counting its parameters."""
    from transformers import AutoModel

    with torch.device("meta"):
        return AutoModel.from_config(_from_pretrained("AutoConfig", model))


def load_tokenizer(model: str) -> Any:
    return _from_pretrained("AutoTokenizer", model)


@cache
def import_bitsandbytes() -> None:
    """Hide `kernels` from its import, which on some CPUs runs remote code through it."""
    kernels = sys.modules.get("kernels")
    sys.modules["kernels"] = ModuleType("kernels")
    logging.getLogger("bitsandbytes.backends.cpu.ops").setLevel(logging.ERROR)
    try:
        import_extra("bitsandbytes", "quantised")
    finally:
        del sys.modules["kernels"]
        if kernels:
            sys.modules["kernels"] = kernels


def load_model(
    auto_class: str, model: str, runtime: Runtime, bits: Bits | None = None, **options: Any
) -> Any:
    """Load with one of transformers' auto classes, such as "AutoModelForCausalLM"."""
    if bits:
        import_bitsandbytes()
        from transformers import BitsAndBytesConfig

        options["quantization_config"] = BitsAndBytesConfig(
            load_in_8bit=bits == 8,
            load_in_4bit=bits == 4,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_compute_dtype=runtime.dtype,
        )
    spread = runtime.device == torch.device("cuda") and torch.cuda.device_count() > 1
    device_map = "auto" if spread else {"": runtime.device}
    # transformers quantises only plain linear layers, and would leave all of Falcon's as they are.
    with patch(_FALCON_LINEAR, torch.nn.Linear) if bits else nullcontext():
        return _from_pretrained(
            auto_class, model, dtype=runtime.dtype, device_map=device_map, **options
        )
