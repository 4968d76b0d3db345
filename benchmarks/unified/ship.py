"""Train and calibrate the shipped models from the pinned data: python -m benchmarks.unified.ship"""

import argparse
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.unified.continuations import UNPREDICTABLE, USUAL, continuations
from benchmarks.unified.paraphrases import paraphrases
from benchmarks.unified.takeovers import DEV_TEXTS, subtask_c_dev, training_texts, tune_boundaries
from common.cache_size import bounded_cache
from common.data.screening import screening_set
from common.progress import announce
from mgtkit import training
from mgtkit.commands import run_command
from systems import registry
from systems.profiles import load_profile
from systems.unified.system import Unified

# The zero-shot detectors fit only a line, and each of their texts costs twice as much.
_ZERO_SHOT_TRAINING, _ZERO_SHOT_CALIBRATION = 60, 900


def ship(name: str, folder: Path) -> None:
    announce(f"Making {name}")
    system: Any = registry.create(name, load_profile("paper"), cache=True)
    train, humans = training_texts(), screening_set("calibration")
    if not isinstance(system, Unified):
        train, humans = train[:_ZERO_SHOT_TRAINING], humans[:_ZERO_SHOT_CALIBRATION]
    elif system.config.reading.statistics:
        continued, reworded = continuations(train, USUAL + UNPREDICTABLE), paraphrases(train)
        train += [replace(d, label=1) for d in continued] + reworded
        sources = sorted({str(d.source) for d in reworded})
        second_opinion = system.config.second_opinion.replace(ignored_sources=sources)
        system.config = system.config.replace(second_opinion=second_opinion)
    system.fit(train, screening_set("train")[:DEV_TEXTS])
    if isinstance(system, Unified):
        tune_boundaries(system, subtask_c_dev())
    with tempfile.TemporaryDirectory() as scratch:
        training.save(system, made := Path(scratch, name), training.human_windows(humans))
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(made, folder)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.unified.ship", description=__doc__)
    parser.add_argument("--only", action="append", choices=registry.SHIPPED, metavar="NAME")
    arguments = parser.parse_args(argv)
    with bounded_cache():
        for name in arguments.only or registry.SHIPPED:
            ship(name, registry.SHIPPED_FOLDER / name)


if __name__ == "__main__":
    run_command(main)
