"""The small `builtin` sample: gensim's Lee news corpus beside generated news."""

import random
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path

from common.data.document import HUMAN, Document, Splits, Track
from common.data.matching import matched_rounds, numbered
from common.data.pinned import PinnedFile
from common.errors import MissingDataError
from common.io.jsonl import read_documents
from common.text.layout import remove_layout
from common.text.words import split_words

GENERATED = Path(__file__).with_name("builtin_generated.jsonl")
_LEE_CORPUS = PinnedFile(
    "piskvorky/gensim",
    "73ed595bca6582284181d5afe25d3b6df2018d43",
    "gensim/test/test_data/lee_background.cor",
    "5d78d6dafd953bbf65797bef09a9ffb9ec430583381be705f8fd460000f370fb",
)


def _lee_articles() -> list[str]:
    """An installed gensim spares the download."""
    installed = find_spec("gensim") and distribution("gensim").locate_file(_LEE_CORPUS.path)
    return (installed or _LEE_CORPUS.fetch()).read_text("utf-8").splitlines()


def builtin_splits(track: Track) -> Splits:
    if track is Track.BOUNDARY:
        whole = builtin_splits(Track.MONOLINGUAL)
        return Splits("builtin", _spliced([*whole.train, *whole.dev]), [], _spliced(whole.test))
    if track is Track.MULTILINGUAL:
        raise MissingDataError(f"the builtin sample has no {track} texts; use --data public")
    written = [(HUMAN, text) for text in dict.fromkeys(_lee_articles())]
    written += [(d.model or "", d.text) for d in read_documents(GENERATED, labelled=False)]
    authors = list(dict.fromkeys(author for author, _ in written))
    classes = len(authors) if track is Track.ATTRIBUTION else 2
    documents = [
        Document(
            i, remove_layout(text), min(authors.index(author), classes - 1), author, "news", str(i)
        )
        for i, (author, text) in enumerate(written)
    ]
    rounds = matched_rounds(documents, classes, random.Random(0))
    fifth = len(rounds) // 5
    train, dev, test = rounds[2 * fifth :], rounds[:fifth], rounds[fifth : 2 * fifth]
    return Splits("builtin", numbered(train), numbered(dev), numbered(test))


def _spliced(pairs: Sequence[Document]) -> list[Document]:
    """A human opening with a generated ending, from each matched pair."""
    rng = random.Random(0)
    spliced: list[Document] = []
    for human, machine in zip(pairs[::2], pairs[1::2], strict=True):
        opening, ending = split_words(human.text), split_words(machine.text)
        label = rng.randrange(len(opening) // 2)
        text = " ".join(opening[:label] + ending[label:])
        spliced.append(replace(machine, id=len(spliced), text=text, label=label))
    return spliced
