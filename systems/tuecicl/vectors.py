"""Word vectors through gensim: trained on the texts, or picked out of a large published file."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np

from common.errors import MgtkitError
from common.files import cache_folder, fingerprint, staged
from common.progress import progress
from systems.tuecicl.install import import_installed

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

# Published files list words by falling frequency. The commonest are kept for texts yet unseen.
ALWAYS_KEPT = 100_000
MOST_KEPT = 300_000


def train_vectors(sentences: Sequence[list[str]], size: int, seed: int) -> KeyedVectors:
    gensim = import_installed("gensim")
    model = gensim.models.Word2Vec(
        vector_size=size, min_count=2, sg=1, epochs=5, seed=seed, workers=1
    )
    model.build_vocab(sentences)
    if not len(model.wv):
        raise MgtkitError(
            "no word occurs twice in the training texts, so vectors cannot be trained"
        )
    model.train(sentences, total_examples=len(sentences), epochs=model.epochs)
    return model.wv


def published_vectors(source: str, needed: Collection[str]) -> KeyedVectors:
    """From a word2vec text file or its URL, plain or compressed. It is read once, as a stream."""
    keyed = import_installed("gensim").models.KeyedVectors
    path = cache_folder() / "vectors" / f"{fingerprint([source, sorted(needed)])}.bin"
    if not path.exists():
        try:
            vectors = _stream(source, needed)
        except (OSError, EOFError, ValueError) as error:
            raise MgtkitError(f"could not read word vectors from {source}: {error}") from error
        with staged(path) as staging:
            vectors.save_word2vec_format(str(staging), binary=True)
    return keyed.load_word2vec_format(str(path), binary=True, datatype=np.float16)


def _stream(source: str, needed: Collection[str]) -> KeyedVectors:
    gensim = import_installed("gensim")
    kept: dict[str, object] = {}
    with gensim.utils.open(source, "r", encoding="utf-8", newline="\n") as file:
        rows, size = map(int, file.readline().split())
        read = 0
        with progress("word vectors", rows, "row") as bar:
            for read, line in enumerate(file, 1):  # noqa: B007
                bar.update()
                word, _, numbers = line.rstrip().partition(" ")
                wanted = len(kept) < ALWAYS_KEPT or word in needed
                if wanted and not word.startswith("ENTITY/") and numbers.count(" ") == size - 1:
                    kept[word] = np.array(numbers.split(" "), np.float16)
                    if len(kept) == MOST_KEPT:
                        break
    if read < rows and len(kept) < MOST_KEPT:
        raise EOFError(f"it ends after {read:,} of {rows:,} rows")
    vectors = gensim.models.KeyedVectors(size, dtype=np.float16)
    vectors.add_vectors(list(kept), list(kept.values()))
    return vectors
