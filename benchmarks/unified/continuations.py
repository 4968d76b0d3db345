"""Training texts that the corpora lack: small base models going on from mid-sentence."""

import json
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from common.data.document import Document
from common.files import cache_folder, fingerprint, write_text
from common.lm.generating import continued
from common.progress import announce
from common.text.normalising import normalise

GPT2, SMOL = "openai-community/gpt2", "HuggingFaceTB/SmolLM2-360M"
BATCHES: tuple[tuple[str, dict[str, Any]], ...] = (
    (GPT2, {"top_k": 50}),
    (GPT2, {"top_k": 40, "temperature": 0.7}),
    (GPT2, {"top_k": 1000, "top_p": 0.96}),
    (GPT2, {"top_k": 50, "repetition_penalty": 1.2}),
    (GPT2, {"top_k": 50, "top_p": 0.9}),
    (GPT2, {"do_sample": False}),
    (SMOL, {"top_k": 50}),
    (SMOL, {"top_k": 50, "temperature": 0.7}),
    (SMOL, {"top_k": 1000, "top_p": 0.96}),
)
TEXTS_PER_BATCH = 64
NEW_TOKENS = 100


def continuations(documents: Sequence[Document]) -> Iterator[Document]:
    humans = [d for d in documents if not d.label and len(d.text.split()) >= 80]
    for number, (model, decoding) in enumerate(BATCHES):
        originals = humans[number * TEXTS_PER_BATCH :][:TEXTS_PER_BATCH]
        words = 15 + 8 * (number * 4 % len(BATCHES))
        openings = [
            " ".join(normalise(d.text).text.split()[: words + random.Random(d.text).randrange(8)])
            for d in originals
        ]
        key = fingerprint([model, decoding, openings, NEW_TOKENS])
        path = cache_folder() / "continuations" / f"{key}.json"
        if not path.exists():
            announce(f"Generating batch {number + 1} of {len(BATCHES)}")
            write_text(path, json.dumps(continued(model, openings, NEW_TOKENS, **decoding)))
        for original, text in zip(originals, json.loads(path.read_bytes()), strict=True):
            yield replace(original, text=text, label=1, model=model)
