"""Continuing texts with a small language model, for data that the project makes itself."""

from collections.abc import Sequence
from typing import Any

from common.lm.loading import Runtime, load_model, load_tokenizer
from common.training.loop import seeded


def continued(model: str, openings: Sequence[str], new_tokens: int, **decoding: Any) -> list[str]:
    """Each opening with what the model adds, in one batch. `decoding` goes to `generate`."""
    tokenizer, runtime = load_tokenizer(model), Runtime.choose()
    tokenizer.pad_token = tokenizer.eos_token
    prompts = tokenizer(list(openings), padding=True, padding_side="left", return_tensors="pt")
    with seeded(0):
        outputs = load_model("AutoModelForCausalLM", model, runtime).generate(
            **prompts.to(runtime.device),
            min_new_tokens=new_tokens,
            max_new_tokens=new_tokens,
            **{"do_sample": True, **decoding},
        )
    return tokenizer.batch_decode(outputs, skip_special_tokens=True)
