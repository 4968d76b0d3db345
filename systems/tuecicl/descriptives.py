"""TextDescriptives' measures of whole texts, on all cores, and cached."""

import warnings
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

from common.cache import TextCache
from common.errors import MgtkitError, import_extra
from common.files import fingerprint
from common.progress import progress
from common.text.words import encodable
from systems.tuecicl.install import COMMAND, SPACY_MODEL, import_installed

_STATISTICS = ("mean", "median", "std")
_TAGS = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"
COLUMNS = (
    *(
        f"{of}_{s}"
        for of in ("token_length", "sentence_length", "syllables_per_token")
        for s in _STATISTICS
    ),
    *("n_tokens", "n_unique_tokens", "proportion_unique_tokens"),
    *("flesch_reading_ease", "flesch_kincaid_grade", "smog", "gunning_fog"),
    *("automated_readability_index", "coleman_liau_index", "lix", "rix"),
    *(
        f"{of}_{s}"
        for of in ("dependency_distance", "prop_adjacent_dependency_relation")
        for s in ("mean", "std")
    ),
    *(f"pos_prop_{tag}" for tag in _TAGS.split()),
    *("first_order_coherence", "second_order_coherence"),
    *("entropy", "perplexity", "per_word_perplexity"),
    *("n_stop_words", "alpha_ratio", "mean_word_length", "doc_length", "symbol_to_word_ratio_#"),
    *("proportion_ellipsis", "proportion_bullet_points", "contains_lorem ipsum"),
    *("duplicate_line_chr_fraction", "duplicate_paragraph_chr_fraction"),
    *(f"duplicate_ngram_chr_fraction_{size}" for size in range(5, 11)),
    *(f"top_ngram_chr_fraction_{size}" for size in range(2, 5)),
)
_COMPONENTS = (
    "descriptive_stats",
    "readability",
    "dependency_distance",
    "pos_proportions",
    "coherence",
    "information_theory",
)
_TEXTS_PER_TASK = 25
_TASKS_WORTH_A_PROCESS = 6  # Each process first loads spaCy, which takes seconds.
_LARGEST = 1e15  # Two measures are exponentials, whose squares would overflow float32.


@cache
def load_pipeline() -> tuple[Any, Any]:
    """spaCy with every component but quality, and that one: its factory fails validation."""
    descriptives = import_installed("textdescriptives")
    try:
        nlp = import_extra("spacy", "tuecicl").load(SPACY_MODEL, exclude=["ner", "lemmatizer"])
    except OSError as error:
        raise MgtkitError(f"spaCy's {SPACY_MODEL} is missing: run {COMMAND}") from error
    for name in _COMPONENTS:
        if not nlp.has_pipe(f"textdescriptives/{name}"):
            nlp.add_pipe(f"textdescriptives/{name}")
    create = descriptives.components.quality.create_quality_component
    return nlp, create(nlp, "quality", (2, 4), 3, (5, 10), None)


def _measure(texts: Sequence[str]) -> list[bytes]:
    nlp, quality = load_pipeline()
    extract = import_installed("textdescriptives").extract_dict
    rows = []
    with warnings.catch_warnings(action="ignore"):  # Means of nothing, which become 0.
        for text in texts:
            (measures,) = extract(quality(nlp(encodable(text))), include_text=False)
            row = np.nan_to_num(np.array([measures[name] for name in COLUMNS], float))
            rows.append(row.clip(-_LARGEST, _LARGEST).astype(np.float32).tobytes())
    return rows


def describe(texts: Sequence[str], *, use_cache: bool) -> NDArray[np.float32]:
    """(texts, COLUMNS), all finite."""
    joblib = import_extra("joblib", "tuecicl")
    store = None
    if use_cache:
        model = load_pipeline()[0].meta["version"]
        store = TextCache(
            "descriptives", fingerprint([COLUMNS, model, version("textdescriptives")])
        )
    known = store.read(texts) if store else {}
    missing = [text for text in dict.fromkeys(texts) if text not in known]
    tasks = [missing[i : i + _TEXTS_PER_TASK] for i in range(0, len(missing), _TEXTS_PER_TASK)]
    workers = max(1, min(joblib.cpu_count(), len(tasks) // _TASKS_WORTH_A_PROCESS))
    results = joblib.Parallel(workers, return_as="generator")(map(joblib.delayed(_measure), tasks))
    with progress("text descriptives", len(missing), "text") as bar:
        for task, rows in zip(tasks, results, strict=True):
            fresh = dict(zip(task, rows, strict=True))
            if store:
                store.write(fresh)
            known |= fresh
            bar.update(len(task))
    return np.stack([np.frombuffer(known[text], np.float32) for text in texts])
