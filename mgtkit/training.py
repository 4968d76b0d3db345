"""Making a model's folder: by training, or by calibrating a copy of another."""

import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from common.calibration import DEFAULT_FPR, Calibration, texts_needed
from common.data.document import Document, hold_out
from common.errors import MgtkitError
from common.files import staged
from common.progress import announce
from common.training.processes import is_main_process
from common.training.saved import DESCRIPTION_FILE, open_folder, require_unused
from systems import registry, screening
from systems.base import Classifier, System

CALIBRATION_SHARE = 0.3


def human_windows(documents: Iterable[Document]) -> list[screening.Window]:
    return screening.calibration_windows(d.text for d in documents if not d.label)


def train(
    system: System[Any],
    folder: Path,
    train_set: Sequence[Document],
    dev: Sequence[Document] = (),
) -> None:
    """A system that screens documents is calibrated too, on originals that it never sees."""
    require_unused(folder)
    windows = []
    if isinstance(system, Classifier) and system.screens:
        kept, held = hold_out(train_set, CALIBRATION_SHARE)
        if len(windows := human_windows(held)) >= texts_needed(DEFAULT_FPR):
            train_set = kept
        else:
            announce(
                f"Too few human texts to set {texts_needed(DEFAULT_FPR)} aside, so this model will "
                "hold no false-positive rate until you run `mgtkit calibrate` on others"
            )
            windows = []
    system.fit(train_set, dev)
    if is_main_process():
        save(system, folder, windows)


def save(system: System[Any], folder: Path, windows: Sequence[screening.Window]) -> None:
    """With a calibration, if there are human `windows`."""
    with staged(folder.resolve()) as staging:
        system.save(staging)
        if windows and isinstance(system, Classifier):
            signature = open_folder(staging).signature
            screening.calibrate(system, signature, windows, DEFAULT_FPR).save(staging)


def calibrate(
    human_texts: Iterable[str],
    output: str | Path,
    model: str | Path | None = None,
    *,
    fpr: float = DEFAULT_FPR,
) -> Calibration:
    """Save a copy of `model` with thresholds from these texts, for rates down to `fpr`."""
    source, target = registry.locate(model), Path(output).resolve()
    require_unused(target)
    system, signature = registry.load(source)
    if not isinstance(system, Classifier):
        raise MgtkitError(f"{system.name} finds boundaries, so it has no flags to calibrate")
    windows = screening.calibration_windows(human_texts)
    calibration = screening.calibrate(system, signature, windows, fpr)
    with staged(target) as staging:
        for name in (DESCRIPTION_FILE, *open_folder(source).files):
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / name, staging / name)
        calibration.save(staging)
    return calibration
