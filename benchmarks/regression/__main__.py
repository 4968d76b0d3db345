"""Check per-text scores, agreement with the papers, the shipped models, and the docs."""

import argparse

from benchmarks import docs, reported
from benchmarks.results import read_results
from benchmarks.unified import promises
from common.errors import MgtkitError
from mgtkit.commands import run_command


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.regression", description=__doc__)
    parser.add_argument("--record", action="store_true", help="accept the per-text scores as new")
    arguments = parser.parse_args(argv)
    from benchmarks.regression import scores

    if arguments.record:
        return scores.record()
    legs = {
        "per-text scores against the recorded ones": scores.comparisons(),
        "replayed and reproduced cells against the papers": reported.comparisons(read_results()),
        "the shipped models against their recorded comparison": promises.comparisons(),
        "pages of the docs against the recorded results": docs.comparisons(),
    }
    faults: list[str] = []
    for title, comparisons in legs.items():
        outcomes = list(comparisons)
        print(f"{title}: {outcomes.count(None)} of {len(outcomes)} agree")
        faults += filter(None, outcomes)
    if faults:
        raise MgtkitError("the regression failed:\n" + "\n".join(faults))
    return None


if __name__ == "__main__":
    run_command(main)
