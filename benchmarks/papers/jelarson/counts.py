"""Tables 1 and 8, the anomalies, and Tables 7 and 9, the frequent transition words."""

import json
from collections.abc import Iterator

import numpy as np

from benchmarks.reported import reported_values
from systems.jelarson import rules
from systems.jelarson.corpus import NONE, Corpus

Count = tuple[str, str, float]  # row, column, value

_PATTERNS = {
    "word..word": rules.DOUBLE_STOP,
    "word..word, letters on both sides": rules.STRICT_DOUBLE_STOP,
    "^.Word": rules.OPENING_STOP,
    "single line break": rules.ANY_LINE_BREAK,
    "single line break, isolated": rules.ISOLATED_LINE_BREAK,
    "double spacing": "  ",
    "gratuitous spacing": "   ",
}


def _marks(corpus: Corpus) -> Iterator[Count]:
    for row, pattern in _PATTERNS.items():
        yield row, "frequency", int(np.count_nonzero(corpus.word_matching(pattern) != NONE))


def _repeats(corpus: Corpus, size: int, times: int) -> int:
    return int(np.count_nonzero(corpus.first_repeat(size, times) != NONE))


def training_anomalies(corpus: Corpus) -> Iterator[Count]:
    yield from _marks(corpus)
    for times, size in ((2, 5), (2, 10), (2, 15), (2, 20), (3, 5)):
        yield f"{times}x {size}-gram", "frequency", _repeats(corpus, size, times)


def anomalies_in_test(corpus: Corpus) -> Iterator[Count]:
    yield from _marks(corpus)
    for size in (5, 10, 15, 20):
        yield from (
            (f"{size}-gram", f"{times}x", _repeats(corpus, size, times)) for times in range(2, 7)
        )


def transition_words(corpus: Corpus, table: str, min_texts: int) -> Iterator[Count]:
    """The words that the paper's table lists, and any other that is frequent here."""
    counts = corpus.transitions(1)
    listed = [
        (json.loads(key.row),)
        for key in reported_values()
        if key[:2] == ("jelarson", table) and key.column == "transition count"
    ]
    words = list(
        dict.fromkeys(listed + [word for word, n in counts.most_common() if n >= min_texts])
    )
    for word, frequency in zip(words, corpus.frequencies(words), strict=True):
        yield json.dumps(word[0]), "transition count", counts[word]
        yield json.dumps(word[0]), "relative frequency", frequency
    yield "all tokens", "count", int(corpus.lengths.sum())
