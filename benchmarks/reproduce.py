"""Run one paper's experiments, and print its tables."""

import argparse
import shutil
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks import docs
from benchmarks.reported import comparisons
from benchmarks.results import RECORDED, RESULTS_FILE, Results, read_results
from benchmarks.tables.formats import FORMATS
from common.cache_size import bounded_cache
from common.errors import MgtkitError
from common.runner.cluster import connected
from mgtkit.commands import run_command
from mgtkit.commands.arguments import add_ray
from systems.profiles import Profile, load_profile

RUNNABLE = ("genaios", "jelarson", "kinit", "tuecicl")
RECORDABLE = ("cpu", "paper")


def reproduce(paper: str, profile: Profile, data: str | None, folder: Path) -> Results:
    """An earlier run's results in `folder` are replaced only once this one is complete."""
    from benchmarks import preflight
    from benchmarks.experiment import Experiment
    from common.data.official import is_present

    module = import_module(f"benchmarks.papers.{paper}")
    profile = profile.for_paper(paper)
    if not module.SAMPLED:
        profile = profile.replace(sizes={})
        if data is None and all(map(is_present, module.TRACKS)):
            data = "official"
    with tempfile.TemporaryDirectory() as scratch:
        experiment = Experiment(paper, profile, data, Path(scratch))
        preflight.check(experiment, module.TRACKS, module.SYSTEMS)
        folder.mkdir(parents=True, exist_ok=True)
        module.run(experiment)
        Path(scratch, RESULTS_FILE).write_text(experiment.results.to_json(), "utf-8")
        for path in Path(scratch).iterdir():
            shutil.copyfile(path, folder / path.name)
    return read_results(folder)[0]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reproduce", description=__doc__)
    parser.add_argument("paper", choices=RUNNABLE, type=str.lower)
    parser.add_argument(
        "--profile", default="quick", help="quick (default), cpu, paper or a TOML file"
    )
    parser.add_argument("--data", help="official, public, builtin or a folder (the profile's)")
    parser.add_argument("--output", type=Path, default=Path("results"), metavar="DIR")
    parser.add_argument("--record", action="store_true", help="replace the repository's results")
    add_ray(parser)
    return parser


def main(argv: list[str] | None = None) -> None:
    arguments = _parser().parse_args(argv)
    paper, profile = arguments.paper, load_profile(arguments.profile)
    if arguments.record and (arguments.profile not in RECORDABLE or arguments.data):
        raise MgtkitError("--record takes the cpu or the paper profile, with its own data")
    name = f"{paper}-{profile.name}"
    if arguments.data:
        name += f"-{Path(arguments.data).resolve().name}"
    with bounded_cache(), connected(arguments.ray):
        results = reproduce(paper, profile, arguments.data, arguments.output / name)
    print(FORMATS["text"]([paper], [*read_results(), results] if profile.smoke_test else [results]))
    print(f"\nResults and figures: {results.folder}")
    if profile.smoke_test:
        print(
            '"Ours" is the recorded run. "Smoke test" is this one, which only shows that the '
            f"pipeline works. For real numbers:\n  nox -s reproduce-{paper} -- --profile cpu\n"
            f"  nox -s reproduce-{paper} -- --profile paper"
        )
    if faults := [fault for fault in comparisons([results]) if fault]:
        raise MgtkitError("these cells differ from the paper:\n" + "\n".join(faults))
    if arguments.record:
        shutil.rmtree(RECORDED / name, ignore_errors=True)
        shutil.copytree(results.folder, RECORDED / name)
        docs.refresh()


if __name__ == "__main__":
    run_command(main)
