"""Print the papers' reported values beside ours."""

import argparse
from pathlib import Path

from benchmarks.reported import PAPERS
from benchmarks.results import RECORDED, read_results
from benchmarks.tables.formats import FORMATS
from common.errors import MgtkitError
from mgtkit.commands import run_command


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tables", description=__doc__)
    parser.add_argument("papers", nargs="*", metavar="PAPER", help=f"of {', '.join(PAPERS)}")
    parser.add_argument(
        "--results", type=Path, metavar="DIR", help="your runs, not the recorded ones"
    )
    parser.add_argument("--format", choices=FORMATS, default="text")
    arguments = parser.parse_args(argv)
    published = [name for name in PAPERS if "needs" in PAPERS[name]]
    papers = [paper.lower() for paper in arguments.papers] or published
    if unknown := [paper for paper in papers if paper not in PAPERS]:
        parser.error(f"unknown paper {unknown[0]!r}; choose from {', '.join(PAPERS)}")
    runs = read_results(arguments.results or RECORDED)
    if arguments.results and not runs:
        raise MgtkitError(
            f"{arguments.results} holds no results; `benchmarks.reproduce` writes them"
        )
    print(FORMATS[arguments.format](papers, runs))


if __name__ == "__main__":
    run_command(main)
