"""Machine texts that a small model rewords, sentence by sentence, as one would to hide them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

from common.data.document import Document
from common.data.screening import BASE_MODELS
from common.lm.generating import answered, remembered
from common.progress import progress
from common.text.normalising import normalise
from systems.unified.examples import sentence_starts

_MODEL, _PROMPT = "google/flan-t5-base", "Paraphrase this sentence: {}"
# Left free, it copies its input.
_DECODING = {"top_p": 0.8, "top_k": 50, "encoder_no_repeat_ngram_size": 4}
_BATCH_SIZE = 128
_SHORTEST_TEXT, _LAST_START = 600, 900  # characters
_SENTENCE_CHARACTERS = range(15, 260)
_PER_SOURCE, _ESSAYS = 14, 150


def _with_sentences(documents: Sequence[Document]) -> Iterator[tuple[Document, list[str]]]:
    taken: Counter[str | None] = Counter()
    for document in documents:
        wanted = _ESSAYS if document.source == "outfox/essays" else _PER_SOURCE
        if not document.label or document.model in BASE_MODELS or taken[document.source] == wanted:
            continue
        if len(text := normalise(document.text).text) >= _SHORTEST_TEXT:
            taken[document.source] += 1
            spans = pairwise([*sentence_starts(text), len(text)])
            sentences = (text[start:stop].strip() for start, stop in spans if start < _LAST_START)
            yield document, [each for each in sentences if len(each) in _SENTENCE_CHARACTERS]


def paraphrases(documents: Sequence[Document]) -> list[Document]:
    """Each is in the group of the machine's text that it rewords."""
    chosen = list(_with_sentences(documents))
    reworded: dict[str, str] = {}
    sentences = sorted({s for _, own in chosen for s in own}, key=lambda s: (len(s), s))
    with progress("paraphrasing", len(sentences), "sentence") as bar:
        for first in range(0, len(sentences), _BATCH_SIZE):
            batch = sentences[first:][:_BATCH_SIZE]
            longest = 8 + len(batch[-1]) // 4  # tokens
            write = partial(answered, _MODEL, [*map(_PROMPT.format, batch)], longest, **_DECODING)
            reworded |= remembered([_MODEL, _PROMPT, _DECODING], batch, write)
            bar.update(len(batch))
    return [
        replace(document, text=" ".join(reworded[s] for s in own), source="paraphrased")
        for document, own in chosen
    ]
