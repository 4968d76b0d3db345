"""Human openings that small base models finish. The public corpora have few such texts."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from common.data.document import Document
from common.lm.generating import continued, remembered
from common.progress import progress
from common.text.normalising import normalise
from common.text.words import count_words
from systems.unified.examples import sentence_starts

Batches = tuple[tuple[str, dict[str, Any]], ...]

_GPT2, _SMOL = "openai-community/gpt2", "HuggingFaceTB/SmolLM2-360M"
# A batch each. The model that `unified` reads with is left out: its own text is too easy for it.
USUAL: Batches = (
    (_GPT2, {"top_k": 50}),
    (_SMOL, {"top_k": 50}),
    (_GPT2, {"top_k": 10}),
    (_GPT2, {"top_k": 0, "top_p": 0.92}),
    (f"{_GPT2}-medium", {"top_k": 50}),
    (_GPT2, {"top_k": 0, "temperature": 0.75}),
    (_SMOL, {"top_k": 200, "temperature": 0.8}),
    (_GPT2, {"top_k": 100}),
)
# A repetition penalty, or a long tail, makes text less predictable.
UNPREDICTABLE: Batches = (
    (_SMOL, {"top_k": 50, "repetition_penalty": 1.2}),
    (_GPT2, {"top_k": 50, "repetition_penalty": 1.2}),
    (_GPT2, {"top_k": 0, "top_p": 0.97}),
    (f"{_GPT2}-medium", {"top_k": 50, "temperature": 0.8, "repetition_penalty": 1.1}),
)
# For the panel: larger relatives of its models. The last batch alone is not cut at a rank.
LARGER: Batches = (
    (f"{_GPT2}-large", {"top_k": 50}),
    ("EleutherAI/pythia-1.4b", {"top_k": 50}),
    ("HuggingFaceTB/SmolLM2-1.7B", {"top_k": 50}),
    (f"{_GPT2}-large", {"top_k": 0, "top_p": 0.95}),
)
# For the long openings, without which a finder learns that a machine always takes over early.
LATE: Batches = (
    (_GPT2, {"top_k": 50}),
    (_SMOL, {"top_k": 50}),
    (f"{_GPT2}-medium", {"top_k": 50}),
    (_GPT2, {"top_k": 0, "top_p": 0.92}),
    (_SMOL, {"top_k": 200, "temperature": 0.8}),
    (f"{_GPT2}-medium", {"top_k": 100}),
)
# For long endings, which grow more predictable as they go on.
LENGTHY: Batches = (
    (_GPT2, {"top_k": 50}),
    (f"{_GPT2}-medium", {"top_k": 50}),
    (_GPT2, {"top_k": 100}),
)
SHORT_OPENINGS, LONG_OPENINGS = range(70, 600), range(500, 1800)  # characters
LENGTHY_TOKENS = 300
BATCH_SIZE = 64
_PER_SOURCE = 45


def _openings(documents: Sequence[Document], lengths: range) -> Iterator[Document]:
    taken: Counter[str | None] = Counter()
    for document in documents:
        if document.label or taken[document.source] == _PER_SOURCE:
            continue
        text = normalise(document.text).text
        if cuts := [start for start in sentence_starts(text) if start in lengths]:
            taken[document.source] += 1
            yield replace(document, text=text[: random.Random(text).choice(cuts) - 1])


def continuations(
    documents: Sequence[Document],
    batches: Batches,
    lengths: range = SHORT_OPENINGS,
    new_tokens: int = 90,
) -> list[Document]:
    """Each is in the group of one of the human `documents`, and labelled as in subtask C."""
    openings, made = list(_openings(documents, lengths)), []
    random.Random(0).shuffle(openings)
    with progress("generating", len(batches), "batch") as bar:
        for number, (model, decoding) in enumerate(batches):
            batch = openings[number * BATCH_SIZE :][:BATCH_SIZE]
            prompts = [opening.text for opening in batch]
            write = partial(continued, model, prompts, new_tokens, **decoding)
            texts = remembered([model, decoding, new_tokens], prompts, write)
            made += [
                replace(d, text=texts[d.text], label=count_words(d.text), model=model)
                for d in batch
            ]
            bar.update()
    return made
