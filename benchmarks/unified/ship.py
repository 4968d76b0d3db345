"""Train and calibrate the shipped models from the pinned data: python -m benchmarks.unified.ship"""

import argparse
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from common.cache_size import bounded_cache
from common.data.screening import screening_set
from common.progress import announce
from mgtkit import training
from mgtkit.commands import run_command
from systems import registry
from systems.profiles import load_profile

DEV_TEXTS = 150


class Amounts(NamedTuple):
    train: int
    calibration: int
    """Before those that are too short are left out."""


# The zero-shot detectors fit only a line, and each of their texts costs twice as much.
AMOUNTS = {
    "unified": Amounts(5250, 2150),
    "unified-fast": Amounts(5250, 2150),
    "binoculars": Amounts(60, 900),
    "fast-detectgpt": Amounts(60, 900),
}


def ship(name: str, folder: Path) -> None:
    announce(f"Making {name}")
    texts, amounts = screening_set("train"), AMOUNTS[name]
    dev, train = texts[:DEV_TEXTS], texts[DEV_TEXTS:][: amounts.train]
    system = registry.create(name, load_profile("paper"), cache=True)
    with tempfile.TemporaryDirectory() as scratch:
        made = Path(scratch, name)
        humans = screening_set("calibration")[: amounts.calibration]
        training.train(system, made, train, dev, humans)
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
