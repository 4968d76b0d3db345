"""Compare every detector on texts that none was trained, calibrated or tuned on."""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from benchmarks import docs
from benchmarks.experiment import Experiment
from benchmarks.results import RESULTS_FILE, Measurement, read_results
from benchmarks.tables.formats import FORMATS
from benchmarks.unified import boundaries, rivals, shipped
from benchmarks.unified.promises import RECORDED_COMPARISON
from benchmarks.unified.samples import Samples
from common.cache_size import bounded_cache
from common.files import write_text
from common.progress import announce
from mgtkit.commands import run_command
from systems import registry
from systems.profiles import load_profile


def _of_shipped(name: str, samples: Samples) -> Iterator[Measurement]:
    announce(f"Measuring {name}")
    model = shipped.Shipped(name)
    yield from shipped.detection(model, samples)
    yield from rivals.shipped_row(model, samples)
    if name in shipped.OURS:
        yield from shipped.false_positives(model, samples)
        yield from shipped.robustness(model, samples)
        yield from boundaries.shipped_rows(model, samples)


def measurements(experiment: Experiment, samples: Samples) -> Iterator[Measurement]:
    for name in registry.SHIPPED:
        yield from _of_shipped(name, samples)
    yield from boundaries.control_rows(experiment, samples)
    yield from boundaries.recorded_rows()
    for name in rivals.TRAINED:
        yield from rivals.trained_row(name, experiment, samples)


def remeasured(names: Sequence[str], samples: Samples) -> Iterable[Measurement]:
    """The recorded run, with these shipped models measured again."""
    (recorded,) = read_results(RECORDED_COMPARISON)
    fresh = {(c.table, c.row, c.column): c for name in names for c in _of_shipped(name, samples)}
    cells = {(c.table, c.row, c.column): c for c in recorded.measurements}
    # Where a model heads a column, a row that it no longer gives must go.
    kept = {place: c for place, c in cells.items() if place in fresh or c.column not in names}
    return (kept | fresh).values()


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.unified", description=__doc__)
    parser.add_argument(
        "--scale", type=float, default=1, help="multiplies every sample's size; 40 reads all"
    )
    parser.add_argument(
        "--profile",
        default=str(Path(__file__).with_name("small.toml")),
        help="of the detectors that do not ship, such as cpu (a very small one)",
    )
    parser.add_argument(
        "--only",
        action="append",
        choices=registry.SHIPPED,
        metavar="NAME",
        help="a shipped model; the other rows are taken from the recorded run",
    )
    parser.add_argument("--output", type=Path, default=Path("results"), metavar="DIR")
    parser.add_argument("--record", action="store_true", help="replace the repository's results")
    arguments = parser.parse_args(argv)
    if arguments.only and arguments.scale != 1:
        parser.error("the recorded rows have scale 1, so --only takes no --scale")
    folder = RECORDED_COMPARISON if arguments.record else arguments.output / "unified"
    experiment = Experiment("unified", load_profile(arguments.profile), None, folder)
    samples, only = Samples(arguments.scale), arguments.only
    with bounded_cache():
        for cell in remeasured(only, samples) if only else measurements(experiment, samples):
            experiment.add(cell)
    write_text(folder / RESULTS_FILE, experiment.results.to_json())
    print(FORMATS["text"](["unified"], [experiment.results]))
    if arguments.record:
        docs.refresh()


if __name__ == "__main__":
    run_command(main)
