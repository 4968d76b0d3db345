"""The `public` splits. As in the task, dev is shifted from train, and test from both."""

import random
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from itertools import chain

from common.data.cleaning import clean
from common.data.corpora import CORPORA, STORIES, Sample
from common.data.document import HUMAN, SPLIT_NAMES, Document, Splits, Track
from common.data.matching import Round, grouped, interleave, matched_rounds, numbered
from common.data.pinned import MANIFEST, pinned_files
from common.files import cache_folder, file_sha256, fingerprint, staged_once
from common.io.jsonl import read_documents, write_rows
from common.progress import announce
from common.text.words import first_word_from

# Raise it with any change that alters a split, so that cached splits are rebuilt.
SPLITS_VERSION = 1
DEV_GENERATOR_FAMILY = "gemini"
DEV_SHARE = 0.2
LANGUAGES = {
    "train": ("bg", "zh", "id", "ur"),
    "dev": ("ru", "ar", "de"),
    "test": ("de", "ar", "it"),
}
ATTRIBUTION_CLASSES = (
    HUMAN,
    "gpt-3.5-turbo",
    "gpt-4-turbo-preview",
    "claude-3-sonnet",
    "claude-3-opus",
    "gemini-1.0-pro",
)
_POOLED_CORPORA = (
    "fast-detect-gpt",
    "glimpse",
    "imbd",
    "biscope",
    "l2r",
    "faid",
    "maide-up",
    "ru-hard",
)
_OPENING_WORDS = 8

Pool = list[tuple[Sample, str]]  # each cleaned text with the name of its original


def public_splits(track: Track) -> Splits:
    if track is Track.BOUNDARY:
        return _boundary_splits()
    folder = cache_folder() / "splits" / fingerprint([SPLITS_VERSION, file_sha256(MANIFEST)])
    if not folder.exists():
        built = build_splits()
        with staged_once(folder) as staging:
            for (built_track, name), documents in built.items():
                write_rows(staging / f"{built_track}_{name}.jsonl", map(asdict, documents))
    train, dev, test = (
        list(read_documents(folder / f"{track}_{name}.jsonl", labelled=True))
        for name in SPLIT_NAMES
    )
    return Splits("public", train, dev, test)


def build_splits() -> dict[tuple[Track, str], list[Document]]:
    """Every split of subtasks A and B, whole. Any prefix of one is balanced."""
    from common.data.originals import group_by_original

    published = [s for corpus in _POOLED_CORPORA for s in CORPORA[corpus]() if _is_used(s)]
    announce("Building the public splits (once)")
    samples = clean(published)
    pool = list(zip(samples, group_by_original(samples), strict=True))
    story_groups = {group for sample, group in pool if sample.domain == STORIES}
    stories = [(s, group) for s, group in pool if (s.corpus, s.domain) == ("biscope", STORIES)]
    others = [(s, group) for s, group in pool if group not in story_groups]
    splits = {}
    for name in SPLIT_NAMES:
        english = stories if name == "test" else _english(others, name)
        monolingual = _rounds(_detection_texts(english, name), 2, _binary_label)
        by_language = [] if name == "dev" else [[_in_english(r) for r in monolingual]]
        for language in LANGUAGES[name]:
            by_language.append(_rounds(_foreign(others, language, name), 2, _binary_label))
        attribution = _rounds(
            [(s, group) for s, group in english if s.corpus == "biscope"],
            len(ATTRIBUTION_CLASSES),
            ATTRIBUTION_CLASSES.index,
        )
        splits[Track.MONOLINGUAL, name] = numbered(monolingual)
        splits[Track.MULTILINGUAL, name] = numbered(interleave(by_language))
        splits[Track.ATTRIBUTION, name] = numbered(attribution)
    return splits


def _is_used(sample: Sample) -> bool:
    in_a_split = sample.language in ("en", *chain(*LANGUAGES.values()))
    return in_a_split and sample.part != "paraphrased" and sample.domain != "learner essays"


def _draw(group: str) -> float:
    """A number in [0, 1) that is fixed for each original."""
    return int(group, 16) / 16 ** len(group)


def _english(pool: Pool, split: str) -> Pool:
    return [
        (sample, group)
        for sample, group in pool
        if sample.language == "en" and (_draw(group) < DEV_SHARE) == (split == "dev")
    ]


def _detection_texts(pool: Pool, split: str) -> Pool:
    return [
        (sample, group)
        for sample, group in pool
        if split == "test"
        or sample.generator == HUMAN
        or sample.generator.startswith(DEV_GENERATOR_FAMILY) == (split == "dev")
    ]


def _foreign(pool: Pool, language: str, split: str) -> Pool:
    shared = language in LANGUAGES["dev"] and language in LANGUAGES["test"]
    return [
        (sample, group)
        for sample, group in pool
        if sample.language == language and (not shared or (_draw(group) < 0.5) == (split == "dev"))
    ]


def _binary_label(generator: str) -> int:
    return int(generator != HUMAN)


def _in_english(members: Round) -> Round:
    return [replace(document, source="en") for document in members]


def _rounds(pool: Pool, classes: int, label: Callable[[str], int]) -> list[Round]:
    """Match within each corpus and domain, and use a recurring original in one of them only."""
    rng = random.Random(0)
    subsets: dict[str, list[tuple[str, str]]] = {}
    for sample, group in pool:
        subsets.setdefault(group, []).append((sample.corpus, sample.domain))
    home = {group: rng.choice(places) for group, places in subsets.items()}
    documents = [
        Document(
            id=f"{s.corpus}/{s.domain}",
            text=s.text,
            label=label(s.generator),
            model=s.generator,
            source=s.domain if s.language == "en" else s.language,
            group=group,
        )
        for s, group in pool
        if home[group] == (s.corpus, s.domain)
    ]
    subset_rounds = [matched_rounds(d, classes, rng) for d in grouped(documents, lambda d: d.id)]
    rounds = list(chain.from_iterable(subset_rounds))
    rng.shuffle(rounds)
    return rounds


def _boundary_splits() -> Splits:
    """The official dev set to cross-validate on, so `dev` is empty, and SeqXGPT as the test."""
    (official_dev,) = pinned_files("cicl-iscl/TueCICL_SemEval2024", "data/subtaskC_dev.jsonl")
    mixed = [s for s in CORPORA["seqxgpt"]() if s.boundary and s.text[s.boundary :].strip()]
    test = [
        Document(index, s.text, first_word_from(s.text, s.boundary or 0), s.generator, s.corpus)
        for index, s in enumerate(mixed)
    ]
    random.Random(0).shuffle(test)
    train = read_documents(official_dev.fetch(), labelled=True)
    return Splits("public", _grouped_by_opening(train), [], _grouped_by_opening(test))


def _grouped_by_opening(documents: Iterable[Document]) -> list[Document]:
    return [replace(d, group=fingerprint(d.text.split()[:_OPENING_WORDS])) for d in documents]
