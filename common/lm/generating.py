"""Writing with a small language model, for data that the project makes itself."""

from collections.abc import Sequence
from typing import Any

from common.lm.loading import Runtime, load_model, load_tokenizer
from common.training.loop import seeded


def continued(model: str, openings: Sequence[str], new_tokens: int, **decoding: Any) -> list[str]:
    """Each opening with what the model adds, in one batch. `decoding` goes to `generate`."""
    tokenizer = load_tokenizer(model)
    tokenizer.pad_token, tokenizer.padding_side = tokenizer.eos_token, "left"
    decoding |= {"min_new_tokens": new_tokens, "max_new_tokens": new_tokens}
    return _sampled("AutoModelForCausalLM", model, tokenizer, openings, decoding)


def answered(model: str, prompts: Sequence[str], most_tokens: int, **decoding: Any) -> list[str]:
    """What an encoder-decoder model writes for each prompt, in one batch."""
    decoding |= {"max_new_tokens": most_tokens}
    return _sampled("AutoModelForSeq2SeqLM", model, load_tokenizer(model), prompts, decoding)


def _sampled(
    kind: str, model: str, tokenizer: Any, prompts: Sequence[str], decoding: dict[str, Any]
) -> list[str]:
    runtime = Runtime.choose()
    inputs = tokenizer(list(prompts), padding=True, return_tensors="pt").to(runtime.device)
    with seeded(0):
        outputs = load_model(kind, model, runtime).generate(
            **inputs, **{"do_sample": True, **decoding}
        )
    texts: list[str] = tokenizer.batch_decode(outputs, skip_special_tokens=True)
    return texts
