"""Writing with a small language model, for data that the project makes itself."""

from collections.abc import Callable, Sequence
from typing import Any

from common.cache import TextCache
from common.files import fingerprint
from common.lm.loading import Runtime, load_model, load_tokenizer
from common.training.loop import seeded

_LONG_TEXT = 350  # tokens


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


def remembered(
    settings: Sequence[Any], prompts: Sequence[str], write: Callable[[], list[str]]
) -> dict[str, str]:
    """By prompt, what `write` gave. A sample depends on its whole batch, so that is in the key."""
    cache = TextCache("continuations", fingerprint([*settings, prompts]))
    if len(texts := cache.read(prompts)) < len(set(prompts)):
        cache.write(texts := dict(zip(prompts, map(str.encode, write()), strict=True)))
    return {prompt: text.decode() for prompt, text in texts.items()}


def _sampled(
    kind: str, model: str, tokenizer: Any, prompts: Sequence[str], decoding: dict[str, Any]
) -> list[str]:
    runtime = Runtime.choose()
    inputs = tokenizer(list(prompts), padding=True, return_tensors="pt").to(runtime.device)
    options: dict[str, Any] = {}
    if inputs["input_ids"].shape[1] + decoding.get("min_new_tokens", 0) > _LONG_TEXT:
        # On a CPU, copying a cache that grows, and fused attention, then cost more than the model.
        options["attn_implementation"] = "eager"
        decoding |= {"cache_implementation": "static", "disable_compile": True}
    with seeded(0):
        outputs = load_model(kind, model, runtime, **options).generate(
            **inputs, **{"do_sample": True, **decoding}
        )
    texts: list[str] = tokenizer.batch_decode(outputs, skip_special_tokens=True)
    return texts
