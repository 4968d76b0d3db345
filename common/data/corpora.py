"""Readers for the public corpora. Each yields its texts as published."""

import csv
import json
import pickle
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, NoReturn

from common.data.document import HUMAN
from common.data.pinned import pinned_files
from common.io.jsonl import read_rows
from common.text.languages import LANGUAGE_CODES

STORIES = "stories"

# Corpora reuse each other's human texts under other names; these are the same source.
_DOMAINS = {
    "writing": STORIES,
    "creative": STORIES,
    "literaturecreativewriting": STORIES,
    "xsum": "news",
    "newsarticle": "news",
    "academicresearch": "arxiv",
    "productreview": "yelp",
    "medicaltext": "pubmed",
    "squad": "wikipedia",
}
_VIETNAMESE_LETTER = re.compile("[\u1ea0-\u1ef9đơư]")


@dataclass(frozen=True, slots=True)
class Sample:
    """`pairing` is shared by texts that the corpus lists as versions of one original.

    `part` is the corpus's own subset, and `boundary` the character where a machine takes over.
    """

    text: str
    generator: str
    corpus: str
    domain: str
    language: str = "en"
    pairing: str | None = None
    part: str = ""
    boundary: int | None = None


def _domain(name: str) -> str:
    return _DOMAINS.get(name.lower(), name.lower())


def _files(repo: str, pattern: str = "*") -> Iterator[tuple[PurePosixPath, Path]]:
    for file in pinned_files(repo, pattern):
        yield PurePosixPath(file.path), file.fetch()


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _paired_lists(corpus: str, repo: str) -> Iterator[Sample]:
    for name, path in _files(repo):
        subject, *_, generator = name.name.removesuffix(".raw_data.json").split("_")
        language = LANGUAGE_CODES.get(subject, "en")
        domain = _domain(subject) if language == "en" else "m4"
        for key, texts in _json(path).items():
            author = HUMAN if key == "original" else generator.lower()
            for index, text in enumerate(texts):
                pairing = None if language == "zh" else f"{name}:{index}"
                yield Sample(text, author, corpus, domain, language, pairing)


def _rewrites(
    corpus: str, domain: str, generator: str, path: Path, part: str = ""
) -> Iterator[Sample]:
    for index, item in enumerate(_json(path)):
        text = item if isinstance(item, str) else item.get("abs") or item["essay"]
        # The Gemini lists have gaps, so a position there says nothing about the original.
        pairing = None if generator.startswith("gemini") else f"{corpus}/{domain}:{index}"
        yield Sample(text, generator, corpus, _domain(domain), pairing=pairing, part=part)


def _biscope() -> Iterator[Sample]:
    for name, path in _files("MarkGHX/BiScope"):
        domain, generator = name.stem.split("_")
        part = "paraphrased" if name.parts[0] == "Paraphrased_Dataset" else ""
        yield from _rewrites("biscope", domain, generator, path, part)


def _l2r() -> Iterator[Sample]:
    for name, path in _files("ranhli/l2r_data"):
        yield from _rewrites("l2r", name.parent.name, name.stem.lower(), path)


def _faid() -> Iterator[Sample]:
    for name, path in _files("ngocminhta/FAID"):
        _, part, folder, _ = name.parts
        generator = folder.removesuffix("-text")
        domain = "learner essays" if part.startswith("Unseen_Domain") else "arxiv"
        for index, (_, row) in enumerate(read_rows(path)):
            language = "vi" if _VIETNAMESE_LETTER.search(row["text"]) else "en"
            # FAIDSet's generators follow one order, which its human list does not share.
            paired = part == "FAIDSet" and generator != HUMAN
            pairing = f"faid/{name.stem}:{index}" if paired else None
            yield Sample(row["text"], generator, "faid", domain, language, pairing, part)


def _hotel_reviews() -> Iterator[Sample]:
    for name, path in _files("MichiganNLP/multilingual_reviews_deception"):
        kind, language = name.stem.lower().split("_")[:2]
        generator = HUMAN if kind == "real" else "gpt-4"
        with path.open(encoding="utf-8-sig", newline="") as file:
            for row in csv.DictReader(file):
                fields = (row["Upside_Review"].strip(), row["Downside_Review"].strip())
                text = " ".join(f for f in fields if f.lower() not in ("", "nan", "n/a"))
                yield Sample(text, generator, "maide-up", "hotels", LANGUAGE_CODES[language])


def _russian_news() -> Iterator[Sample]:
    for _, path in _files("CoffeBank/Ru-hard-detection-dataset"):
        for row in _json(path):
            generator = row.get("model", HUMAN)
            yield Sample(row["text"], generator, "ru-hard", "news", "ru", f"ru-hard:{row['id']}")


def _seqxgpt() -> Iterator[Sample]:
    for _, path in _files("Jihuai-wpy/SeqXGPT"):
        for _, row in read_rows(path):
            boundary = row.get("prompt_len")
            yield Sample(row["text"], row["label"], "seqxgpt", "mixed", boundary=boundary)


class PlainDataUnpickler(pickle.Unpickler):
    """Reads lists and strings, and nothing that could run code."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"refusing to load {module}.{name}")


def _outfox() -> Iterator[Sample]:
    for name, path in _files("ryuryukke/OUTFOX"):
        part, kind = name.stem.split("_", 1)
        if kind == "attacks":
            generator = f"{name.parts[2]}+dipper"
        else:
            generator = {"humans": HUMAN, "lms": name.parts[1]}.get(kind, f"{name.parts[1]}+outfox")
        with path.open("rb") as file:
            for index, text in enumerate(PlainDataUnpickler(file).load()):
                pairing = f"outfox/{part}:{index}"
                yield Sample(text, generator, "outfox", "essays", pairing=pairing, part=part)


def _liang() -> Iterator[Sample]:
    for name, path in _files("Weixin-Liang/ChatGPT-Detector-Bias"):
        for row in _json(path):
            yield Sample(row["document"], HUMAN, "liang", "essays", part=name.parent.name)


CORPORA: dict[str, Callable[[], Iterator[Sample]]] = {
    "fast-detect-gpt": lambda: _paired_lists("fast-detect-gpt", "baoguangsheng/fast-detect-gpt"),
    "glimpse": lambda: _paired_lists("glimpse", "baoguangsheng/glimpse"),
    "imbd": lambda: _paired_lists("imbd", "Jiaqi-Chen-00/ImBD"),
    "biscope": _biscope,
    "l2r": _l2r,
    "faid": _faid,
    "maide-up": _hotel_reviews,
    "ru-hard": _russian_news,
    "seqxgpt": _seqxgpt,
    "outfox": _outfox,
    "liang": _liang,
}
