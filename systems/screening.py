"""Screening whole documents with any classifier: windows, reasons not to score, and verdicts."""

import random
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple

from common.calibration import Calibration, binned, combined, texts_needed
from common.errors import MgtkitError
from common.files import fingerprint
from common.lm.request import SCORER_VERSION
from common.progress import announce
from common.text.normalising import NORMALISER_VERSION, Normalised, normalise
from common.text.prose import is_prose, language_of
from common.text.windows import MAX_WORDS, WORD, windows_of
from systems.base import Classifier, Rating

Verdict = Literal["human", "machine", "mixed", "not_scored"]

MIN_WORDS = 50
WHOLLY_MACHINE = 0.85  # of the characters read
_MIN_LANGUAGE_SHARE = 0.25  # of a calibration's texts
_MARKED_P_VALUE = 0.03
_JOINED_GAP = 100  # characters between two passages


class Window(NamedTuple):
    start: int
    text: str
    words: int
    language: str


class Prepared(NamedTuple):
    normalised: Normalised
    windows: list[Window]
    """Those to score."""
    reason: str | None
    """Why the text, or a part of it, is not scored."""


class Judgement(NamedTuple):
    verdict: Verdict
    score: float | None = None
    p_value: float | None = None
    spans: Sequence[tuple[int, int]] = ()
    reason: str | None = None
    truncated: bool = False


def reading_signature(model_signature: str) -> str:
    """What a calibration is bound to."""
    return f"{model_signature}/{fingerprint([SCORER_VERSION, NORMALISER_VERSION, MAX_WORDS])[:8]}"


def prepare(text: str, languages: Collection[str] | None = None) -> Prepared:
    normalised, windows = normalise(text), []
    skipped: Counter[str] = Counter()
    for start, stop in windows_of(normalised.text):
        part = normalised.text[start:stop]
        if (words := len(WORD.findall(part))) < MIN_WORDS:  # Only a text's one window can be.
            return Prepared(
                normalised, [], f"it has {words} words, and a verdict needs {MIN_WORDS}"
            )
        if not is_prose(part, language := language_of(part)):
            skipped["not prose"] += words
        elif languages is not None and language not in languages:
            calibrated = ", ".join(languages)
            skipped[f"in the language {language!r}; the model is calibrated for {calibrated}"] += (
                words
            )
        else:
            windows.append(Window(start, part, words, language))
    if not skipped:
        return Prepared(normalised, windows, None if windows else "the text has no words")
    ((cause, _),) = skipped.most_common(1)
    if skipped.total() > sum(window.words for window in windows):
        return Prepared(normalised, [], f"it is mostly {cause}")
    return Prepared(normalised, windows, f"{skipped.total():,} words were left out as {cause}")


def judge(
    system: Classifier[Any],
    calibration: Calibration | None,
    texts: Sequence[str],
    fpr: float | None,
) -> Iterator[Judgement]:
    prepared = [prepare(text, calibration.languages if calibration else None) for text in texts]
    windows = [window.text for each in prepared for window in each.windows]
    ratings = iter(system.rate(windows) if windows else ())
    for each in prepared:
        own = list(islice(ratings, len(each.windows)))
        yield (
            _judged(each, own, calibration, fpr)
            if own
            else Judgement("not_scored", reason=each.reason)
        )


def _judged(
    text: Prepared, ratings: Sequence[Rating], calibration: Calibration | None, fpr: float | None
) -> Judgement:
    pairs, score = list(zip(text.windows, ratings, strict=True)), max(r.log_odds for r in ratings)
    marked, p_value, flagged = [rating.log_odds > 0 for rating in ratings], None, score > 0
    if calibration and fpr:
        p_values = [calibration.p_value(rating.log_odds, window.words) for window, rating in pairs]
        p_value = combined(p_values)
        flagged = p_value <= fpr
        # The rate bounds flagged documents. Within one, a window is marked on less evidence.
        marked = [p <= max(fpr, _MARKED_P_VALUE) for p in p_values]
    human = Judgement("human", score, p_value, (), text.reason, any(r.truncated for r in ratings))
    if not flagged:
        return human
    passages = _joined(
        (window.start + rating.passage[0], window.start + rating.passage[1])
        for (window, rating), is_marked in zip(pairs, marked, strict=True)
        if is_marked
    )
    share = sum(stop - start for start, stop in passages) / sum(len(w.text) for w in text.windows)
    spans = [text.normalised.original_span(*passage) for passage in passages]
    return human._replace(verdict="machine" if share >= WHOLLY_MACHINE else "mixed", spans=spans)


def _joined(passages: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for start, stop in passages:
        if joined and start - joined[-1][1] <= _JOINED_GAP:
            start = joined.pop()[0]
        joined.append((start, stop))
    return joined


def calibration_windows(human_texts: Iterable[str]) -> list[Window]:
    """One window of each distinct text, drawn at random, in the languages that are well covered."""
    texts, drawn = 0, {}
    for texts, text in enumerate(human_texts, 1):  # noqa: B007
        if windows := (prepared := prepare(text)).windows:
            key = fingerprint(prepared.normalised.text)
            drawn[key] = random.Random(key).choice(windows)
    counts = Counter(window.language for window in drawn.values())
    enough = min(texts_needed(1), _MIN_LANGUAGE_SHARE * len(drawn))
    kept = [window for window in drawn.values() if counts[window.language] >= enough]
    if len(kept) < texts:
        announce(
            f"{texts - len(kept):,} of {texts:,} texts do not count for calibration: repeated, "
            f"under {MIN_WORDS} words, not prose, or in a language that few of the others share"
        )
    return kept


def calibrate(
    system: Classifier[Any], signature: str, windows: Sequence[Window], fpr: float
) -> Calibration:
    """`fpr` is the lowest rate that the calibration must serve."""
    if len(windows) < (needed := texts_needed(fpr)):
        raise MgtkitError(
            f"a false-positive rate of {fpr:g} needs {needed:,} human texts of {MIN_WORDS} words "
            f"or more; there are {len(windows):,}"
        )
    scores = [rating.log_odds for rating in system.rate([window.text for window in windows])]
    return Calibration(
        signature=reading_signature(signature),
        languages=tuple(sorted({window.language for window in windows})),
        bins=binned([window.words for window in windows], scores, fpr),
    )
