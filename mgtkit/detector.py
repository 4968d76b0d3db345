"""A trained system behind the interface that users call."""

from collections.abc import Iterator, Sequence, Sized
from contextlib import nullcontext
from itertools import compress
from pathlib import Path
from typing import Any, TypedDict

from common.calibration import DEFAULT_FPR, Calibration, read_calibration
from common.data.document import Document, texts_of
from common.errors import MgtkitError
from common.files import fingerprint
from common.progress import nested, progress
from common.runner.job import document_steps
from mgtkit.inputs import Texts, as_documents
from systems import registry
from systems.base import BoundaryFinder, Classifier, Marker, System
from systems.screening import Judgement, Verdict, judge, reading_signature


class Result(TypedDict):
    id: int | str
    label: int
    """0 for human and for a text that was not scored; else 1, or a subtask B model's class."""
    verdict: Verdict
    score: float | None
    """Higher means machine."""
    p_value: float | None
    """The chance of evidence this strong in a human text like those of the calibration."""
    spans: list[tuple[int, int]]
    """The passages that look generated, as character offsets into the text as given."""
    reason: str | None
    truncated: bool
    signature: str


class Boundary(TypedDict):
    id: int | str
    label: int
    """The index of the first machine word, among the pieces between single spaces."""
    reason: str | None
    """Why the text could not be read; its label is then 0."""
    truncated: bool
    signature: str


class Detector:
    def __init__(
        self, system: System[Any], signature: str, calibration: Calibration | None = None
    ) -> None:
        self.system, self.calibration = system, calibration
        self.signature = calibration.signature if calibration else signature

    @property
    def fingerprint(self) -> str:
        """Of the model and its thresholds: all that a verdict depends on."""
        return fingerprint([self.signature, self.calibration and self.calibration.model_dump()])

    def _steps(self, texts: Texts) -> Iterator[list[Document]]:
        total = len(texts) if isinstance(texts, Sized) and not isinstance(texts, str) else None
        with progress("scoring", total, "text") as bar:
            for step in document_steps(as_documents(texts), self.system.characters_per_step):
                with nested() if total != 1 and not isinstance(texts, str) else nullcontext():
                    yield step
                bar.update(len(step))

    def rate_in_force(self, fpr: float | None) -> float | None:
        """The false-positive rate that `detect` will hold, if the model is calibrated."""
        if not isinstance(self.system, Classifier):
            raise MgtkitError(f"{self.system.name} finds boundaries; use `boundary`")
        if self.calibration:
            self.calibration.require_rate(fpr := DEFAULT_FPR if fpr is None else fpr)
        elif fpr is not None:
            raise MgtkitError("this model can hold no false-positive rate until `mgtkit calibrate`")
        return fpr

    def detect(self, texts: Texts, *, fpr: float | None = None) -> list[Result]:
        """One result per text, in order. A calibrated model's `fpr` is 0.01 by default."""
        self.rate_in_force(fpr)
        return [row for step in self._steps(texts) for row in self.detect_documents(step, fpr)]

    def detect_documents(
        self, documents: Sequence[Document], fpr: float | None = None
    ) -> list[Result]:
        rate, system = self.rate_in_force(fpr), self.system
        assert isinstance(system, Classifier)
        has_words = [any(map(str.isalnum, document.text)) for document in documents]
        texts = list(compress(texts_of(documents), has_words))
        if self.calibration or system.screens:
            judged: Iterator[tuple[int, Judgement]] = (
                (int(bool(each.spans)), each)
                for each in judge(system, self.calibration, texts, rate)
            )
        else:
            judged = _by_own_rule(system, texts)
        results = []
        for document, is_scored in zip(documents, has_words, strict=True):
            unread = Judgement("not_scored", reason=document.problem or "the text has no words")
            label, found = next(judged) if is_scored else (0, unread)
            results.append(
                Result(
                    id=document.id,
                    label=label,
                    verdict=found.verdict,
                    score=found.score,
                    p_value=found.p_value,
                    spans=list(found.spans),
                    reason=found.reason,
                    truncated=found.truncated,
                    signature=self.signature,
                )
            )
        return results

    def boundary(self, texts: Texts) -> list[Boundary]:
        """Where the machine takes over in each text, which is taken to have a machine part."""
        return [row for step in self._steps(texts) for row in self.boundary_documents(step)]

    def boundary_documents(self, documents: Sequence[Document]) -> list[Boundary]:
        if not isinstance(self.system, BoundaryFinder | Marker):
            raise MgtkitError(f"{self.system.name} classifies whole texts; use `detect`")
        find = (
            self.system.find_boundaries if isinstance(self.system, Marker) else self.system.predict
        )
        found = find(texts_of(documents)) if documents else ((), ())
        return [
            Boundary(
                id=document.id,
                label=label,
                reason=document.problem,
                truncated=truncated,
                signature=self.signature,
            )
            for document, label, truncated in zip(documents, *found[:2], strict=True)
        ]


def _by_own_rule(system: Classifier[Any], texts: Sequence[str]) -> Iterator[tuple[int, Judgement]]:
    """The likeliest class of each text, unaltered, as in the papers."""
    for probabilities, truncated in zip(*system.predict(texts), strict=True):
        label, score = int(probabilities.argmax()), 1 - float(probabilities[0])
        yield label, Judgement("machine" if label else "human", score, truncated=truncated)


def load(
    name_or_dir: str | Path | None = None, *, device: str | None = None, dtype: str | None = None
) -> Detector:
    """Open a shipped model, `unified` by default, or a folder from `train` or `calibrate`."""
    return open_detector(registry.locate(name_or_dir), device=device, dtype=dtype)


def open_detector(folder: Path, **options: Any) -> Detector:
    system, signature = registry.load(folder, **options)
    return Detector(system, signature, read_calibration(folder, reading_signature(signature)))
